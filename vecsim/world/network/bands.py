"""How transfers use the air: each on its own band, or on an equal share of their station's."""

from __future__ import annotations

from math import isnan, nan
from typing import TYPE_CHECKING

from vecsim.world.kernel.calendar import WORK, Calendar, Call, Timer
from vecsim.world.kernel.pool import Pool
from vecsim.world.kernel.resource import Resource
from vecsim.world.kernel.sharing import Sharing
from vecsim.world.network.link import FOLLOW_S, RadioLink
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer

if TYPE_CHECKING:
    from mypy_extensions import i64


class Band(Resource[Transfer]):
    """Every link has the whole band to itself.

    Or, if it is `reserved`, each upload holds a share of it from the decision until it has been sent.
    """

    def __init__(self, calendar: Calendar, reserved: bool = False) -> None:
        super().__init__(calendar)
        self.reserved, self.shares = reserved, Pool(1.0)
        self.limit = 0  # the most transfers at which it takes an upload, if there is a most
        self.plans_fades = True  # or else it changes a rate when each block of fading comes

    def size(self) -> int:
        """The transfers on it, if it counts them."""
        return 0

    def is_full(self) -> bool:
        return self.size() >= self.limit > 0

    def rate_bps(
        self, link: RadioLink, key: i64, up: bool, power_w: float, band_share: float, now: float
    ) -> float:
        """What a transfer would get now. It is 0 for an upload that would be refused."""
        return link.rate_bps(key, up, power_w, band_share, 0.0, now)

    def start(self, work: Transfer, now: float) -> None:
        work.planned_s, took_s = now, work.airtime_s(work.amount, now, now, 1.0, 0.0)
        self.calendar.set(work, now + took_s, WORK)
        if took_s > FOLLOW_S and work.link.drifts:
            self.calendar.set(_Review(self, work), work.link.review_s(now), WORK)

    def interrupt(self, work: Transfer, now: float) -> None:
        """Takes it off the air, and leaves it what it has yet to send as its `amount`."""
        bits = self.cancel(work, now)
        self.calendar.cancel(work)
        work.amount = max(0.0, work.amount - bits)
        if work.up:
            work.transmitter.earlier_bits += bits

    def resume(self, work: Transfer, now: float) -> None:
        """At the present gain and settings. It is never refused."""
        self.start(work, now)

    def cancel(self, work: Transfer, now: float) -> float:
        return self.progress(work, now)[0]

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        return work.airtime_s(work.amount, start_s, now, 1.0, 0.0)

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        if work.due_s <= now:
            return work.amount, 0.0
        if work.link.channel.coherence_s:
            return work.sent_through_fades(now)
        rate_bps = work.amount / (work.due_s - work.planned_s)
        return rate_bps * (now - work.planned_s), rate_bps

    def time_left_s(self, work: Transfer, now: float) -> float:
        return work.due_s - now

    def idle_copy(self, topology: Topology) -> Band:
        return Band(topology.calendar, self.reserved)


class _Review(Timer):
    """Has a long transfer take up its present gain, unless it has ended or been planned again since."""

    def __init__(self, band: Band, work: Transfer) -> None:
        super().__init__()
        self._band, self._work, self._plan = band, work, work.order

    def fire(self, now: float) -> None:
        if self._work.order == self._plan:
            self._band.interrupt(self._work, now)
            self._band.resume(self._work, now)
            if (control := self._work.transmitter.control) is not None:
                self._band.calendar.wake(control.watchers)


class SharedBand(Band):
    """The uploads and downloads at one station divide its band equally."""

    def __init__(self, calendar: Calendar, limit: int) -> None:
        super().__init__(calendar)
        self.limit = limit
        self._sharing = Sharing(calendar, 1.0, 1, self.watchers)  # of seconds on the air
        self._busy_s = 0.0  # on the air, of all transfers since it was last idle
        self._review = Call(self._review_gains)

    def size(self) -> int:
        return self._sharing.size

    def rate_bps(
        self, link: RadioLink, key: i64, up: bool, power_w: float, band_share: float, now: float
    ) -> float:
        if up and self.is_full():
            return 0.0
        return 1 / (self._sharing.size + 1) * link.rate_bps(key, up, power_w, 0.0, 0.0, now)

    def start(self, work: Transfer, now: float) -> None:
        if self.limit and work.up and self.is_full():
            work.mark = nan
            work.refuse(now)
            return
        work.air_s = air_s = work.airtime_s(work.amount, now, now, 1.0, 0.0)
        if work.link.channel.varies:
            work.planned_s, self._busy_s = now, self._busy_s + air_s if self._sharing.size else air_s
            if self._busy_s > FOLLOW_S and not self._review.order:
                self.calendar.set(self._review, now + FOLLOW_S, WORK)
        self._sharing.add(work, air_s, now)

    def resume(self, work: Transfer, now: float) -> None:
        limit, self.limit = self.limit, 0
        self.start(work, now)
        self.limit = limit

    def cancel(self, work: Transfer, now: float) -> float:
        if isnan(work.mark):
            return 0.0  # it was refused
        left_s = self._sharing.remove(work, now)
        return work.amount * (max(0.0, 1 - left_s / work.air_s) if work.air_s else 1.0)

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        return work.airtime_s(work.amount, start_s, now, 1 / (self._sharing.size + 1), 0.0)

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        if isnan(work.mark) or not work.air_s:
            return 0.0 if isnan(work.mark) else work.amount, 0.0
        alone_bps = work.amount / work.air_s
        return work.amount - alone_bps * self._sharing.left(work, now), alone_bps / self._sharing.size

    def time_left_s(self, work: Transfer, now: float) -> float:
        return 0.0 if isnan(work.mark) else self._sharing.time_left_s(work, now)

    def idle_copy(self, topology: Topology) -> Band:
        return SharedBand(topology.calendar, self.limit)

    def _review_gains(self, now: float) -> None:
        """One timer does for all, as none can tell at its start how long it will last."""
        for work in self._sharing.members():
            if isinstance(work, Transfer) and work.link.drifts:
                if work.link.review_s(work.planned_s) <= now:
                    self.interrupt(work, now)
                    self.resume(work, now)
                self.calendar.set(self._review, now + FOLLOW_S, WORK)
