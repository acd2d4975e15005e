"""Bands on which a transfer's rate changes under way, with the other transfers and with its fading."""

from functools import partial
from math import inf

from vecsim.formulas.scalar import transfer_time
from vecsim.world.kernel.calendar import WORK, Calendar, Timer
from vecsim.world.network.bands import Band, Load
from vecsim.world.network.link import RadioLink
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer


class Signal:
    """A transfer that is on the air."""

    def __init__(self, work: Transfer, now: float) -> None:
        self._link = link = work.link
        self.station = link.station
        self.sender, self.receiver = (link.vehicle, link.station) if work.up else (link.station, link.vehicle)
        self.power_w = work.power_w if work.up and work.power_w else self.sender.power_w
        self.bits_left, self.rate_bps = work.amount, 0.0
        self._mean_gain, self._block = link.mean_gain(now), link.block(now)
        self._received_w = self.power_w * link.gain(work.key, now)

    def received_w(self, now: float) -> float:
        if (block := self._link.block(now)) != self._block:
            self._block, self._received_w = block, self.power_w * self._mean_gain * self._link.fade(0, block)
        return self._received_w


class VaryingBand(Band):
    """Every rate is worked out again whenever a transfer starts or ends, and in each block of fading."""

    def __init__(self, calendar: Calendar) -> None:
        super().__init__(calendar)
        self.contended = True
        self.active: dict[Transfer, Signal] = {}
        self._since_s = 0.0
        self._timer = Timer()

    def loads(self) -> list[Load]:
        """Of the active transfers."""
        raise NotImplementedError

    def joining(self, signal: Signal, now: float) -> None:
        pass

    def leaving(self, work: Transfer) -> None:
        pass

    def start(self, work: Transfer, now: float) -> None:
        if work.up and not self.admits():
            work.refuse(now)
            return
        self._advance(now)
        self.joining(signal := Signal(work, now), now)
        self.active[work] = signal
        self._plan(now)

    def cancel(self, work: Transfer, now: float) -> float:
        if work not in self.active:
            return 0.0  # it was refused
        self._advance(now)
        self.leaving(work)
        signal = self.active.pop(work)
        self._plan(now)
        return work.amount - signal.bits_left

    def time_left_s(self, work: Transfer, now: float) -> float:
        if (signal := self.active.get(work)) is None:
            return 0.0
        bits = self._bits_left(signal, now)
        if not work.link.channel.coherence_s:
            return transfer_time(bits, signal.rate_bps)
        share, noise_w = self.loads()[list(self.active).index(work)]
        return work.airtime_s(bits, now, now, share, noise_w)

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        signal = self.active.get(work)
        return (0.0, 0.0) if signal is None else (work.amount - self._bits_left(signal, now), signal.rate_bps)

    def _bits_left(self, signal: Signal, now: float) -> float:
        left = signal.bits_left - signal.rate_bps * (now - self._since_s)
        return left if left > 0 else 0.0

    def _advance(self, now: float) -> None:
        for signal in self.active.values():
            signal.bits_left = self._bits_left(signal, now)
        self._since_s = now

    def _plan(self, now: float) -> None:
        self.calendar.cancel(self._timer)
        if not self.active:
            return
        self.calendar.wake(self.watchers)
        first, least_s = next(iter(self.active)), inf
        for (work, signal), (share, noise_w) in zip(self.active.items(), self.loads(), strict=True):
            signal.rate_bps = share * signal.station.channel.rate_bps(signal.received_w(now), noise_w)
            if (left_s := transfer_time(signal.bits_left, signal.rate_bps)) < least_s:
                first, least_s = work, left_s
        next_block_s = (first.link.block(now) + 1) * first.link.channel.coherence_s or inf
        if next_block_s < now + least_s:
            self._timer = self.calendar.call(next_block_s, WORK, self._next_block)
        else:
            self._timer = self.calendar.call(now + least_s, WORK, partial(self._sent, first))

    def _next_block(self, now: float) -> None:
        self._advance(now)
        self._plan(now)

    def _sent(self, work: Transfer, now: float) -> None:
        self.cancel(work, now)
        work.fire(now)


class FadingSharedBand(VaryingBand):
    """A shared band under block fading, where the blocks that a transfer meets depend on the others."""

    def __init__(self, calendar: Calendar, limit: float) -> None:
        super().__init__(calendar)
        self._limit = limit

    def admits(self) -> bool:
        return len(self.active) < self._limit

    def load(self, link: RadioLink, up: bool, now: float) -> Load:
        return 1 / (len(self.active) + 1), 0.0

    def loads(self) -> list[Load]:
        return [(1 / len(self.active), 0.0)] * len(self.active)

    def idle_copy(self, topology: Topology) -> Band:
        return FadingSharedBand(topology.calendar, self._limit)
