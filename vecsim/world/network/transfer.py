"""Work that has data to move, and the transmitter that a vehicle sends it with."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING, Final

from vecsim.formulas.scalar import transfer_time
from vecsim.world.kernel.resource import Resource, Work
from vecsim.world.network.channel import RESERVED
from vecsim.world.network.link import FOLLOW_S, RadioLink
from vecsim.world.network.terminal import Terminal

if TYPE_CHECKING:
    from mypy_extensions import i64

_MOST_BLOCKS: Final = 128


class Transfer(Work):
    __slots__ = (
        "air_s", "aired_s", "at", "band_share", "gain", "key", "link", "planned_s", "power_w", "subchannel",
        "transmitter", "up", "wire",
    )  # fmt: skip
    link: RadioLink
    transmitter: Transmitter  # its vehicle's
    key: i64  # of its task's draws
    up: bool
    power_w: float  # 0 if it was not set, as for the next
    band_share: float
    subchannel: int  # or -1
    planned_s: float  # when its `amount` was left, and it took its gain
    aired_s: float  # when its upload began
    air_s: float  # how long it needs on the air, as last worked out
    gain: float  # without fading, as it was then; kept only where the fading has blocks
    at: Terminal  # where its data is on the backhaul, or is heading
    wire: object  # the one that it is on, if any

    def repeat(self, now: float) -> None:
        """It has come one wire further, and needs the same resource again."""
        raise NotImplementedError

    def named_settings(self) -> tuple[float, float]:
        """The power and the share of a band that its decision named, or 0. They outrank its vehicle's."""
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

    def sent_through_fades(self, now: float) -> tuple[float, float]:
        """The bits so far on a band of its own, and its present rate."""
        coherence_s, bits, time_s = self.link.channel.coherence_s, 0.0, self.planned_s
        block, last = self.link.block(time_s), self.link.block(now)
        while block < last:
            bits += self._rate_in(block, 0.0) * ((block + 1) * coherence_s - time_s)
            block += 1
            time_s = block * coherence_s
        rate_bps = self._rate_in(last, 0.0)
        return min(self.amount, bits + rate_bps * max(0.0, now - time_s)), rate_bps

    def _faded_airtime_s(
        self, bits: float, start_s: float, now: float, share: float, noise_w: float
    ) -> float:
        link, self.gain = self.link, self.link.mean_gain(now)
        coherence_s, time_s, block = link.channel.coherence_s, start_s, link.block(start_s)
        if self.up and self.transmitter.control is not None:  # which plans it again in each block
            return transfer_time(bits, share * self._rate_in(block, noise_w))
        whole, far_s = bits, start_s + max(2 * FOLLOW_S, _MOST_BLOCKS * coherence_s)
        while True:
            rate_bps = share * self._rate_in(block, noise_w)
            block += 1
            if (needed_s := transfer_time(bits, rate_bps)) <= block * coherence_s - time_s:
                return time_s - start_s + needed_s
            bits, time_s = bits - rate_bps * (block * coherence_s - time_s), block * coherence_s
            if link.drifts and time_s > far_s and bits < whole:  # it will be planned again long before
                return (time_s - start_s) * whole / (whole - bits)
            if time_s > link.topology.horizon_s:
                return time_s - start_s  # the run is given up if it gets that far

    def _rate_in(self, block: int, noise_w: float) -> float:
        gain = self.gain * self.link.fade(self.key, block)
        return self.link.rate_at(gain, self.up, self.power_w, self.band_share, noise_w)


class Transmitter:
    """It sends one upload at a time, in order."""

    __slots__ = (
        "_waiting_bits", "band_share", "control", "earlier_bits", "length", "power_w", "sending", "waiting",
        "waiting_s",
    )  # fmt: skip

    def __init__(self) -> None:
        self.sending: Transfer | None = None
        self.earlier_bits = 0.0  # that this had sent when it was last planned
        self.power_w = self.band_share = 0.0  # as set on the vehicle, or else 0
        # Once its settings can change, uploads go through this.
        self.control: Resource[Transfer] | None = None
        self.waiting: OrderedDict[Transfer, float] = OrderedDict()  # with the time that each should take
        self.length, self.waiting_s, self._waiting_bits = 0, 0.0, 0.0  # of those that wait

    def apply_settings(self, transfer: Transfer) -> None:
        power_w, band_share = transfer.named_settings()
        if transfer.link.channel.bandwidth_hz:
            transfer.power_w = power_w or self.power_w
        if transfer.link.channel.access == RESERVED:
            transfer.band_share = band_share or self.band_share or transfer.band_share

    def enqueue(self, transfer: Transfer, now: float) -> None:
        if self.control is not None:
            self.apply_settings(transfer)
        self.waiting[transfer] = duration_s = transfer.airtime_s(transfer.amount, now, now, 1.0, 0.0)
        self.length, self.waiting_s = self.length + 1, self.waiting_s + duration_s
        self._waiting_bits += transfer.amount

    def dequeue(self, transfer: Transfer) -> None:
        duration_s = self.waiting.pop(transfer)
        self.length -= 1
        self.waiting_s = self.waiting_s - duration_s if self.length else 0.0
        self._waiting_bits = self._waiting_bits - transfer.amount if self.length else 0.0

    def bits_left(self, now: float) -> float:
        """Of the upload that it is sending."""
        if (sending := self.sending) is None:
            return 0.0
        return max(0.0, sending.amount - sending.resource.progress(sending, now)[0])

    def unsent_bits(self, now: float) -> float:
        return self.bits_left(now) + self._waiting_bits

    def send_next(self, now: float) -> None:
        """If one is waiting."""
        self.dequeue(following := next(iter(self.waiting)))
        following.resource.start(following, now)
