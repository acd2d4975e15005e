"""Random places, and the fastest routes to those nearby."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import networkx as nx

from vecsim.inputs.roads.network import Kind, Road
from vecsim.inputs.roads.placement import locate

TICKS_PER_S = 1e6  # times are whole numbers here, so that equally fast routes tie exactly
MOST_TREES = 16_384

Place = tuple[Road, float]  # a road, and a share of its length


def _ticks(time_s: float) -> int:
    return max(1, round(time_s * TICKS_PER_S))


class Places:
    """The points of some roads, each as likely as the time that a passing vehicle spends there."""

    def __init__(self, roads: Sequence[Road]) -> None:
        self._roads, self._ends = roads, list(accumulate(_ticks(road.time_s) for road in roads))
        self.ticks = self._ends[-1]

    def at(self, share: float) -> Place:
        index, part = locate(self._ends, share)
        return self._roads[index], part


class _Tree(NamedTuple):
    """What lies within the horizon of one node. Arrays take a fifth of the memory of a dict."""

    nodes: Sequence[int]  # sorted
    ticks: Sequence[float]  # to each node
    ends: Sequence[float]  # running total of the time along the streets that leave each node

    def ticks_to(self, node: int) -> float | None:
        index = bisect_left(self.nodes, node)
        return self.ticks[index] if index < len(self.nodes) and self.nodes[index] == node else None


class Search:
    """Looks no further than a horizon, so that a route costs the same in a town of any size."""

    def __init__(self, roads: Sequence[Road], trip_m: float) -> None:
        self._graph: nx.DiGraph[int] = nx.DiGraph()
        self._entering: defaultdict[int, list[tuple[Road, int]]] = defaultdict(list)
        leaving = defaultdict(list)
        # Slowest first: of parallel roads, the graph keeps the last.
        for road in sorted(roads, key=lambda road: -road.time_s):
            ticks = _ticks(road.time_s)
            self._graph.add_edge(road.start, road.end, weight=ticks)
            self._entering[road.end].append((road, ticks))
            if road.kind is not Kind.TURN:
                leaving[road.start].append(road)
        self._leaving = {node: Places(streets) for node, streets in leaving.items()}
        self._leaving_ticks = [0] * (max(self._graph) + 1)
        for node, places in self._leaving.items():
            self._leaving_ticks[node] = places.ticks
        mean_speed_mps = sum([road.length_m for road in roads], 0.0) / sum(
            [road.time_s for road in roads], 0.0
        )
        # However short the trips, the streets across the next junction must be within the horizon.
        longest_turn_s = max((road.time_s for road in roads if road.kind is Kind.TURN), default=0.0)
        self._horizon = _ticks(max(trip_m / mean_speed_mps, longest_turn_s))
        self._tree = lru_cache(MOST_TREES)(self._grow)

    def destination(self, origin: int, uniforms: Iterator[float]) -> Place:
        """A random place on a street that starts within the horizon. So no street is too long to be taken."""
        tree = self._tree(origin)
        index, _ = locate(tree.ends, next(uniforms))
        return self._leaving[tree.nodes[index]].at(next(uniforms))

    def route(self, origin: int, node: int, uniforms: Iterator[float]) -> list[Road]:
        """The fastest roads to a node within the horizon, with ties drawn at random."""
        ticks_to, route = self._tree(origin).ticks_to, []
        while total := ticks_to(node):
            ties = [road for road, ticks in self._entering[node] if ticks_to(road.start) == total - ticks]
            route.append(ties[int(next(uniforms) * len(ties))] if len(ties) > 1 else ties[0])
            node = route[-1].start
        return route[::-1]

    def _grow(self, origin: int) -> _Tree:
        ticks = nx.single_source_dijkstra_path_length(self._graph, origin, self._horizon)
        nodes = sorted(ticks)
        ends = accumulate(self._leaving_ticks[node] for node in nodes)
        return _Tree(array("i", nodes), array("d", [ticks[node] for node in nodes]), array("d", ends))
