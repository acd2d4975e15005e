"""How transfers use the air: each on its own band, or sharing their station's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim.formulas import transfer_time
from vecsim.world.clock import WORK, Alarm, Callbacks, Clock
from vecsim.world.sharing import Sharing

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.job import Job
    from vecsim.world.link import Link


class Band:
    """Every link has the whole band to itself. A transfer keeps the rate that it starts with."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._timers: dict[Attempt, Alarm] = {}

    def rates_bps(self, link: Link, job: Job, now: float) -> tuple[float, float]:
        """What a transfer up and one down would get now."""
        return link.rates_bps(job, now)

    def start(self, attempt: Attempt, up: bool, now: float, then: Callbacks) -> None:
        """Calls `then` with the attempt, whose `due_s` is the time, when its input or output has arrived."""
        due_s = now + airtime_s(attempt, up, now)
        if up or not attempt.link.follows:
            self.clock.set(attempt, due_s, WORK, then)
        else:  # a handover may start it again, and a silenced alarm cannot be set again
            self._timers[attempt] = self.clock.at(due_s, WORK, lambda _: self._arrive(attempt, due_s, then))

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        """Of an upload."""
        return attempt.due_s - now

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        """Stops a transfer, and returns the share of it that had been sent."""
        timer = self._timers.pop(attempt, attempt)
        timer.silence()
        return (now - since_s) / (timer.due_s - since_s) if timer.due_s > now else 1.0

    def _arrive(self, attempt: Attempt, now: float, then: Callbacks) -> None:
        self._timers.pop(attempt, None)
        attempt.due_s = now
        then[0](attempt)


class SharedBand(Band):
    """The uploads and downloads at one station divide its band equally."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._sharing: Sharing[Attempt] = Sharing(clock, 1.0, 1, self._finish)  # of seconds on the air
        self._transfers: dict[Attempt, tuple[float, Callbacks]] = {}

    def rates_bps(self, link: Link, job: Job, now: float) -> tuple[float, float]:
        up_bps, down_bps = link.rates_bps(job, now)
        users = len(self._transfers) + 1
        return up_bps / users, down_bps / users

    def start(self, attempt: Attempt, up: bool, now: float, then: Callbacks) -> None:
        alone_s = airtime_s(attempt, up, now)
        self._transfers[attempt] = alone_s, then
        self._sharing.add(attempt, alone_s, now)

    def time_left_s(self, attempt: Attempt, now: float) -> float:
        return self._sharing.time_left_s(attempt, now)

    def cancel(self, attempt: Attempt, since_s: float, now: float) -> float:
        alone_s, _ = self._transfers.pop(attempt)
        left_s = self._sharing.remove(attempt, now)
        return max(0.0, 1 - left_s / alone_s) if alone_s else 1.0

    def _finish(self, attempt: Attempt, now: float) -> None:
        attempt.due_s = now
        self._transfers.pop(attempt)[1][0](attempt)


def airtime_s(attempt: Attempt, up: bool, now: float) -> float:
    """How long its input or output takes with the band to itself."""
    link = attempt.link
    up_bps, down_bps = link.steady_bps or link.rates_bps(attempt.job, now)
    return transfer_time(attempt.input_bits, up_bps) if up else transfer_time(attempt.output_bits, down_bps)
