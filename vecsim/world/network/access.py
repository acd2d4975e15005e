"""The built-in rules of shared air: who takes turns with whom, and who is noise to whom."""

from __future__ import annotations

from math import floor, inf
from typing import Final

from vecsim.world.network.air import Air, Load, Signal
from vecsim.world.network.bands import Band
from vecsim.world.network.channel import CONTENDED, NOMA, OWN, Channel
from vecsim.world.network.hearing import Hearing
from vecsim.world.network.topology import Topology

_TURNS: Final = -1.0  # in place of a noise: the two take turns
_DECODED: Final = -2.0  # or: both are uploads that one station tells apart by their strength
_IGNORED: Final = 1e-3  # of the noise, with interference
_IGNORED_IF_CONTENDED: Final = 0.1
_FEW: Final = 16  # so many transfers are quicker to go through than the cells around one
_ROW: Final = 1 << 24


class MultipleAccess(Air):
    """With no `hearing` it is one station's. With one, it is that of all stations on a frequency.

    Transfers are kept in square cells of `cell_m`, so wide that only those in neighbouring cells can meet.
    If `held`, a transfer keeps the rate that it has once all of its moment have started.
    """

    def __init__(
        self, topology: Topology, limit: int, hearing: Hearing | None, cell_m: float, held: bool
    ) -> None:
        super().__init__(topology, limit)
        self._hearing, self._held, self._cell_m = hearing, held, cell_m
        self._cells: dict[int, dict[Signal, None]] = {}

    def joined(self, signal: Signal, now: float) -> None:
        changed = [signal]
        for other in self._near(signal, now):
            _connect(signal, other, self._effect(signal, other))
            if _connect(other, signal, self._effect(other, signal)):
                changed.append(other)
        self._cells.setdefault(signal.cell, {})[signal] = None
        if self._held:
            signal.fades_s = signal.review_s = inf
        self._update(changed, now)

    def ended(self, signal: Signal, now: float) -> None:
        del self._cells[signal.cell][signal]
        for source in [*signal.rivals, *signal.heard]:
            del source.affected[signal]
        for other in signal.affected:
            other.rivals.pop(signal, None)
            _add_noise(other, -max(0.0, other.heard.pop(signal, 0.0)) * signal.share)
        self._update(list(signal.affected), now)
        signal.rivals, signal.heard, signal.affected = {}, {}, {}

    def faded(self, signal: Signal, now: float) -> None:
        for each in [signal, *signal.affected] if signal.channel.access == NOMA else [signal]:
            self._rate(each, now)

    def load(self, probe: Signal, now: float) -> Load:
        rivals, noise_w = 0, 0.0
        for other in self._near(probe, now):
            if other.sender is probe.link.vehicle:
                continue  # the vehicle's own upload will be over before this starts
            if (effect := self._effect(probe, other)) == _TURNS:
                rivals += 1
            elif effect == _DECODED:
                noise_w += other.received_w if _is_decoded_later(other, probe) else 0.0
            else:
                noise_w += effect * other.share
        return 1 / (1 + rivals), noise_w

    def idle_copy(self, topology: Topology) -> Band:
        hearing = None if self._hearing is None else self._hearing.copy(topology.hides_shadowing)
        return MultipleAccess(topology, self.limit, hearing, self._cell_m, self._held)

    def _effect(self, signal: Signal, other: Signal) -> float:
        """What the other does to it: `_TURNS`, `_DECODED`, or so many watts of noise while it sends."""
        channel, hearing = signal.channel, self._hearing
        if other.station is signal.station and channel.access != CONTENDED:
            if channel.access == NOMA:
                return 0.0 if signal.up != other.up else _DECODED if signal.up else _TURNS
            if channel.access != OWN or hearing is None:
                return _TURNS
        if hearing is None:
            return 0.0
        at_receiver = other.sender is signal.receiver  # a node does not disturb itself
        watts = 0.0 if at_receiver else hearing.watts(other, signal, True, hearing_floor_w(channel))
        if channel.access != CONTENDED:
            return watts
        # Both ends listen, as with RTS and CTS. Or two hidden senders could hold each other up without end.
        if watts >= channel.sensing_w or at_receiver or other.sender is signal.sender:
            return _TURNS
        return _TURNS if hearing.watts(other, signal, False, channel.sensing_w) else watts

    def _near(self, signal: Signal, now: float) -> list[Signal]:
        """The others on its sub-channel that it may meet. It also notes where the signal is."""
        if self._hearing is not None:
            time_s = now if self.topology.frozen_s is None else self.topology.frozen_s
            signal.from_x, signal.from_y = signal.sender.track.position(time_s)
            signal.to_x, signal.to_y = signal.receiver.track.position(time_s)
        if self._cell_m < inf:
            signal.cell = floor(signal.from_x / self._cell_m) * _ROW + floor(signal.from_y / self._cell_m)
        near: list[Signal] = []
        if len(self.active) <= _FEW or self._cell_m == inf:
            near += self.active.values()
        else:
            for row in (signal.cell - _ROW, signal.cell, signal.cell + _ROW):
                for cell in range(row - 1, row + 2):
                    near += self._cells.get(cell, ())
        hearing = self._hearing
        return [
            each
            for each in near
            if each.subchannel == signal.subchannel
            and each is not signal
            and (hearing is None or hearing.may_meet(signal, each))
        ]

    def _update(self, changed: list[Signal], now: float) -> None:
        """A sender disturbs others for its share of the time, so a new share changes their rates too."""
        for signal in changed:
            signal.is_stale = True
        for signal in changed.copy():
            if (share := 1 / (1 + len(signal.rivals))) != signal.share:
                more, signal.share = share - signal.share, share
                _spread_noise(signal, more, changed)
        for signal in changed:
            signal.is_stale = False
            if not self._held or signal.began_s == now:
                self._rate(signal, now)

    def _rate(self, signal: Signal, now: float) -> None:
        noise_w = signal.noise_w
        for other, watts in signal.heard.items() if signal.channel.access == NOMA else ():
            if watts == _DECODED and _is_decoded_later(other, signal):
                noise_w += other.received_w
        self.set_rate(signal, signal.share * signal.channel.rate_bps(signal.received_w, noise_w), now)


def hearing_floor_w(channel: Channel) -> float:
    """The weakest sender that a transfer on it can notice."""
    if channel.access == CONTENDED:
        return min(channel.sensing_w, channel.noise_w * _IGNORED_IF_CONTENDED)
    return channel.noise_w * _IGNORED


def _connect(signal: Signal, other: Signal, effect: float) -> bool:
    """Returns whether the other has any effect on it."""
    if effect == _TURNS:
        signal.rivals[other] = None
    elif effect:
        signal.heard[other] = effect
        signal.noise_w += max(0.0, effect) * other.share
    else:
        return False
    other.affected[signal] = effect
    return True


def _spread_noise(source: Signal, more_share: float, changed: list[Signal]) -> None:
    for signal, watts in source.affected.items():
        if watts > 0:
            _add_noise(signal, watts * more_share)
            if not signal.is_stale:
                signal.is_stale = True
                changed.append(signal)


def _add_noise(signal: Signal, watts: float) -> None:
    signal.noise_w += watts
    if signal.noise_w < -1e-3 * watts:  # the rounding of what has gone would count in what is left
        signal.noise_w = sum([max(0.0, each) * other.share for other, each in signal.heard.items()], 0.0)


def _is_decoded_later(signal: Signal, than: Signal) -> bool:
    """The strongest comes first, and is then cancelled from the rest."""
    if signal.received_w == than.received_w:
        return signal.sender.index > than.sender.index
    return signal.received_w < than.received_w
