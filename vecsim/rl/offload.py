"""The Gymnasium environment."""

from typing import Any, SupportsIndex

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Discrete

from vecsim.policy.observer import Observation
from vecsim.policy.slots import Mask, mask_of
from vecsim.rl.base import BaseEnv


class OffloadEnv(BaseEnv, Env[Observation, SupportsIndex]):
    """One agent places the tasks of every vehicle, one at each step. docs/rl.md gives the arguments."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.observation_space, self.action_space = self._box(), Discrete(self.slots)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        return self._begin(seed, options).observation, {}

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode = self._running()
        decision = len(episode.actions)
        masked, ended = episode.act(action)
        observation = np.zeros_like(episode.observation) if episode.done else episode.observation
        info = {"decision": decision, "masked": masked, "ended": ended}
        return observation, sum(map(self._reward, ended), 0.0), episode.done, False, info

    def action_masks(self) -> Mask:
        """True for each slot that holds a candidate."""
        return mask_of(self._running().filled)
