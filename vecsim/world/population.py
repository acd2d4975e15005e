"""Making the nodes of a run from the scenario's groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim.scenario import settings
from vecsim.scenario.distributions import Distribution
from vecsim.world.mobility import Drift, Line, Track, Waypoints
from vecsim.world.node import Node

if TYPE_CHECKING:
    from vecsim.world.world import World


def populate(world: World) -> dict[str, list[Node]]:
    """Adds every node to the world, in the scenario's order, and returns them by group."""
    tracks = _Tracks(world)
    groups: dict[str, list[Node]] = {}
    for name, group in world.scenario.nodes.items():
        groups[name] = []
        for member, member_name in enumerate(group.member_names(name)):
            node = Node(world, member_name, group, member, tracks.of(name)[member], group.present)
            world.nodes.append(node)
            groups[name].append(node)
    return groups


class _Tracks:
    """Builds tracks when first asked for, since one may follow another that comes later in the file."""

    def __init__(self, world: World) -> None:
        self._groups, self._streams = world.scenario.nodes, world.streams
        self._built: dict[str, list[Track]] = {}

    def of(self, name: str) -> list[Track]:
        if name not in self._built:
            group = self._groups[name]
            self._built[name] = [
                self._build(group, *member) for member in enumerate(group.member_names(name))
            ]
        return self._built[name]

    def _build(self, group: settings.NodeGroup, member: int, name: str) -> Track:
        def drawn(pair: tuple[Distribution, Distribution] | None, purpose: str) -> list[float]:
            axes = zip(pair or (settings.ZERO, settings.ZERO), "xy", strict=True)
            return [self._streams.draw(each.of_member(member), name, purpose, axis) for each, axis in axes]

        match group.mobility:
            case settings.Drift(around=around, between=between, speed=speed):
                anchors = self.of(around)
                return Drift(
                    anchors[member % len(anchors)], between, speed, self._streams.uniforms(name, "drift")
                )
            case settings.Waypoints(points=points):
                return Waypoints(*zip(*points, strict=True))
            case settings.Line(velocity=velocity):
                return Line(*drawn(group.position, "position"), *drawn(velocity, "velocity"))
        return Line(*drawn(group.position, "position"))
