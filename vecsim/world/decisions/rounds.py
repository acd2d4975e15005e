"""Deciding in rounds: all the tasks of one moment, or of one decision interval, together."""

from collections.abc import Callable
from math import ceil
from typing import Any, Final

from vecsim.errors import PolicyError
from vecsim.formulas.scalar import ROUND_DOWN
from vecsim.policy.base import CentralPolicy
from vecsim.policy.types import Request
from vecsim.world.decisions.agent import Agent
from vecsim.world.decisions.candidate import CandidateView, DecisionContext
from vecsim.world.decisions.faults import PolicyFaults
from vecsim.world.kernel.calendar import DECIDE, Calendar, Timer, tick
from vecsim.world.tasks.job import Job

Ask = Callable[[Agent, Job, float], None]

_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


class Batch:
    """The tasks of a round that a central policy decides, with their candidates."""

    def __init__(self, waiting: list[tuple[Agent, Job]], now: float) -> None:
        offers = [(agent, job, _own_candidates(agent, job, now)) for agent, job in waiting]
        self._offers, self._now = [offer for offer in offers if offer[1].lifecycle.open], now
        self.requests: list[Request] = [
            _new_tuple(Request, (job.task, views.copy())) for _, job, views in self._offers
        ]

    def conclude(self, decisions: list[Any]) -> None:
        # All regrets come before any start, so that they are of the state that the policy saw.
        for number, (agent, job, views) in enumerate(self._offers):
            if agent.wants_regret:
                agent.record_regret(job, views, decisions[number], self._now)
        for number, (agent, job, views) in enumerate(self._offers):
            if job.lifecycle.open:
                agent.conclude(job, views, decisions[number], False, self._now)


class Rounds(Timer):
    """A central policy decides each round at once. Without one, each job is passed to `ask` in turn."""

    def __init__(
        self,
        calendar: Calendar,
        interval_s: float,
        central: CentralPolicy | None,
        ask: Ask,
        faults: PolicyFaults,
    ) -> None:
        super().__init__()
        self._calendar, self._interval_s, self._central, self._ask = calendar, interval_s, central, ask
        self._faults = faults
        self._waiting: list[tuple[Agent, Job]] = []
        self._held_until_s = 0.0  # before then, a round is held even if it has no tasks
        self.defer: Callable[[Batch], None] | None = None  # an environment, in the central policy's place

    def hold_all(self, until_s: float) -> None:
        self._held_until_s = until_s
        self._calendar.set(self, 0.0, DECIDE)

    def add(self, agent: Agent, job: Job, now: float) -> None:
        if not self._waiting:
            interval_s = self._interval_s
            due_s = max(now, tick(0.0, interval_s, first_tick(interval_s, now))) if interval_s else now
            if not (self.order and self.due_s <= due_s):
                self._calendar.set(self, due_s, DECIDE)
        self._waiting.append((agent, job))

    def fire(self, now: float) -> None:
        waiting, self._waiting, is_held = self._waiting, [], now < self._held_until_s
        if is_held:
            next_s = tick(0.0, self._interval_s, first_tick(self._interval_s, now) + 1)
            if next_s < self._held_until_s:
                self._calendar.set(self, next_s, DECIDE)
        for _, job in waiting if len(waiting) > 1 else []:
            job.has_rivals = True
        if self._central is None:
            for agent, job in waiting:
                self._ask(agent, job, now)
        elif (batch := Batch(waiting, now)).requests or is_held:
            if self.defer is None:
                batch.conclude(self._decisions(self._central, batch.requests, now))
            else:
                self.defer(batch)

    def _decisions(self, policy: CentralPolicy, requests: list[Request], now: float) -> list[Any]:
        try:
            decisions = list(policy.decide_batch(requests.copy()))
            if len(decisions) != len(requests):
                raise PolicyError(f"it made {len(decisions)} decisions for {len(requests)} tasks.")
        except Exception as error:
            if not requests:
                raise self._faults.at(f"{now:g} s", error) from error
            raise self._faults.about(requests[0].task, now, error) from error
        return decisions


def first_tick(interval_s: float, time_s: float) -> int:
    """The number of the first multiple of the interval that is not before this time."""
    return ceil(time_s / interval_s * ROUND_DOWN)


def _own_candidates(agent: Agent, job: Job, now: float) -> list[CandidateView]:
    """A vehicle may have several jobs in a batch, so they cannot share its views."""
    context = DecisionContext(agent.finder.context.visibility, job, now)
    return [CandidateView(view._allocation, context) for view in agent.finder.find(job, now)]
