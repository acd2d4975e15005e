"""Keeps the rows of a long run out of memory, where it has no results folder."""

from __future__ import annotations

import mmap
from collections import defaultdict
from typing import IO, TYPE_CHECKING, Any
from weakref import WeakSet

import pyarrow as pa

from vecsim.recording.recorder import Tables

if TYPE_CHECKING:
    import pandas as pd

_LONG = 200_000  # rows
_mapped: WeakSet[mmap.mmap] = WeakSet()


class Spool:
    """It writes to a temporary file, which the system deletes when the last table that maps it has gone."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._starts: defaultdict[str, list[int]] = defaultdict(list)

    def write(self, tables: Tables) -> None:
        for name, table in tables.items():
            # pandas keeps text in this type, and so need not copy it.
            schema = pa.schema(
                each.with_type(pa.large_string()) if each.type == pa.string() else each
                for each in table.schema
            )
            self._starts[name].append(self._file.tell())
            with pa.ipc.new_stream(self._file, schema) as stream:
                stream.write_table(table.cast(schema))

    def tables(self) -> Tables:
        """Ordinary tables, whose columns take no memory until they are read."""
        self._file.flush()
        pa.default_memory_pool().release_unused()
        _mapped.add(mapping := mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        whole = pa.py_buffer(mapping)
        return {
            name: pa.concat_tables(pa.ipc.open_stream(whole.slice(start)).read_all() for start in starts)
            for name, starts in self._starts.items()
        }


def as_frame(table: Any) -> pd.DataFrame:
    """A spooled table is let go of after each column, or it would be in memory beside its copy."""
    import pandas as pd

    if not (_mapped and len(table) >= _LONG and hasattr(mmap, "MADV_DONTNEED")):
        frame: pd.DataFrame = table.to_pandas(use_threads=False)
        return frame
    columns = {}
    for name in table.column_names:
        columns[name] = table.select([name]).to_pandas(use_threads=False)[name]
        for mapping in _mapped:
            mapping.madvise(mmap.MADV_DONTNEED)
    return pd.DataFrame(columns, copy=False)
