"""Two nodes and a range: how far apart they are, and until when that stays within it."""

from math import hypot, inf, nan, sqrt
from typing import Final

from vecsim.world.kernel.calendar import Timer
from vecsim.world.space.tracks import Track, distance_m

EDGE_M: Final = 1e-9  # within this of the edge of a range, the direction of travel decides who is inside
INSTANT_S: Final = 1e-9  # a contact that lasts no longer is already over


class Contact(Timer):
    __slots__ = ("_a", "_b", "_distance_m", "_measured_s", "can_part", "moving", "possible", "reach_m")

    def __init__(self, a: Track, b: Track, reach_m: float) -> None:
        super().__init__()
        self._a, self._b, self.reach_m = a, b, reach_m
        (ax, ay, a_radius), (bx, by, b_radius) = a.bounds, b.bounds
        apart, slack = hypot(ax - bx, ay - by), 0.0 if a is b else a_radius + b_radius
        nearest, farthest = apart - slack if apart > slack else 0.0, apart + slack
        self.moving: bool = nearest != farthest
        self.possible: bool = nearest <= reach_m + EDGE_M
        self.can_part: bool = farthest > reach_m + EDGE_M
        self._measured_s, self._distance_m = nan, nearest

    def distance_m(self, now: float) -> float:
        if self.moving and now != self._measured_s:
            self._measured_s, self._distance_m = now, distance_m(self._a, self._b, now)
        return self._distance_m

    def in_range(self, now: float) -> bool:
        margin_m = self.reach_m - self.distance_m(now)
        if abs(margin_m) > EDGE_M:
            return margin_m > 0
        until_s, parts = self.parting(now)
        return not parts or until_s > now + INSTANT_S

    def unchanged_until_s(self, now: float) -> float:
        """A time before which `in_range` surely keeps its answer."""
        if not (self.moving and self.can_part):
            return inf
        if (gap_m := self.distance_m(now) - self.reach_m - 2 * EDGE_M) < 0:
            return self.parting(now)[0] - 2 * INSTANT_S
        a, b = self._a.follow(now), self._b.follow(now)
        speed = sqrt((a.vx - b.vx) * (a.vx - b.vx) + (a.vy - b.vy) * (a.vy - b.vy))
        return min(min(a.end_s, b.end_s), now + gap_m / speed if speed else inf)

    def parting(self, now: float) -> tuple[float, bool]:
        """For two that are in range: until when they surely stay so, and whether they part at that time.

        It counts from the start of their legs, so that not even its rounding depends on when it is asked.
        """
        a, b = self._a.follow(now), self._b.follow(now)
        since = a.start_s if a.start_s > b.start_s else b.start_s
        until = a.end_s if a.end_s < b.end_s else b.end_s
        vx, vy = a.vx - b.vx, a.vy - b.vy
        if not (speed_squared := vx * vx + vy * vy):
            return until, False
        x = a.x + a.vx * (since - a.start_s) - (b.x + b.vx * (since - b.start_s))
        y = a.y + a.vy * (since - a.start_s) - (b.y + b.vy * (since - b.start_s))
        # The later root of |position + velocity · t| = reach.
        along, across = x * vx + y * vy, x * vy - y * vx
        discriminant = speed_squared * self.reach_m * self.reach_m - across * across
        parts_s = since + ((sqrt(discriminant) if discriminant > 0 else 0.0) - along) / speed_squared
        parts_s = parts_s if parts_s > now else now
        # At the very end of a leg, it is the next leg that says whether they go on outward.
        return (parts_s, True) if (until - parts_s) * sqrt(speed_squared) > EDGE_M else (until, False)
