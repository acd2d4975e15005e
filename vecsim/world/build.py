"""Building a run's nodes and network from its scenario.

The parts that need scipy or networkx are imported only where the scenario uses them.
"""

from functools import partial
from math import inf

import numpy as np

from vecsim.plug_ins.checked import PlugIns
from vecsim.scenario.distributions import Exponential
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.places import Grid
from vecsim.scenario.radio import ThreeGpp
from vecsim.scenario.settings import Scenario
from vecsim.world.compute.background import Background
from vecsim.world.compute.cpu import Cpu
from vecsim.world.compute.queues import RANKS, Fifo, Ranked
from vecsim.world.compute.reserved import Reserved
from vecsim.world.compute.shared import Shared
from vecsim.world.kernel.environment import Environment
from vecsim.world.kernel.streams import MemberDraws, Streams
from vecsim.world.network.channel import build_channel
from vecsim.world.network.topology import Topology
from vecsim.world.nodes.node import Node
from vecsim.world.nodes.outages import outage_process
from vecsim.world.nodes.population import Population
from vecsim.world.tasks.losses import wires_cut

Groups = dict[str, list[Node]]

_FEW_STATIONS = 24  # up to this many, a vehicle checks them all sooner than its neighbours are indexed
_CPUS: dict[str, type[Fifo | Shared | Reserved]] = {"fifo": Fifo, "shared": Shared, "reserved": Reserved}


def build_nodes(
    scenario: Scenario, inputs: Inputs, streams: Streams, plug_ins: PlugIns, topology: Topology
) -> Groups:
    """Adds every node to the topology, in the scenario's order, and returns them by group."""
    population = Population(scenario, inputs.geography, streams, plug_ins)
    own_law = plug_ins.gain()
    wires_fail = any(wiring.outages for wiring in scenario.backhaul.values())
    groups: Groups = {}
    for name, group in scenario.nodes.items():
        groups[name], channel = [], build_channel(scenario.radio, group, own_law)
        for number, who in enumerate(population.members(name)):
            node = Node(scenario, name, who, MemberDraws(streams, number, (who.name,)), channel, topology)
            node.cpu = _cpu(node, topology, plug_ins)
            node.background = _background(node)
            node.keeps_attempts |= node.wired and wires_fail
            topology.terminals.append(node)
            groups[name].append(node)
    topology.stations = [node for node in topology.terminals if node.is_station]
    return groups


def _cpu(node: Node, topology: Topology, plug_ins: PlugIns) -> Cpu:
    size, scheduler = (topology.calendar, node.cpu_hz, node.group.cores), node.group.scheduler
    if isinstance(scheduler, str):
        cpu = _CPUS[scheduler](*size) if scheduler in _CPUS else Ranked(*size, RANKS[scheduler])
    else:
        cpu = Ranked(*size, plug_ins.rank(node.group_name))
    cpu.limit = node.group.queue_limit or 0
    return cpu


def _background(node: Node) -> Background | None:
    if not (load := node.group.background):
        return None
    gap_s = node.draws.own(load.cycles).expectation() / (node.cpu_hz * node.cpu.cores)
    gaps = node.draws.series(Exponential(1.0), "background gaps")
    return Background(
        node.cpu, load.utilization, gap_s, gaps, node.draws.series(load.cycles, "background cycles")
    )


def build_backhaul(
    scenario: Scenario, groups: Groups, env: Environment, streams: Streams, topology: Topology
) -> None:
    if not scenario.backhaul:
        return
    from vecsim.world.network.backhaul import Backhaul, Wire, wired_pairs

    topology.backhaul = backhaul = Backhaul()

    def switch(wires: list[Wire], up: bool, now: float) -> None:
        for wire in wires:
            wire.switch(up)
        topology.changed(wires[0].far)
        if not up:
            wires_cut(wires, backhaul.terminals(), now)

    for name, wiring in scenario.backhaul.items():
        for a, b in wired_pairs(wiring, *(groups[end] for end in wiring.between)):
            wires = backhaul.connect(a, b, wiring)
            if wiring.outages:
                draws = MemberDraws(streams, a.draws.member, (name, a.name, b.name, "outages"))
                env.process(outage_process(env, wiring.outages, draws, partial(switch, wires)))


def build_shadowing(scenario: Scenario, nodes: list[Node], topology: Topology) -> None:
    radio = scenario.radio
    if nodes and radio and isinstance(loss := radio.path_loss, ThreeGpp):
        from vecsim.world.network.shadowing import Shadowing

        block_m = scenario.roads.block if loss.buildings and isinstance(scenario.roads, Grid) else 0.0
        topology.shadowing = Shadowing(
            nodes,
            [node.group.height for node in nodes],
            [scenario.makes_tasks(node.group_name) for node in nodes],
            loss,
            block_m,
        )


def build_neighbour_index(scenario: Scenario, inputs: Inputs, nodes: list[Node], topology: Topology) -> None:
    limited = sum(node.reach_m(node.power_w) < inf for node in topology.stations)
    if not (topology.shadowing or limited > _FEW_STATIONS):
        return
    from vecsim.world.space.neighbours import NeighbourIndex

    makes_tasks = {name: scenario.makes_tasks(name) for name in scenario.nodes}
    weakest_w = min((node.power_w for node in nodes if makes_tasks[node.group_name]), default=inf)
    reaches_m = [
        (node.reach_m(node.power_w), node.reach_m(weakest_w)) if node.is_station else (-inf, -inf)
        for node in nodes
    ]
    topology.neighbours = NeighbourIndex(
        [node.track for node in nodes],
        np.array([node.span for node in nodes]),
        np.array([makes_tasks[node.group_name] for node in nodes]),
        np.array(reaches_m),
        topology.shadowing.usable_gains if topology.shadowing else None,
        max(1.0, inputs.tasks_per_run) / scenario.duration,
    )
