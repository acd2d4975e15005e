"""Places along the roads, and beside them."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from vecsim.inputs.plane import Floats, Point
from vecsim.inputs.roads.network import Road, Roads


def points_along(roads: Roads, shares: Sequence[float]) -> list[Point]:
    """The point at each share of the length of all streets, laid end to end in the network's order."""
    ends_m = list(accumulate(street.length_m for street in roads.streets))
    places = (locate(ends_m, share) for share in shares)
    return [roads.streets[index].point(part) for index, part in places]


def distances_m(roads: Sequence[Road], points: Sequence[Point]) -> Floats:
    """From each point to the nearest road."""
    legs = [(complex(*a), complex(*b)) for road in roads for a, b in pairwise(road.shape) if a != b]
    starts, ends = np.array(legs).T

    def nearest_m(point: complex) -> float:
        shares = np.clip(((point - starts) / (ends - starts)).real, 0, 1)  # of each leg, to its nearest place
        return float(abs(starts + shares * (ends - starts) - point).min())

    return np.array([nearest_m(complex(*point)) for point in points])


def locate(ends: Sequence[float], share: float) -> tuple[int, float]:
    """Of pieces with these running totals: which one holds a share of the whole, and how far into it."""
    along = share * ends[-1]
    index = bisect_right(ends, along, hi=len(ends) - 1)
    start = ends[index - 1] if index else 0.0
    return index, (along - start) / (ends[index] - start) if along > start else 0.0
