"""How tasks end: each exactly once, delivered or failed, with its time and energy accounted for."""

from __future__ import annotations

from functools import partial
from math import inf, isnan, nan
from typing import TYPE_CHECKING, Final

from vecsim import formulas
from vecsim.errors import SettingError
from vecsim.formulas import LATE_AFTER_S
from vecsim.scenario.checks import NEEDS_FAILURE_COST
from vecsim.trace.recorder import PART_ROW, REASON_CODES, TASK_ROW
from vecsim.world.clock import RETRY, Alarm
from vecsim.world.job import Job, Retry
from vecsim.world.orders import PLAIN

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.world import World

_pack_task: Final = TASK_ROW.pack
_FLUSH_EVERY: Final = 1 << 14  # tasks


class Ledger:
    def __init__(self, world: World) -> None:
        self._world, self._cost, self._driver = world, world.cost, world.driver
        self._recorder = world.recorder
        self.tasks_ended = 0

    def delivered(self, attempt: Attempt) -> None:
        job = attempt.job
        if job.source.agent.learns:
            self._teach(attempt)
        whole = job.whole if job.avoid else job
        whole.open -= 1
        if not whole.open:
            self._close(whole, attempt)

    def cut_off(self, attempts: list[Attempt], reason: str, now: float) -> None:
        """Deals with attempts whose radio link has broken."""
        for attempt in attempts:
            if not attempt.needs_radio and attempt.downloading:
                attempt.reroute(now)
        self.lose([attempt for attempt in attempts if attempt.needs_radio], reason, now)

    def lose(self, attempts: list[Attempt], reason: str, now: float) -> None:
        """Ends attempts, and has their work placed again where that is possible."""
        attempts = [attempt for attempt in attempts if not attempt.ends_by(now + LATE_AFTER_S)]
        for attempt in _last_first(attempts):
            attempt.stop(reason if attempt.link.vehicle.present else "vehicle_left", now)
        for attempt in sorted(attempts, key=lambda each: each.job.task.id):
            retry = Retry(attempt, now)
            if retry.source.agent.learns:
                self._teach_loss(attempt, retry, now)
            if not retry.whole.open:
                continue
            if attempt.reason == "vehicle_left" or len(retry.avoid) > self._world.scenario.retries:
                self.stranded(retry, now)
            else:
                self._world.clock.at(now, RETRY, partial(self._resubmit, retry))

    def stranded(self, job: Job, now: float) -> None:
        """Fails a task that has nowhere left to go, for the reason that brought it there."""
        if not job.source.vehicle.present:
            self.fail(job, "vehicle_left", now)
        else:
            self.fail(job, (job.avoid and job.avoid[-1].reason) or "no_server", now)

    def drop(self, job: Job, alarm: Alarm) -> None:
        """Fails a task at its deadline, unless it has ended or ends just then."""
        now = alarm.due_s
        if job.open > sum(attempt.ends_by(now + LATE_AFTER_S) for attempt in job.attempts):
            self.fail(job, "dropped", now)

    def fail(self, job: Job, reason: str, now: float) -> None:
        whole, task = job.whole, job.whole.task
        whole.open = 0
        running = [attempt for attempt in whole.attempts if not attempt.ended]
        for attempt in _last_first(running):
            attempt.stop("dropped" if reason == "dropped" else "cancelled", now)
        for attempt in running if job.source.agent.learns else ():
            self._teach_loss(attempt, Retry(attempt, now), now)
        energy_j, payment = self._record_parts(whole)
        cost = self.failure_cost(whole, task.created_s, now, energy_j, payment, now)
        if job.source.vehicle.cpu_hz:
            job.source.agent.arrears.add(task.cycles, now)
        last = job.avoid[-1:] or whole.attempts[-1:]
        server = last[0].link.server.index if last else -1
        decided_s = now if reason == "declined" else nan
        self._recorder.tasks += _pack_task(
            task.id, job.source.index, server, -1, -1, REASON_CODES[reason], len(whole.attempts), whole.best,
            task.created_s, task.input_bits, task.output_bits, task.cycles, task.deadline_s, task.budget,
            now, decided_s, nan, nan, nan, nan, nan, now, energy_j, payment, cost, whole.regret,
        )  # fmt: skip
        self._ended(whole, now, energy_j, payment, cost, reason)

    def _close(self, job: Job, last: Attempt) -> None:
        task, attempts, price = job.task, job.attempts, self._cost
        number, _, _, created_s, input_bits, output_bits, cycles, deadline_s, budget, _, _, _ = task
        energy_j, payment = last.energy_j, last.payment
        if len(attempts) > 1 or (
            last.order is not PLAIN and (last.cpu_hz or last.order.power_w or last.order.band_share)
        ):
            energy_j, payment = self._record_parts(job)
        cost = price(task, last.ended_s - created_s, energy_j, payment)
        self._recorder.tasks += _pack_task(
            number, job.source.index, last.link.server.index, last.chosen.station.index,
            last.link.station.index, 0, len(attempts), job.best,
            created_s, input_bits, output_bits, cycles, deadline_s, budget,
            last.job.ready_s, last.decided_s, last.sent_s, last.queued_s, last.started_s, last.computed_s,
            last.returned_s, last.ended_s, energy_j, payment, cost, job.regret,
        )  # fmt: skip
        self._ended(job, last.ended_s, energy_j, payment, cost, None)

    def _ended(
        self, job: Job, now: float, energy_j: float, payment: float, cost: float, reason: str | None
    ) -> None:
        self.tasks_ended += 1
        job.attempts.clear()  # breaks the cycle, so that memory is freed without the garbage collector
        if self._driver is not None:
            self._driver.ended(job, now, energy_j, payment, cost, reason)
        if not self.tasks_ended % _FLUSH_EVERY:
            self._recorder.flush()

    def _record_parts(self, job: Job) -> tuple[float, float]:
        """Writes a row for each attempt, and returns the energy and the payment of them all."""
        for number, each in enumerate(job.attempts):
            self._recorder.parts += PART_ROW.pack(
                *(job.task.id, number, each.job.task.attempt, job.source.index, each.link.server.index),
                *(each.chosen.station.index, each.link.station.index),
                *(REASON_CODES[each.reason], each.job.share * each.share, each.input_bits, each.cycles),
                *(each.job.ready_s, each.decided_s, each.sent_s, each.queued_s, each.started_s),
                *(each.computed_s, each.returned_s, each.ended_s, each.energy_j, each.payment),
                *((0.0, each.cpu_hz) if each.link.local else (each.cpu_hz, 0.0)),
                *(each.order.power_w, each.order.band_share),
            )
        payment = min(job.task.budget, sum(each.payment for each in job.attempts))  # trims rounding alone
        return sum(each.energy_j for each in job.attempts), payment

    def _teach(self, attempt: Attempt) -> None:
        job = attempt.job
        cost = self._cost(job.task, attempt.ended_s - attempt.decided_s, attempt.energy_j, attempt.payment)
        job.source.agent.teach(attempt, cost)

    def _teach_loss(self, attempt: Attempt, lost: Job, now: float) -> None:
        so_far = self._until_deadline(attempt.job, attempt.decided_s, now, attempt.energy_j, attempt.payment)
        lost.source.agent.teach(attempt, so_far + self._penalty(lost, now))

    def failure_cost(
        self, job: Job, since_s: float, lost_s: float, energy_j: float, payment: float, now: float
    ) -> float:
        """Of a job that is lost at `lost_s`, with its latency counted from `since_s`."""
        return self._until_deadline(job, since_s, lost_s, energy_j, payment) + self._penalty(job, now)

    def _until_deadline(
        self, job: Job, since_s: float, lost_s: float, energy_j: float, payment: float
    ) -> float:
        """Or giving up at once would cost less than trying until the deadline."""
        task = job.task
        if task.deadline_s < inf:
            lost_s = max(lost_s, task.created_s + task.deadline_s)
        return self._cost(task, lost_s - since_s, energy_j, payment)

    def _penalty(self, job: Job, now: float) -> float:
        failure, own = self._world.scenario.cost.failure, job.source.agent.reach.own
        if failure is not None:
            return failure
        if own is None:
            raise SettingError("cost.failure", NEEDS_FAILURE_COST.format(job.task.vehicle))
        latency_s, energy_j, _, _ = own.unlimited_estimate(job, now, PLAIN)
        latency_s += job.source.agent.arrears.wait_s(now)
        return formulas.loss_penalty(self._cost(job.task, latency_s, energy_j, 0.0))

    def _resubmit(self, retry: Retry, alarm: Alarm) -> None:
        retry.source.agent.submit(retry, alarm.due_s)


def _last_first(attempts: list[Attempt]) -> list[Attempt]:
    """The order in which to stop attempts so that none takes over the core or radio that another frees."""
    return sorted(attempts, key=lambda each: (not isnan(each.started_s), -each.decided_s))
