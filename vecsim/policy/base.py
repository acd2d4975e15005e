"""The classes that policies extend."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from vecsim.policy.types import Candidate, CostFunction, Decision, Outcome, Request, Task

if TYPE_CHECKING:
    from numpy.random import Generator


class BasePolicy:
    """What all policies have. The attributes are set before `__init__` runs, so it may use them."""

    oracle: ClassVar[bool] = False  # True lets it see the true state, and marks it so in every output

    rng: Generator
    cost: CostFunction  # the scenario's: cost(task, latency_s, energy_j)

    def learn(self, outcome: Outcome) -> None:
        """Called when an attempt ends, which can be several decisions later."""


class Policy(BasePolicy, ABC):
    """Places the tasks of one vehicle. Each vehicle gets its own instance in each run."""

    @abstractmethod
    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        """Choose among those in reach: never none, and the vehicle itself first if it can compute."""


class CentralPolicy(BasePolicy, ABC):
    """Places the tasks of all vehicles. There is one instance in each run."""

    @abstractmethod
    def decide_batch(self, requests: list[Request]) -> Sequence[Decision]:
        """One decision for each task of a moment or a decision interval, in the same order."""
