"""Resources, and the work that passes through them."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from vecsim.policy.types import Task
from vecsim.world.kernel.calendar import WORK, Calendar, Timer


class Work(Timer):
    """An amount for one resource to serve. It is its own timer for the end of that."""

    __slots__ = ("amount", "cpu_hz", "mark", "ran_hz", "resource", "started_s")
    resource: Resource[Any]
    amount: float  # bits or cycles
    cpu_hz: float  # the slice or clock that was chosen for it, or 0
    ran_hz: float  # on a CPU whose speed has changed, the constant clock that takes the same energy; else 0
    started_s: float  # when it first ran on a CPU
    mark: float  # while it is in a `Sharing`

    def fire(self, now: float) -> None:
        self.resource.finish(self, now)

    def task(self) -> Task:
        """What a scheduler ranks."""
        raise NotImplementedError

    def proceed(self, now: float) -> None:
        """The resource has served it."""
        raise NotImplementedError

    def refuse(self, now: float) -> None:
        """The resource is full."""
        raise NotImplementedError


W = TypeVar("W", bound=Work)


class Resource(Generic[W]):
    """It knows nothing of policies, or of what comes before or after it."""

    def __init__(self, calendar: Calendar) -> None:
        self.calendar = calendar
        self.watchers: dict[Timer, None] = {}  # they fire whenever the rate of some work has changed

    def start(self, work: W, now: float) -> None:
        """Takes the work, and sees to it that the work fires when it has been served."""
        raise NotImplementedError

    def finish(self, work: W, now: float) -> None:
        work.proceed(now)

    def cancel(self, work: W, now: float) -> float:
        """Frees what the work holds, and returns the amount that had been served."""
        return 0.0

    def estimate_s(self, work: W, start_s: float, now: float) -> float:
        """How long it would take from `start_s`, with all else as it is now; inf if it would be refused."""
        raise NotImplementedError

    def progress(self, work: W, now: float) -> tuple[float, float]:
        """The amount that has been served, and how much a second is being served now."""
        return 0.0, 0.0


class Delay(Resource[Work]):
    """A fixed time, for any amount and any number at once."""

    def __init__(self, calendar: Calendar, delay_s: float) -> None:
        super().__init__(calendar)
        self.delay_s = delay_s

    def start(self, work: Work, now: float) -> None:
        self.calendar.set(work, now + self.delay_s, WORK)

    def estimate_s(self, work: Work, start_s: float, now: float) -> float:
        return self.delay_s
