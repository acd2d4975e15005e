"""Online deep Q-learning of where to place a task."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from vecsim import Candidate, CentralPolicy, Decision, Decline, Observer, Outcome, Request, Slots, Task
from vecsim_policies.extras import require_torch
from vecsim_policies.parameters import Count, Discount, Positive, Share

if TYPE_CHECKING:
    from vecsim_policies.q_learner import QLearner

_WORST = 10.0  # rewards are clipped at this many usual costs
_USUAL_OVER = 500  # results
_SLOWER_AFTER, _RAREST = 1000, 32  # the steps between updates grow by one after so many results, up to this


@dataclass(slots=True)
class Step:
    """It can be learnt from once both its cost and its vehicle's next decision are known."""

    observation: NDArray[np.float32]
    action: int
    reward: float | None = None
    following: NDArray[np.float32] | None = None


def _key(task: Task) -> tuple[Task, str]:
    """A step of a task graph is tied to the running world, so a policy that kept it could not be copied."""
    return (task._replace(step=None), task.step.name) if task.step else (task, "")


class Dqn(CentralPolicy):
    """Learns where to place tasks as it goes, with one deep Q-network that all vehicles share."""

    def __init__(
        self,
        slots: int = 16,
        discount: Discount = 0.5,
        learning_rate: Positive = 3e-3,
        explore_for: Count = 20,
        least_exploration: Share = 0.005,
        copy_every: Count = 100,
    ) -> None:
        require_torch()
        self._slots = Slots(slots)
        self._learning = discount, learning_rate, 1, copy_every
        self._explore_for, self._least_exploration = explore_for, least_exploration
        self._observers: dict[str, Observer] = defaultdict(partial(Observer, self.cost))
        self._latest: dict[str, Step] = {}  # of each vehicle
        self._open: dict[tuple[Task, str], Step] = {}
        self._results, self._usual_cost = 0, 0.0

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        from vecsim_policies.q_learner import one_thread

        with one_thread():
            return [self._decide(*request) for request in requests]

    def learn(self, outcome: Outcome) -> None:
        from vecsim_policies.q_learner import one_thread

        self._observers[outcome.task.vehicle].learn(outcome)
        self._results += 1
        self._usual_cost += (outcome.cost - self._usual_cost) / min(self._results, _USUAL_OVER)
        self._learner.learn_every = min(1 + self._results // _SLOWER_AFTER, _RAREST)
        if (step := self._open.pop(_key(outcome.task), None)) is None:
            return  # a subclass placed it
        step.reward = -min(outcome.cost / (self._usual_cost or 1), _WORST)
        with one_thread():
            self._remember(step)

    def _decide(self, task: Task, servers: list[Candidate]) -> Decision:
        if (filled := self._slots.fill(task, servers)) is None:
            return Decline()
        observation = self._observers[task.vehicle].observe(task, filled)[:-1]  # without the time left
        if previous := self._latest.get(task.vehicle):
            previous.following = observation
            self._remember(previous)
        allowed = {slot: server for slot, server in enumerate(filled) if server is not None}
        values = self._learner.values(observation)
        self.explain(task, allowed.values(), (values[slot] for slot in allowed), "q_value")
        exploration = self._explore_for / (self._explore_for + self._results)
        explores = self.rng.random() < max(exploration, self._least_exploration)
        action = int(self.rng.choice(list(allowed)) if explores else values.argmax())
        self._latest[task.vehicle] = self._open[_key(task)] = Step(observation, action)
        return allowed[action]

    def _remember(self, step: Step) -> None:
        if step.reward is not None and step.following is not None:
            self._learner.remember(step.observation, step.action, step.reward, step.following)

    @cached_property
    def _learner(self) -> QLearner:
        from vecsim_policies.q_learner import QLearner, SlotNetwork

        count = self._slots.count
        return QLearner(Observer(self.cost).size(count) - 1, count, self.rng, *self._learning, SlotNetwork)
