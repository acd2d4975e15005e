"""SimPy's environment, with its events on the calendar beside the engine's timers."""

from collections.abc import Generator
from functools import partial
from math import inf, isnan
from typing import Any

import simpy
from simpy.core import EmptySchedule, SimTime, StopSimulation
from simpy.events import NORMAL, EventPriority

from vecsim.errors import InputError
from vecsim.world.kernel.native_calendar import new_calendar

Process = Generator[simpy.Event, Any, None]

MOST_EVENTS_AT_ONCE = 1_000_000


class Moment(simpy.Event):
    """An event at an exact time and priority. A timeout would miss it, as now + (time − now) is rounded."""

    def __init__(self, env: simpy.Environment, time_s: float, priority: int) -> None:
        super().__init__(env)
        self.time_s, self.priority = time_s, priority
        self.succeed()


class Environment(simpy.Environment):
    """It replaces four public methods. From `closes_s` on, only the engine's moments and failures happen."""

    def __init__(self, initial_time: SimTime = 0, closes_s: float = inf) -> None:
        super().__init__(initial_time)
        self.calendar, self._closes_s = new_calendar(), closes_s
        self.calendar.now = float(initial_time)
        self._latest_s, self._at_once = -inf, 0

    @property
    def now(self) -> float:
        return self.calendar.now

    def at(self, time_s: float, priority: int) -> Moment:
        return Moment(self, time_s, priority)

    def schedule(self, event: simpy.Event, priority: EventPriority = NORMAL, delay: SimTime = 0) -> None:
        if isinstance(event, Moment) and priority == NORMAL:
            self.calendar.call(event.time_s, event.priority, partial(self.process_event, event))
            return
        self._check_progress(time_s := float(self.now + delay))
        if time_s < self._closes_s or not event.ok:
            self.calendar.call(time_s, priority, partial(self.process_event, event))

    def peek(self) -> float:
        return self.calendar.next_s()

    def step(self) -> None:
        if self.calendar.next_s() == inf:
            raise EmptySchedule
        self.calendar.run(inf, only_one=True)

    def process_event(self, event: simpy.Event, now: float) -> None:
        callbacks, event.callbacks = event.callbacks, None  # type: ignore[assignment]
        for number, callback in enumerate(callbacks, 1):
            try:
                callback(event)
            except StopSimulation:  # the others are called when the simulation goes on
                event.callbacks = callbacks[number:]
                self.schedule(event, EventPriority(-1))
                raise
        if not (event.ok or event.defused):
            error: Any = event.value
            raise type(error)(*error.args) from error  # a copy, as in SimPy

    def _check_progress(self, time_s: float) -> None:
        if isnan(time_s):
            raise ValueError("a delay must be a number, not nan.")
        if self._latest_s != self.now:
            self._latest_s, self._at_once = self.now, 0
        self._at_once += 1
        if self._at_once > MOST_EVENTS_AT_ONCE:
            raise InputError(
                f"over {MOST_EVENTS_AT_ONCE:,} events at {self.now:g} s. Let time pass in each loop."
            )
