"""How transfers use the air: each on its own band, or on a share of their station's."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from vecsim.formulas import transfer_time
from vecsim.world.clock import WORK, Alarm, Callbacks, Clock
from vecsim.world.orders import Order
from vecsim.world.sharing import Sharing

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.link import Link


class Band:
    """Every link has the whole band to itself. A transfer keeps the rate that it starts with."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.reserved, self.free = False, 1.0
        self.contended = False  # whether one transfer can slow another
        self._timers: dict[Attempt, Alarm] = {}

    def rates_bps(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        """What a transfer up and one down would get now. The first is 0 if an upload would be turned away."""
        return link.alone_bps(job, order, now)

    def reserve(self, attempt: Attempt) -> None:
        """Holds the attempt's share of the band, where shares are reserved."""

    def release(self, attempt: Attempt) -> None:
        """Frees it, if it is still held."""

    def start(self, attempt: Attempt, up: bool, now: float, then: Callbacks) -> None:
        """Calls `then` with the attempt, whose `due_s` is the time, when its input or output has arrived."""
        due_s = now + airtime_s(attempt, up, now)
        if up or not attempt.link.follows:
            self.clock.set(attempt, due_s, WORK, then)
        else:  # a handover may start it again, and a silenced alarm cannot be set again
            self._timers[attempt] = self.clock.at(due_s, WORK, partial(self._arrive, attempt, then))

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        """Of an upload."""
        return attempt.due_s - now

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        """Stops a transfer, and returns the share of it that had been sent."""
        timer = self._timers.pop(attempt, attempt)
        timer.silence()
        return (now - since_s) / (timer.due_s - since_s) if timer.due_s > now else 1.0

    def _arrive(self, attempt: Attempt, then: Callbacks, timer: Alarm) -> None:
        self._timers.pop(attempt, None)
        attempt.due_s = timer.due_s
        then[0](attempt)


class SharedBand(Band):
    """The uploads and downloads at one station divide its band equally."""

    def __init__(self, clock: Clock, limit: float) -> None:
        super().__init__(clock)
        self._limit, self.contended = limit, True
        self._sharing: Sharing[Attempt] = Sharing(clock, 1.0, 1, self._finish)  # of seconds on the air
        self._transfers: dict[Attempt, tuple[float, Callbacks]] = {}

    def rates_bps(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        up_bps, down_bps = link.alone_bps(job, order, now)
        users = len(self._transfers) + 1
        return 0.0 if users > self._limit else up_bps / users, down_bps / users

    def start(self, attempt: Attempt, up: bool, now: float, then: Callbacks) -> None:
        if up and len(self._transfers) >= self._limit:
            attempt.turn_away(now)
            return
        alone_s = airtime_s(attempt, up, now)
        self._transfers[attempt] = alone_s, then
        self._sharing.add(attempt, alone_s, now)

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        return self._sharing.time_left_s(attempt, now) if attempt in self._transfers else 0.0

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        if attempt not in self._transfers:
            return 0.0  # it was turned away
        alone_s, _ = self._transfers.pop(attempt)
        left_s = self._sharing.remove(attempt, now)
        return max(0.0, 1 - left_s / alone_s) if alone_s else 1.0

    def _finish(self, attempt: Attempt, now: float) -> None:
        attempt.due_s = now
        self._transfers.pop(attempt)[1][0](attempt)


class ReservedBand(Band):
    """Each upload holds a share of its station's band, from the decision until it has been sent."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.reserved = True
        self._held: set[Attempt] = set()

    def reserve(self, attempt: Attempt) -> None:
        self._held.add(attempt)
        self.free -= attempt.order.band_share

    def release(self, attempt: Attempt) -> None:
        if attempt in self._held:
            self._held.remove(attempt)
            self.free = self.free + attempt.order.band_share if self._held else 1.0


def airtime_s(attempt: Attempt, up: bool, now: float) -> float:
    """How long its input or output takes with nobody else on the air."""
    link = attempt.link
    if link.channel.coherence_s:
        return _through_blocks(attempt, up, link.channel.coherence_s, now)
    up_bps, down_bps = link.alone_bps(attempt.job, attempt.order, now)
    return transfer_time(attempt.input_bits, up_bps) if up else transfer_time(attempt.output_bits, down_bps)


def _through_blocks(attempt: Attempt, up: bool, coherence_s: float, now: float) -> float:
    link, order, bits = attempt.link, attempt.order, attempt.input_bits if up else attempt.output_bits
    gain, time_s, block = link.mean_gain(now), now, link.block(now) or 0
    while True:
        up_bps, down_bps = link.rates_bps(
            gain * link.fade(attempt.job, block), order.power_w, order.band_share
        )
        rate_bps = up_bps if up else down_bps
        block += 1
        if (needed_s := transfer_time(bits, rate_bps)) <= block * coherence_s - time_s:
            return time_s - now + needed_s
        bits, time_s = bits - rate_bps * (block * coherence_s - time_s), block * coherence_s
        link.world.check_horizon(time_s)
