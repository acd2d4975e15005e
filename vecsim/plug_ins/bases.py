"""The classes that plug-ins other than policies extend."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from vecsim.policy.types import CostFunction, Task, Transmission, WorldView

if TYPE_CHECKING:
    from numpy.random import Generator
    from simpy import Environment, Event


class Cost(ABC):
    """What a task costs. Summaries, the oracle, regret and learners all use it."""

    weighted: CostFunction  # the scenario's weighted sum, to build on

    @abstractmethod
    def cost(self, task: Task, latency_s: float, energy_j: float, payment: float) -> float:
        """Lower is better. It is also asked about what never happens, so it must keep no state."""


class Mobility(ABC):
    """How the members of a group move."""

    @abstractmethod
    def waypoints(self, start: tuple[float, float], rng: Generator) -> Iterable[tuple[float, float, float]]:
        """One node's (time_s, x_m, y_m), in rising time and perhaps without end. `rng` is the node's own."""


class PathLoss(ABC):
    """How a signal weakens with distance."""

    @abstractmethod
    def gain(self, distance_m: float) -> float:
        """The share of the power that arrives, from 1 m on. It must never rise with distance."""


class Process(ABC):
    """A SimPy process that is part of the world, and so runs beside every policy."""

    rng: Generator  # its own, and set before `__init__` runs

    @abstractmethod
    def run(self, env: Environment, world: WorldView) -> Iterator[Event]:
        """A generator of SimPy events. It runs from time 0 until `duration`."""


class Rates(ABC):
    """The rates of all transfers that are on the air together: for MIMO, a reflecting surface or a table."""

    rng: Generator  # its own, and set before `__init__` runs, as is the next
    published: dict[str, Any]  # what it puts here, policies can read
    world: WorldView  # the true one, from the first `on_slot` on

    def on_slot(self, number: int) -> None:
        """Called at time 0, and at the start of each later slot. Draw and change state only here."""

    @abstractmethod
    def rates(self, transfers: list[Transmission]) -> Iterable[float]:
        """In bit/s, one for each. It is also asked about what never happens, so it must change nothing."""


class Scheduler(ABC):
    """The order of one node's queue."""

    @abstractmethod
    def rank(self, task: Task) -> float:
        """The lowest rank runs next. It is also asked for estimates, so it must keep no state."""
