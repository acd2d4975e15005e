"""Where nodes are. Every track is a chain of straight legs, worked out on demand instead of ticked."""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import cos, hypot, inf, sin, sqrt, tau
from typing import Final

Leg = tuple[float, float, float, float, float, float]  # start, end, x and y at the start, and their speeds
Disc = tuple[float, float, float]  # x, y, radius

EDGE_M: Final = 1e-9  # within this of the edge of a range, the direction of travel decides who is inside


class Track(ABC):
    def __init__(self, bounds: Disc = (0.0, 0.0, inf)) -> None:
        self.bounds = bounds  # a disc that the node never leaves
        self._latest: Leg = (inf, inf, 0.0, 0.0, 0.0, 0.0)

    @abstractmethod
    def find_leg(self, time_s: float) -> Leg:
        """The leg that holds this time. It must be the same for every time in it."""

    def leg(self, time_s: float) -> Leg:
        if not self._latest[0] <= time_s < self._latest[1]:
            self._latest = self.find_leg(time_s)
        return self._latest

    def position(self, time_s: float) -> tuple[float, float]:
        start, end, x, y, vx, vy = self._latest
        if not start <= time_s < end:
            start, end, x, y, vx, vy = self._latest = self.find_leg(time_s)
        time_s -= start
        return x + vx * time_s, y + vy * time_s

    def travel_m(self, start_s: float, end_s: float) -> float:
        metres = 0.0
        while start_s < end_s:
            _, until, _, _, vx, vy = self.leg(start_s)
            metres += hypot(vx, vy) * (min(until, end_s) - start_s)
            start_s = until
        return metres


class Line(Track):
    """Constant velocity, which may be zero, from a position at time 0."""

    def __init__(self, x: float, y: float, vx: float = 0.0, vy: float = 0.0) -> None:
        super().__init__((x, y, inf if vx or vy else 0.0))
        self._only: Leg = (0.0, inf, x, y, vx, vy)

    def find_leg(self, time_s: float) -> Leg:
        return self._only


class Waypoints(Track):
    """Straight from each timed point to the next, and at rest before the first and after the last."""

    def __init__(self, times: Sequence[float], xs: Sequence[float], ys: Sequence[float]) -> None:
        super().__init__()
        self._times, self._xs, self._ys = times, xs, ys

    def find_leg(self, time_s: float) -> Leg:
        times, xs, ys = self._times, self._xs, self._ys
        ahead = bisect_right(times, time_s)
        if ahead == 0:
            return 0.0, times[0], xs[0], ys[0], 0.0, 0.0
        start, x, y = times[ahead - 1], xs[ahead - 1], ys[ahead - 1]
        if ahead == len(times):
            return start, inf, x, y, 0.0, 0.0
        end = times[ahead]
        return start, end, x, y, (xs[ahead] - x) / (end - start), (ys[ahead] - y) / (end - start)


class Route(Waypoints):
    """Waypoints of (time, x, y) that are taken from a source, which may be endless, as they are needed."""

    def __init__(self, points: Iterator[tuple[float, float, float]]) -> None:
        self._points = points
        self._columns = [array("d", [value]) for value in next(points)]
        super().__init__(*self._columns)

    def find_leg(self, time_s: float) -> Leg:
        times, xs, ys = self._columns
        while times[-1] <= time_s and (point := next(self._points, None)):
            times.append(point[0])
            xs.append(point[1])
            ys.append(point[2])
        return super().find_leg(time_s)


class Drift(Track):
    """Keeps one bearing from another node, at a distance that takes a reflected random step each second."""

    def __init__(self, anchor: Track, between: tuple[float, float], speed: float, uniforms: Iterator[float]):
        x, y, radius = anchor.bounds
        super().__init__((x, y, radius + between[1]))
        self._anchor, self._speed, self._uniforms = anchor, speed, uniforms
        self._low, self._width = between[0], between[1] - between[0]
        bearing = tau * next(uniforms)
        self._east, self._north = cos(bearing), sin(bearing)
        self._distances = [self._low + self._width * next(uniforms)]

    def find_leg(self, time_s: float) -> Leg:
        second, distances = int(time_s), self._distances
        while len(distances) < second + 2:
            distances.append(self._step(distances[-1]))
        since, until, x, y, vx, vy = self._anchor.leg(time_s)
        start = since if since > second else float(second)
        speed = distances[second + 1] - distances[second]
        distance = distances[second] + speed * (start - second)
        east, north = self._east, self._north
        x, y = x + vx * (start - since) + east * distance, y + vy * (start - since) + north * distance
        end = until if until < second + 1 else second + 1.0
        return start, end, x, y, vx + east * speed, vy + north * speed

    def _step(self, distance: float) -> float:
        if not self._width:
            return distance
        moved = distance - self._low + self._speed * (2 * next(self._uniforms) - 1)
        return self._low + self._width - abs(moved % (2 * self._width) - self._width)


def distance_bounds(a: Track, b: Track) -> tuple[float, float]:
    """The least and the greatest distance that there can ever be between two tracks."""
    (ax, ay, a_radius), (bx, by, b_radius) = a.bounds, b.bounds
    apart, slack = hypot(ax - bx, ay - by), a_radius + b_radius
    return apart - slack if apart > slack else 0.0, apart + slack


def distance_m(a: Track, b: Track, time_s: float) -> float:
    ax, ay = a.position(time_s)
    bx, by = b.position(time_s)
    return sqrt((ax - bx) * (ax - bx) + (ay - by) * (ay - by))


def parting(a: Track, b: Track, reach_m: float, time_s: float) -> tuple[float, bool]:
    """For two nodes in reach: until when they surely stay so, and whether they part at that time.

    It is worked out from the start of their legs, so that not even its rounding depends on when it is asked.
    """
    a_start, a_end, ax, ay, avx, avy = a.leg(time_s)
    b_start, b_end, bx, by, bvx, bvy = b.leg(time_s)
    since, until = a_start if a_start > b_start else b_start, a_end if a_end < b_end else b_end
    vx, vy = avx - bvx, avy - bvy
    speed_squared = vx * vx + vy * vy
    if not speed_squared:
        return until, False
    x = ax + avx * (since - a_start) - (bx + bvx * (since - b_start))
    y = ay + avy * (since - a_start) - (by + bvy * (since - b_start))
    # The later root of |position + velocity · t| = reach.
    along, across = x * vx + y * vy, x * vy - y * vx
    discriminant = speed_squared * reach_m * reach_m - across * across
    parts_s = since + ((sqrt(discriminant) if discriminant > 0 else 0.0) - along) / speed_squared
    parts_s = parts_s if parts_s > time_s else time_s
    # At the very end of a leg, it is the next leg that says whether they go on outward.
    return (parts_s, True) if (until - parts_s) * sqrt(speed_squared) > EDGE_M else (until, False)
