"""Shared air whose rates come from a plug-in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from vecsim.errors import PolicyError
from vecsim.formulas.scalar import STOPPED, transfer_time
from vecsim.policy.types import Transmission
from vecsim.world.network.air import Air, Load, Signal
from vecsim.world.network.bands import Band
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer


class OwnRates(Air):
    """It asks about all transfers whenever anything changes, as it cannot know who affects whom."""

    def __init__(self, topology: Topology, rates: Callable[[list[Any]], list[float]]) -> None:
        super().__init__(topology, 0)
        self._rates = rates

    def ask(self, now: float) -> None:
        signals = list(self.active.values())
        for number, rate_bps in enumerate(self._ask_about(signals, now) if signals else []):
            self.set_rate(signals[number], rate_bps, now)

    def joined(self, signal: Signal, now: float) -> None:
        self.ask(now)

    def ended(self, signal: Signal, now: float) -> None:
        self.ask(now)

    def faded(self, signal: Signal, now: float) -> None:
        self.ask(now)

    def load(self, probe: Signal, now: float) -> Load:
        """As the share of its Shannon rate that it would get."""
        return self._rate_of(probe, now) / probe.channel.rate_bps(probe.received_w, 0.0), 0.0

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        return transfer_time(work.amount, self._rate_of(self.signal_for(work, now), now))

    def time_left_s(self, work: Transfer, now: float) -> float:
        return self.active[work].done_s - now

    def idle_copy(self, topology: Topology) -> Band:
        if topology.hides_rates:
            raise PolicyError(
                'evaluate() needs the rates of the radio.rates plug-in. Add "rate" to `reveal`.'
            )
        return OwnRates(topology, self._rates)

    def _rate_of(self, probe: Signal, now: float) -> float:
        others = [each for each in self.active.values() if each.sender is not probe.link.vehicle]
        return max(STOPPED, self._ask_about([*others, probe], now)[-1])

    def _ask_about(self, signals: list[Signal], now: float) -> list[float]:
        time_s = now if self.topology.frozen_s is None else self.topology.frozen_s
        return self._rates([_describe(each, time_s) for each in signals])


def _describe(signal: Signal, time_s: float) -> Transmission:
    channel = signal.channel
    return Transmission(
        signal.link.vehicle.name, signal.station.name, signal.up, signal.power_w,
        signal.received_w / signal.power_w, channel.bandwidth_hz, channel.noise_w, signal.subchannel,
        signal.sender.track.position(time_s), signal.receiver.track.position(time_s),
    )  # fmt: skip
