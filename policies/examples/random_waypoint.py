"""A mobility model. On a node: mobility = { use = "random_waypoint.py", side_m = 500 }"""

from collections.abc import Iterator
from math import dist

from numpy.random import Generator

from vecsim import Mobility


class RandomWaypoint(Mobility):
    """Drives straight to one random point of a square after another."""

    def __init__(self, side_m: float = 1000.0, speed_mps: float = 10.0) -> None:
        self.side_m, self.speed_mps = side_m, speed_mps

    def waypoints(self, start: tuple[float, float], rng: Generator) -> Iterator[tuple[float, float, float]]:
        time_s, (x, y) = 0.0, start
        while True:
            yield time_s, x, y
            target = rng.uniform(0, self.side_m, 2)
            time_s += dist((x, y), target) / self.speed_mps
            x, y = target
