"""How transfers use the air: each on its own band, or on a share of their station's."""

from __future__ import annotations

from math import isnan, nan
from typing import TYPE_CHECKING

from vecsim.world.kernel.calendar import WORK, Calendar
from vecsim.world.kernel.pool import Pool
from vecsim.world.kernel.resource import Resource
from vecsim.world.kernel.sharing import Sharing
from vecsim.world.network.link import RadioLink
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transfer

if TYPE_CHECKING:
    from mypy_extensions import i64

Load = tuple[float, float]  # a transfer's share of the time, and the interference at its receiver


class Band(Resource[Transfer]):
    """Every link has the whole band to itself.

    Or, if it is `reserved`, each upload holds a share of it from the decision until it has been sent.
    """

    def __init__(self, calendar: Calendar, reserved: bool = False) -> None:
        super().__init__(calendar)
        self.reserved, self.shares = reserved, Pool(1.0)
        self.contended = False  # whether transfers affect each other

    def admits(self) -> bool:
        """Whether it would take an upload now."""
        return True

    def load(self, link: RadioLink, up: bool, now: float) -> Load:
        """What a transfer that started now would meet."""
        return 1.0, 0.0

    def rate_bps(
        self, link: RadioLink, key: i64, up: bool, power_w: float, band_share: float, now: float
    ) -> float:
        """What a transfer would get now. It is 0 for an upload that would be refused."""
        if up and not self.admits():
            return 0.0
        share, noise_w = self.load(link, up, now)
        return share * link.rate_bps(key, up, power_w, band_share, noise_w, now)

    def start(self, work: Transfer, now: float) -> None:
        self.calendar.set(work, now + work.airtime_s(work.amount, now, now, 1.0, 0.0), WORK)

    def cancel(self, work: Transfer, now: float) -> float:
        return self.progress(work, now)[0] if work.up else 0.0  # the bits of a download count for nothing

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        share, noise_w = self.load(work.link, work.up, now) if self.contended else (1.0, 0.0)
        return work.airtime_s(work.amount, start_s, now, share, noise_w)

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        """Of an upload, as is the next."""
        if work.due_s <= now:
            return work.amount, 0.0
        if work.link.channel.coherence_s:
            return work.sent_through_fades(now)
        rate_bps = work.amount / (work.due_s - work.aired_s)
        return rate_bps * (now - work.aired_s), rate_bps

    def time_left_s(self, work: Transfer, now: float) -> float:
        return work.due_s - now

    def idle_copy(self, topology: Topology) -> Band:
        return Band(topology.calendar, self.reserved)


class SharedBand(Band):
    """The uploads and downloads at one station divide its band equally."""

    def __init__(self, calendar: Calendar, limit: float) -> None:
        super().__init__(calendar)
        self._limit, self.contended = limit, True
        self._sharing = Sharing(calendar, 1.0, 1, self.watchers)  # of seconds on the air

    def admits(self) -> bool:
        return self._sharing.size < self._limit

    def load(self, link: RadioLink, up: bool, now: float) -> Load:
        return 1 / (self._sharing.size + 1), 0.0

    def start(self, work: Transfer, now: float) -> None:
        if work.up and not self.admits():
            work.mark = nan
            work.refuse(now)
        else:
            work.air_s = work.airtime_s(work.amount, now, now, 1.0, 0.0)
            self._sharing.add(work, work.air_s, now)

    def cancel(self, work: Transfer, now: float) -> float:
        if isnan(work.mark):
            return 0.0  # it was refused
        left_s = self._sharing.remove(work, now)
        return work.amount * (max(0.0, 1 - left_s / work.air_s) if work.air_s else 1.0)

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        if isnan(work.mark) or not work.air_s:
            return 0.0 if isnan(work.mark) else work.amount, 0.0
        alone_bps = work.amount / work.air_s
        return work.amount - alone_bps * self._sharing.left(work, now), alone_bps / self._sharing.size

    def time_left_s(self, work: Transfer, now: float) -> float:
        return 0.0 if isnan(work.mark) else self._sharing.time_left_s(work, now)

    def idle_copy(self, topology: Topology) -> Band:
        return SharedBand(topology.calendar, self._limit)
