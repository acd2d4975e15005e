"""A vehicle's side of a decision: who is in reach, what the policy says, and carrying that out."""

from __future__ import annotations

from collections.abc import Callable
from math import fsum
from numbers import Real
from typing import TYPE_CHECKING, Any

from vecsim.errors import PolicyError
from vecsim.policy.base import BasePolicy
from vecsim.policy.loading import describe
from vecsim.policy.types import Decline, Outcome, Part
from vecsim.world.attempt import Attempt
from vecsim.world.link import Link
from vecsim.world.reach import Reach
from vecsim.world.view import View

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node

_ROUNDING = 1e-6  # room for single-precision shares from a neural network


class Agent:
    def __init__(self, vehicle: Node, policy: Any) -> None:
        self.vehicle, self.policy = vehicle, policy
        self.world = vehicle.world
        self.reach = Reach(vehicle)
        self.learns = type(policy).learn is not BasePolicy.learn
        self._regret = self.world.scenario.regret
        # Where a job goes to be decided. Whoever replaces this must later call `offer`, then `place`.
        self.submit: Callable[[Job, float], None] = self.decide

    def decide(self, job: Job, now: float) -> None:
        """Asks the vehicle's own policy."""
        if views := self.offer(job, now):
            try:
                decision = self.policy.decide(job.task, views.copy())
            except Exception as error:
                raise self.fault(job, error) from error
            self.place(job, views, decision, now)

    def offer(self, job: Job, now: float) -> list[View]:
        """The job's candidates. With none, the task has failed."""
        if job.avoid and not job.whole.open:
            return []  # another share failed while this one waited
        views = self.reach.candidates(job, now)
        if not views:
            self.world.ledger.stranded(job, now)
        return views

    def place(self, job: Job, views: list[View], decision: object, now: float) -> None:
        if type(decision) is View and decision in views:
            if self._regret:
                self._judge(job, views, decision._link, now)
            Attempt(job, decision._link, 1.0, now)
        elif isinstance(decision, Decline):
            self.world.ledger.fail(job, "declined", now)
        else:
            shares = self._shares(job, views, decision)
            if self._regret and len(shares) == 1:
                self._judge(job, views, shares[0][0], now)
            job.whole.open += len(shares) - 1
            for link, share in shares:
                Attempt(job, link, share, now)

    def teach(self, attempt: Attempt, cost: float) -> None:
        server, job = attempt.link.server, attempt.job
        latency_s = attempt.ended_s - attempt.decided_s
        outcome = Outcome(
            job.task,
            server.name,
            server.kind,
            attempt.share,
            latency_s,
            attempt.wait_s,
            attempt.energy_j,
            cost,
            attempt.reason,
        )
        try:
            self.policy.learn(outcome)
        except Exception as error:
            raise self.fault(job, error) from error

    def fault(self, job: Job, problem: Exception | str) -> PolicyError:
        world = self.world
        when = f"run {world.run}, {world.clock.now:g} s, task {job.task.id} of {self.vehicle.name}"
        text = problem if isinstance(problem, str) else describe(problem)
        return PolicyError(f"policy '{world.policy_name}' ({when}): {text}")

    def _judge(self, job: Job, views: list[View], chosen: Link, now: float) -> None:
        """Notes the regret of a task's first choice."""
        if job.avoid:
            return
        costs = {view._link: view._link.estimate(job, now).cost for view in views}
        best = min(costs, key=costs.__getitem__)
        job.regret = costs[chosen] - costs[best]
        job.best = (best if job.regret else chosen).server.index

    def _shares(self, job: Job, views: list[View], decision: object) -> list[tuple[Link, float]]:
        parts = list(decision) if isinstance(decision, list | tuple) else [decision]
        if type(decision) is View:
            parts = [Part(decision)]
        shares: list[tuple[Link, float]] = []
        for part in parts:
            if not isinstance(part, Part) or not isinstance(part.server, View):
                forms = "one of the servers it was given, a list of Part(server, share), or Decline()"
                raise self.fault(job, f"it must return {forms}, not {decision!r:.200}.")
            if part.server not in views:
                raise self.fault(job, f"{part.server!r} is not one of this task's candidates, {views}.")
            if not (isinstance(part.share, Real) and 0 <= float(part.share) <= 1 + _ROUNDING):
                raise self.fault(job, f"a share must be a number from 0 to 1, not {part.share!r}.")
            shares.append((part.server._link, float(part.share)))
        total = fsum(share for _, share in shares)
        if abs(total - 1) > _ROUNDING:
            raise self.fault(job, f"the shares must add up to 1, not {total:g}.")
        return [(link, share / total) for link, share in shares if share]
