"""What every scheduler does."""

from __future__ import annotations

from math import inf, sqrt

from vecsim.world.kernel.calendar import Calendar
from vecsim.world.kernel.pool import Pool
from vecsim.world.kernel.resource import Resource, Work


class Cpu(Resource[Work]):
    """It sets `work.started_s` when work first runs."""

    def __init__(self, calendar: Calendar, cpu_hz: float, cores: int) -> None:
        super().__init__(calendar)
        self.cpu_hz, self.cores = cpu_hz, cores
        self.full_hz, self.clock_hz = cpu_hz, inf  # its speed is the lesser: what it can do, and what was set
        self.speed_varies = False  # whether it ever has changed
        self._noted_cycles: dict[Work, float] = {}  # of running work, those that its `ran_hz` allows for
        self.limit = 0  # the most work that it holds, if there is a most
        self.slices = Pool(0.0)  # the hertz that it sells

    def is_full(self) -> bool:
        return self.length() >= self.limit > 0

    def estimate_s(self, work: Work, start_s: float, now: float) -> float:
        return inf if self.limit and self.is_full() else self.time_s(work, now)

    def length(self) -> int:
        """Pieces of work waiting or running."""
        raise NotImplementedError

    def time_s(self, work: Work, now: float) -> float:
        """How long it would wait and compute if it were taken now, and nothing else changed."""
        raise NotImplementedError

    def queued_cycles(self, now: float) -> float:
        raise NotImplementedError

    def busy_s(self, now: float) -> float:
        """Time spent computing so far, averaged over the whole capacity."""
        raise NotImplementedError

    def running(self) -> list[Work]:
        raise NotImplementedError

    def waiting(self) -> list[Work]:
        """In order of arrival."""
        return []

    def idle_copy(self, calendar: Calendar, cpu_hz: float) -> Cpu:
        return type(self)(calendar, cpu_hz, self.cores)

    def set_full_speed(self, full_hz: float, now: float) -> None:
        self.full_hz = full_hz
        self.set_clock(self.clock_hz, now)

    def set_clock(self, clock_hz: float, now: float) -> None:
        """It acts on running work too."""
        self.clock_hz = clock_hz
        if (cpu_hz := min(clock_hz, self.full_hz)) == self.cpu_hz:
            return
        self.speed_varies = True
        for work in self.running():
            self._note_clock(work, cycles := self.progress(work, now)[0])
            self._noted_cycles[work] = cycles
        self._change_speed(cpu_hz, now)

    def _change_speed(self, cpu_hz: float, now: float) -> None:
        raise NotImplementedError

    def _note_clock(self, work: Work, cycles: float) -> None:
        """It has run so many in all. Energy goes with the square of the clock, so that is averaged."""
        before = self._noted_cycles.pop(work, 0.0)
        if cycles > before:
            earlier = work.ran_hz**2 * before if before else 0.0
            work.ran_hz = sqrt((earlier + self.cpu_hz**2 * (cycles - before)) / cycles)
