"""Processor sharing, for a CPU or a radio band."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from math import inf, nan
from typing import TYPE_CHECKING, Any

from vecsim.world.clock import WORK, Alarm, Callbacks, Clock

if TYPE_CHECKING:
    from vecsim.world.cpu.base import Work


class Sharing:
    """Up to `slots` pieces of work each advance at `speed`; more than that divide it equally.

    All advance alike, so one counter of progress does for any number of them. Each has a `mark`, the
    progress at which it is finished.
    """

    def __init__(self, clock: Clock, speed: float, slots: int, done: Callable[[Any, float], None]) -> None:
        self._clock, self._speed, self._slots, self._done = clock, speed, slots, done
        self.size = 0
        self._line: list[Work] = []  # with the next to finish last
        self._ranks: list[float] = []  # their marks, negated so that they are in order
        self._progress = self._since_s = self._rate = self._sum_of_marks = self._busy_s = 0.0
        self._due_s = self._alarm_s = inf  # of the next finish, and of the alarm, which may be earlier
        self._alarm = Alarm()
        self._on_due: Callbacks = [self._finish]

    def add(self, work: Work, amount: float, now: float) -> None:
        place = 0
        if self.size:
            self._advance(now)
            place = bisect_left(self._ranks, -(self._progress + amount))
        self._since_s = now
        work.mark = mark = self._progress + amount
        self._sum_of_marks += mark
        self._line.insert(place, work)
        self._ranks.insert(place, -mark)
        self.size += 1
        self._plan(now)

    def remove(self, work: Work, now: float) -> float:
        """Returns how much of it was left."""
        self._advance(now)
        left = max(0.0, work.mark - self._progress)
        self._take_out(self._line.index(work, bisect_left(self._ranks, -work.mark)), now)
        return left

    def set_speed(self, speed: float, now: float) -> None:
        self._speed = speed
        if self.size:
            self._advance(now)
            self._plan(now)

    def rate_with(self, size: int) -> float:
        return self._speed if size <= self._slots else self._speed * self._slots / size

    def time_left_s(self, work: Work, now: float) -> float:
        return max(0.0, (work.mark - self._progress_at(now)) / self._rate)

    def amount_left(self, now: float) -> float:
        return max(0.0, self._sum_of_marks - self.size * self._progress_at(now))

    def busy_s(self, now: float) -> float:
        return self._busy_s + (now - self._since_s) * min(1.0, self.size / self._slots)

    def _progress_at(self, now: float) -> float:
        return self._progress + (now - self._since_s) * self._rate if now > self._since_s else self._progress

    def _advance(self, now: float) -> None:
        if (passed_s := now - self._since_s) > 0:
            self._progress += passed_s * self._rate
            self._busy_s += passed_s * (self.size / self._slots) if self.size < self._slots else passed_s
            self._since_s = now

    def _take_out(self, place: int, now: float) -> Work:
        work = self._line.pop(place)
        self._sum_of_marks += self._ranks.pop(place)
        work.mark = nan
        self.size -= 1
        if self.size:
            self._plan(now)
        else:
            self._progress = self._sum_of_marks = self._rate = 0.0
            self._due_s = inf
        return work

    def _plan(self, now: float) -> None:
        self._rate = rate = self.rate_with(self.size)
        left = -self._ranks[-1] - self._progress
        self._due_s = due_s = now + left / rate if left > 0 else now
        # An alarm that is now too early is left to fire and look again.
        if due_s < self._alarm_s:
            if self._alarm_s < inf:
                self._alarm.silence()
                self._alarm = Alarm()
            self._alarm_s = due_s
            self._clock.set(self._alarm, due_s, WORK, self._on_due)

    def _finish(self, alarm: Alarm) -> None:
        now = alarm.due_s
        if now < self._due_s:
            self._alarm_s = self._due_s
            if self._due_s < inf:
                self._clock.set(alarm, self._due_s, WORK, self._on_due)
            return
        self._alarm_s = inf
        self._advance(now)
        self._progress = -self._ranks[-1]
        work = self._take_out(-1, now)
        work.due_s = now
        self._done(work, now)
