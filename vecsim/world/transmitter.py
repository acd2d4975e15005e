"""A vehicle's radio, which sends one upload at a time, in order."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING

from vecsim.formulas import transfer_time
from vecsim.world.clock import WORK, Clock

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt


class Transmitter:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._sending: Attempt | None = None
        self._since_s = 0.0
        self._waiting: OrderedDict[Attempt, float] = OrderedDict()  # with the time each should take
        self._waiting_s = 0.0
        self._on_sent = [self._sent]

    def send(self, attempt: Attempt, now: float) -> None:
        duration_s = transfer_time(attempt.input_bits, attempt.link.uplink_bps(attempt.job, now))
        if self._sending is None:
            self._sending, self._since_s = attempt, now
            self._clock.set(attempt, now + duration_s, WORK, self._on_sent)
        else:
            self._waiting[attempt] = duration_s
            self._waiting_s += duration_s

    def cancel(self, attempt: Attempt, now: float) -> float:
        """Stops an upload, and returns how many of its bits had been sent."""
        if attempt is not self._sending:
            self._dequeue(attempt)
            return 0.0
        attempt.silence()
        share = (now - self._since_s) / (attempt.due_s - self._since_s) if attempt.due_s > now else 1.0
        self._send_next(now)
        return share * attempt.input_bits

    def wait_s(self, now: float) -> float:
        """How long an upload that came now would wait for the radio."""
        return 0.0 if self._sending is None else self._sending.due_s - now + self._waiting_s

    def _sent(self, attempt: Attempt) -> None:
        now = attempt.due_s
        if self._waiting:
            self._send_next(now)
        else:
            self._sending = None
        attempt.sent(now)

    def _send_next(self, now: float) -> None:
        self._sending = None
        if self._waiting:
            following = next(iter(self._waiting))
            self._dequeue(following)
            self.send(following, now)

    def _dequeue(self, attempt: Attempt) -> None:
        duration_s = self._waiting.pop(attempt)
        self._waiting_s = self._waiting_s - duration_s if self._waiting else 0.0
