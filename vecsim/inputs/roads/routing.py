"""Where vehicles drive. Each one's way depends only on the roads and on its own random numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import networkx as nx

from vecsim.errors import InputError
from vecsim.inputs.roads.driving import Waypoint, drive
from vecsim.inputs.roads.network import Kind, Road, Roads
from vecsim.inputs.roads.search import Places, Search

TRIP_M = 1000.0


class Router:
    """A destination's street starts within the time that `trip_m` takes at the roads' mean speed."""

    def __init__(self, roads: Roads, trip_m: float = TRIP_M) -> None:
        self._roads, self._trip_m = roads, trip_m

    def roam(self, uniforms: Iterator[float], start_s: float, speed_factor: float) -> Iterator[Waypoint]:
        """Endless: from a random place to one random destination after another."""
        return drive(_tour(*self._roaming, uniforms), start_s, speed_factor)

    def trip(self, uniforms: Iterator[float], start_s: float, speed_factor: float) -> Iterator[Waypoint]:
        """The length of a highway, one lap of a ring, or else the fastest route between two random places."""
        courses = self._roads.courses
        if not courses:
            route = _journey(*self._travelling, uniforms)
        elif courses[0][0].start == courses[0][-1].end:
            route = _lap(self._roaming[0], courses[0], next(uniforms))
        else:
            route = courses[int(next(uniforms) * len(courses))]
        return drive(route, start_s, speed_factor)

    @cached_property
    def _roaming(self) -> tuple[Places, Search]:
        core = _core(self._roads)
        if not any(road.length_m for road in core):
            raise InputError(
                "no route on these roads leads back to its start, so vehicles cannot drive on for ever: "
                "they must arrive and depart there"
            )
        return Places(core), Search(core, self._trip_m)

    @cached_property
    def _travelling(self) -> tuple[Places, Search]:
        roads = self._roads
        origins = [road for road in roads.all if road.kind is not Kind.TURN and roads.graph.succ[road.end]]
        if not origins:
            raise InputError("none of these roads leads to another, so there is no route to drive")
        return Places(origins), Search(roads.all, self._trip_m)


@lru_cache(1)
def shared_router(roads: Roads, trip_m: float) -> Router:
    """Its searches, which can take seconds in a city, serve every check and run on those roads."""
    return Router(roads, trip_m)


def _core(roads: Roads) -> list[Road]:
    """The roads of the strongly connected component that has the greatest length."""
    component = {
        node: index
        for index, nodes in enumerate(nx.strongly_connected_components(roads.graph))
        for node in nodes
    }
    within = defaultdict(list)
    for road in roads.all:
        if component[road.start] == component[road.end]:
            within[component[road.start]].append(road)
    return max(within.values(), key=lambda part: sum(road.length_m for road in part), default=[])


def _tour(starts: Places, search: Search, uniforms: Iterator[float]) -> Iterator[Road]:
    road, share = starts.at(next(uniforms))
    yield road.split(share)[1]
    while True:
        goal, _ = search.destination(road.end, uniforms)
        yield from search.route(road.end, goal.start, uniforms)
        yield goal
        road = goal


def _journey(origins: Places, search: Search, uniforms: Iterator[float]) -> Sequence[Road]:
    first, share = origins.at(next(uniforms))
    last, last_share = search.destination(first.end, uniforms)
    if last is first:
        # Both places are on one road. Put in order, they need no way round the block.
        near, far = sorted((share, last_share))
        return [first.split(far)[0].split(near / far if far else 0.0)[1]]
    return [first.split(share)[1], *search.route(first.end, last.start, uniforms), last.split(last_share)[0]]


def _lap(starts: Places, ring: Sequence[Road], uniform: float) -> Sequence[Road]:
    road, share = starts.at(uniform)
    index, (before, after) = ring.index(road), road.split(share)
    return [after, *ring[index + 1 :], *ring[:index], before]
