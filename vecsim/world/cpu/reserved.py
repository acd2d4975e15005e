"""A CPU that is sold in slices."""

from vecsim.formulas import compute_time
from vecsim.policy.types import Task
from vecsim.world.clock import WORK, Clock
from vecsim.world.cpu.base import Cpu, Work
from vecsim.world.pool import Pool


class Reserved(Cpu):
    """Sells slices of one pool. Each is held from the decision until its work has run, so nothing waits."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        super().__init__(clock, cpu_hz, cores)
        self.for_sale = Pool(cpu_hz)
        self._running: dict[Work, None] = {}
        self._cycles_run = 0.0

    def __len__(self) -> int:
        return len(self._running)

    def submit(self, work: Work, now: float) -> None:
        self._running[work] = None
        work.started_s = now
        self.clock.set(work, now + compute_time(work.cycles, work.cpu_hz), WORK, [self._finish])

    def cancel(self, work: Work, now: float) -> float:
        work.silence()
        del self._running[work]
        self.for_sale.release(work)
        cycles = (now - work.started_s) * work.cpu_hz
        self._cycles_run += cycles
        return cycles

    def queued_cycles(self, now: float) -> float:
        return sum((work.due_s - now) * work.cpu_hz for work in self._running)

    def estimate_s(self, task: Task, cpu_hz: float, now: float) -> tuple[float, float]:
        return 0.0, compute_time(task.cycles, cpu_hz)

    def busy_s(self, now: float) -> float:
        running = sum((now - work.started_s) * work.cpu_hz for work in self._running)
        return compute_time(self._cycles_run + running, self.cpu_hz)

    def _finish(self, work: Work) -> None:
        self.cancel(work, work.due_s)
        work.computed(work.due_s)
