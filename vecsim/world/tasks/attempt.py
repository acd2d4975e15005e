"""One share of a task on one route, and the join that it reports to."""

from __future__ import annotations

from math import inf, isnan, nan
from typing import TYPE_CHECKING, Final

from vecsim.formulas.scalar import LATE_AFTER_S
from vecsim.policy.types import Task
from vecsim.recording.recorder import Recorder
from vecsim.world.kernel.calendar import RETRY, WORK
from vecsim.world.network.transfer import Transfer
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.routes import COMPUTE, DONE, DOWNLINK, FETCH, INBOUND, UPLINK, Stage

if TYPE_CHECKING:
    from mypy_extensions import i64

_REFUSED: Final = "rejected"


class Join:
    """Attempts that make up something larger: a task, a step, or the data that a step waits for."""

    __slots__ = ("key", "ready_s", "share", "task")
    task: Task
    key: i64  # what the task's draws on demand are keyed by
    share: float  # of the task, or of the step
    ready_s: float  # since when it has needed a decision

    def delivered(self, attempt: Attempt, now: float) -> None:
        raise NotImplementedError

    def lost(self, attempt: Attempt, now: float) -> None:
        """It has been stopped."""
        raise NotImplementedError

    def fail(self, reason: str, now: float) -> None:
        """Ends the whole task."""
        raise NotImplementedError

    def is_open(self) -> bool:
        raise NotImplementedError

    def withdrawn(self, attempt: Attempt) -> None:
        """It turned out to have no share of the work."""
        raise NotImplementedError

    def pass_loss_on(self, attempt: Attempt, lost: dict[Attempt, None]) -> None:
        """Where an attempt works for another, that one takes its place among the lost."""

    def record_part(self, attempt: Attempt, number: int, recorder: Recorder) -> None:
        """Adds whatever its timestamps do not tell."""


