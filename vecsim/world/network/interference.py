"""One band that many stations use at once, so that each transfer is noise to the others."""

from collections import Counter
from typing import Any

import numpy as np

from vecsim.world.network.bands import Band, Load
from vecsim.world.network.link import RadioLink
from vecsim.world.network.terminal import Terminal
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer
from vecsim.world.network.varying import Signal, VaryingBand
from vecsim.world.space.tracks import distance_m


class InterferingBand(VaryingBand):
    """If `shared`, the transfers at one station take turns: they do not disturb each other, and each gets,
    and disturbs the other stations for, an equal share of the time.
    """

    def __init__(self, topology: Topology, shared: bool) -> None:
        super().__init__(topology.calendar)
        self._topology, self._shared = topology, shared
        # In their order, what the receiver of each row's transfer hears of each column's. The rest is spare.
        self._heard_w: Any = np.zeros((1, 1))
        self._users: Counter[Terminal] = Counter()

    def load(self, link: RadioLink, up: bool, now: float) -> Load:
        vehicle, station = link.vehicle, link.station
        # The vehicle's own upload will be over before its next one starts.
        others = [each for each in self.active.values() if each.sender is not vehicle]
        heard = zip(others, self._heard(others, station if up else vehicle, station, now), strict=True)
        noise_w = sum([watts * self._share(each) for each, watts in heard], 0.0)
        return 1 / (self._users[station] + 1) if self._shared else 1.0, noise_w

    def loads(self) -> list[Load]:
        count, shares = len(self.active), [self._share(each) for each in self.active.values()]
        # Not a matrix product, whose rounding would depend on the number of threads.
        noises_w: list[float] = np.einsum("ij,j", self._heard_w[:count, :count], shares).tolist()
        return list(zip(shares, noises_w, strict=True))

    def idle_copy(self, topology: Topology) -> Band:
        return InterferingBand(topology, self._shared)

    def joining(self, signal: Signal, now: float) -> None:
        others, last, station = list(self.active.values()), len(self.active), signal.station
        if last == len(self._heard_w):
            self._heard_w = np.pad(self._heard_w, (0, last))
        gains = self._gains([each.receiver for each in others], signal.sender, station, now)
        self._heard_w[:last, last] = [
            signal.power_w * gain if self._disturbs(each, station) else 0.0
            for each, gain in zip(others, gains, strict=True)
        ]
        self._heard_w[last, : last + 1] = [*self._heard(others, signal.receiver, station, now), 0.0]
        self._users[station] += 1

    def leaving(self, work: Transfer) -> None:
        heard_w, place, count = self._heard_w, list(self.active).index(work), len(self.active)
        heard_w[place : count - 1, :count] = heard_w[place + 1 : count, :count]
        heard_w[:count, place : count - 1] = heard_w[:count, place + 1 : count]
        self._users[self.active[work].station] -= 1

    def _disturbs(self, signal: Signal, station: Terminal) -> bool:
        return not (self._shared and signal.station is station)

    def _share(self, signal: Signal) -> float:
        """Of the time, for which it is on the air."""
        return 1 / self._users[signal.station] if self._shared else 1.0

    def _heard(self, others: list[Signal], receiver: Terminal, station: Terminal, now: float) -> list[float]:
        gains = self._gains([each.sender for each in others], receiver, station, now)
        return [
            each.power_w * gain if self._disturbs(each, station) else 0.0
            for each, gain in zip(others, gains, strict=True)
        ]

    def _gains(self, nodes: list[Terminal], end: Terminal, station: Terminal, now: float) -> list[float]:
        """Mean gains. A node does not hear itself."""
        now = now if self._topology.frozen_s is None else self._topology.frozen_s
        if (shadowing := self._topology.shadowing) and self._topology.hides_shadowing:
            gains = [
                shadowing.usual_gain(node.index, end.index, distance_m(node.track, end.track, now))
                for node in nodes
            ]
        elif nodes and shadowing:
            places = np.array([node.track.position(now) for node in nodes])
            here = np.tile(end.track.position(now), (len(nodes), 1))
            indices = np.array([node.index for node in nodes])
            gains = shadowing.gains(indices, np.full(len(nodes), end.index), places, here).tolist()
        else:
            gains = [station.channel.gain(distance_m(node.track, end.track, now)) for node in nodes]
        fade = station.channel.mean_fade
        return [0.0 if node is end else fade * gain for node, gain in zip(nodes, gains, strict=True)]
