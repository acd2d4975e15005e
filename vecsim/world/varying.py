"""Bands on which a transfer's rate changes under way, with the other transfers and with its fading."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import TYPE_CHECKING

from vecsim.formulas import transfer_time
from vecsim.world.bands import Band
from vecsim.world.clock import WORK, Alarm, Clock

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.link import Link


class Transfer:
    def __init__(self, attempt: Attempt, up: bool, now: float) -> None:
        self.link, self.job, self.station = attempt.link, attempt.job, attempt.link.station
        vehicle = self.link.vehicle
        self.sender, self.receiver = (vehicle, self.station) if up else (self.station, vehicle)
        self.power_w = attempt.order.power_w if up and attempt.order.power_w else self.sender.power_w
        self.bits = self.bits_left = attempt.input_bits if up else attempt.output_bits
        self.rate_bps = 0.0
        self._mean_gain, self._block = self.link.mean_gain(now), self.link.block(now)
        self._signal_w = self.power_w * self.link.gain(self.job, now)

    def signal_w(self, now: float) -> float:
        if (block := self.link.block(now)) != self._block:
            self._block = block
            self._signal_w = self.power_w * self._mean_gain * self.link.fade(self.job, block)
        return self._signal_w


class VaryingBand(Band):
    """Every rate is worked out again whenever a transfer starts or ends, and in each block of fading."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.active: dict[Attempt, Transfer] = {}
        self._since_s = 0.0
        self._alarm = Alarm()

    def loads(self) -> list[tuple[float, float]]:
        """Each active transfer's share of the time, and the interference at its receiver."""
        raise NotImplementedError

    def joining(self, transfer: Transfer, now: float) -> None:
        pass

    def leaving(self, attempt: Attempt) -> None:
        pass

    def start(self, attempt: Attempt, up: bool, now: float) -> None:
        if up and not self.admits():
            attempt.turn_away(now)
            return
        self._advance(now)
        self.joining(transfer := Transfer(attempt, up, now), now)
        self.active[attempt] = transfer
        self._plan(now)

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        if (transfer := self.active.get(attempt)) is None:
            return 0.0  # it was turned away
        bits = max(0.0, transfer.bits_left - transfer.rate_bps * (now - self._since_s))
        if not transfer.link.channel.coherence_s:
            return transfer_time(bits, transfer.rate_bps)
        load = self.loads()[list(self.active).index(attempt)]
        return transfer.link.airtime_s(transfer.job, attempt.order, bits, True, now, now, load)

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        if attempt not in self.active:
            return 0.0
        transfer = self._remove(attempt, now)
        return 1 - transfer.bits_left / transfer.bits if transfer.bits else 1.0

    def _advance(self, now: float) -> None:
        for transfer in self.active.values():
            left = transfer.bits_left - transfer.rate_bps * (now - self._since_s)
            transfer.bits_left = left if left > 0 else 0.0
        self._since_s = now

    def _remove(self, attempt: Attempt, now: float) -> Transfer:
        self._advance(now)
        self.leaving(attempt)
        transfer = self.active.pop(attempt)
        self._plan(now)
        return transfer

    def _plan(self, now: float) -> None:
        self._alarm.silence()
        if not self.active:
            return
        first, least_s = next(iter(self.active)), inf
        for (attempt, each), (share, noise_w) in zip(self.active.items(), self.loads(), strict=True):
            each.rate_bps = share * each.station.channel.rate_bps(each.signal_w(now), noise_w)
            if (left_s := transfer_time(each.bits_left, each.rate_bps)) < least_s:
                first, least_s = attempt, left_s
        if (block_ends_s := first.link.block_ends_s(now)) < now + least_s:
            self._alarm = self.clock.at(block_ends_s, WORK, self._next_block)
        else:
            self._alarm = self.clock.at(now + least_s, WORK, partial(self._finish, first))

    def _next_block(self, alarm: Alarm) -> None:
        self._advance(alarm.due_s)
        self._plan(alarm.due_s)

    def _finish(self, attempt: Attempt, alarm: Alarm) -> None:
        self._remove(attempt, alarm.due_s)
        attempt.transferred(alarm.due_s)


class FadingSharedBand(VaryingBand):
    """A shared band under block fading, where the blocks that a transfer meets depend on the others."""

    def __init__(self, clock: Clock, limit: float) -> None:
        super().__init__(clock)
        self._limit = limit

    def admits(self) -> bool:
        return len(self.active) < self._limit

    def load(self, link: Link, up: bool, now: float) -> tuple[float, float]:
        return 1 / (len(self.active) + 1), 0.0

    def loads(self) -> list[tuple[float, float]]:
        return [(1 / len(self.active), 0.0)] * len(self.active)
