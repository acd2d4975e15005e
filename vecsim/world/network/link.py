"""The radio link between a vehicle and a station: its gain, its rate, and the moment when it breaks."""

from __future__ import annotations

from math import inf, nan
from typing import TYPE_CHECKING, Any, Final

from vecsim.formulas.scalar import ROUND_DOWN, fading_gain
from vecsim.world.kernel.calendar import LINK_BREAK
from vecsim.world.kernel.resource import Work
from vecsim.world.kernel.streams import keyed_uniform
from vecsim.world.network.terminal import Terminal
from vecsim.world.network.topology import Topology
from vecsim.world.space.contact import INSTANT_S, Contact

if TYPE_CHECKING:
    from mypy_extensions import i64

FOLLOW_S: Final = 0.1  # a transfer keeps its path loss for this long
_FORESIGHT_S: Final = 300.0


class RadioLink(Contact):
    """It is its own timer for the next look at whether it holds. A vehicle's link to itself always does.

    A `key` is that of the task, which its fading may belong to. A power or band share of 0 was not set.
    """

    __slots__ = (
        "_breaks", "_down_bps", "_rated_s", "_up_bps", "can_break", "candidate", "channel", "drifts",
        "shadowed_gain", "shadowed_second", "station", "steady", "sure_until_s", "topology", "users",
        "vehicle",
    )  # fmt: skip

    def __init__(self, vehicle: Terminal, station: Terminal, topology: Topology) -> None:
        local, channel = vehicle is station, station.channel
        super().__init__(vehicle.track, station.track, inf if local else station.reach_m(vehicle.power_w))
        self.vehicle, self.station, self.topology, self.channel = vehicle, station, topology, channel
        self.can_break: bool = self.can_part or (self.moving and channel.shadowed)
        self.drifts: bool = self.moving and channel.varies  # its mean gain can change
        self.steady: bool = not (channel.fades or channel.shadowed or self.drifts)
        self.sure_until_s = 0.0 if self.can_break else inf  # it is known to be in reach at least until then
        self.users: dict[Work, None] = {}  # kept only if it can break
        self.candidate: Any = None  # what its vehicle's policy is shown of it
        self.shadowed_second, self.shadowed_gain = -1, 0.0
        self._breaks = False  # when its timer fires
        self._rated_s, self._up_bps, self._down_bps = nan, 0.0, 0.0

    def mean_gain(self, now: float) -> float:
        if not self.channel.shadowed:
            return self.channel.gain(self.distance_m(now))
        # A transfer can start on a link that has just faded, in the moment before it is cut off.
        return self._shadowed_gain(now) or self.channel.least_signal_w / self.vehicle.power_w

    def review_s(self, since_s: float) -> float:
        """When a transfer that took its path loss then should take it again."""
        return max(since_s + FOLLOW_S, int(since_s) + 1.0) if self.channel.shadowed else since_s + FOLLOW_S

    def gain(self, key: i64, now: float) -> float:
        gain = self.mean_gain(now)
        return gain * self.fade(key, self.block(now)) if self.channel.fades else gain

    def gain_by_distance(self, now: float) -> float:
        """What a vehicle can expect without measuring the channel."""
        distance_m, shadowing = self.distance_m(now), self.topology.shadowing
        if shadowing is not None and self.channel.shadowed:
            gain = shadowing.usual_gain(self.vehicle.index, self.station.index, distance_m)
        else:
            gain = self.channel.gain(distance_m)
        return gain * self.channel.mean_fade

    def block(self, time_s: float) -> int:
        """Which coherence time of the fading this moment is in, or 0 if it has none."""
        return int(time_s / self.channel.coherence_s / ROUND_DOWN) if self.channel.coherence_s else 0

    def fade(self, key: i64, block: int) -> float:
        """One draw for each link and block, or else for each task and station. It holds both ways."""
        channel, own = self.channel, self.station.key
        own, number = (own + self.vehicle.key, block) if channel.coherence_s else (own, int(key))
        power, phase = (
            keyed_uniform(own + 7, number),
            keyed_uniform(own + 8, number) if channel.k_factor else 0.0,
        )
        return channel.mean_fade * fading_gain(channel.k_factor, power, phase)

    def rate_at(self, gain: float, up: bool, power_w: float, band_share: float, noise_w: float) -> float:
        """`noise_w` is the interference. The settings are for an upload."""
        if not up:
            return self.channel.rate_bps(self.station.power_w * gain, noise_w)
        signal_w = (power_w or self.vehicle.power_w) * gain
        if band_share:  # a narrower band has less noise in it
            return band_share * self.channel.rate_bps(signal_w / band_share, 0.0)
        return self.channel.rate_bps(signal_w, noise_w)

    def rate_bps(
        self, key: i64, up: bool, power_w: float, band_share: float, noise_w: float, now: float
    ) -> float:
        if power_w or band_share or noise_w or self.channel.fades:
            return self.rate_at(self.gain(key, now), up, power_w, band_share, noise_w)
        if not (self._rated_s == now or (self.steady and self._up_bps)):
            gain, self._rated_s = self.mean_gain(now), now
            self._up_bps = self._down_bps = self.rate_at(gain, True, 0.0, 0.0, 0.0)
            if self.station.power_w != self.vehicle.power_w:
                self._down_bps = self.rate_at(gain, False, 0.0, 0.0, 0.0)
        return self._up_bps if up else self._down_bps

    def in_reach(self, now: float) -> bool:
        if now + INSTANT_S < self.sure_until_s:
            return True
        return not (self.channel.shadowed and not self._shadowed_gain(now)) and self.in_range(now)

    def usable(self, now: float) -> bool:
        return self.vehicle.online and self.station.online and self.in_reach(now)

    def time_in_range_s(self, now: float) -> float:
        """By the timetables and the tracks. Shadowing and outages are not foreseen."""
        stays = [*self.vehicle.stays, *self.station.stays]
        horizon_s = min([end for start, end in stays if start <= now < end], default=now)
        until_s, parts = now, False
        while self.can_break and not parts and until_s < min(horizon_s, now + _FORESIGHT_S):
            until_s, parts = self.parting(until_s)
        return (min(until_s, horizon_s) if parts else horizon_s) - now

    def monitor(self, now: float) -> None:
        """For a link that is in reach now. Its users are cut off when it breaks."""
        if self.order:
            return
        until_s, parts = (self.sure_until_s, False) if now < self.sure_until_s else self.parting(now)
        if self.channel.shadowed and until_s > int(now) + 1:
            until_s, parts = int(now) + 1.0, False
        self.sure_until_s, self._breaks = until_s, parts
        if until_s < inf:
            self.topology.calendar.set(self, until_s, LINK_BREAK)

    def fire(self, now: float) -> None:
        if not self.users:
            return
        if self._breaks or (self.channel.shadowed and not self._shadowed_gain(now)):
            self.topology.on_break(list(self.users), "out_of_range", now)
        else:
            self.monitor(now)

    def _shadowed_gain(self, now: float) -> float:
        """In this second, or 0 if it is too weak to use."""
        if self.shadowed_second != int(now) and (neighbours := self.topology.neighbours) is not None:
            self.shadowed_second = int(now)
            self.shadowed_gain = neighbours.gain(self.vehicle.index, self.station.index, now)
        return self.shadowed_gain
