"""Deciding in rounds: all the tasks of one moment, or of one decision interval, together."""

from collections.abc import Callable
from math import ceil

from vecsim.errors import PolicyError
from vecsim.formulas.scalar import ROUND_DOWN
from vecsim.policy.base import CentralPolicy
from vecsim.policy.types import Request
from vecsim.world.decisions.agent import Agent
from vecsim.world.decisions.candidate import CandidateView, DecisionContext
from vecsim.world.kernel.calendar import DECIDE, Calendar, tick
from vecsim.world.tasks.job import Job

Ask = Callable[[Agent, Job, float], None]


class Rounds:
    """A central policy decides each round at once. Without one, each job is passed to `ask` in turn."""

    def __init__(
        self, calendar: Calendar, interval_s: float, central: CentralPolicy | None, ask: Ask
    ) -> None:
        self._calendar, self._interval_s, self._central, self._ask = calendar, interval_s, central, ask
        self._batch: list[tuple[Agent, Job]] = []

    def add(self, agent: Agent, job: Job, now: float) -> None:
        if not self._batch:
            due_s = (
                tick(0.0, self._interval_s, first_tick(self._interval_s, now)) if self._interval_s else now
            )
            self._calendar.call(max(now, due_s), DECIDE, self._decide)
        self._batch.append((agent, job))

    def _decide(self, now: float) -> None:
        batch, self._batch = self._batch, []
        for _, job in batch if len(batch) > 1 else []:
            job.has_rivals = True
        if self._central is not None:
            self._decide_centrally(self._central, batch, now)
        else:
            for agent, job in batch:
                self._ask(agent, job, now)

    def _decide_centrally(self, policy: CentralPolicy, batch: list[tuple[Agent, Job]], now: float) -> None:
        offers = [(agent, job, _own_candidates(agent, job, now)) for agent, job in batch]
        if not (offers := [offer for offer in offers if offer[1].lifecycle.open]):
            return
        try:
            decisions = list(policy.decide_batch([Request(job.task, [*views]) for _, job, views in offers]))
            if len(decisions) != len(offers):
                raise PolicyError(f"it made {len(decisions)} decisions for {len(offers)} tasks.")
        except Exception as error:
            raise offers[0][0].fault(offers[0][1], error) from error
        # All regrets come before any start, so that they are of the state that the policy saw.
        for (agent, job, views), decision in zip(offers, decisions, strict=True):
            if agent.wants_regret:
                agent.record_regret(job, views, decision, now)
        for (agent, job, views), decision in zip(offers, decisions, strict=True):
            if job.lifecycle.open:
                agent.conclude(job, views, decision, False, now)


def first_tick(interval_s: float, time_s: float) -> int:
    """The number of the first multiple of the interval that is not before this time."""
    return ceil(time_s / interval_s * ROUND_DOWN)


def _own_candidates(agent: Agent, job: Job, now: float) -> list[CandidateView]:
    """A vehicle may have several jobs in a batch, so they cannot share its views."""
    context = DecisionContext(agent.finder.context.visibility, job, now)
    return [CandidateView(view._allocation, context) for view in agent.finder.find(job, now)]
