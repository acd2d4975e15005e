"""Processor sharing."""

from vecsim.formulas import compute_time
from vecsim.policy.types import Task
from vecsim.world.clock import Clock
from vecsim.world.cpu.base import Cpu, Work
from vecsim.world.sharing import Sharing


class Shared(Cpu):
    """All work runs at once. Each piece gets one core, or an equal share of them all if that is less."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        super().__init__(clock, cpu_hz, cores)
        self._sharing = Sharing(clock, cpu_hz, cores, _finish)

    def __len__(self) -> int:
        return self._sharing.size

    def submit(self, work: Work, now: float) -> None:
        work.started_s = now
        self._sharing.add(work, work.cycles, now)

    def cancel(self, work: Work, now: float) -> float:
        return max(0.0, work.cycles - self._sharing.remove(work, now))

    def queued_cycles(self, now: float) -> float:
        return self._sharing.amount_left(now)

    def estimate_s(self, task: Task, cpu_hz: float, now: float) -> tuple[float, float]:
        return 0.0, compute_time(task.cycles, self._sharing.rate_with(self._sharing.size + 1))

    def busy_s(self, now: float) -> float:
        return self._sharing.busy_s(now)

    def set_speed(self, cpu_hz: float, now: float) -> None:
        self.cpu_hz = cpu_hz
        self._sharing.set_speed(cpu_hz, now)


def _finish(work: Work, now: float) -> None:
    work.computed(now)
