"""What a vehicle is charged for work that it loses."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from vecsim.errors import SettingError
from vecsim.formulas.scalar import compute_time, loss_penalty
from vecsim.policy.types import CostFunction, Task
from vecsim.scenario.checks import NEEDS_FAILURE_COST
from vecsim.world.compute.cpu import Cpu
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt, Join

if TYPE_CHECKING:
    from mypy_extensions import i64


class FailedWorkBacklog:
    """Failed work as if the vehicle still had to compute it: a queue that drains while its CPU is idle.

    Without it, an overloaded vehicle could drop every task and be charged for an empty queue each time.
    """

    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self._cleared_at_idle_s = 0.0

    def wait_s(self, now: float) -> float:
        return max(0.0, self._cleared_at_idle_s - self._idle_s(now))

    def add(self, cycles: float, now: float) -> None:
        work_s = compute_time(cycles, self._cpu.full_hz * self._cpu.cores)
        self._cleared_at_idle_s = self._idle_s(now) + self.wait_s(now) + work_s

    def _idle_s(self, now: float) -> float:
        return now - self._cpu.busy_s(now)


class FailureCost:
    """`fixed` is the scenario's penalty, and `local` the vehicle's own CPU, if there are such."""

    def __init__(self, cost: CostFunction, fixed: float | None, local: Allocation | None) -> None:
        self._cost, self._fixed, self._local = cost, fixed, local
        self._backlog = None if local is None else FailedWorkBacklog(local.vehicle.cpu)

    def so_far(self, task: Task, since_s: float, lost_s: float, energy_j: float, payment: float) -> float:
        """Up to the deadline at least, or giving up at once would cost less than trying."""
        if task.deadline_s < inf:
            lost_s = max(lost_s, task.created_s + task.deadline_s)
        return self._cost(task, lost_s - since_s, energy_j, payment)

    def penalty(self, task: Task, key: i64, now: float) -> float:
        if self._fixed is not None:
            return self._fixed
        if self._local is None or self._backlog is None:
            raise SettingError("cost.failure", NEEDS_FAILURE_COST.format(task.vehicle))
        join = Join()
        join.task, join.key = task, key
        work = Attempt(join, self._local, [], 0.0, task.cycles, 0.0)
        work.amount = task.cycles
        cpu = self._local.vehicle.cpu
        # At full speed, or a policy could lower the penalty with the clock.
        slowed = cpu.cpu_hz / cpu.full_hz if cpu.cpu_hz < cpu.full_hz else 1.0
        latency_s = cpu.time_s(work, now) * slowed + self._backlog.wait_s(now)
        energy_j = self._local.expected_j(key, 0.0, task.cycles, cpu.full_hz, now)[0]
        return loss_penalty(self._cost(task, latency_s, energy_j, 0.0))

    def note_failed(self, task: Task, now: float) -> None:
        if self._backlog is not None:
            self._backlog.add(task.cycles, now)
