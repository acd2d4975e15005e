"""The energy of work on one route: what counts in the cost, and what the vehicle itself pays."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim.formulas.scalar import compute_energy, power_energy, send_energy, transfer_time
from vecsim.scenario.settings import Scenario
from vecsim.world.network.link import RadioLink
from vecsim.world.nodes.node import Node

if TYPE_CHECKING:
    from mypy_extensions import i64

Joules = tuple[float, float]  # those that count, and the vehicle's own


class EnergyModel:
    def __init__(self, scenario: Scenario, station: Node, server: Node, local: bool) -> None:
        self._station, self._server, self._local = station, server, local
        self._counts_compute = local or scenario.cost.energy_of == "all"
        self._per_cycle = server.draws.keyed(server.group.energy_per_cycle, "energy_per_cycle")
        self._per_bit = station.draws.keyed(None if local else station.group.energy_per_bit, "energy_per_bit")
        self._sees_rate, self._sees_gain = "rate" in scenario.reveal, "gain" in scenario.reveal
        self.charges_airtime = not local and _charges_airtime(scenario, station)
        self.charges_idling = not local and any(group.idle_power for group in scenario.nodes.values())
        self.charges_time = self.charges_airtime or self.charges_idling
        # κ · f² would give a hidden speed away, so a policy is shown it at the scenario's mean speed.
        hidden = not local and "cpu" not in scenario.reveal
        self.shown_hz = server.draws.own(server.group.cpu).expectation() if hidden else 0.0
        self._varies = self._per_cycle.varies or self._per_bit.varies
        self._drawn_for: i64 = 0
        self._per_cycle_j, self._per_bit_j = self._per_cycle.at(0), self._per_bit.at(0)

    def is_zero(self) -> bool:
        rated = self._varies or self._per_cycle_j or self._per_bit_j or self._server.capacitance
        return not (rated or self.charges_time)

    def is_timed(self, vehicle: Node) -> bool:
        """Whether it is known only once the attempt has ended."""
        return bool((self.charges_airtime and vehicle.power_w) or (self.charges_idling and vehicle.idle_w))

    def joules(self, key: i64, cycles: float, cpu_hz: float, bits: float, timed_j: float) -> Joules:
        if self._varies and key != self._drawn_for:
            self._drawn_for = key
            self._per_cycle_j, self._per_bit_j = self._per_cycle.at(key), self._per_bit.at(key)
        server = self._server
        compute_j = compute_energy(cycles, self._per_cycle_j, server.capacitance, cpu_hz or server.cpu.cpu_hz)
        if self._local:
            return compute_j, compute_j
        own_j = send_energy(bits, self._per_bit_j) + timed_j
        return own_j + compute_j if self._counts_compute else own_j, own_j

    def timed_j(self, vehicle: Node, power_w: float, air_s: float, idle_s: float) -> float:
        air_j = power_energy(power_w or vehicle.power_w, air_s) if self.charges_airtime else 0.0
        return air_j + power_energy(vehicle.idle_w, idle_s) if self.charges_idling else air_j

    def expected_airtime_s(
        self, link: RadioLink, key: i64, bits: float, power_w: float, band_share: float, now: float
    ) -> float:
        """From what the scenario reveals alone, as the energy or the battery would give the rest away."""
        if self._sees_rate:
            rate_bps = self._station.band.rate_bps(link, key, True, power_w, band_share, now)
        elif self._sees_gain or not (link.channel.fades or link.channel.shadowed):
            rate_bps = link.rate_bps(key, True, power_w, band_share, 0.0, now)
        else:
            rate_bps = link.rate_at(link.gain_by_distance(now), True, power_w, band_share, 0.0)
        return transfer_time(bits, rate_bps) if rate_bps else 0.0


def _charges_airtime(scenario: Scenario, station: Node) -> bool:
    """Whether an upload takes transmit power × time. By default it does, unless it is priced by the bit."""
    radio = scenario.radio
    if radio is None or not (radio.power or any(group.power for group in scenario.nodes.values())):
        return False
    return station.group.energy_per_bit is None if radio.transmit_energy is None else radio.transmit_energy
