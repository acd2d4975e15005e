"""A road network: one-way roads between numbered nodes, in metres and seconds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from math import dist, inf

import networkx as nx
import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats, Point, corners_of

LONGEST_ROAD_M = 1e7
LEAST_SPEED_MPS = 0.001


class Kind(Enum):
    STREET = auto()  # a one-way street, or the first direction of a two-way street
    RETURN = auto()  # the other direction: driven like the first, but not drawn or measured again
    TURN = auto()  # a way across a junction, where no route starts or ends


@dataclass(slots=True)
class Road:
    start: int
    end: int
    shape: tuple[Point, ...]
    speed_mps: float
    kind: Kind = Kind.STREET
    length_m: float = field(init=False)

    def __post_init__(self) -> None:
        # Always measured on the shape: with any other length, vehicles would not move at the road's speed.
        self.length_m = sum(dist(a, b) for a, b in pairwise(self.shape))
        if len(self.shape) < 2 or not self.length_m <= LONGEST_ROAD_M:
            raise InputError(f"a road needs two or more finite points, within {LONGEST_ROAD_M / 1e3:,.0f} km")
        if not LEAST_SPEED_MPS <= self.speed_mps < inf:
            raise InputError(
                f"a road's speed must be finite and at least {LEAST_SPEED_MPS} m/s, not {self.speed_mps}"
            )

    @property
    def time_s(self) -> float:
        return self.length_m / self.speed_mps

    def split(self, share: float) -> tuple["Road", "Road"]:
        """The parts before and after this share of the length."""
        shape, left_m, ahead = self.shape, share * self.length_m, 1
        while (step_m := dist(shape[ahead - 1], shape[ahead])) < left_m and ahead < len(shape) - 1:
            left_m -= step_m
            ahead += 1
        (ax, ay), (bx, by) = shape[ahead - 1], shape[ahead]
        part = left_m / step_m if left_m < step_m else 1.0
        cut = (ax + part * (bx - ax), ay + part * (by - ay))
        return replace(self, shape=(*shape[:ahead], cut)), replace(self, shape=(cut, *shape[ahead:]))

    def point(self, share: float) -> Point:
        return self.split(share)[1].shape[0]

    def turn_into(self, onward: "Road") -> "Road":
        """The straight way from this road's end to the other's start, at the lower of their speeds."""
        speed_mps = min(self.speed_mps, onward.speed_mps)
        return Road(self.end, onward.start, (self.shape[-1], onward.shape[0]), speed_mps, Kind.TURN)


class Roads:
    """Each edge of `graph` has a `road`. `courses` are the only trips there are on a highway or a ring."""

    def __init__(self, roads: Iterable[Road], courses: Sequence[Sequence[Road]] = ()) -> None:
        self.all, self.courses = list(roads), courses
        self.streets = [road for road in self.all if road.kind is Kind.STREET and road.length_m]
        if not self.streets:
            raise InputError("there is no road that cars may use")
        self.graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        for road in self.all:
            self.graph.add_edge(road.start, road.end, road=road)

    @cached_property
    def corners(self) -> tuple[Point, Point]:
        return corners_of(*np.array([point for road in self.all for point in road.shape]).T)

    def shapes(self) -> list[Floats]:
        """The corners of each street, once, for drawing a map."""
        return [np.array(street.shape, dtype=float) for street in self.streets]


def mark_returns(roads: Iterable[Road], junctions: Iterable[tuple[str, str]], apart_m: float) -> None:
    """Finds two-way streets: roads that join the same junctions in opposite directions, side by side."""
    unpaired: defaultdict[tuple[str, str], list[Point]] = defaultdict(list)
    for road, (start, end) in zip(roads, junctions, strict=True):
        middle, opposite = road.point(0.5), unpaired[end, start]
        if beside := next((other for other in opposite if dist(middle, other) <= apart_m), None):
            opposite.remove(beside)
            road.kind = Kind.RETURN
        else:
            unpaired[start, end].append(middle)
