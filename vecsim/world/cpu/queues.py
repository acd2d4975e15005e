"""One queue in front of equal cores, each of which runs its work to the end."""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Callable
from heapq import heapify, heapreplace
from itertools import count
from math import inf

from vecsim.formulas import compute_time
from vecsim.policy.types import Task
from vecsim.world.clock import WORK, Alarm, Callbacks, Clock
from vecsim.world.cpu.base import Cpu, Work

Rank = Callable[[Task], float]


class Fifo(Cpu):
    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        super().__init__(clock, cpu_hz, cores)
        self._running: dict[Work, Alarm] = {}  # with the alarm for its end, which is mostly the work itself
        self._waiting: OrderedDict[Work, None] = OrderedDict()
        self._waiting_cycles = 0.0
        self._busy_s = 0.0
        self._free_at: list[float] = []  # heap of when each core will be free, kept only once asked for
        self._on_finish: Callbacks = [self._finish]

    def __len__(self) -> int:
        return len(self._running) + len(self._waiting)

    def submit(self, work: Work, now: float) -> None:
        if len(self._running) < self.cores:
            self._start(work, now)
        else:
            self._waiting_cycles += work.cycles
            self._push(work)

    def cancel(self, work: Work, now: float) -> float:
        self._free_at = []
        if work in self._waiting:
            self._withdraw(work)
            self._waiting_cycles = self._waiting_cycles - work.cycles if self._waiting else 0.0
            return 0.0
        left = self._cycles_left(work, now)
        self._running.pop(work).silence()
        self._busy_s += now - work.started_s
        self._refill(now)
        return max(0.0, work.cycles - left)

    def queued_cycles(self, now: float) -> float:
        cycles = self._waiting_cycles
        for work, alarm in self._running.items():
            if alarm.due_s > now:
                cycles += (alarm.due_s - now) * (work.cpu_hz or self.cpu_hz)
        return cycles

    def estimate_s(self, task: Task, cpu_hz: float, now: float) -> tuple[float, float]:
        wait_s = 0.0 if len(self._running) < self.cores else self._wait_s(task, now)
        return wait_s, compute_time(task.cycles, cpu_hz or self.cpu_hz)

    def busy_s(self, now: float) -> float:
        running_s = sum([now - work.started_s for work in self._running]) if self._running else 0.0
        return (self._busy_s + running_s) / self.cores

    def set_speed(self, cpu_hz: float, now: float) -> None:
        left = {work: self._cycles_left(work, now) for work in self._running}
        self.cpu_hz, self._free_at = cpu_hz, []
        for work, cycles in left.items():
            self._running[work].silence()
            self._time(work, cycles, now)

    def _push(self, work: Work) -> None:
        self._waiting[work] = None
        if self._free_at:
            self._project(work)

    def _pop(self) -> Work:
        return self._waiting.popitem(False)[0]

    def _withdraw(self, work: Work) -> None:
        del self._waiting[work]

    def _wait_s(self, task: Task, now: float) -> float:
        if not self._free_at:
            self._free_at = [alarm.due_s for alarm in self._running.values()]
            heapify(self._free_at)
            for work in self._waiting:
                self._project(work)
        return self._free_at[0] - now

    def _project(self, work: Work) -> None:
        heapreplace(self._free_at, self._free_at[0] + compute_time(work.cycles, work.cpu_hz or self.cpu_hz))

    def _cycles_left(self, work: Work, now: float) -> float:
        due_s = self._running[work].due_s
        return (due_s - now) * (work.cpu_hz or self.cpu_hz) if due_s > now else 0.0

    def _start(self, work: Work, now: float) -> None:
        work.started_s = now
        if self.steady:
            self._running[work] = work
            self.clock.set(
                work, now + compute_time(work.cycles, work.cpu_hz or self.cpu_hz), WORK, self._on_finish
            )
        else:
            self._time(work, work.cycles, now)

    def _time(self, work: Work, cycles: float, now: float) -> None:
        """With an alarm of its own, which a change of speed can replace."""

        def finish(alarm: Alarm) -> None:
            work.due_s = alarm.due_s
            self._finish(work)

        self._running[work] = self.clock.at(
            now + compute_time(cycles, work.cpu_hz or self.cpu_hz), WORK, finish
        )

    def _finish(self, work: Work) -> None:
        now = work.due_s
        del self._running[work]
        self._busy_s += now - work.started_s
        if self._waiting or self._free_at:
            self._refill(now)
        work.computed(now)

    def _refill(self, now: float) -> None:
        if self._waiting:
            following = self._pop()
            self._waiting_cycles = self._waiting_cycles - following.cycles if self._waiting else 0.0
            self._start(following, now)
        else:
            self._free_at = []


class Ranked(Fifo):
    """Serves the waiting work of the lowest rank first, and equal ranks in order of arrival."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int, rank: Rank) -> None:
        super().__init__(clock, cpu_hz, cores)
        self._rank, self._arrivals = rank, count()
        self._line: list[tuple[float, int, Work]] = []  # sorted with the next to run last
        self._places: dict[Work, tuple[float, int]] = {}

    def _push(self, work: Work) -> None:
        self._waiting[work] = None
        self._places[work] = place = (-self._rank(work.task), -next(self._arrivals))
        insort(self._line, (*place, work))

    def _pop(self) -> Work:
        self._withdraw(work := self._line[-1][2])
        return work

    def _withdraw(self, work: Work) -> None:
        del self._waiting[work], self._line[bisect_left(self._line, self._places.pop(work))]

    def _wait_s(self, task: Task, now: float) -> float:
        """Exact for one core. With more, the work ahead is taken to spread evenly over them."""
        line = self._line
        behind = bisect_left(line, (-self._rank(task), -inf))
        if behind < len(line) / 2:  # the shorter end of a long queue is the quicker to add up
            ahead = self._waiting_cycles - sum(work.cycles for *_, work in line[:behind])
        else:
            ahead = sum(work.cycles for *_, work in line[behind:])
        first_free_s = min(alarm.due_s for alarm in self._running.values()) - now
        return first_free_s + compute_time(max(0.0, ahead), self.cpu_hz * self.cores)


RANKS: dict[str, Rank] = {
    "priority": lambda task: -task.priority,
    "deadline": lambda task: task.created_s + task.deadline_s,
}
