"""The Gymnasium environment."""

from typing import Any, SupportsIndex

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Discrete

from vecsim.policy.observer import Observation
from vecsim.policy.slots import Mask, mask_of
from vecsim.rl.task_env import TaskEnv
from vecsim.world.world import World


class OffloadEnv(TaskEnv, Env[Observation, SupportsIndex]):
    """One agent places the tasks of every vehicle, one at each step. docs/rl.md gives the arguments."""

    def _declare(self, sample: World) -> None:
        self.observation_space, self.action_space = self._observations, Discrete(self.slots)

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
        if self._episode is not None and self._episode.done:
            # A vector environment asks for one more action, which it ignores as it resets.
            return np.ones(self.slots, np.bool_)
        return mask_of(self._running().filled)
