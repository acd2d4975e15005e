"""An episode that pauses at each round."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from vecsim.policy.observer import Observation
from vecsim.policy.rounds.agents import Agents
from vecsim.policy.types import Task
from vecsim.rl.episode import Ended, Episode
from vecsim.rl.rewards import Reward
from vecsim.world.decisions.rounds import Batch
from vecsim.world.world import World


class Paid(NamedTuple):
    reward: float
    ended: list[Ended]  # the agent's own tasks


class RoundEpisode(Episode):
    """While it is not `done`, each of its `agents` has an observation and must act."""

    observations: dict[str, Observation]
    _batch: Batch | None

    def __init__(
        self, new_reward: Callable[[], Reward], build: Callable[..., World], actions: Iterable[Any] = ()
    ) -> None:
        super().__init__(build)
        self.world = build(None, self._note_ending)
        self.world.rounds.defer, self._batch = self._ask, None
        self.agents: Agents = self.world.central._agents  # type: ignore[union-attr]
        self._new_reward, self._rewards = new_reward, {name: new_reward() for name in self.agents.names}
        self._payers: dict[int, str] = {}  # the agent that last placed each task that has not ended
        self._advance()
        for action in actions:
            self.act(action)

    def __reduce__(self) -> tuple[Any, ...]:
        return RoundEpisode, (self._new_reward, self._build, self.actions)

    def act(self, actions: Mapping[str, Any]) -> dict[str, Paid]:
        """Decides the round, and runs on to the next."""
        rounds = self.agents.rounds
        self.agents.act(actions)
        self.actions.append({name: _copy(actions[name]) for name in rounds})
        self._conclude()
        self._advance()
        own: dict[str, list[Ended]] = {name: [] for name in rounds}
        ended, self._ended = self._ended, []
        for each in ended:
            own[self._payer(each.task)].append(each)
        return {name: Paid(self._rewards[name].reward(rounds[name], own[name]), own[name]) for name in own}

    def _payer(self, task: Task) -> str:
        """Tasks that no agent acted for go to each in turn, so that the rewards still add up."""
        agent = self._payers.pop(task.id, None) or self.agents.agent_of.get(task.vehicle)
        return agent or self.agents.names[task.id % len(self.agents.names)]

    def _ask(self, batch: Batch) -> None:
        self._batch = batch
        self.world.calendar.pause()

    def _conclude(self) -> None:
        batch, step, agent_of = self._batch, len(self.actions) - 1, self.agents.agent_of
        assert batch is not None
        decisions, self._batch = self.agents.decisions(batch.requests), None
        for task, _ in batch.requests:
            self._decisions.setdefault(task.id, []).append(step)
            if task.vehicle in agent_of:
                self._payers[task.id] = agent_of[task.vehicle]
        batch.conclude(decisions)

    def _advance(self) -> None:
        """Runs until a round is due or the run is over."""
        while self.world.advance():
            if self._batch is None:
                continue
            if self.agents.open(self._batch.requests):
                self.observations = self.agents.observations()
                return
            self._conclude()
        self.done = True
        self.observations = {name: np.zeros_like(each) for name, each in self.observations.items()}
        for name, observer in self.agents.observers.items():
            self.observations[name].clip(observer.low, observer.high, out=self.observations[name])


def _copy(action: Any) -> Any:
    """A learner may write its next action into the same array."""
    return action.copy() if isinstance(action, np.ndarray) else deepcopy(action)
