"""One band that many stations use at once, so that each transfer is noise to the others."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vecsim.formulas import transfer_time
from vecsim.world.bands import Band
from vecsim.world.clock import WORK, Alarm
from vecsim.world.mobility import distance_m

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.link import Link
    from vecsim.world.node import Node
    from vecsim.world.orders import Order
    from vecsim.world.world import World


@dataclass(eq=False)
class _Transfer:
    station: Node
    sender: Node
    receiver: Node
    power_w: float
    signal_w: float
    bits: float
    bits_left: float
    rate_bps: float = 0.0
    heard_w: dict[_Transfer, float] = field(default_factory=dict)  # from each of the others, at the receiver


class InterferingBand(Band):
    """Every rate is worked out again whenever a transfer starts or ends.

    If `shared`, the transfers at one station take turns: they do not disturb each other, and each gets,
    and disturbs the other stations for, an equal share of the time.
    """

    def __init__(self, world: World, shared: bool) -> None:
        super().__init__(world.clock)
        self._world, self._shared = world, shared
        self._active: dict[Attempt, _Transfer] = {}
        self._users: Counter[Node] = Counter()
        self._since_s = 0.0
        self._alarm = Alarm()

    def rates_bps(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        gain, station = link.gain(job, now), link.station
        others = self._others(station)
        share = 1 / (self._users[station] + 1) if self._shared else 1.0

        def rate_bps(power_w: float, receiver: Node) -> float:
            # The vehicle's own upload will be over before its next one starts.
            heard = self._heard(
                [each for each in others if each.sender is not link.vehicle], receiver, station, now
            )
            return share * station.channel.rate_bps(power_w * gain, self._noise_w(heard))

        return rate_bps(order.power_w or link.vehicle.power_w, station), rate_bps(
            station.power_w, link.vehicle
        )

    def start(self, attempt: Attempt, up: bool, now: float) -> None:
        self._advance(now)
        link, bits = attempt.link, attempt.input_bits if up else attempt.output_bits
        sender, receiver = (link.vehicle, link.station) if up else (link.station, link.vehicle)
        power_w = (up and attempt.order.power_w) or sender.power_w
        new = _Transfer(
            link.station, sender, receiver, power_w, power_w * link.gain(attempt.job, now), bits, bits
        )
        others = self._others(link.station)
        new.heard_w = self._heard(others, receiver, link.station, now)
        for other, gain in zip(
            others, self._gains([each.receiver for each in others], sender, link.station, now), strict=True
        ):
            other.heard_w[new] = power_w * gain
        self._active[attempt] = new
        self._users[link.station] += 1
        self._plan(now)

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        transfer = self._active[attempt]
        return max(0.0, transfer_time(transfer.bits_left, transfer.rate_bps) - (now - self._since_s))

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        transfer = self._remove(attempt, now)
        return 1 - transfer.bits_left / transfer.bits if transfer.bits else 1.0

    def _others(self, station: Node) -> list[_Transfer]:
        return [each for each in self._active.values() if not (self._shared and each.station is station)]

    def _heard(
        self, others: list[_Transfer], receiver: Node, station: Node, now: float
    ) -> dict[_Transfer, float]:
        gains = self._gains([each.sender for each in others], receiver, station, now)
        return {each: each.power_w * gain for each, gain in zip(others, gains, strict=True)}

    def _gains(self, nodes: list[Node], end: Node, station: Node, now: float) -> list[float]:
        """Mean gains. A node does not hear itself."""
        if not nodes:
            return []
        if shadowing := self._world.shadowing:
            places = np.array([node.track.position(now) for node in nodes])
            here = np.tile(end.track.position(now), (len(nodes), 1))
            indices = np.array([node.index for node in nodes])
            gains = shadowing.gains(indices, np.full(len(nodes), end.index), places, here).tolist()
        else:
            gains = [station.channel.gain(distance_m(node.track, end.track, now)) for node in nodes]
        fade = station.channel.mean_fade
        return [0.0 if node is end else fade * gain for node, gain in zip(nodes, gains, strict=True)]

    def _noise_w(self, heard_w: dict[_Transfer, float]) -> float:
        if self._shared:
            return sum(watts / self._users[other.station] for other, watts in heard_w.items())
        return sum(heard_w.values())

    def _advance(self, now: float) -> None:
        for transfer in self._active.values():
            transfer.bits_left = max(0.0, transfer.bits_left - transfer.rate_bps * (now - self._since_s))
        self._since_s = now

    def _remove(self, attempt: Attempt, now: float) -> _Transfer:
        self._advance(now)
        transfer = self._active.pop(attempt)
        self._users[transfer.station] -= 1
        for other in transfer.heard_w:
            del other.heard_w[transfer]
        self._plan(now)
        return transfer

    def _plan(self, now: float) -> None:
        self._alarm.silence()
        for each in self._active.values():
            rate_bps = each.station.channel.rate_bps(each.signal_w, self._noise_w(each.heard_w))
            each.rate_bps = rate_bps / self._users[each.station] if self._shared else rate_bps
        if self._active:
            first = min(self._active, key=lambda attempt: self.time_left_s(attempt, now))
            due_s = now + self.time_left_s(first, now)
            self._alarm = self.clock.at(due_s, WORK, partial(self._finish, first))

    def _finish(self, attempt: Attempt, alarm: Alarm) -> None:
        self._remove(attempt, alarm.due_s)
        attempt.transferred(alarm.due_s)
