"""Work that has data to move, and the transmitter that a vehicle sends it with."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING

from vecsim.formulas.scalar import transfer_time
from vecsim.world.kernel.resource import Work
from vecsim.world.network.link import RadioLink
from vecsim.world.network.terminal import Terminal

if TYPE_CHECKING:
    from mypy_extensions import i64


class Transfer(Work):
    __slots__ = (
        "air_s", "aired_s", "at", "band_share", "key", "link", "power_w", "transmitter", "up", "wire",
    )  # fmt: skip
    link: RadioLink
    transmitter: Transmitter  # its vehicle's
    key: i64  # of its task's draws
    up: bool
    power_w: float  # 0 if it was not set, as for the next
    band_share: float
    aired_s: float  # when its upload began
    air_s: float  # how long it needs on the air, as last worked out
    at: Terminal  # where its data is on the backhaul, or is heading
    wire: object  # the one that it is on, if any

    def repeat(self, now: float) -> None:
        """It has come one wire further, and needs the same resource again."""
        raise NotImplementedError

    def lose(self, reason: str, now: float) -> None:
        raise NotImplementedError

    def airtime_s(self, bits: float, start_s: float, now: float, share: float, noise_w: float) -> float:
        """With that share of the time and that interference, through the fades that it would meet."""
        link = self.link
        if link.channel.coherence_s:
            return self._faded_airtime_s(bits, start_s, now, share, noise_w)
        rate_bps = link.rate_bps(self.key, self.up, self.power_w, self.band_share, noise_w, now)
        return transfer_time(bits, share * rate_bps)

    def _faded_airtime_s(
        self, bits: float, start_s: float, now: float, share: float, noise_w: float
    ) -> float:
        link, power_w, band_share = self.link, self.power_w, self.band_share
        coherence_s, gain = link.channel.coherence_s, link.mean_gain(now)
        time_s, block = start_s, link.block(start_s)
        while True:
            rate_bps = share * link.rate_at(
                gain * link.fade(self.key, block), self.up, power_w, band_share, noise_w
            )
            block += 1
            if (needed_s := transfer_time(bits, rate_bps)) <= block * coherence_s - time_s:
                return time_s - start_s + needed_s
            bits, time_s = bits - rate_bps * (block * coherence_s - time_s), block * coherence_s
            if time_s > link.topology.horizon_s:
                return time_s - start_s  # the run is given up if it gets that far


class Transmitter:
    """It sends one upload at a time, in order."""

    __slots__ = ("_waiting_bits", "length", "sending", "waiting", "waiting_s")

    def __init__(self) -> None:
        self.sending: Transfer | None = None
        self.waiting: OrderedDict[Transfer, float] = OrderedDict()  # with the time that each should take
        self.length, self.waiting_s, self._waiting_bits = 0, 0.0, 0.0  # of those that wait

    def enqueue(self, transfer: Transfer, now: float) -> None:
        self.waiting[transfer] = duration_s = transfer.airtime_s(transfer.amount, now, now, 1.0, 0.0)
        self.length, self.waiting_s = self.length + 1, self.waiting_s + duration_s
        self._waiting_bits += transfer.amount

    def dequeue(self, transfer: Transfer) -> None:
        duration_s = self.waiting.pop(transfer)
        self.length -= 1
        self.waiting_s = self.waiting_s - duration_s if self.length else 0.0
        self._waiting_bits = self._waiting_bits - transfer.amount if self.length else 0.0

    def unsent_bits(self, now: float) -> float:
        if self.sending is None:
            return 0.0
        left = self.sending.amount - self.sending.resource.progress(self.sending, now)[0]
        return max(0.0, left) + self._waiting_bits

    def send_next(self, now: float) -> None:
        """If one is waiting."""
        self.dequeue(following := next(iter(self.waiting)))
        following.resource.start(following, now)
