"""Which stations a vehicle can reach. It is worked out when it may have changed, and not for each task."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Final

from vecsim.world.network.link import RadioLink
from vecsim.world.network.terminal import Terminal
from vecsim.world.network.topology import Topology

if TYPE_CHECKING:
    from vecsim.world.space.neighbours import NeighbourIndex

_SPARE_LINKS: Final = 4  # kept of stations that are no longer near, and two for each that is


class Coverage:
    __slots__ = ("_found", "_links", "_near", "_topology", "_vehicle", "valid_until_s", "version")

    def __init__(self, vehicle: Terminal, topology: Topology) -> None:
        self._vehicle, self._topology = vehicle, topology
        self._links: dict[int, RadioLink] = {}  # by the station's index
        self._near: list[RadioLink] = []
        self._found: list[RadioLink] = []
        self.version, self.valid_until_s = -1, 0.0

    def links(self, now: float) -> list[RadioLink]:
        """Those in reach, in the scenario's order. It is the same list for as long as they are the same."""
        topology = self._topology
        if now >= self.valid_until_s or self.version != topology.version:
            neighbours = topology.neighbours
            found = self._among_all(now) if neighbours is None else self._among_neighbours(neighbours, now)
            self.version = topology.version
            if found != self._found:
                self._found = found
        return self._found

    def way_back(self, link: RadioLink, here: Terminal, now: float) -> RadioLink | None:
        """For a result that is at `here`: its link if that still serves, or else the nearest that does."""
        topology = self._topology
        if link.usable(now) and topology.wired_together(here, link.station):
            return link
        nearest: RadioLink | None = None
        for other in self.links(now) if self._vehicle.online else []:
            is_nearer = nearest is None or other.distance_m(now) < nearest.distance_m(now)
            if is_nearer and topology.wired_together(here, other.station):
                nearest = other
        return nearest

    def forget(self) -> None:
        """Frees the memory of a vehicle that has left for good."""
        self._keep([])
        self._near, self._found, self.version = [], [], -1

    def _among_all(self, now: float) -> list[RadioLink]:
        if self.version != self._topology.version:
            stations = [each for each in self._topology.stations if each.online and each is not self._vehicle]
            self._near = [link for link in [self._link_to(each) for each in stations] if link.possible]
        self.valid_until_s = inf
        return [link for link in self._near if self._check(link, now)]

    def _among_neighbours(self, index: NeighbourIndex, now: float) -> list[RadioLink]:
        found, near, terminals, second = [], [], self._topology.terminals, int(now)
        first, end = index.rows(self._vehicle.index, now)
        self.valid_until_s = index.until_s
        for row in range(first, end):
            if (station := terminals[index.stations[row]]).online:
                near.append(link := self._links.get(station.index) or self._link_to(station))
                link.shadowed_second, link.shadowed_gain = second, index.gains[row]
                if index.sure[row]:
                    link.sure_until_s = index.until_s
                if index.sure[row] or self._check(link, now):
                    found.append(link)
        if len(self._links) > 3 * len(near) + _SPARE_LINKS:
            self._keep(near)
        return found

    def _check(self, link: RadioLink, now: float) -> bool:
        """Whether it is in reach. Among moving stations, looking ahead would cost more than it saves."""
        if link.can_break and self.valid_until_s > now:
            foreseen = not (link.channel.shadowed or link.station.track.bounds[2])
            self.valid_until_s = min(self.valid_until_s, link.unchanged_until_s(now) if foreseen else now)
        return link.in_reach(now)

    def _link_to(self, station: Terminal) -> RadioLink:
        if (link := self._links.get(station.index)) is None:
            link = self._links[station.index] = RadioLink(self._vehicle, station, self._topology)
        return link

    def _keep(self, links: list[RadioLink]) -> None:
        kept = {link.station.index: link for link in links}
        for index, link in self._links.items():
            if link.users:
                kept[index] = link
            elif index not in kept:
                link.candidate = None  # or the two would wait for the garbage collector
        self._links = kept
