"""How transfers use the air: each on its own band, or on a share of their station's."""

from __future__ import annotations

from functools import partial
from math import isnan, nan
from typing import TYPE_CHECKING

from vecsim.formulas import transfer_time
from vecsim.world.attempt import ON_DELIVERY, ON_SENT, Attempt
from vecsim.world.clock import WORK, Alarm, Clock
from vecsim.world.orders import Order
from vecsim.world.pool import Pool
from vecsim.world.sharing import Sharing

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.link import Link


class Band:
    """A transfer keeps the rate that it starts with.

    Every link has the whole band to itself. Or, if it is `reserved`, each upload holds a share of it from
    the decision until it has been sent.
    """

    def __init__(self, clock: Clock, reserved: bool = False) -> None:
        self.clock, self.reserved = clock, reserved
        self.shares = Pool(1.0)
        self._timers: dict[Attempt, Alarm] = {}

    def rates_bps(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        """What a transfer up and one down would get now. The first is 0 if an upload would be turned away."""
        return link.alone_bps(job, order, now)

    def start(self, attempt: Attempt, up: bool, now: float) -> None:
        """Sends the attempt's input or output, and tells it when that has been `transferred`."""
        due_s = now + airtime_s(attempt, up, now)
        if up or not attempt.link.follows:
            self.clock.set(attempt, due_s, WORK, ON_SENT if up else ON_DELIVERY)
        else:  # a handover may start it again, and a silenced alarm cannot be set again
            self._timers[attempt] = self.clock.at(due_s, WORK, partial(self._arrive, attempt))

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        """Of an upload."""
        return attempt.due_s - now

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        """Stops a transfer, and returns the share of it that had been sent."""
        timer = self._timers.pop(attempt, attempt)
        timer.silence()
        return (now - since_s) / (timer.due_s - since_s) if timer.due_s > now else 1.0

    def _arrive(self, attempt: Attempt, timer: Alarm) -> None:
        del self._timers[attempt]
        attempt.transferred(timer.due_s)


class SharedBand(Band):
    """The uploads and downloads at one station divide its band equally."""

    def __init__(self, clock: Clock, limit: float) -> None:
        super().__init__(clock)
        self._limit = limit
        self._sharing = Sharing(clock, 1.0, 1, Attempt.transferred)  # of seconds on the air

    def rates_bps(self, link: Link, job: Job, order: Order, now: float) -> tuple[float, float]:
        up_bps, down_bps = link.alone_bps(job, order, now)
        users = self._sharing.size + 1
        return 0.0 if users > self._limit else up_bps / users, down_bps / users

    def start(self, attempt: Attempt, up: bool, now: float) -> None:
        if up and self._sharing.size >= self._limit:
            attempt.mark = nan
            attempt.turn_away(now)
        else:
            attempt.alone_s = airtime_s(attempt, up, now)
            self._sharing.add(attempt, attempt.alone_s, now)

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        return 0.0 if isnan(attempt.mark) else self._sharing.time_left_s(attempt, now)

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        if isnan(attempt.mark):
            return 0.0  # it was turned away
        left_s = self._sharing.remove(attempt, now)
        return max(0.0, 1 - left_s / attempt.alone_s) if attempt.alone_s else 1.0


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
