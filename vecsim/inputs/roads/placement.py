"""Places along the roads."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from vecsim.errors import InputError
from vecsim.inputs.roads.network import Point, Roads


def points_along(roads: Roads, shares: Sequence[float]) -> list[Point]:
    """The point at each share of the length of all streets, laid end to end in the network's order."""
    if not all(0 <= share <= 1 for share in shares):
        raise InputError("a share of the roads' length must be from 0 to 1")
    ends_m = list(accumulate(street.length_m for street in roads.streets))
    places = (locate(ends_m, share) for share in shares)
    return [roads.streets[index].point(part) for index, part in places]


def locate(ends: Sequence[float], share: float) -> tuple[int, float]:
    """Of pieces with these running totals: which one holds a share of the whole, and how far into it."""
    along = share * ends[-1]
    index = bisect_right(ends, along, hi=len(ends) - 1)
    start = ends[index - 1] if index else 0.0
    return index, (along - start) / (ends[index] - start) if along > start else 0.0
