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
    for (frequency_hz, _), stations in together.items():
        hearing = ThreeGppHearing(topology.shadowing, frequency_hz) if topology.shadowing else Hearing()
        air = MultipleAccess(topology, 0, hearing, bool(radio and radio.interference == "held"))
        air.spread(_farthest_m(stations, max(node.power_w for node in nodes)))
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
    return MultipleAccess(topology, limit, None, False)


def _farthest_m(stations: list[Node], most_w: float) -> float:
    """Between two senders of which one can disturb the other's receiver, with room for them to move."""
    heard_m = 0.0
    for channel in {node.channel for node in stations}:
        least_w = hearing_floor_w(channel.noise_w, channel.access, channel.sensing_w)
        heard_m = max(heard_m, channel.distance_at(least_w / most_w / channel.mean_fade))
    longest_link_m = max(node.reach_m(most_w) for node in stations)
    return max(heard_m, longest_link_m) + 1.5 * longest_link_m if longest_link_m > 0 else inf
