"""Which servers a vehicle can reach."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim.world.link import Link
from vecsim.world.view import Question, View

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node


class Reach:
    """One vehicle's candidates. The list is made again only when a server has entered or left."""

    def __init__(self, vehicle: Node) -> None:
        self._vehicle, self._world = vehicle, vehicle.world
        self.question = Question()
        self.own = Link(vehicle, vehicle) if vehicle.cpu_hz else None
        self._own_views = [View(self.own, self.question)] if self.own else []
        self._views: dict[Node, View] = {}
        self._nearby: list[View] = []
        self._steady = True
        self._version = -1

    def candidates(self, job: Job, now: float) -> list[View]:
        self.question.job = job
        if not self._vehicle.present:
            return [] if job.avoid else self._own_views
        if self._version != self._world.servers_version:
            self._refresh()
        if self._steady and not job.avoid:
            return self._nearby
        avoid = [lost.link for lost in job.avoid]
        return [
            view
            for view in self._nearby
            if (not (link := view._link).fragile or link.in_reach(now))
            and link not in avoid
            and not _sold_out(link)
        ]

    def _refresh(self) -> None:
        self._version = self._world.servers_version
        servers = sorted(self._world.servers, key=lambda server: server.index)
        views = [self._view(server) for server in servers if server is not self._vehicle]
        self._nearby = self._own_views + [view for view in views if view._link.possible]
        self._steady = not any(view._link.fragile or view._link.reserved for view in self._nearby)

    def _view(self, server: Node) -> View:
        if server not in self._views:
            link = Link(self._vehicle, server)
            self._vehicle.links[link] = server.links[link] = None
            self._views[server] = View(link, self.question)
        return self._views[server]


def _sold_out(link: Link) -> bool:
    return link.reserved and link.server.cpu.free_hz < 1e-6 * link.server.cpu_hz
