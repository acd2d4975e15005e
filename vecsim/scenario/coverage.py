"""Stations that no vehicle comes near, as with the files of two different cities, or swapped columns."""

from collections.abc import Iterator, Sequence
from math import hypot, inf

from vecsim.scenario.distributions import Choice, Distribution
from vecsim.scenario.geography import Geography
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.places import Along, Driving, Points, Sites, Trace
from vecsim.scenario.settings import Scenario

FAR_M = 5000.0  # for a station with no range

_Area = Sequence[tuple[float, float]]  # the box round these points


def out_of_reach(scenario: Scenario, geography: Geography, members: dict[str, int]) -> Iterator[str]:
    """Notes on them. Positions that were all typed into the scenario are taken to be meant."""
    groups = {name: group for name, group in scenario.nodes.items() if members[name]}
    mapped = {name: _mapped_area(name, group, geography) for name, group in groups.items()}
    areas = {name: mapped[name] or _typed_area(group, members[name]) for name, group in groups.items()}
    vehicles = list(filter(scenario.makes_tasks, groups))
    for name, station in groups.items():
        involved = [name, *vehicles]
        is_known = all(areas[each] for each in involved) and any(mapped[each] for each in involved)
        if not is_known or not scenario.is_station(name) or station.is_remote:
            continue
        gap_m = min((_gap_m(areas[name], areas[vehicle]) for vehicle in vehicles), default=0.0)
        range_m = max(_extremes(station.range, members[name])) if station.range else inf
        if gap_m > (range_m if range_m < inf else FAR_M):
            yield (
                f"No vehicle comes near '{name}': they are at least {gap_m / 1e3:,.2f} km apart. "
                "Are their positions of one place, and in the same coordinates?"
            )


def _mapped_area(name: str, group: NodeGroup, geography: Geography) -> _Area:
    if isinstance(group.mobility, Trace):
        return geography.traffic[name].corners
    if isinstance(group.mobility, Driving) and geography.roads:
        return geography.roads.corners
    if isinstance(group.position, Along) and not group.moves:
        return geography.along[name].corners
    return geography.sites[name] if isinstance(group.position, Sites) and not group.moves else []


def _typed_area(group: NodeGroup, members: int) -> _Area:
    if group.moves:
        return []
    if isinstance(group.position, tuple):
        xs, ys = (_extremes(coordinate, members) for coordinate in group.position)
        return [(min(xs), min(ys)), (max(xs), max(ys))]
    return group.position.points if isinstance(group.position, Points) else [(0.0, 0.0)]


def _extremes(distribution: Distribution, members: int) -> list[float]:
    """Values that include the least and the greatest that any member can have."""
    if isinstance(distribution, Choice):
        return list(distribution.values)
    return [distribution.of_member(member).quantile(u) for member in (0, members - 1) for u in (0, 1 - 1e-9)]


def _gap_m(one: _Area, other: _Area) -> float:
    by_axis = zip(zip(*one, strict=True), zip(*other, strict=True), strict=True)
    return hypot(*(max(0.0, min(a) - max(b), min(b) - max(a)) for a, b in by_axis))
