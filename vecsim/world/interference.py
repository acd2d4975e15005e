"""One band that many stations use at once, so that each transfer is noise to the others."""

from __future__ import annotations

from collections import Counter
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any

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


class _Transfer:
    def __init__(self, attempt: Attempt, up: bool, now: float) -> None:
        link = attempt.link
        self.station = link.station
        self.sender, self.receiver = (link.vehicle, link.station) if up else (link.station, link.vehicle)
        self.power_w = attempt.order.power_w if up and attempt.order.power_w else self.sender.power_w
        self.signal_w = self.power_w * link.gain(attempt.job, now)
        self.bits = self.bits_left = attempt.input_bits if up else attempt.output_bits
        self.rate_bps = 0.0


class InterferingBand(Band):
    """Every rate is worked out again whenever a transfer starts or ends.

    If `shared`, the transfers at one station take turns: they do not disturb each other, and each gets,
    and disturbs the other stations for, an equal share of the time.
    """

    def __init__(self, world: World, shared: bool) -> None:
        super().__init__(world.clock)
        self._world, self._shared = world, shared
        self._active: dict[Attempt, _Transfer] = {}
        # In their order, what the receiver of each row's transfer hears of each column's. The rest is spare.
        self._heard_w: Any = np.zeros((1, 1))
        self._users: Counter[Node] = Counter()
        self._since_s = 0.0
        self._alarm = Alarm()

    def rates_bps(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        gain, vehicle, station = link.gain(job, now), link.vehicle, link.station
        share = 1 / (self._users[station] + 1) if self._shared else 1.0
        # The vehicle's own upload will be over before its next one starts.
        others = [each for each in self._active.values() if each.sender is not vehicle]

        def rate_bps(power_w: float, receiver: Node) -> float:
            heard = zip(others, self._heard(others, receiver, station, now), strict=True)
            noise_w = sum([watts * self._share(each) for each, watts in heard], 0.0)
            return share * station.channel.rate_bps(power_w * gain, noise_w)

        return rate_bps(order.power_w or vehicle.power_w, station), rate_bps(station.power_w, vehicle)

    def start(self, attempt: Attempt, up: bool, now: float) -> None:
        self._advance(now)
        new, others, last = _Transfer(attempt, up, now), list(self._active.values()), len(self._active)
        if last == len(self._heard_w):
            self._heard_w = np.pad(self._heard_w, (0, last))
        gains = self._gains([each.receiver for each in others], new.sender, new.station, now)
        self._heard_w[:last, last] = [
            new.power_w * gain if self._disturbs(each, new.station) else 0.0
            for each, gain in zip(others, gains, strict=True)
        ]
        self._heard_w[last, : last + 1] = [*self._heard(others, new.receiver, new.station, now), 0.0]
        self._active[attempt] = new
        self._users[new.station] += 1
        self._plan(now)

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        transfer = self._active[attempt]
        return max(0.0, transfer_time(transfer.bits_left, transfer.rate_bps) - (now - self._since_s))

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        transfer = self._remove(attempt, now)
        return 1 - transfer.bits_left / transfer.bits if transfer.bits else 1.0

    def _disturbs(self, transfer: _Transfer, station: Node) -> bool:
        return not (self._shared and transfer.station is station)

    def _share(self, transfer: _Transfer) -> float:
        """Of the time, for which it is on the air."""
        return 1 / self._users[transfer.station] if self._shared else 1.0

    def _heard(self, others: list[_Transfer], receiver: Node, station: Node, now: float) -> list[float]:
        gains = self._gains([each.sender for each in others], receiver, station, now)
        return [
            each.power_w * gain if self._disturbs(each, station) else 0.0
            for each, gain in zip(others, gains, strict=True)
        ]

    def _gains(self, nodes: list[Node], end: Node, station: Node, now: float) -> list[float]:
        """Mean gains. A node does not hear itself."""
        if nodes and (shadowing := self._world.shadowing):
            places = np.array([node.track.position(now) for node in nodes])
            here = np.tile(end.track.position(now), (len(nodes), 1))
            indices = np.array([node.index for node in nodes])
            gains = shadowing.gains(indices, np.full(len(nodes), end.index), places, here).tolist()
        else:
            gains = [station.channel.gain(distance_m(node.track, end.track, now)) for node in nodes]
        fade = station.channel.mean_fade
        return [0.0 if node is end else fade * gain for node, gain in zip(nodes, gains, strict=True)]

    def _advance(self, now: float) -> None:
        for transfer in self._active.values():
            left = transfer.bits_left - transfer.rate_bps * (now - self._since_s)
            transfer.bits_left = left if left > 0 else 0.0
        self._since_s = now

    def _remove(self, attempt: Attempt, now: float) -> _Transfer:
        self._advance(now)
        heard_w, place, count = self._heard_w, list(self._active).index(attempt), len(self._active)
        heard_w[place : count - 1, :count] = heard_w[place + 1 : count, :count]
        heard_w[:count, place : count - 1] = heard_w[:count, place + 1 : count]
        transfer = self._active.pop(attempt)
        self._users[transfer.station] -= 1
        self._plan(now)
        return transfer

    def _plan(self, now: float) -> None:
        self._alarm.silence()
        if not (count := len(self._active)):
            return
        shares = [self._share(each) for each in self._active.values()]
        # Not a matrix product, whose rounding would depend on the number of threads.
        noises_w: list[float] = np.einsum("ij,j", self._heard_w[:count, :count], shares).tolist()
        first, least_s = next(iter(self._active)), inf
        for place, (attempt, each) in enumerate(self._active.items()):
            each.rate_bps = shares[place] * each.station.channel.rate_bps(each.signal_w, noises_w[place])
            if (left_s := transfer_time(each.bits_left, each.rate_bps)) < least_s:
                first, least_s = attempt, left_s
        self._alarm = self.clock.at(now + least_s, WORK, partial(self._finish, first))

    def _finish(self, attempt: Attempt, alarm: Alarm) -> None:
        self._remove(attempt, alarm.due_s)
        attempt.transferred(alarm.due_s)
