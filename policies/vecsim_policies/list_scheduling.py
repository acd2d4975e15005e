"""The planning behind HEFT, which is compiled with the engine."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Mapping, Sequence
from math import fsum
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Final, TypeVar

from vecsim import Candidate, Step
from vecsim.formulas.scalar import compute_time

if TYPE_CHECKING:
    from networkx import DiGraph

Name = TypeVar("Name")

_UNASKED: Final = -1.0
_times: Final = attrgetter("start_s", "end_s")


class Booking:
    def __init__(self, start_s: float, end_s: float, place: int) -> None:
        self.start_s, self.end_s, self.place = start_s, end_s, place


def list_schedule(
    graph: DiGraph[Name],
    run_s: Mapping[Name, Sequence[float]],
    mean_move_s: Callable[[Name, Name], float],
    ready_s: Callable[[Name, int, dict[Name, Booking]], float],
    return_s: Callable[[Name, int], float],
) -> dict[Name, Booking]:
    """Books steps by falling upward rank, each in the first gap at the place where it finishes soonest.

    `run_s` has the steps to book, and their times at each place. `ready_s` says when one could start at a
    place, given the bookings so far, and `return_s` how long its result then takes to get home.
    """
    booked: dict[Name, Booking] = {}
    diaries: list[list[Booking]] = [[] for _ in next(iter(run_s.values()))]
    for name in _by_rank(graph, run_s, mean_move_s):
        best, soonest_s, lengths_s = None, 0.0, run_s[name]
        for place, diary in enumerate(diaries):
            length_s = lengths_s[place]
            start_s = _first_gap(diary, ready_s(name, place, booked), length_s)
            home_s = start_s + length_s + return_s(name, place)
            if best is None or home_s < soonest_s:
                best, soonest_s = Booking(start_s, start_s + length_s, place), home_s
        assert best is not None
        booked[name] = best
        insort(diaries[best.place], best, key=_times)
    return booked


def _by_rank(
    graph: DiGraph[Name], run_s: Mapping[Name, Sequence[float]], mean_move_s: Callable[[Name, Name], float]
) -> list[Name]:
    successors: dict[Name, list[Name]] = {name: list(later) for name, later in graph.adjacency()}
    order = [name for name in _topological(successors) if name in run_s]
    rank: dict[Name, float] = {}
    for name in reversed(order):
        onward_s = 0.0
        for later in successors[name]:
            if later in rank:
                onward_s = max(onward_s, mean_move_s(name, later) + rank[later])
        rank[name] = _mean(run_s[name]) + onward_s
    return sorted(order, key=rank.__getitem__, reverse=True)


def _topological(successors: dict[Name, list[Name]]) -> list[Name]:
    """In the order of networkx's topological_sort, which alone would take as long as the whole plan."""
    waits_for = dict.fromkeys(successors, 0)
    for names in successors.values():
        for later in names:
            waits_for[later] += 1
    order = [name for name, count in waits_for.items() if not count]
    for name in order:  # it grows on the way
        for later in successors[name]:
            waits_for[later] -= 1
            if not waits_for[later]:
                order.append(later)
    return order


def _first_gap(diary: list[Booking], start_s: float, length_s: float) -> float:
    for other in diary:
        if start_s + length_s <= other.start_s:
            break
        if other.end_s > start_s:
            start_s = other.end_s
    return start_s


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values) if values else 0.0


class StepTimes:
    """What `list_schedule` asks, for a step and those not yet placed. A place is a candidate's position."""

    def __init__(self, step: Step, servers: list[Candidate]) -> None:
        self._transfer_s, self._placed, self._servers = step.transfer_s, step.placed, servers
        self._places = {server.name: place for place, server in enumerate(servers)}
        # The vehicle has the place after the last, if it is no candidate.
        self._ends: list[Candidate | None] = [*servers, None]
        self._home = [*[server.local for server in servers], True].index(True)
        self._moves_s: dict[float, list[float]] = {}  # by bits, and then by source and target
        nodes: Any = step.graph.nodes(data=True)  # its stubs leave out the data
        self._sizes: dict[str, dict[str, float]] = dict(nodes)
        self._bits_from: dict[str, dict[str, float]] = {name: {} for name in self._sizes}
        for earlier, edges in step.graph.adjacency():
            for later, edge in edges.items():
                self._bits_from[later][earlier] = edge["bits"]
        speeds = [server.cpu_hz for server in servers]
        self._free_s = [compute_time(servers[place].queued_cycles, hz) for place, hz in enumerate(speeds)]
        self.run_s = {
            name: [compute_time(sizes["cycles"], hz) for hz in speeds]
            for name, sizes in self._sizes.items()
            if name == step.name or name not in self._placed
        }

    def mean_move_s(self, earlier: str, later: str) -> float:
        bits, count = self._bits_from[later][earlier], len(self._servers)
        return _mean([self._move_s(bits, a, b) for a in range(count) for b in range(count) if a != b])

    def ready_s(self, name: str, place: int, booked: dict[str, Booking]) -> float:
        # As in the engine, a step's data moves only once all the steps before it have ended.
        placed_s = fetch_s = 0.0
        for earlier, bits in self._bits_from[name].items():
            if (booking := booked.get(earlier)) is None:
                # Data at no candidate counts as the vehicle's.
                source = self._places.get(self._placed[earlier], self._home)
            else:
                source = booking.place
                if booking.end_s > placed_s:
                    placed_s = booking.end_s
            if (move_s := self._move_s(bits, source, place)) > fetch_s:
                fetch_s = move_s
        ready_s = placed_s + fetch_s + self._move_s(self._sizes[name]["input_bits"], self._home, place)
        return ready_s if ready_s > self._free_s[place] else self._free_s[place]

    def return_s(self, name: str, place: int) -> float:
        return self._move_s(self._sizes[name]["output_bits"], place, self._home)

    def _move_s(self, bits: float, source: int, target: int) -> float:
        """Asks the engine only once for each size and way, and only if something has to move."""
        if source == target or not bits:
            return 0.0
        ends = self._ends
        if (known := self._moves_s.get(bits)) is None:
            known = self._moves_s[bits] = [_UNASKED] * (len(ends) * len(ends))
        way = source * len(ends) + target
        if known[way] == _UNASKED:
            known[way] = self._transfer_s(bits, ends[source], ends[target])
        return known[way]
