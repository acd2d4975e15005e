"""The PettingZoo environment."""

from collections import defaultdict
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, SupportsIndex

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from pettingzoo import AECEnv

from vecsim.policy.slots import mask_of
from vecsim.rl.task_env import TaskEnv
from vecsim.scenario.places import Driving, Trace
from vecsim.world.world import World


class FleetEnv(TaskEnv, AECEnv):  # type: ignore[misc]
    """Each vehicle is an agent, whose turn comes when it has a task to place."""

    metadata: ClassVar = {"name": "vecsim_fleet_v0", "render_modes": [], "is_parallelizable": False}

    def _declare(self, sample: World) -> None:
        # Made when first asked for, as a city has thousands of agents.
        self._observation_spaces: dict[str, Dict] = defaultdict(
            partial(_with_mask, self._observations, self.slots)
        )
        self._action_spaces: dict[str, Discrete[np.int64]] = defaultdict(partial(Discrete, self.slots))
        if (possible := _possible_vehicles(sample)) is not None:
            self.possible_agents = possible

    def observation_space(self, agent: str) -> Dict:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        episode = self._begin(seed, options)
        self.agents = _vehicles(episode.world)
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
            self.rewards[vehicle] += self._reward(each)
            self.infos[vehicle]["ended"].append(each)
        for vehicle in set(self._paid):
            self._cumulative_rewards[vehicle] += self.rewards[vehicle]
        if episode.done:
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self.agent_selection = episode.task.vehicle

    def render(self) -> None:
        pass

    def close(self) -> None:
        pass


def _with_mask(observations: Box, slots: int) -> Dict:
    """Each agent gets a copy, as a space holds the state of its own `sample`."""
    return Dict(observation=deepcopy(observations), action_mask=Box(0, 1, (slots,), np.int8))


def _vehicles(world: World) -> list[str]:
    return list(dict.fromkeys(vehicle for vehicle, _ in world.recorder.sources))


def _possible_vehicles(sample: World) -> list[str] | None:
    """Those of every run, or None if there is no end to them."""
    scenario, names = sample.scenario, _vehicles(sample)
    for group in (group for task in scenario.tasks.values() for group in task.sources):
        mobility = scenario.nodes[group].mobility
        if isinstance(mobility, Driving) and mobility.arrivals:
            return None
        if isinstance(mobility, Trace) and mobility.share < 1:
            names += [vehicle.name for vehicle in sample.inputs.geography.traffic[group].vehicles]
    return list(dict.fromkeys(names))
