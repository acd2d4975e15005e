"""The energy of work on one link: what counts in the cost, and what the vehicle itself pays."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim import formulas
from vecsim.world.orders import Order

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.link import Link


def charges_airtime(link: Link) -> bool:
    """Whether an upload takes transmit power × time. By default it does, unless it is priced by the bit."""
    radio = link.world.scenario.radio
    if link.local or radio is None or not link.vehicle.power_w:
        return False
    return (
        link.station.group.energy_per_bit is None if radio.transmit_energy is None else radio.transmit_energy
    )


class EnergyUse:
    __slots__ = (
        "_counts_compute", "_drawn_for", "_idle_w", "_known_hz", "_local", "_per_bit_j", "_per_cycle_j",
        "_reveal", "_server", "_station", "_transmits", "_varies", "timed",
    )  # fmt: skip

    def __init__(self, link: Link) -> None:
        scenario, local, server = link.world.scenario, link.local, link.server
        self._server, self._station, self._local = server, link.station, local
        self._counts_compute = local or scenario.cost.energy_of == "all"
        self._transmits, self._reveal = charges_airtime(link), scenario.reveal
        self._idle_w = 0.0 if local else link.vehicle.idle_w
        self.timed = bool(self._transmits or self._idle_w)  # so it is known only once the attempt has ended
        self._varies = server.energy_per_cycle.varies or link.station.energy_per_bit.varies
        # κ · f² would give a hidden speed away, so a policy is shown it at the scenario's mean speed.
        stated = None if local or "cpu" in scenario.reveal else server.group.cpu
        self._known_hz = stated.of_member(server.member).expectation() if stated else 0.0
        self._draw(0)

    def joules(
        self, job: Job, cycles: float, cpu_hz: float, bits: float, timed_j: float
    ) -> tuple[float, float]:
        if self._varies and job.key != self._drawn_for:
            self._draw(job.key)
        server = self._server
        compute_j = formulas.compute_energy(
            cycles, self._per_cycle_j, server.capacitance, cpu_hz or server.cpu.cpu_hz
        )
        if self._local:
            return compute_j, compute_j
        own_j = formulas.send_energy(bits, self._per_bit_j) + timed_j
        return own_j + compute_j if self._counts_compute else own_j, own_j

    def taking(
        self, link: Link, job: Job, order: Order, air_s: float, away_s: float, cpu_hz: float = 0.0
    ) -> tuple[float, float]:
        """With the vehicle sending for `air_s`, and idle for `away_s`."""
        task = job.task
        timed_j = self._timed_j(order.power_w or link.vehicle.power_w, air_s, away_s) if self.timed else 0.0
        cycles, bits = task.cycles * order.share, task.input_bits * order.share
        return self.joules(job, cycles, order.cpu_hz or cpu_hz, bits, timed_j)

    def planned(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        """What is charged when the work is placed."""
        return self.taking(link, job, order, self._known_airtime_s(link, job, order, now), 0.0)

    def shown(self, link: Link, job: Job, order: Order, now: float) -> float:
        return self.taking(
            link, job, order, self._known_airtime_s(link, job, order, now), 0.0, self._known_hz
        )[0]

    def _known_airtime_s(self, link: Link, job: Job, order: Order, now: float) -> float:
        """From what the scenario reveals alone, as the energy or the battery would give the rest away."""
        if not self._transmits:
            return 0.0
        if "rate" in self._reveal:
            rate_bps = link.band.rate_bps(link, job, order, True, now)
        elif "gain" in self._reveal or link.steady:
            rate_bps = link.present_bps(job, order, True, now)
        else:
            rate_bps = link.rate_bps(link.gain_by_distance(now), order, True)
        return formulas.transfer_time(job.task.input_bits * order.share, rate_bps) if rate_bps else 0.0

    def settle(self, attempt: Attempt, cycles: float, bits: float, now: float) -> bool:
        """Replaces the planned energy with what was spent. Returns whether the battery could pay for it."""
        # min passes over the NaN of a stage that was not reached.
        link, sent_s = attempt.link, min(now, attempt.sent_s)
        air_s = sent_s - min(sent_s, attempt.aired_s)
        timed_j = self._timed_j(attempt.order.power_w or link.vehicle.power_w, air_s, now - sent_s)
        energy_j, own_j = self.joules(attempt.job, cycles, attempt.cpu_hz, bits, timed_j)
        battery, extra_j = link.vehicle.battery, own_j - attempt.own_j
        paid = battery is None or battery.covers(extra_j, now)
        missing_j = battery.draw(extra_j, now) if battery else 0.0
        link.server.meter.charge(energy_j - missing_j - attempt.energy_j, now)
        attempt.energy_j, attempt.own_j = energy_j - missing_j, own_j - missing_j
        return paid

    def _timed_j(self, power_w: float, air_s: float, idle_s: float) -> float:
        air_j = formulas.power_energy(power_w, air_s) if self._transmits else 0.0
        return air_j + formulas.power_energy(self._idle_w, idle_s)

    def _draw(self, key: int) -> None:
        self._drawn_for = key
        self._per_cycle_j = self._server.energy_per_cycle.at(key)
        self._per_bit_j = 0.0 if self._local else self._station.energy_per_bit.at(key)
