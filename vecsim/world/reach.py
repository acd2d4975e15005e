"""Which servers a vehicle can reach."""

from __future__ import annotations

from math import isnan
from typing import TYPE_CHECKING, Final

from vecsim.world.link import Link
from vecsim.world.view import Question, View

if TYPE_CHECKING:
    from vecsim.world.backhaul import Backhaul
    from vecsim.world.job import Job
    from vecsim.world.node import Node
    from vecsim.world.survey import Survey

_SPARE_VIEWS: Final = 4  # kept of stations that have gone out of reach, and two for each that has not


class Reach:
    """One vehicle's candidates. Where nothing moves them, the list lasts until the topology changes."""

    def __init__(self, vehicle: Node) -> None:
        self._vehicle, self._world = vehicle, vehicle.world
        self.question = Question()
        self.own = Link(vehicle, vehicle, vehicle) if vehicle.cpu_hz else None
        self._own_views = [View(self.own, self.question)] if self.own else []
        self._direct: dict[int, View] = {}  # by the station's index
        self._relayed: dict[tuple[Node, Node], View] = {}  # by station and server
        self._possible: list[View] = []
        self._listed_version = self._steady_version = self._routed_version = -1
        self._views: list[View] = []  # as last listed
        self._routed_over: list[View] = []  # the stations that they were listed from

    def offer(self, job: Job, now: float) -> list[View]:
        """The job's candidates. With none, the task has failed."""
        question, world = self.question, self._world
        question.job, question.now = job, now
        if not (job.whole if job.avoid else job).open:
            return []  # it failed while this waited
        if not self._vehicle.online:
            views = self._own_views if self._vehicle.present or not job.avoid else []
        elif self._steady_version == world.version:
            views = self._views
        else:
            views = self._list(now)
        if job.avoid or world.can_sell_out:
            views = _still_open(views, job)
        if not views:
            world.ledger.stranded(job, now)
        return views

    def way_back(self, link: Link, here: Node, now: float) -> Link | None:
        """For a result that is at `here`: its link if that still serves, or else the nearest that does."""
        if link.usable(now) and self._wired_to(link, here):
            return link
        stations = self._stations(now) if self._vehicle.online else []
        nearest = _nearest([view._link for view in stations if self._wired_to(view._link, here)], now)
        return nearest and Link(self._vehicle, nearest.station, link.server)

    def forget(self) -> None:
        """Frees the memory of a vehicle that has left for good."""
        self._direct, self._relayed, self._possible, self._views, self._routed_over = {}, {}, [], [], []

    def _wired_to(self, link: Link, here: Node) -> bool:
        backhaul = self._world.backhaul
        return link.station is here or (backhaul is not None and bool(backhaul.path(here, link.station)))

    def _list(self, now: float) -> list[View]:
        world, stations = self._world, self._stations(now)
        if world.backhaul is None:
            self._views = self._own_views + stations
        elif self._routed_version != world.version or stations != self._routed_over:
            self._route(stations, world.backhaul, now)
        if world.survey is None and not self._can_change():
            self._steady_version = world.version
        return self._views

    def _can_change(self) -> bool:
        wired = self._world.backhaul is not None  # then the nearest station matters
        return any(view._link.fragile or (wired and view._link.moving) for view in self._possible)

    def _stations(self, now: float) -> list[View]:
        """Those in reach by radio, in the scenario's order."""
        world = self._world
        if world.survey is not None:
            return self._surveyed(world.survey, now)
        if self._listed_version != world.version:
            self._listed_version = world.version
            stations = [node for node in world.stations if node.online and node is not self._vehicle]
            views = [self._direct.get(node.index) or self._meet(node) for node in stations]
            self._possible = [view for view in views if view._link.possible]
        return [view for view in self._possible if view._link.in_reach(now)]

    def _surveyed(self, survey: Survey, now: float) -> list[View]:
        views, known, nodes, second = [], self._direct, self._world.nodes, int(now)
        first, end = survey.rows(self._vehicle, now)
        for row in range(first, end):
            if (station := nodes[survey.stations[row]]).online:
                view = known.get(station.index) or self._meet(station)
                link = view._link
                link.surveyed_second, link.surveyed_gain = second, survey.gains[row]
                if survey.sure[row]:
                    link.sure_until_s = survey.until_s
                if survey.sure[row] or link.in_reach(now):
                    views.append(view)
        if len(known) > 3 * len(views) + _SPARE_VIEWS:
            self._direct, self._relayed = {view._link.station.index: view for view in views}, {}
        return views

    def _meet(self, station: Node) -> View:
        view = self._direct[station.index] = View(Link(self._vehicle, station, station), self.question)
        return view

    def _route(self, stations: list[View], backhaul: Backhaul, now: float) -> None:
        """Adds each remote server that is not in reach itself, through the nearest station of each kind."""
        self._views = self._own_views + [view for view in stations if view._link.server.serves]
        self._routed_version, self._routed_over = self._world.version, stations
        wired = [view._link for view in stations if view._link.follows]
        if len({link.station.kind for link in wired}) < len(wired):
            wired.sort(key=lambda link: (link.station.kind, link.distance_m(now)))
            self._routed_version = -1  # the order can change while the stations do not
        for server in self._world.remote_servers:
            if not server.working or (server.is_station and any(link.station is server for link in wired)):
                continue
            kind = ""
            for link in wired:
                if link.station.kind != kind and backhaul.path(link.station, server):
                    kind, way = link.station.kind, (link.station, server)
                    if way not in self._relayed:
                        self._relayed[way] = View(Link(self._vehicle, *way), self.question)
                    self._views.append(self._relayed[way])


def _nearest(links: list[Link], now: float) -> Link | None:
    """Apart from `way_back`, which would otherwise set up the closure for every result."""
    return min(links, key=lambda link: link.distance_m(now), default=None)


def _still_open(views: list[View], job: Job) -> list[View]:
    return [
        view for view in views if not (_sold_out(view._link) or (job.avoid and _shunned(view._link, job)))
    ]


def _shunned(link: Link, job: Job) -> bool:
    """Work that never got past the radio may still try the same server through another station."""
    return any(
        link.server is lost.chosen.server and (link.station is lost.chosen.station or not isnan(lost.sent_s))
        for lost in job.avoid
    )


def _sold_out(link: Link) -> bool:
    if link.band.reserved and not link.local and link.band.shares.used_up:
        return True
    return link.reserved and link.server.cpu.for_sale.used_up
