"""The first stage of a step whose data is on other servers. Each piece comes by an attempt of its own."""

from __future__ import annotations

from math import nan

from vecsim.formulas.scalar import power_energy
from vecsim.world.kernel.calendar import WORK, Calendar
from vecsim.world.kernel.resource import Resource
from vecsim.world.network.wired_path import WiredPath
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt, Join
from vecsim.world.tasks.routes import END, INBOUND, Route, Stage


class Fetching(Resource[Attempt]):
    """It serves one attempt. `pieces` are where each is held, and its bits."""

    def __init__(self, calendar: Calendar, pieces: list[tuple[Allocation, float]]) -> None:
        super().__init__(calendar)
        self._pieces = pieces
        self.starved = False  # it was lost because its data could not come, through no fault of its server
        self.wired_s = self.fetched_s = nan  # when the last piece left the wires, and when it arrived
        self._fetches: list[Attempt] = []  # while they run

    def start(self, work: Attempt, now: float) -> None:
        self._fetches = self._attempts_for(work)
        for fetch in self._fetches:
            fetch.start(now)

    def arrived(self, work: Attempt, fetch: Attempt, now: float) -> None:
        if all(each.has_ended() for each in self._fetches):
            self._end(work, fetch.returned_s, now)
            work.proceed(now)

    def cancel(self, work: Attempt, now: float) -> float:
        for fetch in self._fetches:
            if not fetch.has_ended():
                fetch.stop("cancelled", now)
        wired_s = min(now, *[fetch.returned_s for fetch in self._fetches])  # min passes over a NaN
        self._end(work, wired_s, now)
        work.input_bits, work.sent_s = 0.0, now  # it never uploads
        return 0.0

    def estimate_s(self, work: Attempt, start_s: float, now: float) -> float:
        times_s = [fetch.estimate(now)[0] for fetch in self._attempts_for(work)]
        work.fetch_j = power_energy(work.allocation.vehicle.idle_w, sum(times_s, 0.0))
        return max(times_s)

    def _attempts_for(self, work: Attempt) -> list[Attempt]:
        join = _FetchJoin(self, work)
        return [_fetch(join, held, work.allocation, bits) for held, bits in self._pieces]

    def _end(self, work: Attempt, wired_s: float, now: float) -> None:
        self.wired_s, self.fetched_s = wired_s, now
        work.fetch_j = sum([fetch.energy_j for fetch in self._fetches], 0.0)
        self._fetches = []


class _FetchJoin(Join):
    __slots__ = ("_consumer", "_fetching")

    def __init__(self, fetching: Fetching, consumer: Attempt) -> None:
        self._fetching, self._consumer, self.key = fetching, consumer, consumer.key

    def delivered(self, attempt: Attempt, now: float) -> None:
        self._fetching.arrived(self._consumer, attempt, now)

    def pass_loss_on(self, attempt: Attempt, lost: dict[Attempt, None]) -> None:
        del lost[attempt]
        if self._consumer not in lost:
            self._fetching.starved, lost[self._consumer] = True, None

    def fail(self, reason: str, now: float) -> None:
        self._consumer.join.fail(reason, now)


class _Pickup(Resource[Attempt]):
    """Takes data from the server that holds it. It is an event of its own, as it may be lost at once.

    Data that goes by wire passes the `backhaul` delays of both servers here.
    """

    def __init__(self, held: Allocation, target: Route | None) -> None:
        super().__init__(held.vehicle.cpu.calendar)
        self._held, self._by_wire = held, target is not None
        self._delays_s = [0.0, 0.0] if target is None else [held.route.one_way_s, target.one_way_s]

    def start(self, work: Attempt, now: float) -> None:
        work.at = self._held.route.server
        self.calendar.set(work, now + self._delays_s[0] + self._delays_s[1], WORK)

    def estimate_s(self, work: Attempt, start_s: float, now: float) -> float:
        return self._delays_s[0] + self._delays_s[1]

    def finish(self, work: Attempt, now: float) -> None:
        route, link = self._held.route, self._held.link
        if not self._by_wire:
            if not (route.server.working and (route.hands_over or link.usable(now))):
                work.lose(why_unreachable(self._held), now)
                return
            if link.can_break and not route.hands_over:
                link.monitor(now)
        work.proceed(now)


def _fetch(join: Join, held: Allocation, consumer: Allocation, bits: float) -> Attempt:
    source, target = held.route, consumer.route
    if by_wire(source, target):
        pickup = _Pickup(held, target)
        stages = [
            Stage(INBOUND, pickup),
            Stage(INBOUND, WiredPath(source.routes.topology, source.server, target.server)),
            END,
        ]
        return Attempt(join, consumer.blank(), stages, 0.0, 0.0, bits)
    return Attempt(join, held.blank(), [Stage(INBOUND, _Pickup(held, None)), *source.inbound], 0.0, 0.0, bits)


def by_wire(source: Route, target: Route) -> bool:
    """Whether data goes straight from one server to another. If not, it goes through the vehicle."""
    return not (source.local or target.local) and source.routes.topology.wired_together(
        source.server, target.server
    )


def why_unreachable(held: Allocation) -> str:
    vehicle, server = held.vehicle, held.route.server
    if not vehicle.present:
        return "vehicle_left"
    if not server.present:
        return "server_left"
    return "out_of_range" if server.online and vehicle.online else "outage"
