"""What the environments share whose step is one round."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from math import ceil, sqrt
from os import PathLike
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space

from vecsim.errors import InputError, PolicyError
from vecsim.policy.rounds.actor import Actor
from vecsim.policy.rounds.agents import Layout, Who
from vecsim.policy.rounds.observer import RoundObserver
from vecsim.policy.rounds.policy import RoundPolicy
from vecsim.policy.rounds.view import Round
from vecsim.policy.slots import Mask
from vecsim.rl.base import BaseEnv
from vecsim.rl.episode import Ended
from vecsim.rl.rewards import Reward, RewardByTask
from vecsim.rl.round_episode import Paid, RoundEpisode
from vecsim.study.run import rare_collections
from vecsim.world.world import World

RewardChoice = type[Reward] | Callable[[Ended], float]


class RoundBase(BaseEnv[RoundEpisode]):
    _default_agents: Who

    def __init__(
        self,
        scenario: str | PathLike[str] = "joint",
        overrides: Mapping[str, Any] | None = None,
        *,
        controls: Sequence[str] | None = None,
        agents: Who | None = None,
        vehicles: int | None = None,
        slots: int | None = None,
        mixed: bool = False,
        observer: type[RoundObserver] = RoundObserver,
        actor: type[Actor] = Actor,
        reward: RewardChoice = Reward,
        render_mode: None = None,
    ) -> None:
        super().__init__(scenario, overrides, render_mode)
        if not self._scenario.decision_interval:
            example = 'overrides={"decision_interval": "0.1 s"}'
            raise InputError(f"a step is one decision_interval, and the scenario has none. Try {example}.")
        layout = Layout(controls, agents or self._default_agents, vehicles, slots, mixed).checked()
        if vehicles is None:
            layout = layout._replace(vehicles=_enough_rows(self._sample()))
        new_reward = reward if isinstance(reward, type) else partial(RewardByTask, reward)
        self._episode_class = partial(RoundEpisode, new_reward)
        self._decide_as(RoundPolicy, **layout._asdict(), observer=observer, actor=actor)
        self._measure()

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments with which a `RoundPolicy` acts as this does. Keep them with a trained model."""
        return {name: self._spec.parameters[name] for name in Layout._fields}

    def _measure(self) -> None:
        """Finds the spaces from a first round, and fixes what was left to the defaults."""
        self._seed, self._run = self._scenario.seed, 0
        try:
            episode = self._play(regret=False)
        except PolicyError as error:
            raise error.__cause__ or error from None
        self._seed, self._run, agents = None, -1, episode.agents
        self.controls, self.vehicles, self.slots = agents.controls, agents.vehicles, agents.slots
        self._spec.parameters.update(controls=list(self.controls), vehicles=self.vehicles, slots=self.slots)
        self._observation_spaces: dict[str, Space[Any]] = {}
        self._action_spaces: dict[str, Space[Any]] = {}
        for name, observer in agents.observers.items():
            shape = np.shape(episode.observations[name])
            self._observation_spaces[name] = Box(observer.low, observer.high, shape, np.float32)
            self._action_spaces[name] = agents.actors[name].space(len(agents.rounds[name].rows))

    def _check_start(self, episode: RoundEpisode) -> None:
        for name, observation in episode.observations.items():
            if not (isinstance(observation, np.ndarray) and observation in self._observation_spaces[name]):
                expected = f"a float32 array in {self._observation_spaces[name]}"
                raise InputError(f"an observation must be {expected}, not {observation!r:.200}.")

    def _act(self, actions: Mapping[str, Any]) -> tuple[RoundEpisode, dict[str, Paid]]:
        episode = self._running()
        with rare_collections():
            paid = episode.act(actions)
        for name, observation in episode.observations.items():
            if observation.shape != (first := self._observation_spaces[name].shape):
                raise InputError(
                    f"an observation must keep its shape, but {first} has become {observation.shape}."
                )
        return episode, paid

    def _round(self, agent: str) -> Round:
        return self._running().agents.rounds[agent]

    def _mask(self, agent: str) -> Mask:
        if self._episode is not None and self._episode.done:
            # A vector environment asks for one more action, which it ignores as it resets.
            return np.ones((len(self._episode.agents.rounds[agent].rows), self.slots), np.bool_)
        rows = self._round(agent).rows
        mask = np.array([[bool(each) for each in row.slots] if row else [False] * self.slots for row in rows])
        mask[:, 0] |= ~mask.any(axis=1)  # a learner must be able to choose something
        return mask


def _enough_rows(sample: World) -> int | None:
    """Where traffic sets who is present: the most at once in this run, and room for a busier one."""
    if sample.outline().fleet is not None:
        return None
    stays = [
        stay for node in sample.nodes if sample.scenario.makes_tasks(node.group_name) for stay in node.stays
    ]
    changes = sorted([(start, 1) for start, _ in stays] + [(end, -1) for _, end in stays])
    most = max(accumulate(change for _, change in changes), default=1)
    return most + ceil(3 * sqrt(most))
