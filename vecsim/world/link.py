"""One way from a vehicle to a place where its tasks can run, and what a task would take there."""

from __future__ import annotations

from math import inf
from sys import intern
from typing import TYPE_CHECKING

from vecsim import formulas
from vecsim.policy.types import Task
from vecsim.world.energy import EnergyUse, charges_airtime
from vecsim.world.orders import PLAIN, Order
from vecsim.world.radio_link import RadioLink

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.node import Node

Estimate = tuple[float, float, float, float]  # latency, energy, payment and cost


def route_name(station: Node, server: Node) -> str:
    # Interned, as every vehicle's policy may keep it as a key.
    return server.name if station is server else intern(f"{server.name} via {station.name}")


class Link(RadioLink):
    """The radio link to a station, and the wires on from there if the server is another node."""

    __slots__ = (
        "divided",
        "energy",
        "follows",
        "limited",
        "name",
        "one_way_s",
        "registers",
        "reserved",
        "sells",
        "server",
    )

    def __init__(self, vehicle: Node, station: Node, server: Node) -> None:
        super().__init__(vehicle, station)
        local = self.local
        self.server = server
        self.name = route_name(station, server)
        self.one_way_s: float = 0.0 if local else server.backhaul_s / 2
        self.follows: bool = station.wired and not local  # results can follow the vehicle to another station
        self.reserved: bool = server.reserved
        self.sells: bool = not local and bool(server.reserved or server.price_per_bit)
        self.divided: bool = self.reserved or (self.band.reserved and not local)
        # Whether even a plain decision must be checked against a limit.
        self.limited: bool = self.sells or vehicle.battery is not None or self.divided
        uses_energy = server.uses_energy or station.uses_energy or vehicle.idle_w or charges_airtime(self)
        self.energy: EnergyUse | None = EnergyUse(self) if uses_energy else None
        # The nodes that must know of an attempt, to end it if they drop out or the link breaks.
        self.registers: list[dict[Attempt, None]] = [] if local else [server.attempts]
        if station is not server:
            self.registers.append(station.attempts)
        if not local and (self.fragile or vehicle.can_drop_out):
            self.registers.append(vehicle.attempts)

    def payment(self, bits: float, cpu_hz: float) -> float:
        server = self.server
        return (
            formulas.payment(bits, server.price_per_bit, cpu_hz, server.price_per_hz) if self.sells else 0.0
        )

    def affordable_hz(self, bits: float, budget: float) -> float:
        return formulas.affordable_cpu(budget, bits, self.server.price_per_bit, self.server.price_per_hz)

    def plain_order(self, task: Task) -> Order:
        """What the whole task gets if the policy sets nothing."""
        if not self.limited:
            return PLAIN
        cpu_hz = (
            min(self.server.cpu.for_sale.free, self.affordable_hz(task.input_bits, task.budget))
            if self.reserved
            else 0.0
        )
        band_share = self.band.shares.free if self.band.reserved and not self.local else 0.0
        return Order(1.0, cpu_hz, self.payment(task.input_bits, cpu_hz), task.budget, 0.0, band_share)

    def within_budget(self, task: Task) -> bool:
        return not self.sells or self.affordable_hz(task.input_bits, task.budget) > 0

    def own_j(self, job: Job, order: Order, now: float) -> float:
        """What the vehicle's battery must hold for this order."""
        return self.energy.planned(self, job, order, now)[1] if self.energy else 0.0

    def powered(self, job: Job, order: Order, now: float) -> bool:
        battery = self.vehicle.battery
        return battery is None or battery.covers(self.own_j(job, order, now), now)

    def backhaul_s(self, task: Task, now: float) -> float:
        """There and back."""
        station, server, backhaul = self.station, self.server, self.world.backhaul
        if station is server or backhaul is None:
            return 2 * self.one_way_s
        there_s = backhaul.time_s(station, server, task.input_bits, now)
        return 2 * self.one_way_s + there_s + backhaul.time_s(server, station, task.output_bits, now)

    def estimate(self, job: Job, now: float, order: Order = PLAIN) -> Estimate:
        """What the job would take here, if the true state stayed as it is now."""
        if self.limited:
            if order is PLAIN:
                if not self.within_budget(job.task):
                    return inf, inf, inf, inf
                order = self.plain_order(job.task)
            if not self.powered(job, order, now):
                return self._lost(job, 0.0, 0.0, now)
        if self.local and self.server.queue_limit and len(self.server.cpu) >= self.server.queue_limit:
            return self._lost(job, 0.0, 0.0, now)
        return self.unlimited_estimate(job, now, order)

    def _way_there_s(self, task: Task, now: float) -> float:
        backhaul = self.world.backhaul
        if self.station is self.server or backhaul is None:
            return self.one_way_s
        return self.one_way_s + backhaul.time_s(self.station, self.server, task.input_bits, now)

    def unlimited_estimate(self, job: Job, now: float, order: Order) -> Estimate:
        task, server, band = job.task, self.server, self.band
        air_s = uplink_s = backhaul_s = downlink_s = 0.0
        if not self.local:
            if not band.admits():
                return self._lost(job, 0.0, 0.0, now)
            if self.vehicle.transmitter.sending:
                uplink_s = self.vehicle.transmitter.wait_s(now)
            air_s = self.airtime_s(
                job, order, task.input_bits, True, now, now + uplink_s, band.load(self, True, now)
            )
            uplink_s += air_s
            if self.one_way_s or self.follows:
                backhaul_s = self.backhaul_s(task, now)
            if server.queue_limit and len(server.cpu) >= server.queue_limit:
                sending_j = self.energy.taking(self, job, order, air_s, 0.0)[1] if self.energy else 0.0
                return self._lost(job, uplink_s + self._way_there_s(task, now), sending_j, now)
        wait_s, compute_s = server.cpu.estimate_s(task, order.cpu_hz, now)
        if task.output_bits and not self.local:
            ready_s = now + uplink_s + backhaul_s + wait_s + compute_s
            downlink_s = self.airtime_s(
                job, order, task.output_bits, False, now, ready_s, band.load(self, False, now)
            )
        latency_s = formulas.latency(uplink_s, backhaul_s, wait_s, compute_s, downlink_s)
        energy_j = (
            self.energy.taking(self, job, order, air_s, latency_s - uplink_s)[0] if self.energy else 0.0
        )
        return latency_s, energy_j, order.payment, self.world.cost(task, latency_s, energy_j, order.payment)

    def _lost(self, job: Job, latency_s: float, energy_j: float, now: float) -> Estimate:
        cost = self.world.ledger.failure_cost(job, now, now + latency_s, energy_j, 0.0, now)
        return latency_s, energy_j, 0.0, cost
