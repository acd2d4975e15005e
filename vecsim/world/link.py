"""The way from a vehicle to one place where its tasks can run."""

from __future__ import annotations

from math import inf, nan
from typing import TYPE_CHECKING

from vecsim import formulas
from vecsim.policy.types import Estimate, Task
from vecsim.world import mobility
from vecsim.world.clock import LEAVE, Alarm
from vecsim.world.streams import keyed_uniform

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.node import Node


class Link:
    """The vehicle's own CPU is a link too, one with no radio."""

    def __init__(self, vehicle: Node, server: Node) -> None:
        self.vehicle, self.server = vehicle, server
        self.world = vehicle.world
        self.local = vehicle is server
        self.parts: dict[Attempt, None] = {}  # in the air, queued or running
        self.one_way_s = 0.0 if self.local else server.backhaul_s / 2
        self.reserved: bool = server.reserved
        self.sells: bool = not self.local and bool(server.reserved or server.price_per_bit)

        channel = self._channel = self.world.channel
        nearest, farthest = (
            (0.0, 0.0) if self.local else mobility.distance_bounds(vehicle.track, server.track)
        )
        weaker_w = min(vehicle.power_w, server.power_w)
        self.reach_m = inf if self.local else min(server.range_m, channel.reach_m(weaker_w))
        self.possible = nearest <= self.reach_m + mobility.EDGE_M
        self.fragile: bool = farthest > self.reach_m + mobility.EDGE_M  # movement can break it
        self._moving = nearest != farthest
        self._measured_s, self._distance_m = nan, nearest
        self._watched = False
        self._drawn_for, self._per_cycle_j, self._per_bit_j = -1, 0.0, 0.0

        self._steady_bps = 0.0  # the uplink's rate, if it never changes
        if self.local:
            self._steady_bps = inf
        elif channel.k_factor is None and not (self._moving and channel.depends_on_distance):
            self._steady_bps = channel.rate_bps(vehicle.power_w, nearest)

    def distance_m(self, now: float) -> float:
        if self._moving and now != self._measured_s:
            self._measured_s = now
            self._distance_m = mobility.distance(self.vehicle.track, self.server.track, now)
        return self._distance_m

    def uplink_bps(self, job: Job, now: float) -> float:
        return self._steady_bps or self._channel.rate_bps(
            self.vehicle.power_w, self.distance_m(now), self._fade(job)
        )

    def downlink_bps(self, job: Job, now: float) -> float:
        if self.local:
            return inf
        return self._channel.rate_bps(self.server.power_w, self.distance_m(now), self._fade(job))

    def _fade(self, job: Job) -> float:
        """One draw for each task and server, the same in both directions."""
        if (k_factor := self._channel.k_factor) is None:
            return 1.0
        key = self.server.fading_key
        return formulas.fading_gain(k_factor, keyed_uniform(key, job.key), keyed_uniform(key + 1, job.key))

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
        server = self.server
        if not server.uses_energy:
            return 0.0
        if job.key != self._drawn_for:  # the policy, regret and the attempt all ask in turn
            self._drawn_for = job.key
            self._per_cycle_j = server.energy_per_cycle(job.key)
            self._per_bit_j = 0.0 if self.local else server.energy_per_bit(job.key)
        return formulas.energy(cycles, self._per_cycle_j, bits, self._per_bit_j)

    def estimate(self, job: Job, now: float, cpu_hz: float = 0.0) -> Estimate:
        """What the job would take here if the true state stayed as it is now."""
        task, server = job.task, self.server
        uplink_s = downlink_s = payment = 0.0
        if self.sells:
            if not self.affordable(task) and not cpu_hz:
                return Estimate(inf, inf, inf, inf)
            cpu_hz = cpu_hz or self.default_hz(task)
            payment = self.payment(task.input_bits, cpu_hz)
        if not self.local:
            radio_wait_s = self.vehicle.transmitter.wait_s(now)
            uplink_s = radio_wait_s + formulas.transfer_time(task.input_bits, self.uplink_bps(job, now))
            if task.output_bits:
                downlink_s = formulas.transfer_time(task.output_bits, self.downlink_bps(job, now))
        compute_s = formulas.compute_time(task.cycles, cpu_hz or server.cpu_hz)
        latency_s = formulas.latency(
            uplink_s, 2 * self.one_way_s, server.cpu.wait_s(now), compute_s, downlink_s
        )
        energy_j = self.energy_j(job, task.cycles, task.input_bits)
        return Estimate(latency_s, energy_j, payment, self.world.cost(task, latency_s, energy_j, payment))

    def in_reach(self, now: float) -> bool:
        margin_m = self.reach_m - self.distance_m(now)
        if abs(margin_m) > mobility.EDGE_M:
            return margin_m > 0
        until, parts = self._parting(now)
        return not parts or until > now + 1e-9

    def watch(self, now: float) -> None:
        """Sees to it that work on this link is lost at the moment when its ends move out of reach."""
        if not self._watched:
            until, parts = self._parting(now)
            self._watched = True
            if until < inf:
                self.world.clock.at(until, LEAVE, self._break if parts else self._look_again)

    def _parting(self, now: float) -> tuple[float, bool]:
        return mobility.parting(self.vehicle.track, self.server.track, self.reach_m, now)

    def _look_again(self, alarm: Alarm) -> None:
        self._watched = False
        if self.parts:
            self.watch(alarm.due_s)

    def _break(self, alarm: Alarm) -> None:
        self._watched = False
        self.world.ledger.lose(list(self.parts), alarm.due_s)
