"""How tasks end: each exactly once, delivered or failed, with its time and energy accounted for."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import TYPE_CHECKING, Any, Final

from vecsim.formulas.scalar import LATE_AFTER_S
from vecsim.policy.types import CostFunction, Ending, Task
from vecsim.recording.recorder import PART_ROW, REASON_CODES, TASK_ROW, Recorder
from vecsim.world.kernel.calendar import Calendar
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.attempt import Attempt, stopping_order
from vecsim.world.tasks.buffer import Buffer
from vecsim.world.tasks.failure import FailureCost

if TYPE_CHECKING:
    from mypy_extensions import i64

_pack_task: Final = TASK_ROW.pack
_FLUSH_EVERY: Final = 1 << 14  # tasks


class Accounts:
    """What all tasks of a run have in common."""

    def __init__(self, calendar: Calendar, recorder: Recorder, cost: CostFunction, retries: int) -> None:
        self.calendar, self.recorder, self.cost, self.retries = calendar, recorder, cost, retries
        self.made = self.ended = 0
        self.rows = recorder.tasks
        self.on_end: Callable[[Ending], None] | None = None


class Owner:
    """A vehicle, as its tasks see it."""

    def __init__(self, vehicle: Node, accounts: Accounts, failure: FailureCost, learns: bool) -> None:
        self.vehicle, self.accounts, self.failure, self.learns = vehicle, accounts, failure, learns
        self.name = vehicle.name
        self._buffer: Buffer | None = None

    def buffer(self) -> Buffer:
        if self._buffer is None:
            self._buffer = Buffer(self.vehicle)
        return self._buffer

    def unsent_bits(self, now: float) -> float:
        return (
            self.vehicle.transmitter.unsent_bits(now)
            if self._buffer is None
            else self._buffer.unsent_bits(now)
        )

    def forget(self, lifecycle: TaskLifecycle) -> None:
        """That task has ended."""

    def submit(self, job: Any, now: float) -> None:
        """Has a job decided, now or in its round."""
        raise NotImplementedError

    def send_feedback(self, attempt: Attempt, cost: float) -> None:
        raise NotImplementedError

    def transfer_s(self, bits: float, source: Any, target: Any) -> float:
        """For the `Step` that its policy is shown."""
        raise NotImplementedError

    def report_result(self, attempt: Attempt, now: float) -> None:
        cost = self.accounts.cost(
            attempt.join.task, now - attempt.decided_s, attempt.energy_j, attempt.payment
        )
        self.send_feedback(attempt, cost)

    def report_loss(self, attempt: Attempt, now: float) -> None:
        so_far = self.failure.so_far(
            attempt.join.task, attempt.decided_s, now, attempt.energy_j, attempt.payment
        )
        self.send_feedback(attempt, so_far + self.failure.penalty(attempt.remainder(), attempt.key, now))


class TaskLifecycle:
    """One task from its making to its end. It alone writes the task's rows."""

    __slots__ = ("attempts", "best", "key", "on_end", "open", "owner", "regret", "release", "source", "task")

    def __init__(self, task: Task, key: i64, owner: Owner, source: int, on_end: Any) -> None:
        self.task, self.key = task, key
        self.owner, self.source = owner, source
        self.attempts: list[Attempt] = []
        self.open = 1  # shares that are running or wait for a decision; 0 once the task has ended
        self.regret = nan
        self.best = -1  # index of the node that the oracle would have chosen
        self.on_end: Callable[[Ending], object] | None = on_end
        self.release: Callable[[], None] | None = None  # lets a graph know that it has ended

    def close(self, last: Attempt, now: float) -> None:
        task, accounts, parts = self.task, self.owner.accounts, len(self.attempts)
        number, _, _, created_s, input_bits, output_bits, cycles, deadline_s, budget, _, _, _ = task
        energy_j, payment = last.energy_j, last.payment
        if parts > 1 or last.cpu_hz or last.power_w or last.band_share:
            energy_j, payment = self._record_parts()
        cost = accounts.cost(task, now - created_s, energy_j, payment)
        row = _pack_task(
            number, self.source, last.route.server.index, last.allocation.route.station.index,
            last.route.station.index, 0, parts, self.best,
            created_s, input_bits, output_bits, cycles, deadline_s, budget,
            last.join.ready_s, last.decided_s, last.sent_s, last.queued_s, last.started_s, last.computed_s,
            last.returned_s, now, energy_j, payment, cost, self.regret,
        )  # fmt: skip
        self._end(row, now, energy_j, payment, cost, None)

    def drop(self, now: float) -> None:
        """Fails it at its deadline, unless it has ended or ends just then."""
        if self.open > sum([attempt.ends_by(now + LATE_AFTER_S) for attempt in self.attempts]):
            self.fail("dropped", None, now)

    def fail(self, reason: str, blamed: Attempt | None, now: float) -> None:
        """Its row names the server of the `blamed` attempt, or else of the last."""
        task, owner, self.open = self.task, self.owner, 0
        running = [attempt for attempt in self.attempts if not attempt.has_ended()]
        for attempt in stopping_order(running):
            attempt.stop("dropped" if reason == "dropped" else "cancelled", now)
        for attempt in running if owner.learns else []:
            owner.report_loss(attempt, now)
        energy_j, payment = self._record_parts()
        cost = owner.failure.so_far(task, task.created_s, now, energy_j, payment)
        cost += owner.failure.penalty(task, self.key, now)
        owner.failure.note_failed(task, now)
        server = (blamed or self.attempts[-1]).route.server.index if self.attempts else -1
        row = _pack_task(
            task.id, self.source, server, -1, -1, REASON_CODES[reason], len(self.attempts), self.best,
            task.created_s, task.input_bits, task.output_bits, task.cycles, task.deadline_s, task.budget,
            now, now if reason == "declined" else nan, nan, nan, nan, nan, nan, now, energy_j, payment, cost,
            self.regret,
        )  # fmt: skip
        self._end(row, now, energy_j, payment, cost, reason)

    def _end(
        self, row: bytes, now: float, energy_j: float, payment: float, cost: float, reason: str | None
    ) -> None:
        accounts = self.owner.accounts
        accounts.rows += row
        accounts.ended += 1
        self.owner.forget(self)
        self.attempts.clear()  # breaks the cycle, so that memory is freed without the garbage collector
        if self.release is not None:
            self.release()
        if accounts.on_end is not None or self.on_end is not None:
            ending = Ending(self.task, now - self.task.created_s, energy_j, payment, cost, reason)
            for listener in (accounts.on_end, self.on_end):
                if listener is not None:
                    listener(ending)
        if not accounts.ended % _FLUSH_EVERY:
            accounts.recorder.flush()

    def _record_parts(self) -> tuple[float, float]:
        """Writes a row for each attempt, and returns the energy and the payment of them all."""
        recorder, energy_j, payment = self.owner.accounts.recorder, 0.0, 0.0
        for number, each in enumerate(self.attempts):
            join, route = each.join, each.route
            join.record_part(each, number, recorder)
            row = PART_ROW.pack(
                self.task.id, number, join.task.attempt, self.source, route.server.index,
                each.allocation.route.station.index, route.station.index, REASON_CODES[each.reason],
                join.share * each.allocation.share, each.input_bits, each.cycles,
                join.ready_s, each.decided_s, each.sent_s, each.queued_s, each.started_s, each.computed_s,
                each.returned_s, each.ended_s, each.energy_j, each.payment,
                0.0 if route.local else each.cpu_hz, each.cpu_hz if route.local else 0.0,
                each.power_w, each.band_share,
            )  # fmt: skip
            recorder.parts += row
            energy_j, payment = energy_j + each.energy_j, payment + each.payment
        return energy_j, min(self.task.budget, payment)  # which trims rounding alone
