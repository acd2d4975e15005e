"""The wired stages of a route."""

from vecsim.world.kernel.calendar import WORK
from vecsim.world.kernel.resource import Resource
from vecsim.world.network.terminal import Terminal
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer


class WiredPath(Resource[Transfer]):
    """Takes data from wherever it is to the target. The way on is chosen anew after each wire."""

    def __init__(self, topology: Topology, source: Terminal, target: Terminal) -> None:
        super().__init__(topology.calendar)
        assert topology.backhaul is not None
        self._topology, self._backhaul, self.source, self.target = (
            topology,
            topology.backhaul,
            source,
            target,
        )

    def start(self, work: Transfer, now: float) -> None:
        if work.at is self.target:
            work.proceed(now)
        elif path := self._backhaul.path(work.at, self.target):
            work.wire = wire = path[0]
            work.at = wire.far
            self.calendar.set(work, wire.carry(work.amount, now), WORK)
        else:
            work.lose("outage", now)

    def finish(self, work: Transfer, now: float) -> None:
        work.wire = None
        work.repeat(now)

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        return self._topology.wires_s(self.source, self.target, work.amount, now)
