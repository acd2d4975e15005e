"""Keeps the rows of a long run out of memory, where it has no results folder."""

from collections import defaultdict
from mmap import ACCESS_READ, mmap
from typing import IO

import pyarrow as pa

from vecsim.recording.recorder import Tables


class Spool:
    """It writes to a temporary file, which the system deletes when the last table that maps it has gone."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._starts: defaultdict[str, list[int]] = defaultdict(list)

    def write(self, tables: Tables) -> None:
        for name, table in tables.items():
            self._starts[name].append(self._file.tell())
            with pa.ipc.new_stream(self._file, table.schema) as stream:
                stream.write_table(table)

    def tables(self) -> Tables:
        """Ordinary tables, whose columns take no memory until they are read."""
        self._file.flush()
        mapped = pa.py_buffer(mmap(self._file.fileno(), 0, access=ACCESS_READ))
        return {
            name: pa.concat_tables(pa.ipc.open_stream(mapped.slice(start)).read_all() for start in starts)
            for name, starts in self._starts.items()
        }
