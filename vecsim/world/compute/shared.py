"""Processor sharing."""

from vecsim.formulas.scalar import compute_time
from vecsim.world.compute.cpu import Cpu
from vecsim.world.kernel.calendar import Calendar
from vecsim.world.kernel.resource import Work
from vecsim.world.kernel.sharing import Sharing


class Shared(Cpu):
    """All work runs at once. Each piece gets one core, or an equal share of them all if that is less."""

    def __init__(self, calendar: Calendar, cpu_hz: float, cores: int) -> None:
        super().__init__(calendar, cpu_hz, cores)
        self._sharing = Sharing(calendar, cpu_hz, cores, self.watchers)

    def length(self) -> int:
        return self._sharing.size

    def start(self, work: Work, now: float) -> None:
        if self.is_full():
            work.refuse(now)
        else:
            work.started_s = now
            self._sharing.add(work, work.amount, now)

    def finish(self, work: Work, now: float) -> None:
        if self.speed_varies:
            self._note_clock(work, work.amount)
        work.proceed(now)

    def cancel(self, work: Work, now: float) -> float:
        cycles = max(0.0, work.amount - self._sharing.remove(work, now))
        if self.speed_varies:
            self._note_clock(work, cycles)
        return cycles

    def progress(self, work: Work, now: float) -> tuple[float, float]:
        sharing = self._sharing
        return max(0.0, work.amount - sharing.left(work, now)), sharing.rate_with(sharing.size)

    def running(self) -> list[Work]:
        return self._sharing.members()

    def time_s(self, work: Work, now: float) -> float:
        return compute_time(work.amount, self._sharing.rate_with(self._sharing.size + 1))

    def queued_cycles(self, now: float) -> float:
        return self._sharing.amount_left(now)

    def busy_s(self, now: float) -> float:
        return self._sharing.busy_s(now)

    def _change_speed(self, cpu_hz: float, now: float) -> None:
        self.cpu_hz = cpu_hz
        self._sharing.set_speed(cpu_hz, now)
