"""Which queues of a run kept growing, from the timestamps of its tasks. docs/results.md gives the rule."""

from collections.abc import Callable, Iterable, Iterator
from math import log
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Chunks = Callable[[str, list[str]], Iterable[pa.RecordBatch]]  # these columns of the table of this name


class Kind(NamedTuple):
    label: str
    nodes: tuple[str, ...]  # of these columns, the first that has a value names the queue's node
    stages: tuple[tuple[str, str], ...]  # the timestamps at which work joins the queue and leaves it


_KINDS = [
    Kind("CPU of", ("server",), (("queued_s", "computed_s"),)),
    Kind("radio of", ("vehicle",), (("decided_s", "sent_s"),)),
    Kind("uploads to", ("via", "server"), (("decided_s", "sent_s"),)),
    Kind("downloads from", ("back_via", "server"), (("returned_s", "ended_s"),)),
    Kind("backhaul of", ("server",), (("sent_s", "queued_s"), ("computed_s", "returned_s"))),
]
_NODES = ["vehicle", "server", "via", "back_via"]
_TIMESTAMPS = ["decided_s", "sent_s", "queued_s", "computed_s", "returned_s", "ended_s"]

_SLICES = 32  # of a stay
_STABLE_LOAD, _FALSE_ALARMS = 0.8, 0.01
_GROWTH_PER_MEMBER = 5  # an M/M/1 queue at the stable load fills to 4 tasks on average
_LEAST_SHARE = 0.02  # of the arrivals. Less than this can come from traffic that grows.
_LEAST_DEVIATIONS = 2
_LEAST_LATE_SHARE = 0.05  # of the growth. Steady growth puts a quarter of it between the last two quarters.
_MOST_MEMBERS_NAMED = 3
_MOST_NAMED = 10


def overloaded_queues(chunks: Chunks, tasks: int, end_s: float) -> list[str]:
    """The names of the few that grew most, in a run that made so many `tasks` until `end_s`."""
    if not tasks:
        return []
    stays = _Stays(chunks, end_s)
    queues = [_Queues(kind, stays) for kind in _KINDS]
    for attempts in _attempts(chunks, tasks):
        # As in the stages of a task, the end of an attempt stands for the times that it never reached.
        times = {name: np.fmin(np.asarray(attempts[name]), attempts["ended_s"]) for name in _TIMESTAMPS}
        for each in queues:
            each.add(attempts, times)
    # An M/M/1 queue holds n tasks or more for load**n of the time, and each busy queue is a chance of that.
    busy = max(1, sum(each.count_busy() for each in queues))
    least = log(_FALSE_ALARMS / busy) / log(_STABLE_LOAD)
    found = sorted((item for each in queues for item in each.growing(least)), key=lambda item: -item[1])
    return list(dict(found))[:_MOST_NAMED]


def _attempts(chunks: Chunks, tasks: int) -> Iterator[pa.RecordBatch]:
    """The rows of `parts`, and those of the tasks that have none there."""
    columns, has_parts = ["task", *_NODES, *_TIMESTAMPS], np.zeros(tasks, bool)
    for rows in chunks("parts", columns):
        has_parts[np.asarray(rows["task"])] = True
        yield rows
    for rows in chunks("tasks", columns):
        repeated = has_parts[np.asarray(rows["task"])]
        yield rows.filter(~repeated) if repeated.any() else rows


class _Stays:
    """Each time that a node was present while tasks were being made, in the order of nodes and then time."""

    def __init__(self, chunks: Chunks, end_s: float) -> None:
        self.end_of_run_s = end_s
        nodes = pa.Table.from_batches(chunks("nodes", ["node", "group"]))
        self._names = nodes["node"].combine_chunks()
        events = pa.Table.from_batches(chunks("presence", ["time_s", "event", "node"]))
        events = events.filter(pc.is_in(events["event"], pa.array(["enter", "leave"])))
        node = self._numbers(events["node"])
        order = np.argsort(node, kind="stable")
        node, time_s = node[order], np.minimum(np.asarray(events["time_s"])[order], end_s)
        enters = np.asarray(pc.equal(events["event"], "enter"))[order]
        until_s = np.where(np.append(enters[1:], True), end_s, np.roll(time_s, -1))
        kept = enters & (until_s > time_s)
        self.node, self.start_s, self.length_s = node[kept], time_s[kept], (until_s - time_s)[kept]
        self._keys = self._key(self.node, self.start_s)
        groups = nodes["group"].combine_chunks().dictionary_encode()
        self.group, self.group_names = np.asarray(groups.indices)[self.node], groups.dictionary

    def name(self, stay: int) -> str:
        return str(self._names[self.node[stay]].as_py())

    def at(self, names: Any, time_s: Floats) -> NDArray[np.intp]:
        """The latest stay of each of these nodes that had begun by then."""
        return np.searchsorted(self._keys, self._key(self._numbers(names), time_s), side="right") - 1

    def _numbers(self, names: Any) -> NDArray[Any]:
        return np.asarray(pc.index_in(names, self._names))

    def _key(self, node: NDArray[Any], time_s: Floats) -> Floats:
        return np.asarray(2 * node + time_s / self.end_of_run_s)


