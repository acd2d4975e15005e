"""Heterogeneous Earliest Finish Time: list scheduling of a task graph."""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import permutations
from math import inf
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from vecsim import Candidate, Step, Task
from vecsim.formulas import compute_time, transfer_time
from vecsim_policies.whole import WholeTask

if TYPE_CHECKING:
    from networkx import DiGraph


class Booking(NamedTuple):
    start_s: float
    end_s: float
    place: int


def list_schedule(
    graph: DiGraph[str],
    run_s: Mapping[str, Sequence[float]],
    mean_move_s: Callable[[str, str], float],
    ready_s: Callable[[str, int, Mapping[str, Booking]], float],
    return_s: Callable[[str, int], float],
) -> dict[str, Booking]:
    """Books steps by falling upward rank, each in the first gap at the place where it finishes soonest.

    `run_s` has the steps to book, and their times at each place. `ready_s` says when one could start at a
    place, given the bookings so far, and `return_s` how long its result then takes to get home.
    """
    import networkx as nx

    rank: dict[str, float] = {}
    for name in reversed(order := [name for name in nx.topological_sort(graph) if name in run_s]):
        onward_s = [mean_move_s(name, later) + rank[later] for later in graph.succ[name] if later in rank]
        rank[name] = fmean(run_s[name]) + max(onward_s, default=0.0)
    booked: dict[str, Booking] = {}
    diaries: dict[int, list[Booking]] = defaultdict(list)
    for name in sorted(order, key=lambda name: -rank[name]):
        options = [
            _first_gap(diaries[place], ready_s(name, place, booked), length_s, place)
            for place, length_s in enumerate(run_s[name])
        ]
        best = booked[name] = min(options, key=lambda each: each.end_s + return_s(name, each.place))
        insort(diaries[best.place], best)
    return booked


def _first_gap(diary: list[Booking], start_s: float, length_s: float, place: int) -> Booking:
    for other in diary:
        if start_s + length_s <= other.start_s:
            break
        start_s = max(start_s, other.end_s)
    return Booking(start_s, start_s + length_s, place)


class Heft(WholeTask):
    """Plans a whole task graph by HEFT at its first step, and again if a planned place is gone."""

    needs = ("rate", "cpu")

    def __init__(self) -> None:
        self._plans: WeakKeyDictionary[DiGraph[str], dict[str, str]] = WeakKeyDictionary()

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        if (step := task.step) is None:
            return min(servers, key=lambda server: _finish_s(task, server))
        by_name = {server.name: server for server in servers}
        if self._plans.get(step.graph, {}).get(step.name) not in by_name:
            self._plans[step.graph] = _plan(step, servers)
        return by_name[self._plans[step.graph][step.name]]


def _plan(step: Step, servers: list[Candidate]) -> dict[str, str]:
    """For this step and those not yet placed. Data at no candidate counts as the vehicle's."""
    graph, by_name = step.graph, {server.name: server for server in servers}
    left = [name for name in graph if name == step.name or name not in step.placed]
    speeds = [server.cpu_hz for server in servers]
    free_s = [compute_time(server.queued_cycles, hz) for server, hz in zip(servers, speeds, strict=True)]
    move_s: Callable[..., float] = cache(step.transfer_s)

    def mean_move_s(earlier: str, later: str) -> float:
        bits = graph.edges[earlier, later]["bits"]
        return fmean([move_s(bits, *ends) for ends in permutations(servers, 2)] or [0.0])

    def ready_s(name: str, place: int, booked: Mapping[str, Booking]) -> float:
        # As in the engine, a step's data moves only once all the steps before it have ended.
        server, placed_s, fetch_s = servers[place], 0.0, 0.0
        for earlier, edge in graph.pred[name].items():
            booking = booked.get(earlier)
            source = servers[booking.place] if booking else by_name.get(step.placed[earlier])
            placed_s = max(placed_s, booking.end_s if booking else 0.0)
            fetch_s = max(fetch_s, move_s(edge["bits"], source, server))
        return max(free_s[place], placed_s + fetch_s + move_s(graph.nodes[name]["input_bits"], None, server))

    booked = list_schedule(
        graph,
        {name: [compute_time(graph.nodes[name]["cycles"], hz) for hz in speeds] for name in left},
        mean_move_s,
        ready_s,
        lambda name, place: move_s(graph.nodes[name]["output_bits"], servers[place], None),
    )
    return {name: servers[booking.place].name for name, booking in booked.items()}


def _finish_s(task: Task, server: Candidate) -> float:
    if not server.rate_bps:
        return inf
    air_s = transfer_time(task.input_bits, server.rate_bps)
    air_s += transfer_time(task.output_bits, server.downlink_bps)
    return air_s + server.backhaul_s + compute_time(server.queued_cycles + task.cycles, server.cpu_hz)
