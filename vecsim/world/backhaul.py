"""The wires between fixed nodes, and the quickest way over them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import combinations, pairwise, product
from math import dist
from typing import TYPE_CHECKING, Any

import networkx as nx

from vecsim.formulas import transfer_time
from vecsim.scenario.radio import Wiring
from vecsim.world.outages import suffer

if TYPE_CHECKING:
    from vecsim.world.node import Node
    from vecsim.world.world import World

_PER_HOP_S = 1e-9  # of routes with equal delay, the one with the fewest hops wins


class Wire:
    """One direction of a wire. It sends one message at a time, in order."""

    __slots__ = ("_free_s", "delay_s", "far", "rate_bps", "up")

    def __init__(self, far: Node, rate_bps: float, delay_s: float) -> None:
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

    def switch(self, up: bool) -> None:
        self.up, self._free_s = up, 0.0


class Backhaul:
    def __init__(self, world: World, groups: dict[str, list[Node]]) -> None:
        self._world = world
        self._graph: Any = nx.MultiDiGraph()
        self._paths: dict[int, list[Wire] | None] = {}
        for name, wiring in world.scenario.backhaul.items():
            for a, b in _ends(wiring, *(groups[end] for end in wiring.between)):
                both = Wire(b, wiring.rate, wiring.delay), Wire(a, wiring.rate, wiring.delay)
                self._graph.add_edge(a, b, wire=both[0])
                self._graph.add_edge(b, a, wire=both[1])
                if wiring.outages:
                    key = (name, a.name, b.name, "outages")
                    world.clock.process(
                        suffer(world, wiring.outages, a.member, key, partial(self._switch, both))
                    )

    def path(self, source: Node, target: Node) -> list[Wire] | None:
        """The working wires with the least delay, or None if none lead there."""
        ends = source.index << 24 | target.index  # quicker to look up than a pair
        if ends not in self._paths:
            self._paths[ends] = self._search(source, target)
        return self._paths[ends]

    def time_s(self, source: Node, target: Node, bits: float, now: float) -> float:
        return sum(wire.time_s(bits, now) for wire in self.path(source, target) or ())

    def forget_paths(self) -> None:
        self._paths.clear()

    def _search(self, source: Node, target: Node) -> list[Wire] | None:
        def weight(a: Node, b: Node, edges: dict[Any, Any]) -> float | None:
            wire = _quickest(edges.values())
            return wire.delay_s + _PER_HOP_S if wire and a.working and b.working else None

        try:
            _, nodes = nx.bidirectional_dijkstra(self._graph, source, target, weight)
        except (nx.NetworkXNoPath, nx.NodeNotFound):
            return None
        return [wire for a, b in pairwise(nodes) if (wire := _quickest(self._graph[a][b].values()))]

    def _switch(self, wires: tuple[Wire, Wire], up: bool, now: float) -> None:
        for wire in wires:
            wire.switch(up)
        self._world.topology_changed(wires[0].far)
        if not up:
            attempts = {each: None for node in self._graph for each in node.attempts if each.wire in wires}
            self._world.ledger.lose(list(attempts), "outage", now)


def _quickest(edges: Iterable[dict[str, Wire]]) -> Wire | None:
    return min(
        (edge["wire"] for edge in edges if edge["wire"].up), key=lambda wire: wire.delay_s, default=None
    )


def _ends(wiring: Wiring, near: list[Node], far: list[Node]) -> Iterable[tuple[Node, Node]]:
    if wiring.layout == "all":
        return combinations(near, 2) if near is far else product(near, far)
    if wiring.layout == "nearest":
        return [
            (a, min(far, key=lambda b: dist(a.track.position(0), b.track.position(0)))) for a in near if far
        ]
    return pairwise(near + near[:1] if wiring.layout == "ring" and len(near) > 2 else near)
