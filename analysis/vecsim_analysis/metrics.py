"""The metrics of one run, from its tasks a chunk at a time, so that no run need fit in memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import ceil, floor, log10, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

RUN = ["policy", "run"]
LATENCY_PARTS = ["uplink_s", "backhaul_s", "wait_s", "compute_s", "downlink_s", "wasted_s"]
_TIMES = ["latency_s", *LATENCY_PARTS]  # a failed task has none, but it stays in every other mean
# The metrics that leave failed tasks out, so that a policy can improve them by failing its slow ones.
OF_DELIVERED = [*_TIMES, "latency_p95_s", "latency_p99_s", "system_latency_s", "late_share"]
_AMOUNTS = ["cost", "energy_j", "payment"]
_NUMBERS = [*_TIMES, *_AMOUNTS, "created_s", "round_s", "regret", "parts", "budget"]
COLUMNS = [*_NUMBERS, "status", "reason", "warmup"]
ROUND_COLUMNS = [*RUN, "task", "status", "warmup", "round_s", "latency_s", "payment"]
MOST_CHANGES = 8  # with as many, marks on a figure would hide its curves
_MOST_BINS = 40

Floats = NDArray[np.float64]


class Span(NamedTuple):
    """From the end of the warm-up until no more tasks are made."""

    start_s: float
    end_s: float
    tasks: float  # about how many a run makes


def digest(chunks: Iterable[pa.RecordBatch], rows: int, span: Span) -> dict[str, Any]:
    """The `metrics` of a run, and its sums in `bins` of time. Its `rows` tasks come in the order made."""
    edges = round_edges(span.start_s, span.end_s, int(min(_MOST_BINS, max(4, span.tasks // 5))))
    sums, tail, system = _Sums(edges), _Tail(rows), _SystemLatency()
    for tasks in map(_arrays, chunks):
        if (counted := ~tasks["warmup"]).any():
            tasks = {name: values[counted] for name, values in tasks.items()}
            sums.add(tasks)
            tail.add(tasks["latency_s"][~tasks["failed"]])
            latency_s = np.where(tasks["failed"], nan, tasks["latency_s"])
            system.add(tasks["round_s"], latency_s, bool(np.isfinite(tasks["budget"]).any()))
    return {"metrics": _metrics(sums, tail, system), "bins": sums.bins()}


def _arrays(tasks: pa.RecordBatch) -> dict[str, NDArray[Any]]:
    columns = {name: tasks[name] for name in [*_NUMBERS, "warmup"]}
    for value, column in {"failed": "status", "late": "status", "declined": "reason"}.items():
        columns[value] = pc.equal(tasks[column], value).fill_null(False)
    return {name: np.asarray(column) for name, column in columns.items()}


def round_edges(first: float, last: float, most: int) -> Floats:
    """Bins of a round width, so that they line up with timetables."""
    least = (last - first) / most
    power = 10.0 ** floor(log10(least))
    width = next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= least * (1 - 1e-9))
    inner = np.arange(floor(first / width + 1e-9) + 1, ceil(last / width - 1e-9)) * width
    return np.array([first, *inner, last], float)


def bin_of(values: Any, edges: Floats) -> Any:
    """Each bin holds its start, and only the last its end."""
    return np.searchsorted(edges[1:-1], values, side="right")


def changes(presence: Iterable[pa.RecordBatch], span: Span) -> list[float]:
    """The first few times at which a node enters or leaves."""
    times = {time for chunk in presence for time in chunk["time_s"].unique().to_pylist()}
    return sorted(time for time in times if span.start_s < time < span.end_s)[:MOST_CHANGES]


def over_time(runs: Iterable[tuple[Mapping[str, Any], Mapping[str, list[float]]]]) -> pd.DataFrame:
    """One row for each run and bin, from the names and the `bins` of each run."""
    names, columns = [], defaultdict(list)
    for named, bins in runs:
        names.append(named)
        for column, values in bins.items():
            columns[column].append(np.array(values))
    table = pd.DataFrame(names)
    table = table.loc[table.index.repeat(list(map(len, columns["tasks"])))].reset_index(drop=True)
    return table.assign(**{column: np.concatenate(values) for column, values in columns.items()})


def rounds(tasks: pd.DataFrame) -> pd.DataFrame:
    """A round's system latency is that of its last finisher. It has none if one of its tasks failed."""
    tasks = tasks[~tasks["warmup"]]
    by_round = tasks.assign(failed=tasks["status"] == "failed").groupby([*RUN, "round_s"], sort=False)
    table = by_round.agg(
        tasks=("task", "size"),
        failed=("failed", "sum"),
        system_latency_s=("latency_s", "max"),
        payment=("payment", "sum"),
    )
    return table.assign(system_latency_s=table["system_latency_s"].where(table["failed"] == 0)).reset_index()


