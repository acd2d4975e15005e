"""Where nodes are. Every track is a chain of straight legs, worked out on demand instead of ticked."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import cos, inf, sin, sqrt, tau

Leg = tuple[float, float, float, float, float, float]  # start, end, x and y at the start, and their speeds
Disc = tuple[float, float, float]  # x, y, radius


class Track:
    """Its fields are those of the leg that was last followed."""

    def __init__(self, bounds: Disc) -> None:
        self.bounds = bounds  # a disc that the node never leaves
        self.start_s = self.end_s = inf
        self.x = self.y = self.vx = self.vy = 0.0

    def find_leg(self, time_s: float) -> Leg:
        """The leg that holds this time. It must be the same for every time in it."""
        raise NotImplementedError

    def follow(self, time_s: float) -> Track:
        if not self.start_s <= time_s < self.end_s:
            self.start_s, self.end_s, self.x, self.y, self.vx, self.vy = self.find_leg(time_s)
        return self

    def position(self, time_s: float) -> tuple[float, float]:
        if not self.start_s <= time_s < self.end_s:
            self.follow(time_s)
        time_s -= self.start_s
        return self.x + self.vx * time_s, self.y + self.vy * time_s

    def travel_m(self, start_s: float, end_s: float) -> float:
        metres = 0.0
        while start_s < end_s:
            self.follow(start_s)
            metres += sqrt(self.vx * self.vx + self.vy * self.vy) * (min(self.end_s, end_s) - start_s)
            start_s = self.end_s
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
        super().__init__((0.0, 0.0, inf))
        self._times, self._xs, self._ys = times, xs, ys
        self._ahead = 0  # the end of the leg that was last found

    def find_leg(self, time_s: float) -> Leg:
        times, xs, ys = self._times, self._xs, self._ys
        ahead = self._ahead + 1  # mostly it is the next leg
        if not (ahead < len(times) and times[ahead - 1] <= time_s < times[ahead]):
            ahead = bisect_right(times, time_s)
        self._ahead = ahead
        if ahead == 0:
            return 0.0, times[0], xs[0], ys[0], 0.0, 0.0
        start, x, y = times[ahead - 1], xs[ahead - 1], ys[ahead - 1]
        if ahead == len(times):
            return start, inf, x, y, 0.0, 0.0
        end = times[ahead]
        return start, end, x, y, (xs[ahead] - x) / (end - start), (ys[ahead] - y) / (end - start)


class LazyWaypoints(Waypoints):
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
        leg = self._anchor.follow(time_s)
        since, until, x, y, vx, vy = leg.start_s, leg.end_s, leg.x, leg.y, leg.vx, leg.vy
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


def distance_m(a: Track, b: Track, time_s: float) -> float:
    ax, ay = a.position(time_s)
    bx, by = b.position(time_s)
    return sqrt((ax - bx) * (ax - bx) + (ay - by) * (ay - by))
