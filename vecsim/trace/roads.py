"""A study's streets as a table, so that a map needs none of the scenario's files."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from vecsim.inputs.roads.network import Roads

ROADS = "roads.parquet"
_SCHEMA = pa.schema({"point": pa.int64(), "street": pa.int64(), "x_m": pa.float64(), "y_m": pa.float64()})


def road_table(networks: Iterable["Roads | None"] = ()) -> Any:
    """From each point's network. One that is the same as at the point before is not repeated."""
    tables, before = [pa.Table.from_batches([], _SCHEMA)], None  # empty_table() would import pandas
    for point, roads in enumerate(networks):
        if roads is not None and roads is not before:
            shapes = roads.shapes()
            streets = np.repeat(np.arange(len(shapes)), list(map(len, shapes)))
            tables.append(
                pa.table([np.full(len(streets), point), streets, *np.concatenate(shapes).T], schema=_SCHEMA)
            )
        before = roads
    return pa.concat_tables(tables)
