"""The Gymnasium environment whose step is one round."""

from typing import Any

from gymnasium import Env

from vecsim.errors import InputError
from vecsim.policy.observer import Observation
from vecsim.policy.rounds.view import Round
from vecsim.policy.slots import Mask
from vecsim.rl.round_env import RoundBase

_CENTRE = "centre"


class RoundEnv(RoundBase, Env[Observation, Any]):
    """One agent decides for all vehicles, one round at each step. docs/rounds.md gives the arguments."""

    _default_agents = "centre"

    def _measure(self) -> None:
        if self.settings["agents"] != _CENTRE:
            raise InputError("Round-v0 has one agent. For more, use vecsim.rl.ParallelFleetEnv.")
        super()._measure()
        self.observation_space, self.action_space = (
            self._observation_spaces[_CENTRE],
            self._action_spaces[_CENTRE],
        )

    @property
    def round(self) -> Round:
        """The round that waits for an action."""
        return self._round(_CENTRE)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        return self._begin(seed, options).observations[_CENTRE], {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        left_out = self._running().agents.roster.left_out
        episode, paid = self._act({_CENTRE: action})
        reward, ended = paid[_CENTRE]
        info = {"decision": len(episode.actions) - 1, "ended": ended, "left_out": left_out}
        return episode.observations[_CENTRE], reward, episode.done, False, info

    def action_masks(self) -> Mask:
        """For each row, true for the slots that hold a candidate."""
        return self._mask(_CENTRE)
