"""A table of any format as a stream of row batches."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vecsim.errors import InputError
from vecsim.inputs.formats import file_format
from vecsim.inputs.markup import root_tag
from vecsim.inputs.tables.delimited import read_delimited
from vecsim.inputs.tables.layout import Roles
from vecsim.inputs.tables.rows import Rows, TableOptions, empty_rows
from vecsim.inputs.text import BATCH, read_lines


def read_table(path: Path, roles: Roles, options: TableOptions) -> Iterator[Rows]:
    """Yields the rows in batches, so that a large table streams, and nothing if there are no rows."""
    kind = file_format(path)
    if options.sheet is not None and kind != "workbook":
        raise InputError(f"{path}: the option `sheet` is for workbooks, and this is not one.")
    try:
        if kind == "parquet":
            yield from _read_parquet(path, roles, options)
        elif kind in ("geojson", "gpx"):
            from vecsim.inputs import geodata

            gpx = geodata.read_gpx_tracks if "time" in roles else geodata.read_gpx_waypoints
            table = (gpx if kind == "gpx" else geodata.read_geojson)(path)
            yield from _typed(
                *empty_rows(path, table.column_names, roles, options), table.to_batches(), "point"
            )
        elif kind == "workbook":
            from vecsim.inputs.workbooks import sheet_lines

            yield from read_delimited(path, sheet_lines(path, options.sheet), roles, options)
        elif kind == "xml":
            raise InputError(f"{path}: this XML holds <{root_tag(path)}>, and is no table. Save it as CSV.")
        else:
            yield from read_delimited(path, read_lines(path), roles, options)
    except csv.Error as error:
        raise InputError(f"{path}: this is not a readable table ({error}).") from None


def _read_parquet(path: Path, roles: Roles, options: TableOptions) -> Iterator[Rows]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            rows, places = empty_rows(path, file.schema_arrow.names, roles, options)
            wanted = list({rows.header[place] for place in places.values()})
            yield from _typed(rows, places, file.iter_batches(BATCH, columns=wanted), "row")
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this Parquet file is cut off or damaged ({error})") from None


def _typed(rows: Rows, places: dict[str, int], table: Iterable[Any], counted_in: str) -> Iterator[Rows]:
    first = 1
    for batch in filter(len, table):
        cells = {role: batch[rows.header[place]] for role, place in places.items()}
        yield replace(rows, cells=cells, lines=first + np.arange(len(batch)), counted_in=counted_in)
        first += len(batch)
