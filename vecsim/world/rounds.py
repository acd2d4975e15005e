"""Deciding in rounds: all the tasks of one moment, or of one decision interval, together."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING

from vecsim.errors import PolicyError
from vecsim.formulas import ROUND_DOWN
from vecsim.policy.base import CentralPolicy
from vecsim.policy.types import Request
from vecsim.world.clock import DECIDE, Alarm, Clock, tick
from vecsim.world.view import Question, View

if TYPE_CHECKING:
    from vecsim.world.job import Job


class Rounds:
    def __init__(self, clock: Clock, interval_s: float, central: CentralPolicy | None) -> None:
        self._clock, self._interval_s, self._central = clock, interval_s, central
        self._batch: list[Job] = []

    def submit(self, job: Job, now: float) -> None:
        if not self._batch:
            self._clock.at(self._next_round(now), DECIDE, self._decide)
        self._batch.append(job)

    def _next_round(self, now: float) -> float:
        if not self._interval_s:
            return now
        return max(now, tick(0.0, self._interval_s, ceil(now / self._interval_s * ROUND_DOWN)))

    def _decide(self, alarm: Alarm) -> None:
        batch, self._batch = self._batch, []
        for job in batch if len(batch) > 1 else ():
            job.has_rivals = True
        if self._central:
            self._decide_centrally(self._central, batch, alarm.due_s)
        else:
            for job in batch:
                job.source.agent.ask(job, alarm.due_s)

    def _decide_centrally(self, policy: CentralPolicy, batch: list[Job], now: float) -> None:
        offers = [(job, _own_views(job, job.source.agent.offer(job, now), now)) for job in batch]
        offers = [(job, views) for job, views in offers if job.whole.open]
        if not offers:
            return
        first = offers[0][0]
        try:
            decisions = list(policy.decide_batch([Request(job.task, [*views]) for job, views in offers]))
        except Exception as error:
            raise first.source.agent.fault(first, error) from error
        if len(decisions) != len(offers):
            raise first.source.agent.fault(
                first, PolicyError(f"it made {len(decisions)} decisions for {len(offers)} tasks.")
            )
        decided = [(job, views, decision) for (job, views), decision in zip(offers, decisions, strict=True)]
        for job, views, decision in decided if first.source.agent.world.scenario.regret else ():
            job.source.agent.judge(job, views, decision, now)
        for job, views, decision in decided:
            if job.whole.open:
                job.source.agent.place(job, views, decision, now)


def _own_views(job: Job, views: list[View], now: float) -> list[View]:
    """A vehicle may have several jobs in a batch, so they cannot share its views."""
    if job.task.step:
        return views  # they were made for it alone
    question = Question()
    question.job, question.now = job, now
    return [View(view._link, question) for view in views]
