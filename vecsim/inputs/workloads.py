"""Recorded tasks, from a table with one in each row."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables import Columns, Rows, read_table
from vecsim.inputs.tables.times import Clock

MAX_ROWS = 20_000_000
SIZES = ("input_bits", "output_bits", "cycles", "deadline_s", "budget")
# A size is known only by a heading that gives its unit.
_ROLES = {
    "time": ("created_s", "time_s", "arrival_s", "time", "timestamp", "arrival"),
    "vehicle": ("vehicle", "vehicle_id"),
    **{name: (name,) for name in (*SIZES, "task", "task_class", "policy", "run")},
}

Tasks = dict[str, Floats]  # "time", and those of SIZES that the table has
Recorded = dict[tuple[str, int, str], Tasks]  # by class, run and vehicle; "", 0 and "" without that column


def table_files(path: Path) -> list[Path]:
    """A folder of Parquet files is one table, as in a study's results."""
    return sorted(path.glob("[!._]*.parquet")) if path.is_dir() else [path]


def read_tasks(path: Path, columns: Columns, start: float | str | None, date_format: str | None) -> Recorded:
    """Each vehicle's tasks in time order. Policies all get the same tasks, so only the first's are read."""
    clock, policy, count = Clock(date_format), None, 0
    chunks: dict[str, list[Floats]] = defaultdict(list)
    owners: dict[tuple[str, int, str], list[int]] = defaultdict(list)
    for rows in _rows(path, columns):
        if "policy" in rows.text:
            policy = rows.text["policy"][0] if policy is None else policy
            if not (rows := _where(rows, [each == policy for each in rows.text["policy"]])).lines:
                continue
        chunks["time"].append(clock.column(rows, "time"))
        for role in rows.text.keys() & SIZES:
            chunks[role].append(_sizes(rows, role))
        for row, owner in enumerate(_owners(rows), count):
            owners[owner].append(row)
        if (count := count + len(rows.lines)) > MAX_ROWS:
            raise InputError(f"{path}: there are more tasks than the limit of {MAX_ROWS:,}.")
        if {"policy", "run", "task"} <= rows.text.keys():
            chunks["ids"].append(np.column_stack([rows.numbers("run"), rows.numbers("task")]))
    if not count:
        raise InputError(f"{path}: there are no tasks in the file.")
    table = {role: np.concatenate(each) for role, each in chunks.items()}
    if "ids" in table and len(np.unique(table.pop("ids"), axis=0)) < count:
        raise InputError(
            f"{path}: a run has a task twice, as the table of a sweep does. Save one point's rows."
        )
    times = table["time"] = table["time"] - _origin(path, clock, start, table["time"])
    ordered = {owner: np.array(own)[np.argsort(times[own], kind="stable")] for owner, own in owners.items()}
    return {owner: {role: values[own] for role, values in table.items()} for owner, own in ordered.items()}


def _rows(path: Path, columns: Columns) -> Iterator[Rows]:
    headings = None
    for file in table_files(path):
        for rows in read_table(file, _ROLES, columns):
            rows.require("time")
            if (headings := headings or rows.headings) != rows.headings:
                raise InputError(f"{file}: has other columns than the files before it. Name one table.")
            yield rows


def _where(rows: Rows, kept: list[bool]) -> Rows:
    text = {role: list(compress(cells, kept)) for role, cells in rows.text.items()}
    return replace(rows, text=text, lines=list(compress(rows.lines, kept)))


def _owners(rows: Rows) -> Iterator[tuple[str, int, str]]:
    unnamed = [""] * len(rows.lines)
    runs = rows.numbers("run") if "run" in rows.text else np.zeros(len(unnamed))
    for row in np.flatnonzero((runs < 0) | (runs % 1 != 0)):
        raise rows.error(row, "run", "is not a whole number from 0 on")
    for role in ("task_class", "vehicle"):
        if "" in rows.text.get(role, ()):
            raise rows.error(rows.text[role].index(""), role, "is empty")
    return zip(
        rows.text.get("task_class", unnamed), map(int, runs), rows.text.get("vehicle", unnamed), strict=True
    )


def _sizes(rows: Rows, role: str) -> Floats:
    if role in ("deadline_s", "budget"):  # an empty cell is no limit
        cells = ["" if cell.lower() in ("inf", "infinity") else cell for cell in rows.text[role]]
        values = replace(rows, text={role: cells}).numbers(role, allow_missing=True)
        values[np.isnan(values)] = np.inf
    else:
        values = rows.numbers(role)
    positive = role in ("cycles", "deadline_s")
    for row in np.flatnonzero(values <= 0 if positive else values < 0):
        raise rows.error(row, role, f"must be {'above zero' if positive else 'zero or more'}")
    for row in np.flatnonzero(np.isfinite(values) & (values > 1e30)):
        raise rows.error(row, role, "is over the limit of 1e30")
    return values


def _origin(path: Path, clock: Clock, start: float | str | None, times: Floats) -> float:
    """The table's time at which the run starts."""
    if start is None:
        return 0.0 if clock.kind == "number" else float(times.min())
    try:
        return clock.moment(str(start))
    except ValueError as error:
        raise InputError(f"{path}: the option start = {start!r} {error}.") from None
