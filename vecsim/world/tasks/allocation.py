"""What a decision gives to one share of a task: a route, a link, and any settings."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from vecsim.formulas.scalar import STOPPED
from vecsim.policy.types import Task
from vecsim.world.network.link import RadioLink
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.energy import Joules
from vecsim.world.tasks.routes import Route

if TYPE_CHECKING:
    from mypy_extensions import i64


class Allocation:
    """It starts as that of a whole task with no settings. A setting of 0 is one that was not made."""

    __slots__ = (
        "allowance", "band_share", "band_weight", "buffered", "cpu_hz", "cpu_weight", "limited", "link",
        "open_band", "open_cpu", "payment", "power_w", "route", "share", "subchannel", "vehicle",
    )  # fmt: skip

    def __init__(self, vehicle: Node, link: RadioLink, route: Route) -> None:
        self.vehicle, self.link, self.route = vehicle, link, route
        # Whether even a plain decision must be checked against a limit.
        self.limited = route.charges or route.reserves_band or vehicle.battery is not None
        self.share = 1.0
        self.cpu_hz = 0.0  # the reserved slice, or the vehicle's own clock
        self.power_w = self.band_share = self.payment = 0.0
        self.subchannel = -1
        self.allowance = inf  # what placing this share again may cost
        # Whether it named no share of them, and waits for its round's division.
        self.open_cpu = self.open_band = False
        self.cpu_weight = self.band_weight = 1.0  # in that division
        self.buffered: Allocation | None = None  # the vehicle's own CPU, if that drains the task too

    def blank(self) -> Allocation:
        return Allocation(self.vehicle, self.link, self.route)

    def alone(self, task: Task) -> Allocation:
        """What the whole task would get here, if the policy set nothing and no other task came."""
        if not self.limited:
            return self
        route, alone = self.route, self.blank()
        if route.sells_slices:
            alone.cpu_hz = min(
                route.server.cpu.slices.free, route.affordable_hz(task.input_bits, task.budget)
            )
        if self.needs_band_share():
            alone.band_share = route.station.band.shares.free
        alone.payment = route.payment(task.input_bits, alone.cpu_hz)
        return alone

    def needs_band_share(self) -> bool:
        """From its round. It does not if one was set on the vehicle."""
        return self.route.reserves_band and not self.vehicle.transmitter.band_share

    def sold_out(self) -> bool:
        route = self.route
        no_band = self.needs_band_share() and route.station.band.shares.used_up
        return no_band or (route.sells_slices and route.server.cpu.slices.used_up)

    def within_budget(self, task: Task) -> bool:
        return not self.route.charges or self.route.affordable_hz(task.input_bits, task.budget) > 0

    def names_settings(self) -> bool:
        """Whether the policy made any itself."""
        return bool(
            (self.cpu_hz and not self.open_cpu) or self.power_w or self.band_share or self.subchannel >= 0
        )

    def expected_j(self, key: i64, bits: float, cycles: float, cpu_hz: float, now: float) -> Joules:
        """As far as the vehicle can know at the decision. `cpu_hz` holds where no slice or clock is set."""
        if (energy := self.route.energy) is None:
            return 0.0, 0.0
        timed_j = 0.0
        if energy.charges_airtime:
            transmitter = self.vehicle.transmitter
            power_w = self.power_w or transmitter.power_w
            # With no share it stays off the air, and spends nothing until it has one again.
            has_share = self.route.reserves_band and transmitter.band_share > STOPPED
            band_share = self.band_share or (transmitter.band_share if has_share else 0.0)
            air_s = energy.expected_airtime_s(self.link, key, bits, power_w, band_share, now)
            timed_j = energy.timed_j(self.vehicle, power_w, air_s, 0.0)
        return energy.joules(key, cycles, self.cpu_hz or cpu_hz, bits, timed_j)

    def hold(self, holder: object) -> None:
        """Reserves the slice and the share of the band that are settled."""
        if self.route.sells_slices and not self.open_cpu:
            self.route.server.cpu.slices.reserve(holder, self.cpu_hz)
        if self.band_share:
            self.route.station.band.shares.reserve(holder, self.band_share)

    def release(self, holder: object) -> None:
        self.route.server.cpu.slices.release(holder)
        self.route.station.band.shares.release(holder)
