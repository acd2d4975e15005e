"""The radio link between a vehicle and a station: its length, its gain, and when it breaks."""

from __future__ import annotations

from math import dist, inf, nan
from typing import TYPE_CHECKING

from vecsim import formulas
from vecsim.world import mobility
from vecsim.world.clock import LEAVE, Alarm
from vecsim.world.streams import keyed_uniform

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node


class RadioLink:
    """A vehicle's link to itself has no length and an infinite rate."""

    __slots__ = (
        "_distance_m", "_measured_s", "_watched", "band", "channel", "fragile", "local", "moving", "possible",
        "reach_m", "station", "steady_bps", "surveyed_gain", "surveyed_second", "vehicle", "world",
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
        self._watched = False
        self.surveyed_second, self.surveyed_gain = -1, 0.0
        self.steady_bps: tuple[float, float] | None = None  # up and down, if they never change
        if self.local:
            self.steady_bps = (inf, inf)
        elif channel.k_factor is None and not channel.shadowed and not (self.moving and channel.varies):
            self.steady_bps = self._rates_bps(channel.gain(nearest))

    def distance_m(self, now: float) -> float:
        if self.moving and now != self._measured_s:
            self._measured_s = now
            self._distance_m = dist(self.vehicle.track.position(now), self.station.track.position(now))
        return self._distance_m

    def gain(self, job: Job, now: float) -> float:
        channel = self.channel
        gain = self._surveyed(now) if channel.shadowed else channel.gain(self.distance_m(now))
        if channel.k_factor is None:
            return gain
        key = self.station.key  # one draw for each task and station, the same in both directions
        fade = formulas.fading_gain(
            channel.k_factor, keyed_uniform(key, job.key), keyed_uniform(key + 1, job.key)
        )
        return gain * channel.mean_fade * fade

    def rates_bps(self, job: Job, now: float) -> tuple[float, float]:
        """Up and down, with the band to itself."""
        return self.steady_bps or self._rates_bps(self.gain(job, now))

    def usable(self, now: float) -> bool:
        return self.vehicle.online and self.station.online and (not self.fragile or self.in_reach(now))

    def in_reach(self, now: float) -> bool:
        if self.channel.shadowed and not self._surveyed(now):
            return False
        margin_m = self.reach_m - self.distance_m(now)
        if abs(margin_m) > mobility.EDGE_M:
            return margin_m > 0
        until, parts = self.parting(now)
        return not parts or until > now + 1e-9

    def parting(self, now: float) -> tuple[float, bool]:
        return mobility.parting(self.vehicle.track, self.station.track, self.reach_m, now)

    def watch(self, now: float) -> None:
        """Sees to it that work on this link is cut off at the moment when it breaks."""
        if not self._watched:
            until, parts = self.parting(now)
            if self.channel.shadowed and until > int(now) + 1:
                until, parts = int(now) + 1.0, False
            self._watched = True
            if until < inf:
                self.world.clock.at(until, LEAVE, self._break if parts else self._look_again)

    def _rates_bps(self, gain: float) -> tuple[float, float]:
        up_w, down_w = self.vehicle.power_w, self.station.power_w
        up_bps = self.channel.rate_bps(up_w * gain)
        return up_bps, up_bps if down_w == up_w else self.channel.rate_bps(down_w * gain)

    def _surveyed(self, now: float) -> float:
        if self.surveyed_second != int(now) and (survey := self.world.survey):
            self.surveyed_second, self.surveyed_gain = int(now), survey.gain(self.vehicle, self.station, now)
        return self.surveyed_gain

    def _look_again(self, alarm: Alarm) -> None:
        self._watched = False
        for attempt in self.vehicle.attempts:
            if attempt.link is self:
                if self.channel.shadowed and not self._surveyed(alarm.due_s):
                    self._break(alarm)
                else:
                    self.watch(alarm.due_s)
                return

    def _break(self, alarm: Alarm) -> None:
        self._watched = False
        attempts = [attempt for attempt in self.vehicle.attempts if attempt.link is self]
        self.world.ledger.cut_off(attempts, "out_of_range", alarm.due_s)
