"""The PettingZoo environment."""

from collections import defaultdict
from typing import Any, ClassVar, SupportsIndex

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from pettingzoo import AECEnv

from vecsim.policy.slots import mask_of
from vecsim.rl.base import BaseEnv


class FleetEnv(BaseEnv, AECEnv):  # type: ignore[misc]
    """Each vehicle is an agent, whose turn comes when it has a task to place."""

    metadata: ClassVar = {"name": "vecsim_fleet_v0", "render_modes": [], "is_parallelizable": False}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Made when first asked for, as a city has thousands of agents.
        self._observation_spaces: dict[str, Dict] = defaultdict(
            lambda: Dict(observation=self._box(), action_mask=Box(0, 1, (self.slots,), np.int8))
        )
        self._action_spaces: dict[str, Discrete[np.int64]] = defaultdict(lambda: Discrete(self.slots))

    @property
    def possible_agents(self) -> list[str]:
        return self._vehicles

    def observation_space(self, agent: str) -> Dict:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        episode = self._begin(seed, options)
        self.agents = self._vehicles.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {"ended": []} for agent in self.agents}
        self._paid: list[str] = []
        self.agent_selection = episode.task.vehicle

    def observe(self, agent: str) -> dict[str, Any]:
        """All zeros for an agent that has no task to place."""
        episode = self._episode
        if episode is None or episode.done or agent != self.agent_selection:
            spaces: dict[str, Any] = self.observation_space(agent).spaces
            return {key: np.zeros(space.shape, space.dtype) for key, space in spaces.items()}
        return {"observation": episode.observation, "action_mask": mask_of(episode.filled).view(np.int8)}

    def step(self, action: SupportsIndex) -> None:
        if self._episode is not None and self._episode.done and self.agents:
            self._was_dead_step(action)
            return
        episode, agent = self._running(), self.agent_selection
        decision = len(episode.actions)
        masked, ended = episode.act(action)
        self.infos[agent] = {"decision": decision, "masked": masked, "ended": []}
        self._cumulative_rewards[agent] = 0.0
        # Only those who are paid are touched, so that a step takes no longer in a large fleet.
        self.rewards.update(dict.fromkeys(self._paid, 0.0))
        self._paid = [each.task.vehicle for each in ended]
        for vehicle, each in zip(self._paid, ended, strict=True):
            reward = self._reward(each)
            self.rewards[vehicle] += reward
            self._cumulative_rewards[vehicle] += reward
            self.infos[vehicle]["ended"].append(each)
        if episode.done:
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self.agent_selection = episode.task.vehicle

    def render(self) -> None:
        pass

    def close(self) -> None:
        pass