class Attempt(Transfer):
    """A list of stages and a place in it. Its timestamps are NaN until it gets that far."""

    __slots__ = (
        "allocation", "computed_s", "cycles", "decided_s", "ended_s", "energy_j", "fetch_j", "input_bits",
        "join", "number", "output_bits", "own_j", "payment", "phase", "queued_s", "reason", "registered",
        "returned_s", "route", "sent_s", "stages",
    )  # fmt: skip

    def __init__(
        self,
        join: Join,
        allocation: Allocation,
        stages: list[Stage],
        bits: float,
        cycles: float,
        output: float,
    ) -> None:
        """It holds nothing until it starts, so it can also be made for an estimate alone."""
        self.join, self.allocation, self.stages = join, allocation, stages
        self.route = allocation.route  # a handover changes it and the link, but never the server
        self.link = allocation.link
        self.transmitter = allocation.vehicle.transmitter
        self.key = join.key
        self.cpu_hz, self.power_w = allocation.cpu_hz, allocation.power_w
        self.band_share, self.subchannel = allocation.band_share, allocation.subchannel
        share = allocation.share
        self.input_bits, self.cycles, self.output_bits = bits * share, cycles * share, output * share
        self.fetch_j = 0.0  # of the attempts that fetch its data

    def task(self) -> Task:
        return self.join.task

    def named_settings(self) -> tuple[float, float]:
        allocation = self.allocation
        return allocation.power_w, 0.0 if allocation.open_band else allocation.band_share

    def estimate(self, now: float) -> tuple[float, float, bool]:
        """Its latency and energy if all stayed as it is now, and whether they end at a refusal."""
        latency_s = sent_s = self.air_s = 0.0
        refused, self.up, self.amount = False, True, self.input_bits
        for stage in self.stages:
            if (phase := stage.phase) == DONE:
                break
            if phase >= COMPUTE:
                self.up, self.amount = False, self.cycles if phase == COMPUTE else self.output_bits
            if (took_s := stage.resource.estimate_s(self, now + latency_s, now)) == inf:
                refused = True
                break
            latency_s += took_s
            if phase <= UPLINK:
                sent_s = latency_s
        if (energy := self.route.energy) is None or (refused and self.up):
            return latency_s, self.fetch_j, refused
        cycles, timed_j = 0.0 if refused else self.cycles, 0.0
        if energy.charges_time:
            idle_s = 0.0 if refused else latency_s - sent_s
            timed_j = energy.timed_j(self.allocation.vehicle, self.power_w, self.air_s, idle_s)
        energy_j = energy.joules(self.key, cycles, self.cpu_hz, self.input_bits, timed_j)[0]
        return latency_s, energy_j + self.fetch_j, refused

    def start(self, now: float) -> None:
        self.order, self.number, self.phase = 0, -1, FETCH
        self.up, self.amount = True, self.input_bits
        self.decided_s = now
        self.aired_s = self.sent_s = self.queued_s = self.started_s = nan
        self.computed_s = self.returned_s = self.ended_s = nan
        self.at, self.wire = self.route.station, None
        self.reason: str | None = None
        self.payment = self.allocation.payment
        self.ran_hz = 0.0
        self.energy_j = self.own_j = 0.0  # what counts in the cost, and what the vehicle pays
        self._begin(now)
        self.proceed(now)

    def _begin(self, now: float) -> None:
        """Takes its reservations and its expected energy, and registers with all that can cut it off."""
        allocation, route = self.allocation, self.route
        if allocation.limited:
            allocation.hold(self)
        if route.energy is not None:
            self._pay(*allocation.expected_j(self.key, self.input_bits, self.cycles, 0.0, now), now)
        self.registered = not route.local and (
            route.can_fail or self.link.can_break or allocation.vehicle.keeps_attempts
        )
        if self.registered:
            self._register()
            if self.link.can_break and self.stages[0].phase <= COMPUTE:
                self.link.monitor(now)

    def fire(self, now: float) -> None:
        if self.reason is None:
            self.resource.finish(self, now)
        else:
            self.lose(self.reason, now)

    def proceed(self, now: float) -> None:
        """Goes on to the next stage, and stamps each phase that it leaves or passes over."""
        self.number = number = self.number + 1
        was, stage = self.phase, self.stages[number]
        self.phase = phase = stage.phase
        if was <= UPLINK < phase:
            self.sent_s, self.amount = now, self.input_bits
            if self.band_share:
                self.route.station.band.shares.release(self)
        if phase == COMPUTE:
            self.queued_s, self.amount, self.at = now, self.cycles, self.route.server
        elif phase > COMPUTE:
            if was <= COMPUTE:
                self.computed_s, self.amount, self.up = now, self.output_bits, False
            if was < DOWNLINK <= phase:
                self.returned_s = now
            if phase == DONE:
                self._deliver(now)
                return
            if stage.follows_vehicle:
                if not self._find_way_back(now):
                    return
                stage = self.stages[self.number]
        self.resource = resource = stage.resource
        resource.start(self, now)

    def repeat(self, now: float) -> None:
        self.number -= 1
        self.proceed(now)

    def refuse(self, now: float) -> None:
        # As an event of its own, since the other parts of a split may not have started yet.
        self.reason, self.queued_s = _REFUSED, nan
        self.resource.calendar.set(self, now, WORK)

    def lose(self, reason: str, now: float) -> None:
        lose_all([self], reason, now)

    def _find_way_back(self, now: float) -> bool:
        """If the vehicle has moved on, the route of another station replaces the rest of the list."""
        link = self.allocation.vehicle.coverage.way_back(self.link, self.at, now)
        if link is None:
            self.resource = self.stages[self.number].resource
            self.lose("out_of_range", now)
            return False
        if link is not self.link:
            self._unregister()
            self.route = route = self.route.routes.between(link.station.index, self.route.server.index)
            self.link, self.stages = link, route.inbound if self.output_bits else route.inbound_empty
            self.number = [stage.follows_vehicle for stage in self.stages].index(True)
            self.registered = True
            self._register()
        if link.can_break and self.at is link.station:
            link.monitor(now)
        return True

    def reroute(self, now: float) -> None:
        """Gives up a download, and sends the whole result on to where the vehicle is now."""
        self.resource.cancel(self, now)
        self.number, self.phase, self.returned_s = self.number - 1, INBOUND, nan
        self.resource = self.stages[self.number].resource
        self.resource.calendar.set(self, now, RETRY)

    def _deliver(self, now: float) -> None:
        energy = self.allocation.route.energy
        is_open = energy is not None and (
            self.ran_hz > 0 or (energy.charges_time and energy.is_timed(self.allocation.vehicle))
        )
        if is_open and not self._settle(self.cycles, self.input_bits, now):
            self.returned_s = nan
            self.join.fail("battery_empty", now)
        else:
            self._end(now)
            self.join.delivered(self, now)

    def stop(self, reason: str, now: float) -> None:
        """Frees whatever it holds. Only the energy of the bits sent and the cycles run stays spent."""
        phase = self.phase
        holds_none = phase == DONE or (phase == COMPUTE and isnan(self.queued_s))
        served = 0.0 if holds_none else self.resource.cancel(self, now)
        self.resource.calendar.cancel(self)
        self.allocation.release(self)
        self.payment = 0.0  # a server is paid only for a result
        cycles = self.cycles if phase > COMPUTE else served if phase == COMPUTE else 0.0
        self._settle(cycles, self.input_bits if phase > UPLINK else served, now)
        self.reason = reason
        self._end(now)

    def _end(self, now: float) -> None:
        self.ended_s = now
        self.energy_j += self.fetch_j
        if self.registered:
            self._unregister()

    def _settle(self, cycles: float, bits: float, now: float) -> bool:
        """Replaces the expected energy with what was spent. Returns whether the battery could pay for it."""
        if (energy := self.allocation.route.energy) is None:
            return True
        sent_s = now if isnan(self.sent_s) else self.sent_s
        air_s = 0.0 if isnan(self.aired_s) else sent_s - self.aired_s
        timed_j = energy.timed_j(self.allocation.vehicle, self.power_w, air_s, now - sent_s)
        return self._pay(*energy.joules(self.key, cycles, self.cpu_hz or self.ran_hz, bits, timed_j), now)

    def _pay(self, energy_j: float, own_j: float, now: float) -> bool:
        paid, missing_j = True, 0.0
        if (battery := self.allocation.vehicle.battery) is not None:
            paid = battery.covers(own_j - self.own_j, now)
            missing_j = battery.draw(own_j - self.own_j, now)
        self.route.server.meter.charge(energy_j - missing_j - self.energy_j, now)
        self.energy_j, self.own_j = energy_j - missing_j, own_j - missing_j
        return paid

    def _register(self) -> None:
        for node in self.route.needs:
            node.attempts[self] = None
        if self.allocation.vehicle.keeps_attempts:
            self.allocation.vehicle.attempts[self] = None
        if self.link.can_break:
            self.link.users[self] = None

    def _unregister(self) -> None:
        for node in self.route.needs:
            del node.attempts[self]
        if self.allocation.vehicle.keeps_attempts:
            self.allocation.vehicle.attempts.pop(self, None)
        if self.link.can_break:
            del self.link.users[self]

    def has_ended(self) -> bool:
        return not isnan(self.ended_s)

    def ends_by(self, time_s: float) -> bool:
        """Whether it is in its last stage, and that is due by then."""
        is_last = self.number == len(self.stages) - 2 and not self.stages[-2].follows_vehicle
        return is_last and bool(self.order) and not isnan(self.started_s) and self.due_s <= time_s

    def wait_s(self) -> float:
        """The time that an attempt which has ended spent in the server's queue."""
        if isnan(self.queued_s):
            return 0.0
        return (self.ended_s if isnan(self.started_s) else self.started_s) - self.queued_s

    def remainder(self) -> Task:
        """Its share of the task, to be placed again."""
        task = self.join.task
        return task._replace(
            input_bits=task.input_bits * self.allocation.share,
            output_bits=self.output_bits,
            cycles=self.cycles,
            budget=max(0.0, min(task.budget, self.allocation.allowance) - self.payment),
            attempt=task.attempt + 1,
        )


def lose_all(attempts: list[Attempt], reason: str, now: float) -> None:
    """Ends attempts, and has their work placed again where that is possible."""
    lost = dict.fromkeys(attempts)
    for attempt in attempts:
        attempt.join.pass_loss_on(attempt, lost)
    attempts = [attempt for attempt in lost if not attempt.ends_by(now + LATE_AFTER_S)]
    for attempt in stopping_order(attempts):
        attempt.stop(reason if attempt.link.vehicle.present else "vehicle_left", now)
    for attempt in sorted(attempts, key=lambda each: each.join.task.id):
        attempt.join.lost(attempt, now)


def stopping_order(attempts: list[Attempt]) -> list[Attempt]:
    """So that none takes over the core or radio that another frees."""
    return sorted(attempts, key=lambda each: (not isnan(each.started_s), -each.decided_s))
