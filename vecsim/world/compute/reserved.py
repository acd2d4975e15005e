"""A CPU that is sold in slices."""

from vecsim.formulas.scalar import compute_time
from vecsim.world.compute.cpu import Cpu
from vecsim.world.kernel.calendar import WORK, Calendar
from vecsim.world.kernel.pool import Pool
from vecsim.world.kernel.resource import Work


class Reserved(Cpu):
    """Each slice is held from the decision until its work has run, so nothing waits."""

    def __init__(self, calendar: Calendar, cpu_hz: float, cores: int) -> None:
        super().__init__(calendar, cpu_hz, cores)
        self.slices = Pool(cpu_hz)
        self._running: dict[Work, None] = {}
        self._cycles_run = 0.0

    def length(self) -> int:
        return len(self._running)

    def start(self, work: Work, now: float) -> None:
        if self.is_full():
            work.refuse(now)
        else:
            self._running[work], work.started_s = None, now
            self.calendar.set(work, now + self.time_s(work, now), WORK)

    def finish(self, work: Work, now: float) -> None:
        self.cancel(work, now)
        work.proceed(now)

    def cancel(self, work: Work, now: float) -> float:
        del self._running[work]
        self.slices.release(work)
        cycles = self.progress(work, now)[0]
        self._cycles_run += cycles
        return cycles

    def running(self) -> list[Work]:
        return list(self._running)

    def progress(self, work: Work, now: float) -> tuple[float, float]:
        return (now - work.started_s) * work.cpu_hz, work.cpu_hz

    def time_s(self, work: Work, now: float) -> float:
        return compute_time(work.amount, work.cpu_hz)

    def queued_cycles(self, now: float) -> float:
        return sum([(work.due_s - now) * work.cpu_hz for work in self._running], 0.0)

    def busy_s(self, now: float) -> float:
        running = sum([(now - work.started_s) * work.cpu_hz for work in self._running], 0.0)
        return compute_time(self._cycles_run + running, self.cpu_hz)
