"""Routes: the stages that work passes through on its way to a server and back."""

from __future__ import annotations

from sys import intern
from typing import Any, Final

from vecsim.formulas.scalar import affordable_cpu, payment
from vecsim.scenario.settings import Scenario
from vecsim.world.kernel.calendar import Calendar
from vecsim.world.kernel.resource import Delay, Resource
from vecsim.world.network.radio import Uplink
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer
from vecsim.world.network.wired_path import WiredPath
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.energy import EnergyModel

# The phases of an attempt, in order. A stage's phase gives its amount, and the column for its time.
FETCH: Final = 0  # a step's data comes from other servers
UPLINK: Final = 1  # the input's bits; uplink_s
OUTBOUND: Final = 2  # the input's bits; backhaul_s
COMPUTE: Final = 3  # the cycles; wait_s and compute_s
INBOUND: Final = 4  # the output's bits; backhaul_s
DOWNLINK: Final = 5  # the output's bits; downlink_s
DONE: Final = 6


class Stage:
    __slots__ = ("follows_vehicle", "phase", "resource")

    def __init__(self, phase: int, resource: Resource[Any], follows_vehicle: bool = False) -> None:
        self.phase, self.resource = phase, resource
        self.follows_vehicle = follows_vehicle  # the way back is chosen anew before it


END: Final = Stage(DONE, Resource(Calendar()))  # closes every list of stages


class Route:
    """From any vehicle over one station to one server, or else a vehicle's route to its own CPU."""

    def __init__(self, routes: Routes, station: Node, server: Node, local: bool) -> None:
        self.routes, self.station, self.server, self.local = routes, station, server, local
        self.name = route_name(station, server)
        self.one_way_s = 0.0 if local else server.backhaul_s / 2
        self.hands_over = station.wired and not local  # results can follow the vehicle to another station
        self.sells_slices = server.group.scheduler == "reserved"
        self.reserves_band = station.band.reserved and not local
        self.is_divided = self.sells_slices or self.reserves_band  # among the tasks of a round
        self.charges = not local and bool(self.sells_slices or server.price_per_bit)
        energy = EnergyModel(routes.scenario, station, server, local)
        self.energy = None if energy.is_zero() else energy
        ends = [] if local else [server] if station is server else [server, station]
        self.needs = [node for node in ends if node.keeps_attempts]
        self.can_fail = bool(self.needs)
        self.outbound: list[Stage] = [] if local else self._outbound(routes.topology)
        self.at_server = [Stage(COMPUTE, server.cpu)]
        back = [] if local else self._inbound(routes.topology)
        self.inbound_empty = [*back, END]  # for work with no output
        self.inbound = [END] if local else [*back, Stage(DOWNLINK, station.band), END]
        self.whole = [*self.outbound, *self.at_server, *self.inbound]
        self.whole_empty = [*self.outbound, *self.at_server, *self.inbound_empty]

    def _outbound(self, topology: Topology) -> list[Stage]:
        stages = [Stage(UPLINK, Uplink(self.station.band))]
        if self.station is not self.server:
            stages.append(Stage(OUTBOUND, WiredPath(topology, self.station, self.server)))
        if self.one_way_s:
            stages.append(Stage(OUTBOUND, Delay(topology.calendar, self.one_way_s)))
        return stages

    def _inbound(self, topology: Topology) -> list[Stage]:
        """Up to the download."""
        stages = []
        if self.one_way_s:
            stages.append(Stage(INBOUND, Delay(topology.calendar, self.one_way_s)))
        if self.hands_over:
            stages.append(Stage(INBOUND, WiredPath(topology, self.server, self.station), True))
        return stages

    def backhaul_s(self, up: bool, bits: float, now: float) -> float:
        """One way between the air and its server's queue."""
        probe, took_s = self.routes.probe, 0.0
        probe.up, probe.amount = up, bits
        for stage in self.whole_empty:
            if stage.phase == (OUTBOUND if up else INBOUND):
                took_s += stage.resource.estimate_s(probe, now + took_s, now)
        return took_s

    def payment(self, bits: float, cpu_hz: float) -> float:
        server = self.server
        return payment(bits, server.price_per_bit, cpu_hz, server.price_per_hz) if self.charges else 0.0

    def affordable_hz(self, bits: float, budget: float) -> float:
        return affordable_cpu(budget, bits, self.server.price_per_bit, self.server.price_per_hz)


class Routes:
    """Each is made when it is first needed, is shared by all vehicles, and never changes."""

    def __init__(self, scenario: Scenario, nodes: list[Node], topology: Topology) -> None:
        self.scenario, self.topology, self._nodes = scenario, topology, nodes
        self.remote_servers = [node for node in nodes if node.serves and node.group.is_remote]
        self.can_sell_out = scenario.reserves
        self.probe = Transfer()  # for estimates that belong to no task
        self._made: dict[int, Route] = {}

    def between(self, station: int, server: int) -> Route:
        """By their indices."""
        if (route := self._made.get(ends := station << 24 | server)) is None:
            route = self._made[ends] = Route(self, self._nodes[station], self._nodes[server], False)
        return route

    def names(self, most: int) -> list[str]:
        """Of all that the run may offer, or of enough to show that they are many."""
        stations = [node for node in self._nodes if node.is_station]
        names = [node.name for node in stations if node.serves]
        for server in self.remote_servers:
            if len(names) < most:
                names += [route_name(node, server) for node in stations if node.wired and node is not server]
        return names[:most]


def route_name(station: Node, server: Node) -> str:
    # Interned, as every vehicle's policy may keep it as a key.
    return server.name if station is server else intern(f"{server.name} via {station.name}")
