"""SimPy's environment, with events at exact times and a fixed order within one moment."""

from collections.abc import Callable, Generator
from heapq import heappop, heappush, heappushpop
from math import inf
from typing import Any, ClassVar, Final

import simpy

# The order within one moment. Work that ends just as its server leaves is done, and
# decisions see everyone who has entered and nobody who has left.
WORK: Final = 1  # SimPy's normal priority
LEAVE: Final = 2  # also outages and drops at a deadline
PART: Final = 3  # links that break
ENTER: Final = 4
BROADCAST: Final = 5
SLOT: Final = 6
RETRY: Final = 7
CREATE: Final = 8
DECIDE: Final = 9
DIVIDE: Final = 10  # reserved CPUs and bands
SAMPLE: Final = 11

Callbacks = list[Callable[[Any], None]]


class Alarm:
    """A SimPy event that has succeeded in advance, and that `Clock.set` can schedule again once it has fired.

    A task that is its own alarm needs no new Timeout at each stage, which is much of the engine's speed.
    It has the attributes that SimPy reads instead of extending simpy.Event, so that it can be compiled.
    """

    __slots__ = ("callbacks", "due_s")
    _ok: ClassVar[bool] = True
    _value: ClassVar[object] = None
    callbacks: Any  # SimPy sets this to None when it fires
    due_s: float

    def __init__(self) -> None:
        self.callbacks, self.due_s = (), 0.0

    def silence(self) -> None:
        """Cancels it for good: SimPy keeps it in the queue, so it must never be set again."""
        self.callbacks = ()


Process = Generator[Alarm, None, None]


class Clock:
    def __init__(self) -> None:
        self._env = env = simpy.Environment(0.0)
        self.step: Callable[[], None] = env.step
        self._queue: list[Any] = env._queue
        self._order = 1 << 28  # breaks ties, above the numbers that SimPy gives its own few events
        # Every vehicle has a next task, and in SimPy's queue they would slow each event. So they wait here,
        # and each one that fires is replaced there by the earliest.
        self._arrivals: list[tuple[float, int, int, Alarm]] = []
        self._arrival_queued_s = inf  # the time of one that is there, and no later than any here

    @property
    def now(self) -> float:
        return self._env.now

    @property
    def next_s(self) -> float:
        return self._env.peek()

    def process(self, generator: Any) -> None:
        self._env.process(generator)

    def set(self, alarm: Alarm, time_s: float, priority: int, callbacks: Callbacks) -> None:
        # Environment.schedule takes a delay, and now + (time - now) can miss the moment by a rounding error.
        alarm.due_s = time_s
        alarm.callbacks = callbacks
        self._order = order = self._order + 1
        heappush(self._queue, (time_s, priority, order, alarm))

    def first_arrival(self, alarm: Alarm, time_s: float, callbacks: Callbacks) -> None:
        alarm.due_s, alarm.callbacks = time_s, callbacks
        self._order += 1
        heappush(
            self._queue if time_s < self._arrival_queued_s else self._arrivals,
            (time_s, CREATE, self._order, alarm),
        )
        self._arrival_queued_s = min(time_s, self._arrival_queued_s)

    def next_arrival(self, alarm: Alarm, time_s: float, callbacks: Callbacks) -> None:
        """An arrival that fires must call this or `last_arrival`."""
        alarm.due_s, alarm.callbacks = time_s, callbacks
        self._order = order = self._order + 1
        earliest = heappushpop(self._arrivals, (time_s, CREATE, order, alarm))
        heappush(self._queue, earliest)
        self._arrival_queued_s = earliest[0]

    def last_arrival(self) -> None:
        self._arrival_queued_s = self._arrivals[0][0] if self._arrivals else inf
        if self._arrivals:
            heappush(self._queue, heappop(self._arrivals))

    def at(self, time_s: float, priority: int, *callbacks: Callable[[Alarm], None]) -> Alarm:
        """A new event at that time, for a process to wait on or for callbacks."""
        alarm = Alarm()
        self.set(alarm, time_s, priority, list(callbacks))
        return alarm

    def run_until(self, time_s: float) -> None:
        end, step = self.at(time_s, SAMPLE), self.step
        while end.callbacks is not None:
            step()


def tick(start_s: float, interval_s: float, number: int) -> float:
    """A time in a periodic series, rounded so that 3 × 0.7 s is the same moment as 2.1 s."""
    return float(f"{start_s + number * interval_s:.15g}")
