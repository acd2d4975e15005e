"""What an agent's action means."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vecsim.errors import PolicyError
from vecsim.policy.rounds.controls import CONTROLS, read_controls
from vecsim.policy.rounds.view import Controls, Round


class Actor:
    """Turns one agent's action into the controls of its vehicles. Extend it for an action of your own.

    The attributes are set before `__init__` runs.
    """

    controls: tuple[str, ...]
    slots: int
    mixed: bool  # whether the server is a whole number, apart from the continuous controls

    def space(self, rows: int) -> Any:
        """The Gymnasium space of an agent with so many rows. Only the environments ask for it."""
        from gymnasium.spaces import Box, Dict, MultiDiscrete

        if not self.mixed:
            return Box(-1, 1, (rows * len(self.controls),), np.float32)
        servers = MultiDiscrete([self.slots] * rows)
        if not (others := len(self.controls) - 1):
            return servers
        return Dict(server=servers, continuous=Box(-1, 1, (rows * others,), np.float32))

    def act(self, round: Round, action: Any) -> Sequence[Controls | None]:
        """One for each of the round's rows. It can also act on `round.world.nodes`."""
        rows = len(round.rows)
        if self.mixed:
            action = self._flat(action, rows)
        numbers = _numbers(action, rows, self.controls)
        return read_controls(round.rows, numbers, [*map(CONTROLS.index, self.controls)])

    def _flat(self, action: Any, rows: int) -> Any:
        """The continuous action that means the same."""
        others = [name for name in self.controls if name != "server"]
        if not others:
            action = {"server": action, "continuous": []}
        if not (isinstance(action, Mapping) and action.keys() == {"server", "continuous"}):
            raise PolicyError(f"an action must have the keys 'server' and 'continuous', not {action!r:.200}.")
        slots = _numbers(action["server"], rows, ["server"])
        if not set(slots) <= set(range(self.slots)):
            raise PolicyError(
                f"a server must be a whole number from 0 to {self.slots - 1}, not {slots!r:.200}."
            )
        continuous = np.reshape(_numbers(action["continuous"], rows, others), (rows, len(others)))
        middles = (2 * np.array(slots) + 1) / self.slots - 1
        return np.insert(continuous, self.controls.index("server"), middles, axis=1)


def _numbers(action: Any, rows: int, controls: Sequence[str]) -> list[float]:
    try:
        numbers: list[float] = np.asarray(action, float).ravel().tolist()
    except (TypeError, ValueError):
        raise PolicyError(f"an action must be an array of numbers, not {action!r:.200}.") from None
    if len(numbers) != rows * len(controls):
        raise PolicyError(
            f"an action must have {rows * len(controls)} numbers, not {len(numbers)}:"
            f" {', '.join(controls)} for each of {rows} vehicles."
        )
    return numbers
