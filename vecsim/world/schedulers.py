"""How a node's CPU serves the work that reaches it."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from heapq import heapify, heapreplace

from vecsim.formulas import compute_time
from vecsim.world.clock import WORK, Alarm, Clock


class Work(Alarm):
    """Cycles for a CPU to run."""

    __slots__ = ("cpu_hz", "cycles", "started_s")
    cycles: float
    cpu_hz: float  # the slice reserved for it, or 0
    started_s: float

    def computed(self, now: float) -> None:
        """Called when the last cycle has run."""


class Scheduler(ABC):
    """A node's CPU. It sets `work.started_s` when work first runs, and calls `work.computed` at its end."""

    free_hz = 0.0  # what it has left to sell

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        self.clock, self.cpu_hz, self.cores = clock, cpu_hz, cores

    @abstractmethod
    def __len__(self) -> int:
        """Pieces of work waiting or running."""

    @abstractmethod
    def submit(self, work: Work, now: float) -> None: ...

    @abstractmethod
    def cancel(self, work: Work, now: float) -> float:
        """Takes submitted work away, and returns how many of its cycles had run."""

    @abstractmethod
    def queued_cycles(self, now: float) -> float: ...

    @abstractmethod
    def wait_s(self, now: float) -> float:
        """How long work that came now would wait for a core."""

    @abstractmethod
    def busy_s(self, now: float) -> float:
        """The cycles run so far, as time at full capacity."""

    def reserve(self, work: Work) -> None:
        raise NotImplementedError

    def release(self, work: Work) -> None:
        raise NotImplementedError


class Fifo(Scheduler):
    """One queue, first in first out, in front of one or more equal cores."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        super().__init__(clock, cpu_hz, cores)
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
        self._free_at = []
        if work in self._waiting:
            del self._waiting[work]
            self._waiting_cycles = self._waiting_cycles - work.cycles if self._waiting else 0.0
            return 0.0
        work.silence()
        self._vacate(work, now)
        return work.cycles if work.due_s <= now else (now - work.started_s) * self.cpu_hz

    def queued_cycles(self, now: float) -> float:
        cycles = self._waiting_cycles
        for work in self._running:
            if work.due_s > now:
                cycles += (work.due_s - now) * self.cpu_hz
        return cycles

    def wait_s(self, now: float) -> float:
        if len(self._running) < self.cores:
            return 0.0
        if not self._free_at:
            self._free_at = [work.due_s for work in self._running]
            heapify(self._free_at)
            for work in self._waiting:
                self._project(work)
        return self._free_at[0] - now

    def busy_s(self, now: float) -> float:
        return (self._busy_s + sum(now - work.started_s for work in self._running)) / self.cores

    def _project(self, work: Work) -> None:
        heapreplace(self._free_at, self._free_at[0] + compute_time(work.cycles, self.cpu_hz))

    def _start(self, work: Work, now: float) -> None:
        self._running[work] = None
        work.started_s = now
        self.clock.set(work, now + compute_time(work.cycles, self.cpu_hz), WORK, self._on_finish)

    def _finish(self, work: Work) -> None:
        now = work.due_s
        self._vacate(work, now)
        work.computed(now)

    def _vacate(self, work: Work, now: float) -> None:
        del self._running[work]
        self._busy_s += now - work.started_s
        if self._waiting:
            following, _ = self._waiting.popitem(False)
            self._waiting_cycles = self._waiting_cycles - following.cycles if self._waiting else 0.0
            self._start(following, now)
        elif self._free_at:
            self._free_at = []


class Reserved(Scheduler):
    """Sells slices of one pool. Each is held from the decision until its work has run, so nothing waits."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        super().__init__(clock, cpu_hz, cores)
        self.free_hz = cpu_hz
        self._held: set[Work] = set()
        self._running: dict[Work, None] = {}
        self._cycles_run = 0.0

    def __len__(self) -> int:
        return len(self._running)

    def reserve(self, work: Work) -> None:
        self._held.add(work)
        self.free_hz -= work.cpu_hz

    def release(self, work: Work) -> None:
        if work in self._held:
            self._held.remove(work)
            self.free_hz = self.free_hz + work.cpu_hz if self._held else self.cpu_hz

    def submit(self, work: Work, now: float) -> None:
        self._running[work] = None
        work.started_s = now
        self.clock.set(work, now + compute_time(work.cycles, work.cpu_hz), WORK, [self._finish])

    def cancel(self, work: Work, now: float) -> float:
        work.silence()
        del self._running[work]
        self.release(work)
        cycles = (now - work.started_s) * work.cpu_hz
        self._cycles_run += cycles
        return cycles

    def queued_cycles(self, now: float) -> float:
        return sum((work.due_s - now) * work.cpu_hz for work in self._running)

    def wait_s(self, now: float) -> float:
        return 0.0

    def busy_s(self, now: float) -> float:
        running = sum((now - work.started_s) * work.cpu_hz for work in self._running)
        return compute_time(self._cycles_run + running, self.cpu_hz)

    def _finish(self, work: Work) -> None:
        self.cancel(work, work.due_s)
        work.computed(work.due_s)


SCHEDULERS: dict[str, type[Scheduler]] = {"fifo": Fifo, "reserved": Reserved}
