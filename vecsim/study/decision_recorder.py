"""Watching one task through a run. It stands beside the policy, so that other runs pay nothing for it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any

from vecsim.errors import PolicyError
from vecsim.formulas.scalar import NEVER_S, STOPPED
from vecsim.policy.base import CentralPolicy
from vecsim.policy.types import Buffered, Candidate, Decision, Decline, Ending, Estimate, Part, Request, Task

if TYPE_CHECKING:
    from vecsim.plug_ins.loading import PolicyClass
    from vecsim.policy.context import Reasons
    from vecsim.world.world import World

_FACTS = [name for name, each in vars(Candidate).items() if isinstance(each, property)]


@dataclass
class RecordedDecision:
    """One decision. `known` and `truth` have an entry for each candidate."""

    task: Task
    time_s: float
    known: list[dict[str, Any]]
    truth: list[Estimate]
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by their name, then the candidate's
    parts: Sequence[Part] = ()  # none if it was declined
    buffered: bool = False


class DecisionRecorder:
    """It leaves every decision to the policy."""

    def __init__(self, task: int) -> None:
        self._task = task
        self.decisions: list[RecordedDecision] = []
        self.ending: Ending | None = None

    def beside(self, cls: Any) -> PolicyClass:
        """A subclass of a policy that decides just as it does."""

        def decide(policy: Any, task: Task, servers: list[Candidate]) -> Any:
            recorded = self._before(task, servers)
            return _after(recorded, cls.decide(policy, task, servers))

        def decide_batch(policy: Any, requests: list[Request]) -> Any:
            decisions = [self._before(*request) for request in requests]
            return list(map(_after, decisions, cls.decide_batch(policy, requests)))

        method = decide_batch if issubclass(cls, CentralPolicy) else decide
        return type(cls.__name__, (cls,), {method.__name__: method})

    def follow(self, world: World, until_s: float) -> None:
        """Runs the world until the task has ended, or should have."""
        world.calendar.run(min(until_s, world.scenario.duration))
        while self.ending is None and world.calendar.now <= until_s and world.advance():
            pass

    def note_ending(self, ending: Ending) -> None:
        if ending.task.id == self._task:
            self.ending = ending

    def hear(self, reasons: Reasons) -> None:
        for recorded in self.decisions:
            if recorded.task is reasons.task:
                recorded.scores[reasons.name] = dict(reasons.scores)

    def _before(self, task: Task, views: list[Any]) -> RecordedDecision | None:
        if task.id != self._task:
            return None
        context = views[0]._context
        truth = [_plain(view._truth()) for view in views]
        self.decisions.append(RecordedDecision(task, context.now, list(map(_known, views)), truth))
        return self.decisions[-1]


def _after(recorded: RecordedDecision | None, decision: Decision) -> Decision:
    if recorded and isinstance(decision, Buffered):
        recorded.parts, recorded.buffered = [Part(decision.server)], True
    elif recorded and not isinstance(decision, Buffered | Decline):
        given = decision if isinstance(decision, Sequence) else [decision]
        recorded.parts = [each if isinstance(each, Part) else Part(each) for each in given]
    return decision


def _plain(estimate: Estimate) -> Estimate:
    """Work on a stopped clock or radio never ends."""
    return estimate._replace(latency_s=inf, cost=inf) if estimate.latency_s > NEVER_S else estimate


def _known(view: Candidate) -> dict[str, Any]:
    facts = {}
    for name in _FACTS:
        with suppress(PolicyError):  # the scenario does not reveal it
            facts[name] = 0.0 if (value := getattr(view, name)) == STOPPED else value
    return facts
