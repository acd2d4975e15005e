"""How a node's CPU serves the work that reaches it."""

from collections import OrderedDict
from heapq import heapify, heapreplace

from vecsim.formulas import compute_time
from vecsim.world.clock import WORK, Alarm, Clock


class Work(Alarm):
    """Cycles for a CPU to run."""

    __slots__ = ("cycles", "started_s")
    cycles: float
    started_s: float

    def computed(self, now: float) -> None:
        """Called when the last cycle has run."""


class Fifo:
    """One queue, first in first out, in front of one or more equal cores."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        self.cpu_hz, self.cores = cpu_hz, cores
        self._clock = clock
        self._running: dict[Work, None] = {}
        self._waiting: OrderedDict[Work, None] = OrderedDict()
        self._waiting_cycles = 0.0
        self._busy_s = 0.0
        self._free_at: list[float] = []  # heap of when each core will be free, kept only once asked for
        self._on_finish = [self._finish]

    def __len__(self) -> int:
        return len(self._running) + len(self._waiting)

    def submit(self, work: Work, now: float) -> None:
        if len(self._running) < self.cores:
            self._start(work, now)
            return
        self._waiting[work] = None
        self._waiting_cycles += work.cycles
        if self._free_at:
            self._project(work)

    def cancel(self, work: Work, now: float) -> float:
        """Takes the work away, and returns how many of its cycles had run."""
        self._free_at = []
        if work in self._waiting:
            del self._waiting[work]
            self._waiting_cycles = self._waiting_cycles - work.cycles if self._waiting else 0.0
            return 0.0
        work.silence()
        self._release(work, now)
        return work.cycles if work.due_s <= now else (now - work.started_s) * self.cpu_hz

    def queued_cycles(self, now: float) -> float:
        cycles = self._waiting_cycles
        for work in self._running:
            if work.due_s > now:
                cycles += (work.due_s - now) * self.cpu_hz
        return cycles

    def wait_s(self, now: float) -> float:
        """How long work that came now would wait for a core."""
        if len(self._running) < self.cores:
            return 0.0
        if not self._free_at:
            self._free_at = [work.due_s for work in self._running]
            heapify(self._free_at)
            for work in self._waiting:
                self._project(work)
        return self._free_at[0] - now

    def busy_s(self, now: float) -> float:
        """Time spent computing so far, averaged over the cores."""
        return (self._busy_s + sum(now - work.started_s for work in self._running)) / self.cores

    def _project(self, work: Work) -> None:
        heapreplace(self._free_at, self._free_at[0] + compute_time(work.cycles, self.cpu_hz))

    def _start(self, work: Work, now: float) -> None:
        self._running[work] = None
        work.started_s = now
        self._clock.set(work, now + compute_time(work.cycles, self.cpu_hz), WORK, self._on_finish)

    def _finish(self, work: Work) -> None:
        now = work.due_s
        self._release(work, now)
        work.computed(now)

    def _release(self, work: Work, now: float) -> None:
        del self._running[work]
        self._busy_s += now - work.started_s
        if self._waiting:
            following, _ = self._waiting.popitem(False)
            self._waiting_cycles = self._waiting_cycles - following.cycles if self._waiting else 0.0
            self._start(following, now)
        elif self._free_at:
            self._free_at = []
