"""What the run offers to a policy besides its candidates."""

from collections.abc import Callable
from typing import NamedTuple

from vecsim import formulas
from vecsim.policy.types import CostFunction, Task


class Reasons(NamedTuple):
    """What a policy gave to `explain`."""

    task: Task
    time_s: float
    name: str
    scores: list[tuple[str, float]]  # by the candidate's name


Listener = Callable[[Reasons], None]


class Context:
    """A stand-in for a run, in which a policy's constructor can be tried. The engine extends it."""

    run = 0
    cost: CostFunction
    listener: Listener | None = None

    def __init__(self) -> None:
        self.cost = formulas.weighted_cost(1.0, 0.0, 0.0)

    def now_s(self) -> float:
        return 0.0

    def battery_j(self) -> float:
        return float("inf")

    def candidate_names(self) -> list[str]:
        return []

    def log(self, name: str, value: float, step: float) -> None:
        pass

    def progress(self, share: float) -> None:
        pass
