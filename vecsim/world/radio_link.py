"""The radio link between a vehicle and a station: its length, its gain, and whether it holds."""

from __future__ import annotations

from math import inf, nan
from typing import TYPE_CHECKING, Final

from vecsim import formulas
from vecsim.formulas import ROUND_DOWN
from vecsim.world import mobility
from vecsim.world.orders import PLAIN, Order
from vecsim.world.streams import keyed_uniform

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node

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
        self.steady_bps = self.rates_bps(channel.gain(nearest)) if not (changes or self.local) else (inf, inf)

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

    def fade(self, job: Job, block: int | None) -> float:
        """One draw for each link and block, or else for each task and station. It holds both ways."""
        key, number = (
            (self.station.key, job.key) if block is None else (self.station.key + self.vehicle.key, block)
        )
        uniforms = keyed_uniform(key + 7, number), keyed_uniform(key + 8, number)
        return self.channel.mean_fade * formulas.fading_gain(self.channel.k_factor or 0.0, *uniforms)

    def alone_bps(self, job: Job, order: Order, now: float) -> tuple[float, float]:
        """Up and down with nobody else on the air."""
        if self.steady and order is PLAIN:
            return self.steady_bps
        return self.rates_bps(self.gain(job, now), order.power_w, order.band_share)

    def rates_bps(self, gain: float, power_w: float = 0.0, band_share: float = 0.0) -> tuple[float, float]:
        """Up and down at this gain. The settings are for the upload."""
        channel, up_w, down_w = self.channel, power_w or self.vehicle.power_w, self.station.power_w
        down_bps = channel.rate_bps(down_w * gain)
        if band_share:  # a narrower band has less noise in it
            return band_share * channel.rate_bps(up_w * gain / band_share), down_bps
        return down_bps if up_w == down_w else channel.rate_bps(up_w * gain), down_bps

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
