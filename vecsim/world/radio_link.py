"""The radio link between a vehicle and a station: its length, its gain, and whether it holds."""

from __future__ import annotations

from math import inf, nan
from typing import TYPE_CHECKING, Final

from vecsim import formulas
from vecsim.formulas import ROUND_DOWN, transfer_time
from vecsim.world import mobility
from vecsim.world.orders import PLAIN, Order
from vecsim.world.streams import keyed_uniform

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node

Load = tuple[float, float]  # a transfer's share of the time, and the interference at its receiver

ALONE: Load = (1.0, 0.0)
_FORESIGHT_S: Final = 300.0
_INSTANT_S: Final = 1e-9  # a link that lasts no longer is already gone


class RadioLink:
    """A vehicle's link to itself has no length and an infinite rate."""

    __slots__ = (
        "_distance_m", "_measured_s", "band", "channel", "fragile", "local", "moving", "possible", "reach_m",
        "station", "steady", "steady_bps", "sure_until_s", "surveyed_gain", "surveyed_second", "vehicle",
        "watched", "world",
    )  # fmt: skip

    def __init__(self, vehicle: Node, station: Node) -> None:
        self.vehicle, self.station, self.world = vehicle, station, vehicle.world
        self.channel = channel = station.channel
        self.band = station.band
        self.local: bool = vehicle is station
        nearest, farthest = (
            (0.0, 0.0) if self.local else mobility.distance_bounds(vehicle.track, station.track)
        )
        self.reach_m = inf if self.local else station.reach_m(vehicle.power_w)
        self.moving: bool = nearest != farthest
        self.possible: bool = nearest <= self.reach_m + mobility.EDGE_M
        self.fragile: bool = farthest > self.reach_m + mobility.EDGE_M or (self.moving and channel.shadowed)
        self._measured_s, self._distance_m = nan, nearest
        self.sure_until_s = 0.0 if self.fragile else inf  # it is known to be in reach at least until then
        self.watched = False  # by the lookout
        self.surveyed_second, self.surveyed_gain = -1, 0.0
        changes = channel.k_factor is not None or channel.shadowed or (self.moving and channel.varies)
        self.steady: bool = self.local or not changes
        self.steady_bps = (inf, inf)
        if not (changes or self.local):
            gain = channel.gain(nearest)
            self.steady_bps = self.rate_bps(gain, PLAIN, True), self.rate_bps(gain, PLAIN, False)

    def distance_m(self, now: float) -> float:
        if self.moving and now != self._measured_s:
            self._measured_s = now
            self._distance_m = mobility.distance_m(self.vehicle.track, self.station.track, now)
        return self._distance_m

    def mean_gain(self, now: float) -> float:
        if not self.channel.shadowed:
            return self.channel.gain(self.distance_m(now))
        # A transfer can start on a link that has just faded, in the moment before it is cut off.
        return self.surveyed(now) or self.channel.least_signal_w / self.vehicle.power_w

    def gain(self, job: Job, now: float) -> float:
        gain = self.mean_gain(now)
        return gain if self.channel.k_factor is None else gain * self.fade(job, self.block(now))

    def block(self, now: float) -> int | None:
        """Which coherence time this moment is in, if the fading has one."""
        return int(now / self.channel.coherence_s / ROUND_DOWN) if self.channel.coherence_s else None

    def block_ends_s(self, now: float) -> float:
        coherence_s = self.channel.coherence_s
        return ((self.block(now) or 0) + 1) * coherence_s if coherence_s else inf

    def fade(self, job: Job, block: int | None) -> float:
        """One draw for each link and block, or else for each task and station. It holds both ways."""
        key, number = (
            (self.station.key, job.key) if block is None else (self.station.key + self.vehicle.key, block)
        )
        uniforms = keyed_uniform(key + 7, number), keyed_uniform(key + 8, number)
        return self.channel.mean_fade * formulas.fading_gain(self.channel.k_factor or 0.0, *uniforms)

    def gain_by_distance(self, now: float) -> float:
        """What a vehicle can expect without measuring the channel."""
        distance_m, shadowing = self.distance_m(now), self.world.shadowing
        if shadowing and self.channel.shadowed:
            gain = shadowing.usual_gain(self.vehicle.index, self.station.index, distance_m)
        else:
            gain = self.channel.gain(distance_m)
        return gain * self.channel.mean_fade

    def present_bps(self, job: Job, order: Order, up: bool, now: float, load: Load = ALONE) -> float:
        if self.steady and order is PLAIN and not load[1]:
            return load[0] * (self.steady_bps[0] if up else self.steady_bps[1])
        return load[0] * self.rate_bps(self.gain(job, now), order, up, load[1])

    def rate_bps(self, gain: float, order: Order, up: bool, interference_w: float = 0.0) -> float:
        """The order's settings are for the upload."""
        if not up:
            return self.channel.rate_bps(self.station.power_w * gain, interference_w)
        signal_w, band_share = (order.power_w or self.vehicle.power_w) * gain, order.band_share
        if band_share:  # a narrower band has less noise in it
            return band_share * self.channel.rate_bps(signal_w / band_share)
        return self.channel.rate_bps(signal_w, interference_w)

    def airtime_s(
        self, job: Job, order: Order, bits: float, up: bool, now: float, start_s: float, load: Load = ALONE
    ) -> float:
        """From `start_s`, through the blocks of fading that it would meet, with all else as it is now."""
        if not (coherence_s := self.channel.coherence_s):
            return transfer_time(bits, self.present_bps(job, order, up, now, load))
        gain, time_s, block = self.mean_gain(now), start_s, self.block(start_s) or 0
        while True:
            rate_bps = load[0] * self.rate_bps(gain * self.fade(job, block), order, up, load[1])
            block += 1
            if (needed_s := transfer_time(bits, rate_bps)) <= block * coherence_s - time_s:
                return time_s - start_s + needed_s
            bits, time_s = bits - rate_bps * (block * coherence_s - time_s), block * coherence_s
            if time_s > self.world.inputs.horizon_s:
                return time_s - start_s  # the run is given up if it gets that far

    def time_in_range_s(self, now: float) -> float:
        """By the timetables and the paths. Shadowing and outages are not foreseen."""
        ends = [
            end for node in (self.vehicle, self.station) for start, end in node.stays if start <= now < end
        ]
        until, parts, horizon_s = now, False, min(ends, default=now)
        while self.fragile and not parts and until < min(horizon_s, now + _FORESIGHT_S):
            until, parts = self.parting(until)
        return (min(until, horizon_s) if parts else horizon_s) - now

    def usable(self, now: float) -> bool:
        return self.vehicle.online and self.station.online and self.in_reach(now)

    def in_reach(self, now: float) -> bool:
        if now + _INSTANT_S < self.sure_until_s:
            return True
        if self.channel.shadowed and not self.surveyed(now):
            return False
        margin_m = self.reach_m - self.distance_m(now)
        if abs(margin_m) > mobility.EDGE_M:
            return margin_m > 0
        until, parts = self.parting(now)
        return not parts or until > now + _INSTANT_S

    def parting(self, now: float) -> tuple[float, bool]:
        return mobility.parting(self.vehicle.track, self.station.track, self.reach_m, now)

    def surveyed(self, now: float) -> float:
        """The gain of a shadowed link in this second, or 0 if it is too weak to use."""
        if self.surveyed_second != int(now) and (survey := self.world.survey):
            self.surveyed_second, self.surveyed_gain = int(now), survey.gain(self.vehicle, self.station, now)
        return self.surveyed_gain
