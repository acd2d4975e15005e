"""SimPy's environment, with events at exact times and a fixed order within one moment."""

from collections.abc import Callable, Sequence
from heapq import heappush
from typing import Any

import simpy
from simpy.events import NORMAL, EventPriority

# The order within one moment. Work that ends just as its server leaves is done, and
# decisions see everyone who has entered and nobody who has left.
WORK = NORMAL
LEAVE, ENTER, BROADCAST, SLOT, RETRY, CREATE, DECIDE, SAMPLE = map(
    EventPriority, range(NORMAL + 1, NORMAL + 9)
)

Callbacks = Sequence[Callable[[Any], None]]


class Alarm(simpy.Event):
    """An event that `Clock.set` can schedule again once it has fired.

    A task that is its own alarm needs no new Timeout at each stage, which is much of the engine's speed.
    """

    __slots__ = ("callbacks", "due_s")
    _ok = True
    _value = None
    due_s: float

    def __init__(self) -> None:
        self.callbacks = []

    def silence(self) -> None:
        """Cancels it for good: SimPy keeps it in the queue, so it must never be set again."""
        self.callbacks = []


class Clock(simpy.Environment):
    def set(self, alarm: Alarm, time_s: float, priority: EventPriority, callbacks: Callbacks) -> None:
        # Environment.schedule takes a delay, and now + (time - now) can miss the moment by a rounding error.
        alarm.due_s = time_s
        alarm.callbacks = callbacks  # type: ignore[assignment]
        heappush(self._queue, (time_s, priority, next(self._eid), alarm))

    def at(self, time_s: float, priority: EventPriority, *callbacks: Callable[[Alarm], None]) -> Alarm:
        """A new event at that time, for a process to wait on or for callbacks."""
        alarm = Alarm()
        self.set(alarm, time_s, priority, list(callbacks))
        return alarm


def tick(start_s: float, interval_s: float, number: int) -> float:
    """A time in a periodic series, rounded so that 3 × 0.7 s is the same moment as 2.1 s."""
    return float(f"{start_s + number * interval_s:.15g}")
