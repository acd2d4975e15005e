"""Copies of the world's resources, in the state that a central policy may know of, to try decisions on."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, Final

from vecsim.policy.types import Task
from vecsim.world.compute.cpu import Cpu
from vecsim.world.decisions.candidate import Visibility
from vecsim.world.kernel.calendar import WORK, Calendar
from vecsim.world.kernel.native_calendar import new_calendar
from vecsim.world.kernel.resource import Delay, Resource, Work
from vecsim.world.network.bands import Band
from vecsim.world.network.link import RadioLink
from vecsim.world.network.radio import Uplink
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transmitter
from vecsim.world.network.wired_path import WiredPath
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.routes import END, Route, Stage

if TYPE_CHECKING:
    from mypy_extensions import i64

_MOST_PIECES: Final = 64  # a longer queue is copied as its total, so that a trial takes no longer


class KnownLink(RadioLink):
    """A link that holds, with its present gain if that is known. Only an oracle knows the fades to come."""

    def __init__(self, link: RadioLink, visibility: Visibility, now: float) -> None:
        super().__init__(link.vehicle, link.station, link.topology)
        self._is_seen, self._is_foreseen = sees_links(visibility), visibility.oracle
        self._block, self.can_break = link.block(now), False
        self.drifts = False
        self._gain = (
            link.mean_gain(now) if self._is_seen else link.gain_by_distance(now) / link.channel.mean_fade
        )

    def mean_gain(self, now: float) -> float:
        return self._gain

    def fade(self, key: i64, block: int) -> float:
        is_known = self._is_foreseen or (self._is_seen and block == self._block)
        return super().fade(key, block) if is_known else self.channel.mean_fade


class _Queued(Work):
    """What is left of earlier work."""

    def __init__(self, task: Task, cycles: float, cpu_hz: float) -> None:
        super().__init__()
        self._task, self.amount, self.cpu_hz = task, cycles, cpu_hz

    def task(self) -> Task:
        return self._task

    def proceed(self, now: float) -> None:
        pass


class _Estimated(Resource[Any]):
    """A resource that cannot be copied takes the time that it estimates for each piece of work alone."""

    def __init__(self, calendar: Calendar, original: Resource[Any]) -> None:
        super().__init__(calendar)
        self._original = original

    def start(self, work: Any, now: float) -> None:
        self.calendar.set(work, now + self._original.estimate_s(work, now, self._original.calendar.now), WORK)


class KnownWorld:
    """It has a calendar of its own, and copies each resource when it is first needed."""

    def __init__(self, topology: Topology, visibility: Visibility) -> None:
        self.calendar, self._visibility = new_calendar(), visibility
        self.calendar.now = self._now = topology.calendar.now
        self._topology = copy = Topology(self.calendar, topology.horizon_s, topology.on_break)
        copy.shadowing, copy.hides_shadowing = topology.shadowing, not sees_links(visibility)
        copy.frozen_s, copy.hides_rates = self._now, not visibility.shows("rate")
        if topology.backhaul is not None:
            copy.backhaul = topology.backhaul.copy(visibility.shows("rate"))
        self._stages: dict[Stage, Stage] = {END: END}
        self._bands: dict[Band, Band] = {}
        self._cpus: dict[Node, Cpu] = {}
        self._transmitters: dict[Node, Transmitter] = {}

    def stages(self, stages: list[Stage], route: Route) -> list[Stage]:
        return [self._stages.get(stage) or self._stage(stage, route) for stage in stages]

    def transmitter(self, vehicle: Node) -> Transmitter:
        if (copy := self._transmitters.get(vehicle)) is None:
            copy = self._transmitters[vehicle] = Transmitter()
        return copy

    def speed_hz(self, route: Route) -> float:
        """The mean of the scenario's setting, if that of the server is hidden."""
        server = route.server
        if route.local or self._visibility.shows("cpu"):
            return server.cpu.cpu_hz
        return server.draws.own(server.group.cpu).expectation()

    def _stage(self, stage: Stage, route: Route) -> Stage:
        copy = self._stages[stage] = Stage(stage.phase, self._resource(stage.resource, route))
        return copy

    def _resource(self, original: Resource[Any], route: Route) -> Resource[Any]:
        if isinstance(original, Cpu):
            return self._cpus.get(route.server) or self._cpu(route)
        if isinstance(original, Uplink):
            return Uplink(self._band(original.band))
        if isinstance(original, Band):
            return self._band(original)
        if isinstance(original, WiredPath):
            return WiredPath(self._topology, original.source, original.target)
        if isinstance(original, Delay):
            return Delay(self.calendar, self._delay_s(original, route))
        self._visibility.require("rate", "the time of a stage, such as fetching a step's data")
        return _Estimated(self.calendar, original)

    def _band(self, original: Band) -> Band:
        if (copy := self._bands.get(original)) is None:
            copy = self._bands[original] = original.idle_copy(self._topology)
        return copy

    def _delay_s(self, delay: Delay, route: Route) -> float:
        if delay.delay_s != route.one_way_s or self._visibility.shows("rate"):
            return delay.delay_s
        return route.server.draws.own(route.server.group.backhaul).expectation() / 2

    def _cpu(self, route: Route) -> Cpu:
        original = route.server.cpu
        copy = self._cpus[route.server] = original.idle_copy(self.calendar, self.speed_hz(route))
        for work in self._backlog(route):
            work.resource = copy
            copy.start(work, self._now)
        copy.limit = original.limit
        return copy

    def _backlog(self, route: Route) -> list[_Queued]:
        server, cpu, now = route.server, route.server.cpu, self._now
        broadcast = None if route.local or self._visibility.oracle else server.broadcast
        in_full = broadcast is None and (route.local or self._visibility.shows("cpu"))
        if in_full and cpu.length() <= _MOST_PIECES:
            pieces = [*cpu.running(), *cpu.waiting()]
            return [
                _Queued(each.task(), each.amount - cpu.progress(each, now)[0], each.cpu_hz) for each in pieces
            ]
        cycles = cpu.queued_cycles(now) if broadcast is None else broadcast[0]
        if not cycles or route.sells_slices:
            return []
        earlier = Task(-1, "earlier", "", now, 0.0, 0.0, cycles / cpu.cores, inf, inf, 1)
        return [_Queued(earlier, earlier.cycles, 0.0) for _ in range(cpu.cores)]


def sees_links(visibility: Visibility) -> bool:
    return visibility.shows("gain") or visibility.shows("rate")
