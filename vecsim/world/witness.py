"""Watching one task through a run. It attaches from outside, so that other runs pay nothing for it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from vecsim.errors import PolicyError
from vecsim.policy.context import Reasons
from vecsim.policy.types import Candidate, Decline, Estimate
from vecsim.world.orders import orders_for

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.view import View
    from vecsim.world.world import World

_FACTS = [name for name, each in vars(Candidate).items() if isinstance(each, property)]


@dataclass
class Sighting:
    """One decision. The lists have an entry for each candidate."""

    job: Job
    time_s: float
    known: list[dict[str, Any]]
    truth: list[Estimate]
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by their name, then the candidate's
    parts: list[tuple[str, dict[str, float]]] = field(default_factory=list)  # a candidate and its order
    declined: bool = False


class Witness:
    """A driver that leaves every decision to the policy."""

    def __init__(self, task: int) -> None:
        self._task = task
        self.sightings: list[Sighting] = []
        self.ending: tuple[float, float, float, float] | None = None  # time, energy, payment, cost

    def watch(self, world: World, vehicle: str, until_s: float) -> None:
        """Steps the world until the task has ended, or should have."""
        for agent in {
            source.agent for node in world.nodes if node.name == vehicle for source in node.sources
        }:
            vars(agent).update(
                offer=partial(self._offer, agent.offer), place=partial(self._place, agent.place)
            )
        while self.ending is None and world.clock.now <= until_s and not world.over:
            world.clock.step()

    def ask(self, job: Job, now: float) -> None:
        job.source.agent.decide(job, now)

    def ended(
        self, job: Job, now: float, energy_j: float, payment: float, cost: float, reason: str | None
    ) -> None:
        if job.task.id == self._task:
            self.ending = now, energy_j, payment, cost

    def hear(self, reasons: Reasons) -> None:
        for sighting in self.sightings:
            if sighting.job.task is reasons.task:
                sighting.scores[reasons.name] = dict(reasons.scores)

    def _offer(self, offer: Callable[[Job, float], list[View]], job: Job, now: float) -> list[View]:
        views = offer(job, now)
        if job.task.id == self._task:
            truth = [Estimate(*view._link.estimate(job, now)) for view in views]
            self.sightings.append(Sighting(job, now, list(map(_known, views)), truth))
        return views

    def _place(
        self, place: Callable[..., None], job: Job, views: list[View], decision: object, now: float
    ) -> None:
        for sighting in (each for each in self.sightings if each.job is job):
            sighting.declined = isinstance(decision, Decline)
            with suppress(PolicyError):  # a refusal has no parts, and `place` reports a bad decision
                orders = orders_for(job.task, views, decision)
                sighting.parts = [(link.name, order._asdict()) for link, order in orders]
        place(job, views, decision, now)


def _known(view: View) -> dict[str, Any]:
    facts = {}
    for name in _FACTS:
        with suppress(PolicyError):  # the scenario does not reveal it
            facts[name] = getattr(view, name)
    return facts
