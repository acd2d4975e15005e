"""Processor sharing, for a CPU or a radio band."""

from __future__ import annotations

from bisect import bisect_left
from math import inf, nan

from vecsim.world.kernel.calendar import WORK, Calendar, Timer
from vecsim.world.kernel.resource import Work


class Sharing(Timer):
    """Up to `lanes` pieces of work each advance at `speed`; more than that divide it equally.

    All advance alike, so one counter of progress does for any number of them. Each has a `mark`, the
    progress at which it is finished.
    """

    def __init__(self, calendar: Calendar, speed: float, lanes: int, watchers: dict[Timer, None]) -> None:
        super().__init__()
        self._watchers = watchers
        self._calendar, self._speed, self._lanes = calendar, speed, lanes
        self.size = 0
        self._line: list[Work] = []  # with the next to finish last
        self._ranks: list[float] = []  # their marks, negated so that they are in order
        self._progress = self._since_s = self._rate = self._sum_of_marks = self._busy_s = 0.0
        self._next_s = inf  # of the next finish. The timer may be earlier.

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
        return self._speed if size <= self._lanes else self._speed * self._lanes / size

    def members(self) -> list[Work]:
        return self._line[::-1]

    def left(self, work: Work, now: float) -> float:
        return max(0.0, work.mark - self._progress_at(now))

    def time_left_s(self, work: Work, now: float) -> float:
        return self.left(work, now) / self._rate

    def amount_left(self, now: float) -> float:
        return max(0.0, self._sum_of_marks - self.size * self._progress_at(now))

    def busy_s(self, now: float) -> float:
        return self._busy_s + (now - self._since_s) * min(1.0, self.size / self._lanes)

    def fire(self, now: float) -> None:
        if now < self._next_s:
            if self._next_s < inf:
                self._calendar.set(self, self._next_s, WORK)
            return
        self._advance(now)
        self._progress = -self._ranks[-1]
        self._take_out(-1, now).fire(now)

    def _progress_at(self, now: float) -> float:
        return self._progress + (now - self._since_s) * self._rate if now > self._since_s else self._progress

    def _advance(self, now: float) -> None:
        if (passed_s := now - self._since_s) > 0:
            self._progress += passed_s * self._rate
            self._busy_s += passed_s * (self.size / self._lanes) if self.size < self._lanes else passed_s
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
            self._next_s = inf
        return work

    def _plan(self, now: float) -> None:
        self._rate = rate = self.rate_with(self.size)
        left = -self._ranks[-1] - self._progress
        self._next_s = next_s = now + left / rate if left > 0 else now
        # A timer that is now too early is left to fire and look again.
        if not self.order or next_s < self.due_s:
            self._calendar.set(self, next_s, WORK)
        if self._watchers:
            self._calendar.wake(self._watchers)
