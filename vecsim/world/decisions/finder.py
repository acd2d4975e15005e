"""A vehicle's candidates: itself, the servers that it can reach, and remote ones behind them."""

from __future__ import annotations

from math import isnan

from vecsim.world.decisions.candidate import CandidateView, DecisionContext
from vecsim.world.network.link import RadioLink
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.job import Job
from vecsim.world.tasks.routes import Routes


class CandidateFinder:
    """It keeps its list for as long as the vehicle's coverage stays the same."""

    __slots__ = (
        "_links",
        "_relayed",
        "_routes",
        "_valid_until_s",
        "_vehicle",
        "_version",
        "_views",
        "context",
        "own",
    )  # fmt: skip

    def __init__(
        self, vehicle: Node, local: Allocation | None, routes: Routes, context: DecisionContext
    ) -> None:
        self._vehicle, self._routes, self.context = vehicle, routes, context
        self.own = [] if local is None else [CandidateView(local, context)]
        self._links: list[RadioLink] = []  # that `_views` were listed from
        self._views: list[CandidateView] = []
        self._relayed: list[CandidateView] = []
        self._version, self._valid_until_s = -1, 0.0

    def find(self, job: Job, now: float) -> list[CandidateView]:
        """With none, the task has failed."""
        vehicle = self._vehicle
        self.context.job, self.context.now = job, now
        if not job.lifecycle.open:
            return []  # it failed while this waited
        if not vehicle.online:
            views = self.own if vehicle.present or not job.avoid else []
        elif now < self._valid_until_s and self._version == self._routes.topology.version:
            views = self._views
        else:
            views = self.in_reach(now)
        if job.avoid or self._routes.can_sell_out:
            views = [view for view in views if _is_open(view._allocation, job)]
        if not views:
            job.fail_without_candidates(now)
        return views

    def in_reach(self, now: float) -> list[CandidateView]:
        coverage = self._vehicle.coverage
        links = coverage.links(now)
        self._valid_until_s = coverage.valid_until_s
        if links is not self._links or self._version != coverage.version:
            self._links, self._version = links, coverage.version
            self._views = views = self.own.copy()
            for link in links:
                if link.candidate is None:
                    link.candidate = self._view(link, link.station.index)
                view: CandidateView = link.candidate
                if view._allocation.route.server.serves:
                    views.append(view)
            if self._routes.remote_servers:
                self._relayed = self._through(links, now)
                views += self._relayed
        return self._views

    def _through(self, links: list[RadioLink], now: float) -> list[CandidateView]:
        """Each remote server that is not in reach itself, through the nearest station of each kind."""
        wired, views = [link for link in links if link.station.wired], []
        if len({link.station.kind for link in wired}) < len(wired):
            wired = _by_kind_and_distance(wired, now)
            if any(link.moving for link in wired):
                self._version = -1  # the order can change while the stations do not
        for server in self._routes.remote_servers:
            if not server.working or (server.is_station and any(link.station is server for link in wired)):
                continue
            kind = ""
            for link in wired:
                if link.station.kind != kind and self._routes.topology.wired_together(link.station, server):
                    kind = link.station.kind
                    views.append(self._known(link, server) or self._view(link, server.index))
        return views

    def _known(self, link: RadioLink, server: Node) -> CandidateView | None:
        for view in self._relayed:
            if view._allocation.link is link and view._allocation.route.server is server:
                return view
        return None

    def _view(self, link: RadioLink, server: int) -> CandidateView:
        route = self._routes.between(link.station.index, server)
        return CandidateView(Allocation(self._vehicle, link, route), self.context)


def _by_kind_and_distance(links: list[RadioLink], now: float) -> list[RadioLink]:
    return sorted(links, key=lambda link: (link.station.kind, link.distance_m(now)))


def _is_open(allocation: Allocation, job: Job) -> bool:
    """Work that never got past the radio may still try the same server through another station."""
    route = allocation.route
    for lost in job.avoid:
        tried = lost.allocation.route
        if route.server is tried.server and (route.station is tried.station or not isnan(lost.sent_s)):
            return False
    return not allocation.sold_out()
