"""A vehicle's radio, which sends one upload at a time, in order."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING

from vecsim.world.bands import airtime_s

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt


class Transmitter:
    def __init__(self) -> None:
        self.sending: Attempt | None = None
        self.waiting: OrderedDict[Attempt, float] = OrderedDict()  # with the time each should take
        self._waiting_s = 0.0

    def send(self, attempt: Attempt, now: float) -> None:
        if self.sending is None:
            self.sending, attempt.aired_s = attempt, now
            attempt.link.band.start(attempt, True, now)
        else:
            self.waiting[attempt] = duration_s = airtime_s(attempt, True, now)
            self._waiting_s += duration_s

    def cancel(self, attempt: Attempt, now: float) -> float:
        """Stops an upload, and returns how many of its bits had been sent."""
        if attempt is not self.sending:
            self._dequeue(attempt)
            return 0.0
        share = attempt.link.band.cancel(attempt, attempt.aired_s, now)
        self.send_next(now)
        return share * attempt.input_bits

    def wait_s(self, now: float) -> float:
        """How long an upload that came now would wait for the radio."""
        sending = self.sending
        return 0.0 if sending is None else sending.link.band.time_left_s(sending, now) + self._waiting_s

    def send_next(self, now: float) -> None:
        self.sending = None
        if self.waiting:
            following = next(iter(self.waiting))
            self._dequeue(following)
            self.send(following, now)

    def _dequeue(self, attempt: Attempt) -> None:
        duration_s = self.waiting.pop(attempt)
        self._waiting_s = self._waiting_s - duration_s if self.waiting else 0.0
