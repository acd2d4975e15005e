"""From a route to the timed points between which a vehicle moves in straight lines."""

from collections.abc import Iterable, Iterator
from math import dist, inf, nextafter
from typing import Final

from vecsim.errors import InputError
from vecsim.inputs.plane import Point
from vecsim.inputs.roads.network import Road

Waypoint = tuple[float, float, float]  # time_s, x, y

STRAIGHT: Final = 1e-9  # a bend of fewer radians than this is only rounding


def drive(route: Iterable[Road], start_s: float, speed_factor: float) -> Iterator[Waypoint]:
    if not 0 < speed_factor < inf:
        raise InputError(f"a vehicle's speed factor must be above zero and finite, not {speed_factor}")
    time_s, here = start_s, None
    for corner, speed_mps in _corners(route):
        if here is not None:
            # A leg may be too short for the clock to resolve, and time must still rise.
            time_s = max(time_s + dist(here, corner) / (speed_mps * speed_factor), nextafter(time_s, inf))
        yield time_s, *corner
        here = corner


def _corners(route: Iterable[Road]) -> Iterator[tuple[Point, float]]:
    """Both ends and each change of heading or speed, with the speed on the way there."""
    points = _points(route)
    corner, speed_mps = next(points)
    behind = corner
    for ahead, next_speed_mps in points:
        if ahead == corner:
            continue
        if next_speed_mps != speed_mps or not _straight(behind, corner, ahead):
            yield corner, speed_mps
            behind = corner
        corner, speed_mps = ahead, next_speed_mps
    yield corner, speed_mps


def _points(route: Iterable[Road]) -> Iterator[tuple[Point, float]]:
    for road in route:
        for point in road.shape:
            yield point, road.speed_mps


def _straight(a: Point, b: Point, c: Point) -> bool:
    ux, uy, vx, vy = b[0] - a[0], b[1] - a[1], c[0] - b[0], c[1] - b[1]
    return abs(ux * vy - uy * vx) < STRAIGHT * (ux * vx + uy * vy)
