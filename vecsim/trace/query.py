"""Finding events and tasks. Runs are read a piece at a time, and only the rows that can match."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import and_
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from vecsim.errors import InputError, check_known
from vecsim.trace.events import EVENTS, STATUSES, TASK_EVENTS, as_events, derive_events
from vecsim.trace.tables import StudyTables
from vecsim.trace.traces import ROW_GROUP
from vecsim_analysis.metrics import LATENCY_PARTS
from vecsim_analysis.stages import attempts_of

_PIECE = 8192  # tasks, few enough that the first events appear at once
_SLOWEST = ["task", "vehicle", "server", "status", "reason", "warmup", "created_s", "latency_s"]

Names = str | Collection[str]


@dataclass
class Filter:
    """Each field narrows the choice, and any one of a field's values is enough."""

    from_s: float = -inf
    until_s: float = inf
    node: Names = ()
    task: int | Collection[int] = ()
    event: Names = ()
    status: Names = ()

    def __post_init__(self) -> None:
        self.nodes, self.tasks = _listed(self.node), _listed(self.task)
        self.events, self.statuses = _listed(self.event), _listed(self.status)
        for event in self.events:
            check_known("event", event, EVENTS)
        for status in self.statuses:
            check_known("status", status, STATUSES)
        if any(not 0 <= task < 2**63 for task in self.tasks):
            raise InputError("there is no such task. Tasks count from 0.")
        if not self.from_s < self.until_s:
            raise InputError(
                f"no time is from {self.from_s:g} s until {self.until_s:g} s. Give an earlier start."
            )

    def check_nodes(self, results: StudyTables) -> None:
        names: dict[str, None] = {}
        for run in results.each_run():
            if set(self.nodes) <= names.keys():
                return
            names |= dict.fromkeys(run.arrow("nodes", ["node"])["node"].to_pylist())
        for node in self.nodes:
            check_known("node", node, list(names))

    def of_tasks(self, run: StudyTables) -> Any:
        """The tasks that were under way in the time, with one of the nodes at either end of a part."""
        tests = [pc.field("created_s") < self.until_s, pc.field("ended_s") >= self.from_s]
        if self.tasks:
            tests.append(pc.field("task").isin(self.tasks))
        if self.statuses:
            tests.append(pc.field("status").isin(self.statuses))
        if self.nodes:
            ends = pc.field("vehicle").isin(self.nodes) | pc.field("server").isin(self.nodes)
            tests.append(ends | _has_part(run, ends))
        if self.events and set(self.events) <= {*STATUSES, "lost"}:  # the only events that are rare
            wanted = pc.field("status").isin(self.events)
            if "lost" in self.events:
                wanted |= _has_part(run, pc.field("status") == "lost")
            tests.append(wanted)
        return reduce(and_, tests)

    def of_events(self, events: pd.DataFrame) -> pd.DataFrame:
        wanted = events["time_s"].between(self.from_s, self.until_s, inclusive="left")
        if self.nodes:
            wanted &= events["node"].isin(self.nodes) | events["server"].isin(self.nodes)
        if self.events:
            wanted &= events["event"].isin(self.events)
        return events[wanted]


def task_windows(run: StudyTables, columns: list[str] | None = None, where: Any = None) -> Iterator[Any]:
    """One run's tasks in the order made, as Arrow tables of a bounded size."""
    if (count := run.count("tasks")) <= ROW_GROUP:
        yield run.arrow("tasks", columns, where)
        return
    for first in range(0, count, ROW_GROUP):
        window = (pc.field("task") >= first) & (pc.field("task") < first + ROW_GROUP)
        yield run.arrow("tasks", columns, window if where is None else window & where)


def first_attempts(run: StudyTables, wanted: Filter, most: int) -> tuple[pd.DataFrame, float | None]:
    """The attempts of at most so many of a run's tasks, and when the first one left out was made."""
    frames: list[pd.DataFrame] = []
    for window in task_windows(run, where=wanted.of_tasks(run)):
        frames.append(window.slice(0, most + 1).to_pandas())
        if sum(map(len, frames)) > most:
            break
    tasks = pd.concat(frames, ignore_index=True)
    until_s = float(tasks["created_s"].iloc[most]) if len(tasks) > most else None
    return attempts_of(tasks[:most], _parts_of(run, tasks[:most])), until_s


def find_events(results: StudyTables, wanted: Filter) -> Iterator[pd.DataFrame]:
    """Pieces of the events table in its order. There is at least one, which may be empty."""
    wanted.check_nodes(results)
    for run in results.each_run():
        yield from map(run.labelled, _events_of(run, wanted))


def _events_of(run: StudyTables, wanted: Filter) -> Iterator[pd.DataFrame]:
    presence = run.read("presence")
    pending = wanted.of_events(as_events(presence[:0] if wanted.tasks or wanted.statuses else presence))
    of_tasks = not wanted.events or set(wanted.events) & set(TASK_EVENTS)
    for window in task_windows(run, where=wanted.of_tasks(run)) if of_tasks else ():
        for start in range(0, len(window), _PIECE):
            tasks = window.slice(start, _PIECE).to_pandas()
            found = wanted.of_events(derive_events(tasks, _parts_of(run, tasks), presence[:0]))
            pending = pd.concat([pending, found]).sort_values(
                ["time_s", "task"], na_position="first", kind="stable"
            )
            # Later tasks have no event before this one was made.
            settled = pending["time_s"] < tasks["created_s"].iloc[-1]
            yield pending[settled]
            pending = pending[~settled]
    yield pending


def slowest(results: StudyTables, count: int, wanted: Filter) -> pd.DataFrame:
    if count < 1:
        raise InputError(f"cannot list the {count} slowest tasks. Ask for at least 1.")
    wanted.check_nodes(results)
    columns = ["policy", "run", *results.swept, *_SLOWEST, *LATENCY_PARTS]
    found: list[pd.DataFrame] = []
    for run in results.each_run():
        for window in task_windows(run, columns, wanted.of_tasks(run)):
            longest = window.take(pc.array_sort_indices(window["latency_s"], order="descending")[:count])
            joined = pd.concat([*found, longest.to_pandas()], ignore_index=True)
            found = [joined.sort_values("latency_s", ascending=False, kind="stable").head(count)]
    return found[0].reset_index(drop=True)


def _has_part(run: StudyTables, where: Any) -> Any:
    return pc.field("task").isin(run.arrow("parts", ["task"], where)["task"].combine_chunks())


def _parts_of(run: StudyTables, tasks: pd.DataFrame) -> pd.DataFrame:
    ids = tasks["task"].to_numpy()
    within = (pc.field("task") >= ids.min(initial=2**62)) & (pc.field("task") <= ids.max(initial=-1))
    parts = run.read("parts", where=within)
    return parts[parts["task"].isin(ids)]


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Collection) and not isinstance(values, str) else [values]
