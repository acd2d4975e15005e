"""One band that many stations use at once, so that each transfer is noise to the others."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from vecsim.world.mobility import distance_m
from vecsim.world.varying import Transfer, VaryingBand

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.link import Link
    from vecsim.world.node import Node
    from vecsim.world.world import World


class InterferingBand(VaryingBand):
    """If `shared`, the transfers at one station take turns: they do not disturb each other, and each gets,
    and disturbs the other stations for, an equal share of the time.
    """

    def __init__(self, world: World, shared: bool) -> None:
        super().__init__(world.clock)
        self._world, self._shared = world, shared
        # In their order, what the receiver of each row's transfer hears of each column's. The rest is spare.
        self._heard_w: Any = np.zeros((1, 1))
        self._users: Counter[Node] = Counter()

    def load(self, link: Link, up: bool, now: float) -> tuple[float, float]:
        vehicle, station = link.vehicle, link.station
        # The vehicle's own upload will be over before its next one starts.
        others = [each for each in self.active.values() if each.sender is not vehicle]
        heard = zip(others, self._heard(others, station if up else vehicle, station, now), strict=True)
        noise_w = sum([watts * self._share(each) for each, watts in heard], 0.0)
        return 1 / (self._users[station] + 1) if self._shared else 1.0, noise_w

    def loads(self) -> list[tuple[float, float]]:
        count, shares = len(self.active), [self._share(each) for each in self.active.values()]
        # Not a matrix product, whose rounding would depend on the number of threads.
        noises_w: list[float] = np.einsum("ij,j", self._heard_w[:count, :count], shares).tolist()
        return list(zip(shares, noises_w, strict=True))

    def joining(self, transfer: Transfer, now: float) -> None:
        others, last, station = list(self.active.values()), len(self.active), transfer.station
        if last == len(self._heard_w):
            self._heard_w = np.pad(self._heard_w, (0, last))
        gains = self._gains([each.receiver for each in others], transfer.sender, station, now)
        self._heard_w[:last, last] = [
            transfer.power_w * gain if self._disturbs(each, station) else 0.0
            for each, gain in zip(others, gains, strict=True)
        ]
        self._heard_w[last, : last + 1] = [*self._heard(others, transfer.receiver, station, now), 0.0]
        self._users[station] += 1

    def leaving(self, attempt: Attempt) -> None:
        heard_w, place, count = self._heard_w, list(self.active).index(attempt), len(self.active)
        heard_w[place : count - 1, :count] = heard_w[place + 1 : count, :count]
        heard_w[:count, place : count - 1] = heard_w[:count, place + 1 : count]
        self._users[self.active[attempt].station] -= 1

    def _disturbs(self, transfer: Transfer, station: Node) -> bool:
        return not (self._shared and transfer.station is station)

    def _share(self, transfer: Transfer) -> float:
        """Of the time, for which it is on the air."""
        return 1 / self._users[transfer.station] if self._shared else 1.0

    def _heard(self, others: list[Transfer], receiver: Node, station: Node, now: float) -> list[float]:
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
