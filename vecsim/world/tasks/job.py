"""Work that needs a decision. It joins the attempts that it is split into, all of which must end."""

from __future__ import annotations

from functools import partial
from math import inf

from vecsim.policy.types import Task
from vecsim.world.kernel.calendar import RETRY
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt, Join
from vecsim.world.tasks.lifecycle import TaskLifecycle
from vecsim.world.tasks.routes import Route

Estimate = tuple[float, float, float, float]  # latency, energy, payment and cost


class Job(Join):
    """A whole task, or the share of one that a lost attempt carried."""

    __slots__ = ("avoid", "has_rivals", "lifecycle")

    def __init__(self, lifecycle: TaskLifecycle, task: Task, now: float) -> None:
        self.lifecycle, self.task, self.key = lifecycle, task, lifecycle.key
        self.ready_s, self.share = now, 1.0
        self.avoid: tuple[Attempt, ...] = ()  # earlier attempts at this work, all lost
        self.has_rivals = False  # other tasks in its round

    def upload_bits(self, route: Route) -> float:
        return self.task.input_bits

    def attempt(self, allocation: Allocation) -> Attempt:
        task, route = self.task, allocation.route
        stages = route.whole if task.output_bits else route.whole_empty
        return Attempt(self, allocation, stages, task.input_bits, task.cycles, task.output_bits)

    def start(self, allocation: Allocation, now: float) -> None:
        self.lifecycle.attempts.append(attempt := self.attempt(allocation))
        attempt.start(now)

    def start_parts(self, allocations: list[Allocation], now: float) -> None:
        if (own := allocations[0].buffered) is not None:
            self._buffer(own, allocations[0], now)
            return
        if not self.powered(allocations, now):
            self.fail("battery_empty", now)
            return
        unspent = max(0.0, self.task.budget - sum([each.payment for each in allocations], 0.0))
        self.divide(allocations)
        for each in allocations:
            each.allowance = each.payment + unspent * each.share
            self.start(each, now)

    def _buffer(self, own: Allocation, sent: Allocation, now: float) -> None:
        buffer, attempts = self.lifecycle.owner.buffer(), self.lifecycle.attempts
        if sent.route.local:
            buffer.keep(self, attempts, own, now)
        else:
            self.divide([own, sent])
            buffer.add(self, attempts, own, sent, now)

    def divide(self, allocations: list[Allocation]) -> None:
        self.lifecycle.open += len(allocations) - 1

    def expected_j(self, allocation: Allocation, cpu_hz: float, now: float) -> tuple[float, float]:
        bits, share = self.upload_bits(allocation.route), allocation.share
        return allocation.expected_j(self.key, bits * share, self.task.cycles * share, cpu_hz, now)

    def powered(self, allocations: list[Allocation], now: float) -> bool:
        battery = self.lifecycle.owner.vehicle.battery
        return battery is None or battery.covers(
            sum([self.expected_j(each, 0.0, now)[1] for each in allocations], 0.0), now
        )

    def affords(self, allocation: Allocation, now: float) -> bool:
        """Whether the budget and the battery allow all of it to run there."""
        task = self.task
        return not allocation.limited or (
            allocation.within_budget(task) and self.powered([allocation.alone(task)], now)
        )

    def estimate(self, allocation: Allocation, now: float) -> Estimate:
        """What all of it would take there, if the true state stayed as it is now."""
        task, owner = self.task, self.lifecycle.owner
        latency_s, energy_j, lost = 0.0, 0.0, False
        if allocation.limited:
            if not allocation.within_budget(task):
                return inf, inf, inf, inf
            allocation = allocation.alone(task)
            lost = not self.powered([allocation], now)
        if not lost:
            latency_s, energy_j, lost = self.attempt(allocation).estimate(now)
        if lost:
            so_far = owner.failure.so_far(task, now, now + latency_s, energy_j, 0.0)
            return latency_s, energy_j, 0.0, so_far + owner.failure.penalty(task, self.key, now)
        return (
            latency_s,
            energy_j,
            allocation.payment,
            owner.accounts.cost(task, latency_s, energy_j, allocation.payment),
        )

    def is_open(self) -> bool:
        return self.lifecycle.open > 0

    def withdrawn(self, attempt: Attempt) -> None:
        self.lifecycle.attempts.remove(attempt)
        self.lifecycle.open -= 1

    def delivered(self, attempt: Attempt, now: float) -> None:
        lifecycle = self.lifecycle
        if lifecycle.owner.learns:
            lifecycle.owner.report_result(attempt, now)
        lifecycle.open -= 1
        if not lifecycle.open:
            lifecycle.close(attempt, now)

    def lost(self, attempt: Attempt, now: float) -> None:
        owner = self.lifecycle.owner
        if owner.learns:
            owner.report_loss(attempt, now)
        if not self.lifecycle.open:
            return
        if attempt.reason == "vehicle_left" or len(self.avoid) >= owner.accounts.retries:
            self._give_up(attempt, now)
        else:
            owner.accounts.calendar.call(now, RETRY, partial(self.retry, attempt))

    def retry(self, lost: Attempt, now: float) -> None:
        job = Job(self.lifecycle, lost.remainder(), now)
        job.share, job.avoid = self.share * lost.allocation.share, (*self.avoid, lost)
        self.lifecycle.owner.submit(job, now)

    def fail(self, reason: str, now: float) -> None:
        self.lifecycle.fail(reason, self.avoid[-1] if self.avoid else None, now)

    def fail_without_candidates(self, now: float) -> None:
        self._give_up(self.avoid[-1] if self.avoid else None, now)

    def _give_up(self, lost: Attempt | None, now: float) -> None:
        """For the reason that brought it there."""
        reason = (lost and lost.reason) or "no_server"
        self.lifecycle.fail(reason if self.lifecycle.owner.vehicle.present else "vehicle_left", lost, now)
