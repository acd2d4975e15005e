"""The energy of work on one link: what counts in the cost, and what the vehicle itself pays."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim import formulas
from vecsim.world.orders import PLAIN, Order

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.link import Link


class EnergyUse:
    __slots__ = (
        "_counts_compute", "_drawn_for", "_idle_w", "_local", "_per_bit_j", "_per_cycle_j", "_planned",
        "_planned_for", "_server", "_station", "_transmits", "_varies", "timed",
    )  # fmt: skip

    def __init__(self, link: Link) -> None:
        scenario, local = link.world.scenario, link.local
        self._server, self._station, self._local = link.server, link.station, local
        self._counts_compute = local or scenario.cost.energy_of == "all"
        self._transmits = not local and link.world.charges_transmission
        self._idle_w = 0.0 if local else link.vehicle.idle_w
        self.timed = bool(self._transmits or self._idle_w)  # so it is known only once the attempt has ended
        self._varies = link.server.energy_per_cycle.varies or link.station.energy_per_bit.varies
        self._planned_for: Job | None = None
        self._planned = (0.0, 0.0)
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

    def planned(
        self, link: Link, job: Job, order: Order, now: float, away_s: float = 0.0
    ) -> tuple[float, float]:
        """At the present rate, and with the vehicle idle for `away_s`."""
        if job is self._planned_for and order is PLAIN:  # the policy, regret and the attempt all ask in turn
            return self._planned
        task, timed_j = job.task, 0.0
        bits = task.input_bits * order.share
        if self.timed:
            up_bps = link.band.rates_bps(link, job, order, now)[0]
            air_s = formulas.transfer_time(bits, up_bps) if up_bps else 0.0
            timed_j = self._timed_j(order.power_w or link.vehicle.power_w, air_s, away_s)
        joules = self.joules(job, task.cycles * order.share, order.cpu_hz, bits, timed_j)
        if order is PLAIN and not (self.timed or self._server.capacitance):  # which change with time
            self._planned_for, self._planned = job, joules
        return joules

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
