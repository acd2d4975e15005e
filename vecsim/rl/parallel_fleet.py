"""The PettingZoo environment whose step is one round."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Space
from pettingzoo import ParallelEnv

from vecsim.errors import PolicyError
from vecsim.policy.observer import Observation
from vecsim.policy.rounds.view import Round
from vecsim.policy.slots import Mask
from vecsim.rl.round_env import RoundBase

Infos = dict[str, dict[str, Any]]


class ParallelFleetEnv(RoundBase, ParallelEnv):  # type: ignore[misc]
    """Each vehicle or each server is an agent, and all act at once. docs/rounds.md gives the arguments."""

    metadata: ClassVar = {"name": "vecsim_parallel_fleet_v0", "render_modes": []}
    _default_agents = "vehicles"

    def _measure(self) -> None:
        super()._measure()
        self.possible_agents, self.agents = list(self._action_spaces), list[str]()
        self.observation_spaces, self.action_spaces = self._observation_spaces, self._action_spaces
        boxes: Any = self._observation_spaces.values()
        low, high = (np.concatenate([getattr(box, end).ravel() for box in boxes]) for end in ("low", "high"))
        self.state_space = Box(low, high)

    def observation_space(self, agent: str) -> Space[Any]:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self._action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        observations = self._begin(seed, options).observations
        self.agents = self.possible_agents.copy()
        return observations.copy(), {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        left_out = self._running().agents.roster.left_out
        if not isinstance(actions, Mapping):
            raise PolicyError(f"actions must be a dictionary by the agents' names, not {actions!r:.200}.")
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise PolicyError(f"every agent must act in every step, and {missing[0]} has no action.")
        episode, paid = self._act(actions)
        step, self.agents = len(episode.actions) - 1, [] if episode.done else self.agents
        return (
            episode.observations.copy(),
            {agent: each.reward for agent, each in paid.items()},
            dict.fromkeys(paid, episode.done),
            dict.fromkeys(paid, False),
            {
                agent: {"decision": step, "ended": each.ended, "left_out": left_out}
                for agent, each in paid.items()
            },
        )

    def state(self) -> Observation:
        """The observations of all agents in turn, for a central critic."""
        observations = (self._episode or self._running()).observations
        return np.concatenate([np.ravel(each) for each in observations.values()])

    def round(self, agent: str) -> Round:
        """The round that waits for its action."""
        return self._round(agent)

    def action_masks(self, agent: str) -> Mask:
        """For each of its rows, true for the slots that hold a candidate."""
        return self._mask(agent)

    def render(self) -> None:
        pass
