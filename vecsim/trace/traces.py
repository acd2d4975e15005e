"""The tables of one run, in memory or in files, and the writer that streams them to disk."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from vecsim.errors import InputError
from vecsim.recording.recorder import Tables

TABLES = ("tasks", "parts", "nodes", "node_state", "presence", "log")
ROW_GROUP = 65_536
DIGEST = "digest.json"

Digest = dict[str, Any]  # all that summaries and figures need of a run


@dataclass
class InMemory:
    tables: Tables
    span: dict[str, Any]

    def columns(self, name: str) -> list[str]:
        return list(self.tables[name].column_names)

    def read(self, name: str, columns: list[str] | None = None, where: Any = None) -> Any:
        table = self.tables[name] if where is None else self.tables[name].filter(where)
        return table if columns is None else table.select(columns)

    def chunks(self, name: str, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        table = self.read(name, columns)
        for start in range(0, len(table), ROW_GROUP):
            yield from table.slice(start, ROW_GROUP).combine_chunks().to_batches()

    @cached_property
    def digest(self) -> Digest:
        return _digest(self.chunks, {name: len(table) for name, table in self.tables.items()}, self.span)


@dataclass(frozen=True, slots=True)
class OnDisk:
    folder: Path
    stem: str

    def file(self, name: str) -> Path:
        """Each table is a folder with a file for each run, which Parquet readers take as one table."""
        return self.folder / f"{name}.parquet" / f"{self.stem}.parquet"

    @property
    def receipt(self) -> Path:
        """The run's digest. It is put in place last, so a run that has one is whole."""
        return self.folder / "runs" / f"{self.stem}.json"

    def columns(self, name: str) -> list[str]:
        with _opening(self.file(name)) as file:
            return list(file.schema_arrow.names)

    def read(self, name: str, columns: list[str] | None = None, where: Any = None) -> Any:
        with _opening(self.file(name)) as file:
            if where is None:
                return file.read(columns)
        # Each thread would keep the memory that it had used.
        frugal = {"use_threads": False, "pre_buffer": False}
        return pq.read_table(self.file(name), columns=columns, filters=where, partitioning=None, **frugal)

    def chunks(self, name: str, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        return _chunks(self.file(name), columns)

    @property
    def digest(self) -> Digest:
        with _reading(self.receipt):
            digest: Digest = json.loads(self.receipt.read_bytes())
        return digest

    def is_whole(self) -> bool:
        try:
            return all(self.file(name).stat().st_size == size for name, size in self.digest["bytes"].items())
        except (FileNotFoundError, ValueError):
            return False


Trace = InMemory | OnDisk


def metrics_of(trace: Trace, span: dict[str, Any]) -> dict[str, Any]:
    """A run's row of `per_run`."""
    digest = trace.digest
    if "overloaded_queues" not in digest:  # it was stored under earlier rules, but its tables tell
        digest = _digest(trace.chunks, digest["rows"], span)
    return {**digest["metrics"], "overloaded_queues": tuple(digest["overloaded_queues"])}


class RunWriter:
    """Writes a run's rows to a new folder as they come, and then its digest."""

    def __init__(self, folder: Path, labels: Mapping[str, Any], span: dict[str, Any]) -> None:
        self._folder, self._labels, self._span = folder, labels, span
        self._writers: dict[str, Any] = {}
        self._rows = dict.fromkeys(TABLES, 0)
        # Chunks are joined before they are written, as small row groups are slow to read.
        self._waiting: defaultdict[str, list[Any]] = defaultdict(list)
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._folder.mkdir()
        return self

    def write(self, tables: Tables) -> None:
        for name, table in labelled(tables, self._labels).items():
            self._waiting[name].append(table)
            self._rows[name] += len(table)
            if sum(map(len, self._waiting[name])) >= ROW_GROUP:
                self._write_waiting(name)

    def _write_waiting(self, name: str) -> None:
        table = pa.concat_tables(self._waiting.pop(name))
        if name not in self._writers:
            text = [field.name for field in table.schema if field.type == pa.string()]
            writer = pq.ParquetWriter(
                self._folder / name, table.schema, use_dictionary=text, compression="zstd"
            )
            self._writers[name] = self._open.enter_context(writer)
        if len(table):
            self._writers[name].write_table(_with_nulls(table), 2 * ROW_GROUP)

    def __exit__(self, failure: object, *details: object) -> None:
        with self._open:
            if failure is not None:
                return
            for name in list(self._waiting):
                self._write_waiting(name)
        digest = _digest(lambda name, columns: _chunks(self._folder / name, columns), self._rows, self._span)
        digest["bytes"] = {name: (self._folder / name).stat().st_size for name in TABLES}
        (self._folder / DIGEST).write_text(json.dumps(digest))


def _with_nulls(table: Any) -> Any:
    """Only pandas takes NaN for a missing value. Other readers would count it, and average to NaN."""
    columns = [
        pa.array(column.to_numpy(), from_pandas=True) if column.type == pa.float64() else column
        for column in table.columns
    ]
    return pa.table(columns, schema=table.schema)


def labelled(tables: Tables, labels: Mapping[str, Any]) -> Tables:
    """With a column for each swept key, after `policy` and `run`."""
    for position, (column, label) in enumerate(labels.items(), start=2):
        tables = {
            name: table.add_column(position, column, pa.repeat(label, len(table)))
            for name, table in tables.items()
        }
    return tables


def _digest(
    chunks: Callable[[str, list[str]], Iterator[pa.RecordBatch]], rows: dict[str, int], span: dict[str, Any]
) -> Digest:
    from vecsim_analysis.metrics import COLUMNS, Span, changes, digest
    from vecsim_analysis.overload import overloaded_queues

    figures = digest(chunks("tasks", COLUMNS), rows["tasks"], Span(**span))
    queues = overloaded_queues(chunks, rows["tasks"], span["end_s"])
    figures["metrics"]["overloaded"] = bool(queues)
    changes_s = changes(chunks("presence", ["time_s"]), Span(**span))
    return {**figures, "overloaded_queues": queues, "changes_s": changes_s, "rows": rows}


def _chunks(path: Path, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
    with _opening(path) as file:
        yield from file.iter_batches(ROW_GROUP, columns=columns, use_threads=False)


@contextmanager
def _opening(path: Path) -> Iterator[Any]:
    with _reading(path), pq.ParquetFile(path, pre_buffer=False) as file:
        yield file


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid, json.JSONDecodeError) as error:
        raise InputError(f"{path}: is missing or damaged. Delete it and run the study again.") from error