class _Sums:
    """Totals in each bin of time."""

    def __init__(self, edges: Floats) -> None:
        self._edges = edges
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(len(edges) - 1))

    def add(self, tasks: dict[str, Any]) -> None:
        failed, judged = tasks["failed"], ~np.isnan(tasks["regret"])
        amounts = {
            **{name: tasks[name] for name in [*_AMOUNTS, "failed", "late"]},
            **{name: np.where(failed, 0, tasks[name]) for name in _TIMES},
            "tasks": None,
            "delivered": ~failed,
            "judged": judged,
            "unjudged": ~judged & ((tasks["parts"] > 0) | tasks["declined"]),
            "regret": np.where(judged, tasks["regret"], 0),
            "optimal": tasks["regret"] == 0,
        }
        bins = bin_of(tasks["created_s"], self._edges)
        for name, weights in amounts.items():
            self._sums[name] += np.bincount(bins, weights, len(self._edges) - 1)

    def total(self, name: str) -> float:
        return float(self._sums[name].sum())

    def mean(self, name: str, over: str = "tasks") -> float:
        return self.total(name) / (self.total(over) or nan)

    @property
    def regret_known(self) -> float:
        """1, or else NaN: a total over only the decisions that have a regret would flatter a policy."""
        return 1.0 if self.total("judged") and not self.total("unjudged") else nan

    def bins(self) -> dict[str, list[float]]:
        sums = self._sums
        with np.errstate(invalid="ignore"):
            columns = {
                "start_s": self._edges[:-1],
                "end_s": self._edges[1:],
                "tasks": sums["tasks"].astype(int),
                "cost": sums["cost"] / sums["tasks"],
                "regret": sums["regret"].cumsum() * self.regret_known,
                "optimal_share": sums["optimal"] / sums["judged"] * self.regret_known,
            }
        return {name: values.tolist() for name, values in columns.items()}


class _Tail:
    """Exact percentiles from the 95th up, for which the largest twentieth of the values is enough."""

    def __init__(self, most: int) -> None:
        self._keep, self._count = most // 20 + 3, 0
        self._largest = [np.empty(0)]

    def add(self, values: Floats) -> None:
        self._count += len(values)
        self._largest.append(values)
        if sum(map(len, self._largest)) > 2 * self._keep:
            self._largest = [np.partition(np.concatenate(self._largest), -self._keep)[-self._keep :].copy()]

    def quantile(self, share: float) -> float:
        largest = np.sort(np.concatenate(self._largest))
        ranks = np.arange(self._count - len(largest), self._count)
        return float(np.interp(share * (self._count - 1), ranks, largest)) if self._count else nan


class _SystemLatency:
    """The mean over rounds, whose tasks follow each other. A failed task is NaN, and so then is the mean."""

    def __init__(self) -> None:
        self._last_round, self._last_latency = np.empty(0), np.empty(0)  # it may go on in the next chunk
        self._total, self._count, self._together = 0.0, 0, False

    def add(self, round_s: Floats, latency_s: Floats, budgeted: bool) -> None:
        round_s = np.concatenate([self._last_round, round_s])
        starts = np.flatnonzero(np.diff(round_s, prepend=-1.0))
        slowest = np.maximum.reduceat(np.concatenate([self._last_latency, latency_s]), starts)
        self._together |= budgeted or len(starts) < len(round_s)
        self._total += float(slowest[:-1].sum())
        self._count += len(slowest) - 1
        self._last_round, self._last_latency = round_s[-1:], slowest[-1:]

    def mean(self) -> float:
        """It applies only where tasks are decided together, or have budgets as in the priced study."""
        return (self._total + float(self._last_latency[0])) / (self._count + 1) if self._together else nan


def _metrics(sums: _Sums, tail: _Tail, system: _SystemLatency) -> dict[str, Any]:
    return {
        "tasks": int(sums.total("tasks")),
        "cost": sums.mean("cost"),
        "latency_s": sums.mean("latency_s", over="delivered"),
        "failed_share": sums.mean("failed"),
        "late_share": sums.mean("late"),
        "latency_p95_s": tail.quantile(0.95),
        "latency_p99_s": tail.quantile(0.99),
        **{name: sums.mean(name, over="delivered") for name in LATENCY_PARTS},
        "energy_j": sums.mean("energy_j"),
        "payment": sums.mean("payment"),
        "system_latency_s": system.mean(),
        "regret": sums.total("regret") * sums.regret_known,
        "optimal_share": sums.mean("optimal", over="judged") * sums.regret_known,
    }
