"""The simulated clock, and everything that is due on it."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from math import inf
from sys import float_info
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from mypy_extensions import i64

# The order within one moment. Work that ends just as its server leaves is done, and
# decisions see everyone who has entered and nobody who has left.
WORK: Final = 1  # SimPy's normal priority
LEAVE: Final = 2  # also outages, and drops at a deadline
LINK_BREAK: Final = 3
ENTER: Final = 4
BROADCAST: Final = 5
SLOT: Final = 6
RETRY: Final = 7
CREATE: Final = 8
DECIDE: Final = 9
DIVIDE: Final = 10  # reserved CPUs and bands
ROUND_END: Final = 11
SAMPLE: Final = 12
_AFTER_ALL: Final = 1000


class Timer:
    """Something that is due at a time. It can be set again or cancelled while it waits."""

    __slots__ = ("due_s", "order")

    def __init__(self) -> None:
        self.due_s = 0.0
        self.order: i64 = 0  # breaks ties in time, and is 0 while it is not set

    def fire(self, now: float) -> None:
        raise NotImplementedError


_Entry = tuple[float, int, int, Timer]  # time, priority and order


class Call(Timer):
    __slots__ = ("_function",)

    def __init__(self, function: Callable[[float], object]) -> None:
        super().__init__()
        self._function = function

    def fire(self, now: float) -> None:
        self._function(now)


class Calendar:
    """Timers fire by time, then by priority, and then in the order in which they were set.

    The ends of stages have a heap to themselves, which every vehicle's next task would otherwise deepen.
    An entry stays in its heap, but is void, once its timer has been set again or cancelled.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self._count: i64 = 0
        self._paused = False
        never: _Entry = (inf, _AFTER_ALL, -1, Timer())  # so that neither is ever empty
        self._work, self._others = [never], [never]

    def set(self, timer: Timer, time_s: float, priority: i64) -> None:
        timer.due_s = time_s
        timer.order = self._count = order = self._count + 1
        heappush(self._work if priority == WORK else self._others, (time_s, priority, order, timer))

    def cancel(self, timer: Timer) -> None:
        timer.order = 0

    def wake(self, timers: dict[Timer, None]) -> None:
        """Has each fire in this moment, once the present change is over."""
        for timer in timers:
            self.set(timer, self.now, WORK)

    def call(self, time_s: float, priority: i64, function: Callable[[float], object]) -> Timer:
        self.set(timer := Call(function), time_s, priority)
        return timer

    def next_s(self) -> float:
        for heap in self._work, self._others:
            while 0 < heap[0][2] != heap[0][3].order:
                heappop(heap)
        return min(self._work[0][0], self._others[0][0])

    def prune(self) -> None:
        """Drops the void entries, some of which might never come up."""
        for heap in self._work, self._others:
            heap[:] = [entry for entry in heap if not 0 < entry[2] != entry[3].order]
            heapify(heap)

    def pause(self) -> None:
        """Ends `run` after the timer that is firing."""
        self._paused = True

    def run(self, until_s: float, only_one: bool = False) -> None:
        """Fires what is due by then."""
        self._paused = only_one
        work, others, until_s = self._work, self._others, min(until_s, float_info.max)
        while True:
            heap = work if work[0] < others[0] else others
            time_s, _, order, timer = entry = heappop(heap)
            if time_s > until_s:
                heappush(heap, entry)
                return
            if timer.order == order:
                self.now, timer.order = time_s, 0
                timer.fire(time_s)
                if self._paused:
                    return


def tick(start_s: float, interval_s: float, number: int) -> float:
    """A time in a periodic series, rounded so that 3 × 0.7 s is the same moment as 2.1 s."""
    time_s = start_s + number * interval_s
    return time_s if time_s < 1e15 and time_s == int(time_s) else float(f"{time_s:.15g}")
