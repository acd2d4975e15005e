"""Shared air: a band on which a transfer's rate depends on the others, and so changes under way.

This is the mechanism. The rules that give the rates are in `access.py` and `own_rates.py`.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from vecsim.formulas.scalar import NEVER_S, STOPPED, transfer_time
from vecsim.world.kernel.calendar import WORK, Timer
from vecsim.world.network.bands import Band
from vecsim.world.network.link import RadioLink
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer

if TYPE_CHECKING:
    from mypy_extensions import i64

Load = tuple[float, float]  # a transfer's share of the time, and the interference at its receiver


class Signal(Timer):
    """A transfer on the air, or one that might be. It is the timer for its end and its changes of gain."""

    def __init__(self, air: Air, link: RadioLink, key: i64, up: bool, power_w: float, now: float) -> None:
        super().__init__()
        self._air, self.link, self.key, self.up = air, link, key, up
        self.station, self.channel = link.station, link.channel
        self.sender, self.receiver = (link.vehicle, link.station) if up else (link.station, link.vehicle)
        self.power_w = power_w if up and power_w else self.sender.power_w
        self.work: Transfer | None = None
        self.subchannel = -1  # until it has one
        self.began_s = self.since_s = now
        self.bits_left = self.rate_bps = 0.0  # as of `since_s`
        self.done_s = self.fades_s = self.review_s = inf  # its end, its next fade and its next gain
        self.mean_gain, self.received_w = link.mean_gain(now), 0.0
        self.fade(now)
        # What `access.py` keeps of it.
        self.share, self.noise_w = 1.0, 0.0
        self.rivals: dict[Signal, None] = {}  # that it takes turns with
        self.heard: dict[Signal, float] = {}  # those that are noise to it, or are decoded with it
        self.affected: dict[Signal, float] = {}  # those that have it in either, and its effect on them
        self.is_stale = False  # its rate is about to be worked out again
        self.from_x = self.from_y = self.to_x = self.to_y = 0.0
        self.cell = 0

    def fade(self, now: float) -> None:
        link, channel = self.link, self.channel
        block = link.block(now)
        self.received_w = (
            self.power_w * self.mean_gain * (link.fade(self.key, block) if channel.fades else 1.0)
        )
        self.fades_s = (block + 1) * channel.coherence_s or inf

    def left(self, now: float) -> float:
        left = self.bits_left - self.rate_bps * (now - self.since_s) if now > self.since_s else self.bits_left
        return left if left > 0 else 0.0

    def fire(self, now: float) -> None:
        self._air.attend(self, now)


class Air(Band):
    """A rule is told when a signal joins, ends or fades, and calls `set_rate` for all that this affects."""

    def __init__(self, topology: Topology, limit: int) -> None:
        super().__init__(topology.calendar)
        self.topology, self.limit, self.plans_fades = topology, limit, False
        self.active: dict[Transfer, Signal] = {}
        self._users: dict[int, int] = {}  # of each station's sub-channels

    def joined(self, signal: Signal, now: float) -> None:
        raise NotImplementedError

    def ended(self, signal: Signal, now: float) -> None:
        raise NotImplementedError

    def faded(self, signal: Signal, now: float) -> None:
        raise NotImplementedError

    def load(self, probe: Signal, now: float) -> Load:
        """What one that is not on the air would meet. It changes nothing."""
        raise NotImplementedError

    def size(self) -> int:
        return len(self.active)

    def start(self, work: Transfer, now: float) -> None:
        if self.limit and work.up and self.is_full():
            work.refuse(now)
        else:
            self.resume(work, now)

    def resume(self, work: Transfer, now: float) -> None:
        signal = self.active[work] = self.signal_for(work, now)
        signal.work, signal.bits_left = work, work.amount
        if work.link.drifts:
            signal.review_s = work.link.review_s(now)
        if signal.channel.subchannels > 1:
            work.subchannel = signal.subchannel
            place = _place(signal, signal.subchannel)
            self._users[place] = self._users.get(place, 0) + 1
        self.joined(signal, now)

    def cancel(self, work: Transfer, now: float) -> float:
        if (signal := self.active.pop(work, None)) is None:
            return 0.0  # it was refused
        self.calendar.cancel(signal)
        if signal.channel.subchannels > 1:
            self._users[_place(signal, signal.subchannel)] -= 1
        bits, signal.work = work.amount - signal.left(now), None
        self.ended(signal, now)
        return bits

    def set_rate(self, signal: Signal, rate_bps: float, now: float) -> None:
        signal.bits_left, signal.since_s, signal.rate_bps = signal.left(now), now, max(rate_bps, STOPPED)
        signal.done_s = now + transfer_time(signal.bits_left, signal.rate_bps)
        self._set_timer(signal)
        if (work := signal.work) is not None and (control := work.transmitter.control) is not None:
            self.calendar.wake(control.watchers)

    def attend(self, signal: Signal, now: float) -> None:
        if (work := signal.work) is None:
            return
        if signal.done_s <= now:
            self.cancel(work, now)
            work.fire(now)
        elif signal.review_s <= now:
            self.interrupt(work, now)
            self.resume(work, now)
        elif signal.fades_s <= now:
            signal.fade(now)
            self.faded(signal, now)
        else:
            self._set_timer(signal)

    def rate_bps(
        self, link: RadioLink, key: i64, up: bool, power_w: float, band_share: float, now: float
    ) -> float:
        if up and self.is_full():
            return 0.0
        share, noise_w = self.load(self._tuned(Signal(self, link, key, up, power_w, now), -1), now)
        return share * link.rate_bps(key, up, power_w, 0.0, noise_w, now)

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        share, noise_w = self.load(self.signal_for(work, now), now) if self.active else (1.0, 0.0)
        return work.airtime_s(work.amount, start_s, now, share, noise_w)

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        signal = self.active.get(work)
        return (0.0, 0.0) if signal is None else (work.amount - signal.left(now), signal.rate_bps)

    def time_left_s(self, work: Transfer, now: float) -> float:
        if (signal := self.active.get(work)) is None:
            return 0.0
        if signal.fades_s >= signal.done_s:
            return signal.done_s - now
        return work.airtime_s(signal.left(now), now, now, signal.share, signal.noise_w)

    def _set_timer(self, signal: Signal) -> None:
        due_s = min(signal.done_s, min(signal.fades_s, signal.review_s))
        # A timer that is now too early is left to fire and look again.
        if due_s < NEVER_S and (not signal.order or due_s < signal.due_s):
            self.calendar.set(signal, due_s, WORK)

    def signal_for(self, work: Transfer, now: float) -> Signal:
        return self._tuned(Signal(self, work.link, work.key, work.up, work.power_w, now), work.subchannel)

    def _tuned(self, signal: Signal, named: int) -> Signal:
        """On the sub-channel that was named, or else on the first of its station's least used."""
        if (count := signal.channel.subchannels) == 1 or 0 <= named < count:
            signal.subchannel = named if count > 1 else 0
        else:
            users = [self._users.get(_place(signal, each), 0) for each in range(count)]
            signal.subchannel = users.index(min(users))
        return signal


def _place(signal: Signal, subchannel: int) -> int:
    return subchannel << 24 | signal.station.index
