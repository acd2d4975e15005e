"""Recorded tasks, from a table with one in each row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables import Columns, Role, Rows, TableOptions, read_table
from vecsim.inputs.tables.rows import scaled
from vecsim.inputs.tables.times import FRAMES, Clock

MAX_ROWS = 20_000_000
SIZES = ("input_bits", "output_bits", "cycles", "deadline_s", "budget")
_TIMES = ("created_s", "time_s", "arrival_s", "time", "timestamp", "arrival")
# A size is known only by a heading that gives its unit.
_ROLES = {
    "time": Role(_TIMES, "s", ("created", "arrival_time"), FRAMES),
    "date": Role(("date",)),
    "vehicle": Role(("vehicle", "vehicle_id")),
    "input_bits": Role(("input_bits",), "bit", ("input", "input_size", "size", "data_size", "task_size")),
    "output_bits": Role(("output_bits",), "bit", ("output", "output_size", "result_size")),
    "cycles": Role(("cycles",), "cycle", ("cpu", "work")),
    "deadline_s": Role(("deadline_s",), "s", ("deadline",)),
    **{name: Role((name,)) for name in ("budget", "task", "task_class", "policy", "run")},
}

Tasks = dict[str, Floats]  # "time", and those of SIZES that the table has
Recorded = dict[tuple[str, int, str], Tasks]  # by class, run and vehicle; "", 0 and "" without that column


def table_files(path: Path) -> list[Path]:
    """A folder of Parquet files is one table, as in a study's results."""
    return sorted(path.glob("[!._]*.parquet")) if path.is_dir() else [path]


def read_tasks(
    path: Path,
    columns: Columns = None,
    start: float | str | None = None,
    date_format: str | None = None,
    *,
    frame_rate: float | None = None,
    **options: Any,
) -> Recorded:
    """Each vehicle's tasks in time order. Policies all get the same tasks, so only the first's are read."""
    clock, count = Clock(date_format, frame_rate), 0
    chunks: dict[str, list[Any]] = defaultdict(list)
    owners: dict[tuple[str, int, str], int] = {}
    for rows in _of_first_policy(_rows(path, TableOptions(columns=columns, **options))):
        chunks["time"].append(clock.column(rows))
        for role in rows.cells.keys() & SIZES:
            chunks[role].append(_sizes(rows, role))
        chunks["owner"].append(_owners(rows, owners))
        if (count := count + len(rows.lines)) > MAX_ROWS:
            raise InputError(f"{path}: there are more tasks than the limit of {MAX_ROWS:,}.")
        if {"policy", "run", "task"} <= rows.cells.keys():
            chunks["ids"].append(rows.numbers("run") + 1j * rows.numbers("task"))
    if not count:
        raise InputError(f"{path}: there are no tasks in the file.")
    table = {role: np.concatenate(each) for role, each in chunks.items()}
    if "ids" in table and not np.diff(np.sort(table.pop("ids"))).all():
        raise InputError(
            f"{path}: a run has a task twice, as the table of a sweep does. Save one point's rows."
        )
    clock.refuse_clock_digits(path, table["time"])
    table["time"] = table["time"] - _origin(path, clock, start, table["time"])
    of_rows = table.pop("owner")
    groups = np.split(np.lexsort((table["time"], of_rows)), np.cumsum(np.bincount(of_rows))[:-1])
    return {
        owner: {role: values[own] for role, values in table.items()}
        for owner, own in zip(owners, groups, strict=True)
    }


def _rows(path: Path, options: TableOptions) -> Iterator[Rows]:
    headings = None
    for file in table_files(path):
        for rows in read_table(file, _ROLES, options):
            if (headings := headings or rows.headings) != rows.headings:
                raise InputError(f"{file}: has other columns than the files before it. Name one table.")
            yield rows


def _of_first_policy(batches: Iterator[Rows]) -> Iterator[Rows]:
    policy = None
    for rows in batches:
        if "policy" in rows.cells:
            names, of_rows = rows.names("policy")
            policy = names[0] if policy is None else policy
            kept = np.array([name == policy for name in names])[of_rows]
            cells = {role: column.filter(kept) for role, column in rows.cells.items()}
            rows = replace(rows, cells=cells, lines=rows.lines[kept])
        if len(rows.lines):
            yield rows


def _owners(rows: Rows, known: dict[tuple[str, int, str], int]) -> Any:
    """The number of each row's class, run and vehicle in `known`, which grows."""
    runs = rows.numbers("run") if "run" in rows.cells else np.zeros(len(rows.lines))
    rows.refuse((runs < 0) | (runs % 1 != 0), "run", "is not a whole number from 0 on")
    (classes, of_class), (vehicles, of_vehicle) = (_names(rows, role) for role in ("task_class", "vehicle"))
    keys = (np.unique(runs, return_inverse=True)[1] * len(classes) + of_class) * len(vehicles) + of_vehicle
    _, firsts, of_rows = np.unique(keys, return_index=True, return_inverse=True)
    found = [(classes[of_class[row]], int(runs[row]), vehicles[of_vehicle[row]]) for row in firsts]
    return np.array([known.setdefault(owner, len(known)) for owner in found])[of_rows]


def _names(rows: Rows, role: str) -> tuple[list[str], Any]:
    if role not in rows.cells:
        return [""], np.zeros(len(rows.lines), int)
    rows.refuse(rows.blank(role), role, "is empty")
    return rows.names(role)


def _sizes(rows: Rows, role: str) -> Floats:
    is_limit = role in ("deadline_s", "budget")  # an empty cell is no limit
    values = scaled(rows.numbers(role, allow_missing=is_limit, allow_inf=is_limit), rows.factor(role))
    values = np.where(np.isnan(values), np.inf, values)
    positive = role in ("cycles", "deadline_s")
    least = "above zero" if positive else "zero or more"
    rows.refuse(values <= 0 if positive else values < 0, role, f"must be {least}")
    rows.refuse((values > 1e30) & (np.isfinite(values) | (not is_limit)), role, "is over the limit of 1e30")
    return values


def _origin(path: Path, clock: Clock, start: float | str | None, times: Floats) -> float:
    """The table's time at which the run starts."""
    if start is None:
        return 0.0 if clock.kind == "number" else float(times.min())
    text = start if isinstance(start, str) else f"{start:.17g}"
    try:
        if clock.kind == "date" and re.fullmatch(r"[\d.]+:[\d:.]+", text) and not np.ptp(times // 86400):
            return float(times[0] // 86400 * 86400) + Clock().moment(text)  # a time on the table's one day
        return clock.moment(text)
    except ValueError as error:
        raise InputError(f"{path}: the option start = {start!r} {error}.") from None
