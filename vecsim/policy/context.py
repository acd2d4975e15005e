"""What the run offers to a policy besides its candidates."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from vecsim import formulas
from vecsim.errors import PolicyError
from vecsim.policy.types import CostFunction, Decision, Estimate, Request, Task, WorldView

_NO_RUN = "it is not in a running world."


class Reasons(NamedTuple):
    """What a policy gave to `explain`."""

    task: Task
    time_s: float
    name: str
    scores: list[tuple[str, float]]  # by the candidate's name


Listener = Callable[[Reasons], None]


class Outline(NamedTuple):
    """What a run's scenario fixes, and any policy may know."""

    interval_s: float  # between rounds
    revealed: tuple[str, ...]
    fades_by_task: bool  # so that a link has no gain without a task
    fleet: list[str] | None  # the vehicles that make tasks, unless traffic sets who they are
    stations: list[str] | None  # likewise, those that vehicles reach by radio
    subchannels: int  # the most that a station has
    unavailable: dict[str, str]  # the controls that would have no effect, and why


class Context:
    """A stand-in for a run, in which a policy's constructor can be tried. The engine extends it."""

    run = 0
    cost: CostFunction
    listener: Listener | None = None
    published: Mapping[str, Any] = MappingProxyType({})

    def __init__(self) -> None:
        self.cost = formulas.weighted_cost(1.0, 0.0, 0.0)

    def now_s(self) -> float:
        return 0.0

    def battery_j(self) -> float:
        return float("inf")

    def candidate_names(self) -> list[str]:
        return []

    def time_left(self) -> float:
        """As a share of the scenario's duration."""
        return 1.0

    def outline(self) -> Outline:
        raise PolicyError(_NO_RUN)

    def world(self) -> WorldView:
        raise PolicyError(_NO_RUN)

    def estimates(self, requests: list[Request], decisions: list[Decision]) -> list[Estimate]:
        raise PolicyError(_NO_RUN)

    def log(self, name: str, value: float, step: float) -> None:
        pass

    def progress(self, share: float) -> None:
        pass

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a copy of a policy lives in the same run

    def __reduce__(self) -> tuple[Any, ...]:
        return Detached, (self.run, self.now_s(), self.battery_j())


class Detached(Context):
    """What is left of a run in a pickled policy: the clock and the battery stay as they were."""

    def __init__(self, run: int, now_s: float, battery_j: float) -> None:
        super().__init__()
        self.run, self._now_s, self._battery_j = run, now_s, battery_j

    def now_s(self) -> float:
        return self._now_s

    def battery_j(self) -> float:
        return self._battery_j
