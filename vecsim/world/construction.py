"""Building a run's nodes, and the parts of the radio and backhaul that its scenario uses.

Those that need scipy or networkx are imported only then.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from vecsim.scenario.radio import ThreeGpp
from vecsim.world.bands import Band, SharedBand
from vecsim.world.channel import build_channel
from vecsim.world.interference import InterferingBand
from vecsim.world.node import Node
from vecsim.world.population import Population
from vecsim.world.varying import FadingSharedBand

if TYPE_CHECKING:
    from vecsim.world.backhaul import Backhaul
    from vecsim.world.shadowing import Shadowing
    from vecsim.world.survey import Survey
    from vecsim.world.world import World

_FEW_STATIONS = 24  # up to this many, a vehicle checks them all sooner than a survey is taken


def add_nodes(world: World) -> dict[str, list[Node]]:
    """Adds every node to the world, in the scenario's order, and returns them by group."""
    scenario = world.scenario
    population = Population(scenario, world.inputs.geography, world.streams, world.plug_ins)
    band_of, own_law = _bands(world), world.plug_ins.gain()
    groups: dict[str, list[Node]] = {}
    for name, group in scenario.nodes.items():
        groups[name], channel = [], build_channel(scenario.radio, group, own_law)
        for number, member in enumerate(population.members(name)):
            node = Node(world, name, number, member, channel)
            node.band = band_of(node)
            world.nodes.append(node)
            groups[name].append(node)
    return groups


def _bands(world: World) -> Callable[[Node], Band]:
    radio, own = world.scenario.radio, Band(world.clock)
    if radio and radio.interference:
        bands: dict[int, Band] = {}
        shared, reuse = radio.channel == "shared", radio.reuse
        return lambda node: bands.setdefault(node.member % reuse, InterferingBand(world, shared))
    if radio and radio.channel == "shared":
        return lambda node: _shared_band(world, node) if node.is_station else own
    if radio and radio.channel == "reserved":
        return lambda node: Band(world.clock, reserved=True) if node.is_station else own
    return lambda node: own


def _shared_band(world: World, station: Node) -> Band:
    band = FadingSharedBand if station.channel.coherence_s else SharedBand
    return band(world.clock, station.group.transfer_limit or inf)


def build_backhaul(world: World, groups: dict[str, list[Node]]) -> Backhaul | None:
    if not world.scenario.backhaul:
        return None
    from vecsim.world.backhaul import Backhaul

    return Backhaul(world, groups)


def build_shadowing(world: World) -> Shadowing | None:
    radio = world.scenario.radio
    if not (radio and radio.frequency and isinstance(radio.path_loss, ThreeGpp)):
        return None
    from vecsim.world.shadowing import Shadowing

    return Shadowing(world, radio.path_loss, radio.frequency)


def build_survey(world: World) -> Survey | None:
    limited = sum(node.reach_m(node.power_w) < inf for node in world.stations)
    if not world.nodes or not (world.shadowing or limited > _FEW_STATIONS):
        return None
    from vecsim.world.survey import Survey

    tasks_per_s = max(1.0, world.inputs.tasks_per_run) / world.scenario.duration
    return Survey(world.nodes, world.shadowing, tasks_per_s)
