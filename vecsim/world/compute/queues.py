"""One queue in front of equal cores, each of which runs its work to the end."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Callable
from heapq import heapify, heapreplace
from itertools import count
from math import inf

from vecsim.formulas.scalar import LATE_AFTER_S, compute_time
from vecsim.policy.types import Task
from vecsim.world.compute.cpu import Cpu
from vecsim.world.kernel.calendar import WORK, Calendar
from vecsim.world.kernel.resource import Work

Rank = Callable[[Task], float]


class Fifo(Cpu):
    def __init__(self, calendar: Calendar, cpu_hz: float, cores: int) -> None:
        super().__init__(calendar, cpu_hz, cores)
        self._running: dict[Work, None] = {}
        self._waiting: OrderedDict[Work, None] = OrderedDict()
        self._waiting_cycles = 0.0
        self._busy_s = 0.0
        self._free_at: list[float] = []  # heap of when each core will be free, kept only once asked for

    def length(self) -> int:
        return len(self._running) + len(self._waiting)

    def start(self, work: Work, now: float) -> None:
        if self.limit and self.is_full():
            work.refuse(now)
        elif len(self._running) < self.cores:
            self._running[work], work.started_s = None, now
            self.calendar.set(work, now + compute_time(work.amount, work.cpu_hz or self.cpu_hz), WORK)
        else:
            self._waiting_cycles += work.amount
            self._push(work)

    def finish(self, work: Work, now: float) -> None:
        if self.speed_varies:
            self._note_clock(work, work.amount)
        self._free_core(work, now)
        work.proceed(now)

    def cancel(self, work: Work, now: float) -> float:
        self._free_at = []
        if work in self._waiting:
            self._withdraw(work)
            return 0.0
        cycles = self.progress(work, now)[0]
        if self.speed_varies:
            self._note_clock(work, cycles)
        self.calendar.cancel(work)
        self._free_core(work, now)
        return cycles

    def progress(self, work: Work, now: float) -> tuple[float, float]:
        if work not in self._running:
            return 0.0, 0.0
        return max(0.0, work.amount - self._cycles_left(work, now)), work.cpu_hz or self.cpu_hz

    def running(self) -> list[Work]:
        return list(self._running)

    def waiting(self) -> list[Work]:
        return list(self._waiting)

    def time_s(self, work: Work, now: float) -> float:
        wait_s = 0.0 if len(self._running) < self.cores else self._wait_s(work, now)
        return wait_s + compute_time(work.amount, work.cpu_hz or self.cpu_hz)

    def queued_cycles(self, now: float) -> float:
        cycles = self._waiting_cycles
        for work in self._running:
            cycles += self._cycles_left(work, now)
        return cycles

    def busy_s(self, now: float) -> float:
        running_s = sum([now - work.started_s for work in self._running], 0.0) if self._running else 0.0
        return (self._busy_s + running_s) / self.cores

    def _change_speed(self, cpu_hz: float, now: float) -> None:
        for work in self._running:
            if work.due_s > now + LATE_AFTER_S:  # or a stop would strand what rounding has left
                left_s = compute_time(self._cycles_left(work, now), work.cpu_hz or cpu_hz)
                self.calendar.set(work, now + left_s, WORK)
        self.cpu_hz, self._free_at = cpu_hz, []
        self.calendar.wake(self.watchers)

    def _free_core(self, work: Work, now: float) -> None:
        del self._running[work]
        self._busy_s += now - work.started_s
        if self._waiting:
            self._withdraw(following := self._next())
            self.start(following, now)
            if self.watchers:
                self.calendar.wake(self.watchers)
        elif self._free_at:
            self._free_at = []

    def _push(self, work: Work) -> None:
        self._waiting[work] = None
        if self._free_at:
            self._project(work)

    def _next(self) -> Work:
        return next(iter(self._waiting))

    def _withdraw(self, work: Work) -> None:
        del self._waiting[work]
        self._waiting_cycles = self._waiting_cycles - work.amount if self._waiting else 0.0

    def _wait_s(self, work: Work, now: float) -> float:
        if not self._free_at:
            self._free_at = [running.due_s for running in self._running]
            heapify(self._free_at)
            for waiting in self._waiting:
                self._project(waiting)
        return self._free_at[0] - now

    def _project(self, work: Work) -> None:
        heapreplace(self._free_at, self._free_at[0] + compute_time(work.amount, work.cpu_hz or self.cpu_hz))

    def _cycles_left(self, work: Work, now: float) -> float:
        return (work.due_s - now) * (work.cpu_hz or self.cpu_hz) if work.due_s > now else 0.0


class Ranked(Fifo):
    """Serves the waiting work of the lowest rank first, and equal ranks in order of arrival."""

    def __init__(self, calendar: Calendar, cpu_hz: float, cores: int, rank: Rank) -> None:
        super().__init__(calendar, cpu_hz, cores)
        self._rank, self._arrivals = rank, count()
        self._line: list[tuple[float, int, Work]] = []  # sorted with the next to run last
        self._places: dict[Work, tuple[float, int]] = {}

    def idle_copy(self, calendar: Calendar, cpu_hz: float) -> Cpu:
        return Ranked(calendar, cpu_hz, self.cores, self._rank)

    def _push(self, work: Work) -> None:
        self._waiting[work] = None
        self._places[work] = place = (-self._rank(work.task()), -next(self._arrivals))
        insort(self._line, (*place, work))

    def _next(self) -> Work:
        return self._line[-1][2]

    def _withdraw(self, work: Work) -> None:
        super()._withdraw(work)
        del self._line[bisect_left(self._line, self._places.pop(work))]

    def _wait_s(self, work: Work, now: float) -> float:
        """Exact for one core. With more, the work ahead is taken to spread evenly over them."""
        line = self._line
        behind = bisect_left(line, (-self._rank(work.task()), -inf))
        if behind < len(line) / 2:  # the shorter end of a long queue is the quicker to add up
            ahead = self._waiting_cycles - sum([each.amount for _, _, each in line[:behind]], 0.0)
        else:
            ahead = sum([each.amount for _, _, each in line[behind:]], 0.0)
        first_free_s = min(running.due_s for running in self._running) - now
        return first_free_s + compute_time(max(0.0, ahead), self.cpu_hz * self.cores)


RANKS: dict[str, Rank] = {
    "priority": lambda task: -task.priority,
    "deadline": lambda task: task.created_s + task.deadline_s,
}
