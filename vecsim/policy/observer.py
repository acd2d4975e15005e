"""A decision as a vector of fixed length, for a neural network."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vecsim.policy.context import Context
from vecsim.policy.features import KINDS, Features
from vecsim.policy.types import Candidate, CostFunction, Outcome, Task

Observation = NDArray[np.float32]

_FLOAT32 = np.dtype(np.float32)


class Observer:
    """One vehicle's view of its decisions. Extend it to observe something else.

    Each number is x / (x + what is usual), so it lies from 0 to 1 at any scale. docs/rl.md lists them.
    """

    TASK = ("cycles", "input", "urgency", "retry")
    SLOT = ("allowed", *KINDS, "distance", "queue", "novelty", "service", "expense", "backlog")
    low, high = 0.0, 1.0
    _context = Context()  # a `SlotPolicy` gives it the run's

    def __init__(self, cost: CostFunction) -> None:
        self.cost = cost
        self._features = Features()

    def size(self, slots: int) -> int:
        return len(self.TASK) + slots * len(self.SLOT) + 1

    @property
    def time_left(self) -> float:
        """As a share of the scenario's duration. It is the last number of the default observation."""
        return self._context.time_left()

    def observe(self, task: Task, slots: Sequence[Candidate | None]) -> Observation:
        packed = self._features.packed(task, [*slots], self.cost, self._context.time_left())
        return np.frombuffer(packed, _FLOAT32)

    def learn(self, outcome: Outcome) -> None:
        self._features.learn(outcome)
