"""The work that a vehicle has lost, as if it still had to compute it."""

from vecsim.formulas import compute_time
from vecsim.world.cpu.base import Cpu


class Arrears:
    """A queue that drains only while the vehicle's CPU is idle.

    Without it, an overloaded vehicle could drop every task and be charged for an empty queue each time.
    """

    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self._cleared_at_idle_s = 0.0

    def wait_s(self, now: float) -> float:
        return max(0.0, self._cleared_at_idle_s - self._idle_s(now))

    def add(self, cycles: float, now: float) -> None:
        work_s = compute_time(cycles, self._cpu.cpu_hz * self._cpu.cores)
        self._cleared_at_idle_s = self._idle_s(now) + self.wait_s(now) + work_s

    def _idle_s(self, now: float) -> float:
        return now - self._cpu.busy_s(now)
