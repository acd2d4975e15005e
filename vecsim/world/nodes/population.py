"""Who is in a run: the members of each group, with their tracks and stays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from vecsim.plug_ins.checked import PlugIns
from vecsim.scenario import places
from vecsim.scenario.distributions import Distribution
from vecsim.scenario.geography import Geography
from vecsim.scenario.members import member_count, member_names
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.plug_ins import PlugIn
from vecsim.scenario.settings import Scenario
from vecsim.world.kernel.streams import Streams
from vecsim.world.space.tracks import Drift, LazyWaypoints, Line, Track, Waypoints

if TYPE_CHECKING:
    from vecsim.inputs.roads.routing import Router

Point = tuple[float, float]


class Member(NamedTuple):
    name: str
    track: Track
    stays: Sequence[tuple[float, float]]


class Population:
    """Groups are made when first asked for, since one may follow another that comes later in the file."""

    def __init__(self, scenario: Scenario, geography: Geography, streams: Streams, plug_ins: PlugIns) -> None:
        self._plug_ins = plug_ins
        self._scenario, self._geography, self._streams = scenario, geography, streams
        self._made: dict[str, list[Member]] = {}

    def members(self, name: str) -> list[Member]:
        if name not in self._made:
            self._made[name] = list(self._make(name, self._scenario.nodes[name]))
        return self._made[name]

    def _make(self, name: str, group: NodeGroup) -> Iterator[Member]:
        mobility = group.mobility
        if isinstance(mobility, places.Trace):
            return self._from_trace(name, mobility)
        if isinstance(mobility, places.Driving) and mobility.arrivals:
            return self._arriving(name, mobility, mobility.arrivals)
        names = member_names(name, member_count(name, group, self._geography))
        return (
            Member(member, self._track(name, number, member, start), group.present)
            for number, (member, start) in enumerate(
                zip(names, self._starts(name, group, names), strict=False)
            )
        )

    def _track(self, group: str, number: int, name: str, start: Point) -> Track:
        match self._scenario.nodes[group].mobility:
            case PlugIn():
                return LazyWaypoints(
                    self._plug_ins.waypoints(group, start, self._streams.generator(name, "route"))
                )
            case places.Drift(around=around, between=between, speed=speed):
                anchors = self.members(around)
                return Drift(
                    anchors[number % len(anchors)].track,
                    between,
                    speed,
                    self._streams.uniforms(name, "drift"),
                )
            case places.Waypoints(points=points):
                return Waypoints(*zip(*points, strict=True))
            case places.Line(velocity=velocity):
                return Line(*start, *self._pair(velocity, number, name, "velocity"))
            case places.Driving() as driving:
                factor = self._speed_factor(driving, number, name)
                return LazyWaypoints(self._router.roam(self._streams.uniforms(name, "route"), 0.0, factor))
        return Line(*start)

    def _starts(self, name: str, group: NodeGroup, names: list[str]) -> Sequence[Point]:
        match group.position:
            case None:
                return [(0.0, 0.0)] * len(names)
            case places.Points(points=points):
                return points
            case places.Sites():
                return self._geography.sites[name]
            case places.Along(spacing=spacing):
                from vecsim.inputs.roads.placement import points_along

                even = [(number + 0.5) / len(names) for number in range(len(names))]
                shares = (
                    even if spacing == "even" else [self._streams.uniform(each, "position") for each in names]
                )
                return points_along(self._geography.along[name], shares)
            case pair:
                return [self._pair(pair, number, each, "position") for number, each in enumerate(names)]

    def _pair(self, pair: tuple[Distribution, Distribution], number: int, name: str, purpose: str) -> Point:
        x, y = (
            self._streams.draw(each.of_member(number), name, purpose, axis)
            for each, axis in zip(pair, "xy", strict=True)
        )
        return x, y

    def _from_trace(self, name: str, trace: places.Trace) -> Iterator[Member]:
        """Groups that name one file take, in turn, their shares of its vehicles in a random order."""
        traffic, taken = self._geography.traffic[name], 0.0
        for _, group in takewhile(lambda item: item[0] != name, self._scenario.nodes.items()):
            if isinstance(group.mobility, places.Trace) and group.mobility.file == trace.file:
                taken += group.mobility.share
        shuffled = sorted(traffic.vehicles, key=lambda vehicle: self._streams.key(vehicle.name, "share"))
        ours = set(shuffled[round(taken * len(shuffled)) : round((taken + trace.share) * len(shuffled))])
        for vehicle in traffic.vehicles:
            if vehicle in ours and vehicle.stays and vehicle.stays[0][0] < self._scenario.duration:
                # Memory views give plain floats, which are quicker than numpy's, without a copy.
                columns: Any = (column.data for column in (vehicle.times, vehicle.xs, vehicle.ys))
                yield Member(vehicle.name, Waypoints(*columns), vehicle.stays)

    def _arriving(self, name: str, driving: places.Driving, gaps: Distribution) -> Iterator[Member]:
        times = islice(
            accumulate(self._streams.draws(gaps, name, "arrivals"), initial=-driving.prefill), 1, None
        )
        for number, start_s in enumerate(takewhile(lambda time_s: time_s < self._scenario.duration, times)):
            member = f"{name}-{number + 1}"
            factor = self._speed_factor(driving, number, member)
            points = list(self._router.trip(self._streams.uniforms(member, "route"), start_s, factor))
            if (end_s := points[-1][0]) > max(start_s, 0.0):
                yield Member(member, Waypoints(*zip(*points, strict=True)), [(max(start_s, 0.0), end_s)])

    def _speed_factor(self, driving: places.Driving, number: int, name: str) -> float:
        return self._streams.draw(driving.speed_factor.of_member(number), name, "speed_factor")

    @property
    def _router(self) -> Router:
        from vecsim.inputs.roads.routing import shared_router

        assert self._geography.roads
        assert self._scenario.roads
        return shared_router(self._geography.roads, self._scenario.roads.trip)
