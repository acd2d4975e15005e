"""The wires between fixed nodes, and the quickest way over them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise, product
from math import dist
from typing import Any

import networkx as nx

from vecsim.formulas.scalar import transfer_time
from vecsim.scenario.radio import Wiring
from vecsim.world.network.terminal import Terminal

_PER_HOP_S = 1e-9  # of routes with equal delay, the one with the fewest hops wins


class Wire:
    """One direction of a wire. It sends one message at a time, in order."""

    __slots__ = ("_free_s", "delay_s", "far", "rate_bps", "up")

    def __init__(self, far: Terminal, rate_bps: float, delay_s: float) -> None:
        self.far, self.rate_bps, self.delay_s = far, rate_bps, delay_s
        self.up = True
        self._free_s = 0.0

    def time_s(self, bits: float, now: float) -> float:
        """How long a message that came now would take to arrive."""
        return max(0.0, self._free_s - now) + transfer_time(bits, self.rate_bps) + self.delay_s

    def carry(self, bits: float, now: float) -> float:
        """Returns when the message arrives."""
        self._free_s = (self._free_s if self._free_s > now else now) + transfer_time(bits, self.rate_bps)
        return self._free_s + self.delay_s

    def copy(self, with_load: bool) -> Wire:
        wire = Wire(self.far, self.rate_bps, self.delay_s)
        wire._free_s = self._free_s if with_load else 0.0
        return wire

    def switch(self, up: bool) -> None:
        self.up, self._free_s = up, 0.0


class Backhaul:
    def __init__(self) -> None:
        self._graph: Any = nx.MultiDiGraph()
        self._paths: dict[int, list[Wire] | None] = {}

    def connect(self, a: Terminal, b: Terminal, wiring: Wiring) -> list[Wire]:
        """Returns the wire's two directions."""
        both = [Wire(b, wiring.rate, wiring.delay), Wire(a, wiring.rate, wiring.delay)]
        self._graph.add_edge(a, b, wire=both[0])
        self._graph.add_edge(b, a, wire=both[1])
        return both

    def terminals(self) -> list[Any]:
        return list(self._graph)

    def path(self, source: Terminal, target: Terminal) -> list[Wire] | None:
        """The working wires with the least delay, or None if none lead there."""
        ends = source.index << 24 | target.index  # quicker to look up than a pair
        if (path := self._paths.get(ends)) is None and ends not in self._paths:
            path = self._paths[ends] = self._search(source, target)
        return path

    def copy(self, with_load: bool) -> Backhaul:
        return _Copy(self, with_load)

    def forget_paths(self) -> None:
        self._paths.clear()

    def _search(self, source: Terminal, target: Terminal) -> list[Wire] | None:
        def weight(a: Terminal, b: Terminal, edges: dict[Any, Any]) -> float | None:
            wire = _quickest(edges.values())
            return wire.delay_s + _PER_HOP_S if wire and a.working and b.working else None

        try:
            _, nodes = nx.bidirectional_dijkstra(self._graph, source, target, weight)
        except (nx.NetworkXNoPath, nx.NodeNotFound):
            return None
        return [wire for a, b in pairwise(nodes) if (wire := _quickest(self._graph[a][b].values()))]


class _Copy(Backhaul):
    """The same paths, over wires that are copied when they are first used."""

    def __init__(self, original: Backhaul, with_load: bool) -> None:
        self._original, self._with_load = original, with_load
        self._paths = {}
        self._wires: dict[Wire, Wire] = {}

    def _search(self, source: Terminal, target: Terminal) -> list[Wire] | None:
        if (path := self._original.path(source, target)) is None:
            return None
        return [self._wires.setdefault(wire, wire.copy(self._with_load)) for wire in path]


def _quickest(edges: Iterable[dict[str, Wire]]) -> Wire | None:
    return min(
        (edge["wire"] for edge in edges if edge["wire"].up), key=lambda wire: wire.delay_s, default=None
    )


def wired_pairs(wiring: Wiring, near: Sequence[Any], far: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
    if wiring.layout == "all":
        return combinations(near, 2) if near is far else product(near, far)
    if wiring.layout == "nearest":
        return [
            (a, min(far, key=lambda b: dist(a.track.position(0), b.track.position(0)))) for a in near if far
        ]
    return pairwise([*near, near[0]] if wiring.layout == "ring" and len(near) > 2 else near)
