"""Uploads whose power or share of a band can change under way."""

from __future__ import annotations

from vecsim.errors import OverLimit
from vecsim.formulas.scalar import LATE_AFTER_S, STOPPED, power_energy
from vecsim.world.kernel.calendar import SAMPLE, WORK, Calendar, Call
from vecsim.world.kernel.resource import Resource
from vecsim.world.network.bands import SharedBand
from vecsim.world.network.radio import band_of
from vecsim.world.network.transfer import Transfer, Transmitter


class UploadControl(Resource[Transfer]):
    """It stands between one transmitter and the bands, and sends each upload in spells.

    At each change, and each block of fading, the upload leaves its band and returns with what is left as its
    `amount`. With no power or no share, it stays off the air.
    """

    def __init__(self, transmitter: Transmitter, calendar: Calendar) -> None:
        super().__init__(calendar)
        self._transmitter, self._next_block = transmitter, Call(self.plan_again)
        sending = transmitter.sending
        self._on_air = self._is_admitted = sending is not None
        self._since_s = 0.0 if sending is None else sending.aired_s  # of the present spell
        self._joules = 0.0  # of the earlier ones

    def set_power(self, power_w: float, now: float) -> None:
        if power_w != self._transmitter.power_w:
            self._transmitter.power_w = power_w
            self.plan_again(now)

    def set_band_share(self, share: float, now: float) -> None:
        transmitter = self._transmitter
        for waiting in [] if transmitter.band_share else transmitter.waiting:
            if not waiting.named_settings()[1]:  # it gives back what its round gave it
                band_of(waiting).shares.release(waiting)
        if share != transmitter.band_share:
            transmitter.band_share = share
            self.plan_again(now)

    def start(self, work: Transfer, now: float) -> None:
        self._is_admitted, self._joules = False, 0.0
        self._begin_spell(work, now)

    def finish(self, work: Transfer, now: float) -> None:
        """It is left with its mean power, which gives its energy."""
        self._end_spell(work, now)
        if (work.power_w or work.band_share) and now > work.aired_s:
            work.power_w = max(STOPPED, self._joules / (now - work.aired_s))

    def cancel(self, work: Transfer, now: float) -> float:
        bits = band_of(work).cancel(work, now) if self._on_air else 0.0
        self.finish(work, now)
        return bits

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        return band_of(work).progress(work, now) if self._on_air else (0.0, 0.0)

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        """The wait for the transmitter, at the rate that this work would have."""
        if not (ahead := self._transmitter.unsent_bits(now)):
            return 0.0
        return work.airtime_s(ahead, start_s, now, 1.0, 0.0)

    def plan_again(self, now: float) -> None:
        if (work := self._transmitter.sending) is None:
            return
        sent, rate_bps = self.progress(work, now)
        # One that is all but sent goes on, or a stop would strand what rounding has left.
        if not (self._on_air and work.amount - sent <= rate_bps * LATE_AFTER_S):
            if self._on_air:
                band_of(work).interrupt(work, now)
            self._end_spell(work, now)
            self._begin_spell(work, now)

    def _begin_spell(self, work: Transfer, now: float) -> None:
        band, link = band_of(work), work.link
        self._transmitter.apply_settings(work)
        self.calendar.wake(self.watchers)
        if band.reserved and self._transmitter.band_share and not work.named_settings()[1]:
            self._reserve(work, now)
        if work.power_w == STOPPED or work.band_share == STOPPED:
            return
        self._on_air, self._since_s = True, now
        if isinstance(band, SharedBand):
            band.watchers.update(self.watchers)
        if self._is_admitted:
            band.resume(work, now)
        else:
            band.start(work, now)
        self._is_admitted = True
        if link.channel.coherence_s and band.plans_fades:
            self.calendar.set(self._next_block, (link.block(now) + 1) * link.channel.coherence_s, WORK)

    def _end_spell(self, work: Transfer, now: float) -> None:
        if not self._on_air:
            return
        self._on_air = False
        self._joules += power_energy(work.power_w or work.link.vehicle.power_w, now - self._since_s)
        self.calendar.cancel(self._next_block)
        for watcher in self.watchers:
            band_of(work).watchers.pop(watcher, None)

    def _reserve(self, work: Transfer, now: float) -> None:
        pool, station = band_of(work).shares, work.link.station.name
        pool.release(work)
        pool.reserve(work, work.band_share)

        def check(now: float) -> None:
            if pool.overdrawn:
                total = f"{1 - pool.free:.6g}"
                raise OverLimit(
                    f"at {now:g} s, set_band_share has the shares at {station} add up to {total}."
                )

        if pool.overdrawn:  # others may yet lower theirs in this moment
            self.calendar.call(now, SAMPLE, check)


def control_of(transmitter: Transmitter, calendar: Calendar) -> UploadControl:
    if not isinstance(control := transmitter.control, UploadControl):
        transmitter.control = control = UploadControl(transmitter, calendar)
        control.plan_again(calendar.now)
    return control
