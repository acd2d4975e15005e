"""One way from a vehicle to a place where its tasks can run, and what a task would take there."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from vecsim import formulas
from vecsim.formulas import transfer_time
from vecsim.policy.types import Task
from vecsim.world.radio_link import RadioLink

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node


class Link(RadioLink):
    """The radio link to a station, and the wires on from there if the server is another node."""

    __slots__ = (
        "_drawn_for", "_per_bit_j", "_per_cycle_j", "follows", "name", "one_way_s", "registers", "reserved",
        "sells", "server", "uses_energy",
    )  # fmt: skip

    def __init__(self, vehicle: Node, station: Node, server: Node) -> None:
        super().__init__(vehicle, station)
        self.server = server
        self.name = server.name if station is server else f"{server.name} via {station.name}"
        self.one_way_s: float = 0.0 if self.local else server.backhaul_s / 2
        self.follows: bool = (
            station.wired and not self.local
        )  # results can follow the vehicle to another station
        self.reserved: bool = server.reserved
        self.sells: bool = not self.local and bool(server.reserved or server.price_per_bit)
        self.uses_energy: bool = server.uses_energy or station.uses_energy
        self._drawn_for, self._per_cycle_j, self._per_bit_j = -1, 0.0, 0.0
        # The nodes that must know of an attempt, to end it if they drop out or the link breaks.
        self.registers = [] if self.local else [server.attempts]
        if station is not server:
            self.registers.append(station.attempts)
        if not self.local and (self.fragile or vehicle.can_drop_out):
            self.registers.append(vehicle.attempts)

    def payment(self, bits: float, cpu_hz: float) -> float:
        server = self.server
        return (
            formulas.payment(bits, server.price_per_bit, cpu_hz, server.price_per_hz) if self.sells else 0.0
        )

    def affordable_hz(self, bits: float, budget: float) -> float:
        return formulas.affordable_cpu(budget, bits, self.server.price_per_bit, self.server.price_per_hz)

    def default_hz(self, task: Task) -> float:
        """The slice that the whole task gets if the policy names none."""
        if not self.reserved:
            return 0.0
        return min(self.server.cpu.free_hz, self.affordable_hz(task.input_bits, task.budget))

    def affordable(self, task: Task) -> bool:
        return not self.sells or self.affordable_hz(task.input_bits, task.budget) > 0

    def energy_j(self, job: Job, cycles: float, bits: float) -> float:
        if not self.uses_energy:
            return 0.0
        if job.key != self._drawn_for:  # the policy, regret and the attempt all ask in turn
            self._drawn_for = job.key
            self._per_cycle_j = self.server.energy_per_cycle(job.key)
            self._per_bit_j = 0.0 if self.local else self.station.energy_per_bit(job.key)
        return formulas.energy(cycles, self._per_cycle_j, bits, self._per_bit_j)

    def backhaul_s(self, task: Task, now: float) -> float:
        """There and back."""
        station, server, backhaul = self.station, self.server, self.world.backhaul
        if station is server or backhaul is None:
            return 2 * self.one_way_s
        there_s = backhaul.time_s(station, server, task.input_bits, now)
        return 2 * self.one_way_s + there_s + backhaul.time_s(server, station, task.output_bits, now)

    def estimate(self, job: Job, now: float, cpu_hz: float = 0.0) -> tuple[float, float, float, float]:
        """The latency, energy, payment and cost of the job here, if the true state stayed as it is now."""
        task, server = job.task, self.server
        uplink_s = backhaul_s = downlink_s = payment = 0.0
        if not self.local:
            if self.sells:
                if not self.affordable(task) and not cpu_hz:
                    return inf, inf, inf, inf
                cpu_hz = cpu_hz or self.default_hz(task)
                payment = self.payment(task.input_bits, cpu_hz)
            up_bps, down_bps = self.band.rates_bps(self, job, now)
            uplink_s = transfer_time(task.input_bits, up_bps)
            downlink_s = transfer_time(task.output_bits, down_bps)
            if self.vehicle.transmitter.sending:
                uplink_s += self.vehicle.transmitter.wait_s(now)
            if self.one_way_s or self.follows:
                backhaul_s = self.backhaul_s(task, now)
            if server.queue_limit and len(server.cpu) >= server.queue_limit:
                return self._turned_away(job, uplink_s + backhaul_s / 2, now)
        wait_s, compute_s = server.cpu.estimate_s(task, cpu_hz, now)
        latency_s = formulas.latency(uplink_s, backhaul_s, wait_s, compute_s, downlink_s)
        energy_j = self.energy_j(job, task.cycles, task.input_bits) if self.uses_energy else 0.0
        return latency_s, energy_j, payment, self.world.cost(task, latency_s, energy_j, payment)

    def _turned_away(self, job: Job, latency_s: float, now: float) -> tuple[float, float, float, float]:
        energy_j = self.energy_j(job, 0.0, job.task.input_bits)
        cost = self.world.cost(job.task, latency_s, energy_j, 0.0) + self.world.ledger.penalty(job, now)
        return latency_s, energy_j, 0.0, cost
