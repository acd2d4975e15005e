"""The classes that policies extend."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import nan
from typing import TYPE_CHECKING, Any, ClassVar, Self

from vecsim.errors import PolicyError
from vecsim.policy.context import Context, Reasons
from vecsim.policy.members import FROM_CONTEXT, new_member, restored
from vecsim.policy.types import Candidate, CostFunction, Decision, Estimate, Outcome, Request, Task, WorldView

if TYPE_CHECKING:
    import simpy
    from numpy.random import Generator


class BasePolicy:
    """What all policies have. The attributes are set before `__init__` runs, so it may use them."""

    oracle: ClassVar[bool] = False  # True lets it see the true state, and marks it so in every output
    needs: ClassVar[tuple[str, ...]] = ()  # what the scenario must have; docs/policies.md lists the names
    writes: ClassVar[tuple[str, ...]] = ()  # Path parameters that it writes to; the others are inputs

    rng: Generator
    cost: CostFunction  # the scenario's: cost(task, latency_s, energy_j, payment)
    run: int  # which replication this is, from 0
    has_battery: bool
    published: Mapping[str, Any]  # what the scenario's `radio.rates` plug-in tells all policies
    explaining = False  # whether anyone listens to `explain`
    _context: Context

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """A call of the class makes a member of the policy whose `__init__` is running."""
        if (args or kwargs) and cls.__init__ is object.__init__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        member: Self = new_member(cls)
        return member

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.__getstate__()
        if isinstance(state, dict):
            state = {name: value for name, value in state.items() if name not in FROM_CONTEXT}
        context = getattr(self, "_context", None)
        return (restored, (type(self), context), state) if context else (object.__new__, (type(self),), state)

    @property
    def now_s(self) -> float:
        return self._context.now_s()

    @property
    def battery_j(self) -> float:
        """The charge of its vehicle; inf if that has no battery, or for a central policy."""
        return self._context.battery_j()

    def control(self, env: simpy.Environment, world: WorldView) -> Iterator[simpy.Event]:
        """A SimPy process that runs beside the decisions, from time 0 until `duration`."""
        yield from ()

    def on_slot(self, number: int) -> None:
        """Called at the start of each slot, before that moment's tasks are made."""

    def learn(self, outcome: Outcome) -> None:
        """Called when an attempt ends, which can be several decisions later."""

    def finish(self) -> None:
        """Called once, after the run's last task has ended."""

    def explain(
        self, task: Task, servers: Iterable[Candidate], scores: Iterable[float], name: str = "score"
    ) -> None:
        """Attaches a score for each candidate to the decision. They are read only if someone listens."""
        if (listener := self._context.listener) is not None:
            pairs = [(server.name, float(score)) for server, score in zip(servers, scores, strict=True)]
            listener(Reasons(task, self.now_s, name, pairs))

    def log(self, name: str, value: float, step: float = nan) -> None:
        """Adds a row to the `log` table. Each name gets a figure, over `step` or else over time."""
        self._context.log(str(name), float(value), float(step))

    def progress(self, share: float) -> None:
        """Shows beside the progress bar how far long work, such as training, has come."""
        self._context.progress(share)


class Policy(BasePolicy, ABC):
    """Places the tasks of one vehicle. Each vehicle gets its own instance in each run."""

    @abstractmethod
    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        """Choose among those in reach: never none, and the vehicle itself first if it can compute."""


class CentralPolicy(BasePolicy, ABC):
    """Places the tasks of all vehicles. There is one instance in each run."""

    every_round: ClassVar[bool] = False  # True has it asked in rounds with no tasks too, until `duration`

    @abstractmethod
    def decide_batch(self, requests: list[Request]) -> Sequence[Decision]:
        """One decision for each task of a moment or a decision interval, in the same order."""

    def evaluate(self, requests: Sequence[Request], decisions: Sequence[Decision]) -> float:
        """What these tasks would cost together, from what it may know. It is inf if they break a limit."""
        return sum([each.cost for each in CentralPolicy.estimates(self, requests, decisions)], 0.0)

    def estimates(self, requests: Sequence[Request], decisions: Sequence[Decision]) -> list[Estimate]:
        """As `evaluate`, for each task. Nothing is carried out."""
        if isinstance(requests, Request):
            raise PolicyError(
                "evaluate() takes a list of requests and a list of decisions, even for one task."
            )
        return self._context.estimates([*requests], [*decisions])