class _Queues:
    """One queue of a kind for each stay."""

    def __init__(self, kind: Kind, stays: _Stays) -> None:
        self._kind, self._stays = kind, stays
        self._arrivals = np.zeros(len(stays.node))
        # From each slice's mean length to the next. Two more slices take what happens after the stay.
        self._changes = np.zeros((len(stays.node), _SLICES + 2))

    def add(self, attempts: pa.RecordBatch, times: dict[str, Floats]) -> None:
        for joins, leaves in self._kind.stages:
            queued = (times[joins] < times[leaves]) & (times[joins] < self._stays.end_of_run_s)
            if queued.any():
                names = pc.coalesce(*(attempts[column] for column in self._kind.nodes)).filter(queued)
                stay = self._stays.at(names, times[joins][queued])
                np.add.at(self._arrivals, stay, 1.0)
                self._change(stay, times[joins][queued], 1.0)
                self._change(stay, times[leaves][queued], -1.0)

    def _change(self, stay: NDArray[np.intp], time_s: Floats, step: float) -> None:
        """A step in length counts for the rest of its own slice, and in full from the next."""
        place = ((time_s - self._stays.start_s[stay]) / self._stays.length_s[stay]).clip(0, 1) * _SLICES
        index = place.astype(np.intp)
        cells, later = stay * (_SLICES + 2) + index, step * (place - index)
        np.add.at(self._changes.ravel(), cells, step - later)
        np.add.at(self._changes.ravel(), cells + 1, later)

    def _lengths(self) -> tuple[NDArray[np.intp], Floats]:
        """The stays whose queue was used, and its mean length in each slice."""
        used = np.flatnonzero(self._arrivals)
        return used, self._changes[used, :_SLICES].cumsum(axis=1)

    def count_busy(self) -> int:
        return int((self._lengths()[1].mean(axis=1) >= 1).sum())

    def growing(self, least: float) -> Iterator[tuple[str, float]]:
        """Names and growths. A group is also judged as one, as its queues may each be too short to tell."""
        used, lengths = self._lengths()
        if not len(used):
            return
        arrivals, label = self._arrivals[used], self._kind.label
        growth = _growth(lengths, arrivals, least)
        groups, group, members = np.unique(self._stays.group[used], return_inverse=True, return_counts=True)
        totals = np.zeros((len(groups), _SLICES))
        np.add.at(totals, group, lengths)
        together = _growth(totals, np.bincount(group, arrivals), least + _GROWTH_PER_MEMBER * (members - 1))
        flagged = np.bincount(group, growth > 0)
        as_group = (together > 0) & ((flagged == 0) | (flagged > _MOST_MEMBERS_NAMED))
        for each in np.flatnonzero(as_group):
            yield f"{label} group {self._stays.group_names[groups[each]].as_py()}", together[each]
        for each in np.flatnonzero((growth > 0) & ~as_group[group]):
            yield f"{label} {self._stays.name(used[each])}", growth[each]


def _growth(lengths: Floats, arrivals: NDArray[Any], least: float | NDArray[Any]) -> Floats:
    """By how many tasks each row grew, or 0 if a stable queue could have. Overload may begin late."""
    most = np.zeros(len(lengths))
    for slices in (_SLICES, _SLICES // 2, _SLICES // 4):
        last = lengths[:, -slices:]
        growth = last[:, -1] - last[:, 0]
        # Second differences ignore a trend. For means of a random walk, they have a slice's variance.
        deviation = np.sqrt((np.diff(last, 2) ** 2).mean(axis=1) * (slices - 1))
        quarters = last.reshape(len(last), 4, -1).mean(axis=2)
        grows = (
            (growth > least)
            & (growth > _LEAST_SHARE * arrivals * slices / _SLICES)
            & (growth > _LEAST_DEVIATIONS * deviation)
            & (quarters[:, 3] - quarters[:, :3].max(axis=1) > _LEAST_LATE_SHARE * growth)
        )
        most = np.maximum(most, growth * grows)
    return most
