"""The one path of a decision: candidates, decide, check, regret, start."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any, Final

from vecsim.errors import PolicyError
from vecsim.policy.base import BasePolicy
from vecsim.policy.types import Buffered, Decline, Outcome
from vecsim.world.decisions import moving
from vecsim.world.decisions.candidate import CandidateView
from vecsim.world.decisions.checks import allocations_for
from vecsim.world.decisions.division import Division
from vecsim.world.decisions.faults import PolicyFaults
from vecsim.world.decisions.finder import CandidateFinder
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt
from vecsim.world.tasks.failure import FailureCost
from vecsim.world.tasks.job import Job
from vecsim.world.tasks.lifecycle import Accounts, Owner, TaskLifecycle

_TIE: Final = 1e-10  # costs that differ by a smaller share differ by rounding alone
_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


class Agent(Owner):
    """A vehicle with its policy."""

    def __init__(
        self,
        vehicle: Node,
        accounts: Accounts,
        failure: FailureCost,
        policy: Any,
        finder: CandidateFinder,
        division: Division,
        faults: PolicyFaults,
        wants_regret: bool,
    ) -> None:
        super().__init__(vehicle, accounts, failure, type(policy).learn is not BasePolicy.learn)
        self.policy, self.finder, self.wants_regret = policy, finder, wants_regret
        self._division, self._faults = division, faults
        # A round or an environment that takes its jobs, and later has each found candidates and concluded.
        self.defer: Callable[[Agent, Job, float], None] | None = None

    def forget(self, lifecycle: TaskLifecycle) -> None:
        # Freed at the next decision instead, it would long have left the processor's cache.
        context = self.finder.context
        if context.job is not None and context.job.lifecycle is lifecycle:
            context.job = None

    def submit(self, job: Any, now: float) -> None:
        if self.defer is None:
            self.decide(job, now)
        else:
            self.defer(self, job, now)

    def decide(self, job: Job, now: float) -> None:
        """Asks the vehicle's own policy."""
        if views := self.finder.find(job, now):
            try:
                decision = self.policy.decide(job.task, views.copy())
            except Exception as error:
                raise self.fault(job, error) from error
            self.conclude(job, views, decision, self.wants_regret, now)

    def conclude(
        self, job: Job, views: list[CandidateView], decision: object, regret: bool, now: float
    ) -> None:
        """Checks a decision, records its regret if that is wanted, and starts it."""
        if regret:
            self.record_regret(job, views, decision, now)
        if type(decision) is CandidateView and decision in views and not decision._allocation.limited:
            job.start(decision._allocation, now)
        elif isinstance(decision, Decline):
            job.fail("declined", now)
        else:
            self._division.start(job, self._check(job, views, decision), now)

    def record_regret(self, job: Job, views: list[CandidateView], decision: object, now: float) -> None:
        """Of a task's first choice. It comes before the start, which changes the state."""
        if (chosen := self._plain_choice(job, views, decision)) is None:
            return
        best, least, own_cost = chosen.route, inf, inf
        for view in views:
            allocation = view._allocation
            cost = job.estimate(allocation, now)[3]
            if cost < least and job.affords(allocation, now):
                best, least = allocation.route, cost
            if allocation.route is chosen.route:
                own_cost = cost
        job.lifecycle.regret = regret = own_cost - least if own_cost - least > _TIE * abs(own_cost) else 0.0
        job.lifecycle.best = (best if regret else chosen.route).server.index

    def send_feedback(self, attempt: Attempt, cost: float) -> None:
        allocation = attempt.allocation
        fields = (
            attempt.join.task, allocation.route.name, allocation.route.server.kind, allocation.share,
            attempt.ended_s - attempt.decided_s, attempt.wait_s(), attempt.energy_j, attempt.payment, cost,
            attempt.reason,
        )  # fmt: skip
        try:
            self.policy.learn(_new_tuple(Outcome, fields))
        except Exception as error:
            raise self._faults.about(attempt.join.task, self.accounts.calendar.now, error) from error

    def transfer_s(self, bits: float, source: Any, target: Any) -> float:
        return moving.transfer_s(bits, source, target)

    def fault(self, job: Job, error: Exception) -> PolicyError:
        return self._faults.about(job.task, self.accounts.calendar.now, error)

    def _plain_choice(self, job: Job, views: list[CandidateView], decision: object) -> Allocation | None:
        """None where the choice was not one among the candidates as they were offered, and so has no regret.

        The best place for a step depends on those after it, and a share of a round on the others' choices.
        """
        if job.avoid or job.task.step is not None or isinstance(decision, (Decline, Buffered)):
            return None
        if job.has_rivals and any(view._allocation.route.is_divided for view in views):
            return None
        if type(decision) is CandidateView and decision in views:
            return decision._allocation
        parts = self._check(job, views, decision)
        return parts[0] if len(parts) == 1 and not parts[0].names_settings() else None

    def _check(self, job: Job, views: list[CandidateView], decision: object) -> list[Allocation]:
        try:
            return allocations_for(job.task, views, decision, {})
        except PolicyError as error:
            raise self.fault(job, error) from None
