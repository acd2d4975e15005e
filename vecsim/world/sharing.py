"""Processor sharing, for a CPU or a radio band."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Generic, TypeVar

from vecsim.world.clock import WORK, Alarm, Callbacks, Clock

Item = TypeVar("Item")


class Sharing(Generic[Item]):
    """Up to `slots` items each advance at `speed`; more than that divide it equally.

    All advance alike, so one counter of progress and a heap of finish marks do for any number of them.
    """

    def __init__(self, clock: Clock, speed: float, slots: int, done: Callable[[Item, float], None]) -> None:
        self._clock, self._speed, self._slots, self._done = clock, speed, slots, done
        self.marks: dict[Item, float] = {}  # the progress at which each is finished
        self._heap: list[tuple[float, int, Item]] = []
        self._order = count()
        self._progress = self._since_s = self._rate = self._sum_of_marks = self._busy_s = 0.0
        self._due_s = inf
        self._alarm: Alarm | None = None
        self._on_due: Callbacks = [self._finish]

    def add(self, item: Item, amount: float, now: float) -> None:
        self._advance(now)
        self.marks[item] = mark = self._progress + amount
        self._sum_of_marks += mark
        heappush(self._heap, (mark, next(self._order), item))
        self._plan(now)

    def remove(self, item: Item, now: float) -> float:
        """Returns how much of it was left."""
        self._advance(now)
        mark = self.marks.pop(item)
        self._sum_of_marks -= mark
        left = max(0.0, mark - self._progress)
        self._plan(now)
        return left

    def set_speed(self, speed: float, now: float) -> None:
        self._advance(now)
        self._speed = speed
        self._plan(now)

    def rate_with_one_more(self) -> float:
        items = len(self.marks) + 1
        return self._speed if items <= self._slots else self._speed * self._slots / items

    def time_left_s(self, item: Item, now: float) -> float:
        return max(0.0, (self.marks[item] - self._progress_at(now)) / self._rate)

    def amount_left(self, now: float) -> float:
        return max(0.0, self._sum_of_marks - len(self.marks) * self._progress_at(now))

    def busy_s(self, now: float) -> float:
        return self._busy_s + (now - self._since_s) * min(1.0, len(self.marks) / self._slots)

    def _progress_at(self, now: float) -> float:
        return self._progress + (now - self._since_s) * self._rate if now > self._since_s else self._progress

    def _advance(self, now: float) -> None:
        if (items := len(self.marks)) and now > self._since_s:
            self._progress += (now - self._since_s) * self._rate
            self._busy_s += (now - self._since_s) * (items / self._slots if items < self._slots else 1.0)
        self._since_s = now

    def _plan(self, now: float) -> None:
        marks, heap = self.marks, self._heap
        if not marks:
            heap.clear()
            self._progress = self._sum_of_marks = self._rate = 0.0
            self._due_s = inf
            return
        while marks.get(heap[0][2]) != heap[0][0]:
            heappop(heap)  # removed before its time
        self._rate = self._speed if len(marks) <= self._slots else self._speed * self._slots / len(marks)
        left = heap[0][0] - self._progress
        self._due_s = due_s = now + left / self._rate if left > 0 else now
        # An alarm that is now too early is left to fire and look again.
        if self._alarm is None or due_s < self._alarm.due_s:
            if self._alarm:
                self._alarm.silence()
            self._alarm = Alarm()
            self._clock.set(self._alarm, due_s, WORK, self._on_due)

    def _finish(self, alarm: Alarm) -> None:
        now = alarm.due_s
        if now < self._due_s:
            if self._due_s < inf:
                self._clock.set(alarm, self._due_s, WORK, self._on_due)
            else:
                self._alarm = None
            return
        self._alarm = None
        self._advance(now)
        self._progress, _, item = heappop(self._heap)
        self._sum_of_marks -= self.marks.pop(item)
        self._plan(now)
        self._done(item, now)
