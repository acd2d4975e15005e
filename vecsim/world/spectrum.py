"""Building the spectrum plan: which stations are on which band, and by which rule they share it."""

from collections import defaultdict
from math import inf

from vecsim.plug_ins.checked import CheckedRates
from vecsim.scenario.settings import Scenario
from vecsim.world.network.access import MultipleAccess, hearing_floor_w
from vecsim.world.network.bands import Band, SharedBand
from vecsim.world.network.channel import CONTENDED, OWN, RESERVED, SHARED
from vecsim.world.network.hearing import Hearing, ThreeGppHearing
from vecsim.world.network.own_rates import OwnRates
from vecsim.world.network.topology import Topology
from vecsim.world.nodes.node import Node


def assign_bands(
    scenario: Scenario, nodes: list[Node], topology: Topology, rates: CheckedRates | None
) -> OwnRates | None:
    """Returns the band of the plug-in, if there is one."""
    radio, own = scenario.radio, Band(topology.calendar)
    plug_in = OwnRates(topology, rates) if rates else None
    together: dict[tuple[float, int], list[Node]] = defaultdict(list)
    for node in nodes:
        channel = node.channel
        if radio is None or not node.is_station:
            node.band = own
        elif plug_in and channel.bandwidth_hz:
            node.band = plug_in
        elif radio.interference or channel.access == CONTENDED:
            # A vehicle hears every sidelink, so those take no part in a reuse of frequencies.
            reused = 0 if channel.access == CONTENDED else node.draws.member % radio.reuse
            together[channel.frequency_hz, reused].append(node)
        else:
            node.band = _station_band(node, topology) or own
    for stations in together.values():
        air = _common_air(stations, max(node.power_w for node in nodes), topology, scenario)
        for station in stations:
            station.band = air
    return plug_in


def _station_band(node: Node, topology: Topology) -> Band | None:
    """Of a station that no other disturbs. None if its transfers do not meet either."""
    channel, limit = node.channel, node.group.transfer_limit or 0
    if channel.access == RESERVED:
        return Band(topology.calendar, reserved=True)
    if channel.subchannels == 1 and channel.access == OWN:
        return None
    if channel.subchannels == 1 and channel.access == SHARED and not channel.coherence_s:
        return SharedBand(topology.calendar, limit)
    return MultipleAccess(topology, limit, None, inf, False)


def _common_air(stations: list[Node], most_w: float, topology: Topology, scenario: Scenario) -> Band:
    """Of stations on one frequency. `most_w` is the greatest power of any sender."""
    channels = {node.channel: node for node in stations}
    least_gain = min(hearing_floor_w(each) / most_w / each.mean_fade for each in channels)
    if (shadowing := topology.shadowing) is None:
        heard_m = max(0.0, *(each.distance_at(least_gain) for each in channels))
        hearing = Hearing(heard_m, heard_m)
    else:
        walled_m = max(shadowing.walled_reach_m(node.index, least_gain) for node in channels.values())
        hearing = ThreeGppHearing(shadowing, stations[0].channel.frequency_hz, walled_m)
    # Two senders can be a link further apart than a sender and its listener, and may have moved since.
    link_m = max(1.0, *(node.reach_m(most_w) for node in stations))
    cell_m = max(hearing.farthest_m, link_m) + 1.5 * link_m
    return MultipleAccess(
        topology, 0, hearing, cell_m, bool(scenario.radio and scenario.radio.interference == "held")
    )
