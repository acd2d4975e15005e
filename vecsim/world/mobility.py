"""Where nodes are. Every track is a chain of straight legs, worked out on demand instead of ticked."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import cos, hypot, inf, sin, sqrt, tau

Leg = tuple[float, float, float, float, float]  # x, y, their speeds, and the time until which those hold
Disc = tuple[float, float, float]  # x, y, radius

EDGE_M = 1e-9  # within this of the edge of a range, the direction of travel decides who is inside


class Track(ABC):
    bounds: Disc = (0.0, 0.0, inf)  # a disc that the node never leaves

    @abstractmethod
    def leg(self, time_s: float) -> Leg:
        """The position at this time, and how it goes on."""


class Line(Track):
    """Constant velocity, which may be zero, from a position at time 0."""

    def __init__(self, x: float, y: float, vx: float = 0.0, vy: float = 0.0) -> None:
        self._x, self._y, self._vx, self._vy = x, y, vx, vy
        self.bounds = (x, y, inf if vx or vy else 0.0)

    def leg(self, time_s: float) -> Leg:
        return self._x + self._vx * time_s, self._y + self._vy * time_s, self._vx, self._vy, inf


class Waypoints(Track):
    """Straight from each timed point to the next, and at rest before the first and after the last."""

    def __init__(self, times: Sequence[float], xs: Sequence[float], ys: Sequence[float]) -> None:
        self._times, self._xs, self._ys = times, xs, ys

    def leg(self, time_s: float) -> Leg:
        times, xs, ys = self._times, self._xs, self._ys
        ahead = bisect_right(times, time_s)
        if ahead == 0:
            return xs[0], ys[0], 0.0, 0.0, times[0]
        if ahead == len(times):
            return xs[-1], ys[-1], 0.0, 0.0, inf
        behind = ahead - 1
        span, since = times[ahead] - times[behind], time_s - times[behind]
        vx, vy = (xs[ahead] - xs[behind]) / span, (ys[ahead] - ys[behind]) / span
        return xs[behind] + vx * since, ys[behind] + vy * since, vx, vy, times[ahead]


class Drift(Track):
    """Keeps one bearing from another node, at a distance that takes a reflected random step each second."""

    def __init__(self, anchor: Track, between: tuple[float, float], speed: float, uniforms: Iterator[float]):
        self._anchor, self._speed, self._uniforms = anchor, speed, uniforms
        self._low, self._width = between[0], between[1] - between[0]
        bearing = tau * next(uniforms)
        self._east, self._north = cos(bearing), sin(bearing)
        self._distances = [self._low + self._width * next(uniforms)]
        x, y, radius = anchor.bounds
        self.bounds = (x, y, radius + between[1])

    def leg(self, time_s: float) -> Leg:
        second, distances = int(time_s), self._distances
        while len(distances) < second + 2:
            distances.append(self._step(distances[-1]))
        speed = distances[second + 1] - distances[second]
        distance = distances[second] + speed * (time_s - second)
        x, y, vx, vy, until = self._anchor.leg(time_s)
        east, north = self._east, self._north
        if until > second + 1:
            until = second + 1.0
        return x + east * distance, y + north * distance, vx + east * speed, vy + north * speed, until

    def _step(self, distance: float) -> float:
        if not self._width:
            return distance
        moved = distance - self._low + self._speed * (2 * next(self._uniforms) - 1)
        return self._low + self._width - abs(moved % (2 * self._width) - self._width)


def distance(a: Track, b: Track, time_s: float) -> float:
    here, there = a.leg(time_s), b.leg(time_s)
    return hypot(here[0] - there[0], here[1] - there[1])


def distance_bounds(a: Track, b: Track) -> tuple[float, float]:
    """The least and the greatest distance that there can ever be between two tracks."""
    apart, slack = hypot(a.bounds[0] - b.bounds[0], a.bounds[1] - b.bounds[1]), a.bounds[2] + b.bounds[2]
    return max(0.0, apart - slack), apart + slack


def parting(a: Track, b: Track, reach_m: float, time_s: float) -> tuple[float, bool]:
    """For two nodes in reach: until when they surely stay so, and whether they part at that time."""
    ax, ay, avx, avy, a_until = a.leg(time_s)
    bx, by, bvx, bvy, b_until = b.leg(time_s)
    x, y, vx, vy, until = ax - bx, ay - by, avx - bvx, avy - bvy, min(a_until, b_until)
    speed_squared = vx * vx + vy * vy
    if not speed_squared:
        return until, False
    # The later root of |position + velocity · t| = reach.
    along = x * vx + y * vy
    discriminant = along * along - speed_squared * (x * x + y * y - reach_m * reach_m)
    parts_s = time_s + max(0.0, (sqrt(max(0.0, discriminant)) - along) / speed_squared)
    # At the very end of a leg, it is the next leg that says whether they go on outward.
    return (parts_s, True) if (until - parts_s) * sqrt(speed_squared) > EDGE_M else (until, False)
