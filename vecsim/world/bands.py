"""How transfers use the air: each on its own band, or on a share of their station's."""

from __future__ import annotations

from functools import partial
from math import isnan, nan
from typing import TYPE_CHECKING

from vecsim.world.attempt import ON_DELIVERY, ON_SENT, Attempt
from vecsim.world.clock import WORK, Alarm, Clock
from vecsim.world.orders import Order
from vecsim.world.pool import Pool
from vecsim.world.radio_link import ALONE, Load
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

    def admits(self) -> bool:
        """Whether it would take an upload now."""
        return True

    def load(self, link: Link, up: bool, now: float) -> Load:
        """What a transfer that started now would meet."""
        return ALONE

    def rate_bps(self, link: Link, job: Job, order: Order, up: bool, now: float) -> float:
        """What a transfer would get now. It is 0 for an upload that would be turned away."""
        if up and not self.admits():
            return 0.0
        return link.present_bps(job, order, up, now, self.load(link, up, now))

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

    def admits(self) -> bool:
        return self._sharing.size < self._limit

    def load(self, link: Link, up: bool, now: float) -> Load:
        return 1 / (self._sharing.size + 1), 0.0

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
    bits = attempt.input_bits if up else attempt.output_bits
    return attempt.link.airtime_s(attempt.job, attempt.order, bits, up, now, now)
