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
    subchannels: int  # the most that a station has
    mixed: bool  # whether the server and the sub-channel are whole numbers, apart from the other controls

    def space(self, rows: int) -> Any:
        """The Gymnasium space of an agent with so many rows. Only the environments ask for it."""
        from gymnasium.spaces import Box, Dict, MultiDiscrete

        spaces: dict[str, Any] = {
            name: MultiDiscrete([count] * rows) for name, count in self._choices().items()
        }
        if others := len(self.controls) - len(spaces):
            spaces["continuous"] = Box(-1, 1, (rows * others,), np.float32)
        return Dict(spaces) if len(spaces) > 1 else spaces.popitem()[1]

    def act(self, round: Round, action: Any) -> Sequence[Controls | None]:
        """One for each of the round's rows. It can also act on `round.world.nodes`."""
        rows = len(round.rows)
        numbers = _numbers(self._flat(action, rows) if self.mixed else action, rows, self.controls)
        return read_controls(round.rows, numbers, [*map(CONTROLS.index, self.controls)], self.subchannels)

    def _choices(self) -> dict[str, int]:
        """How many each of the discrete controls has."""
        counts = {"server": self.slots, "subchannel": self.subchannels}
        return {name: counts[name] for name in self.controls if self.mixed and name in counts}

    def _flat(self, action: Any, rows: int) -> Any:
        """The continuous action that means the same."""
        choices = self._choices()
        others = [name for name in self.controls if name not in choices]
        keys = [*choices, *["continuous"] * bool(others)]
        action = action if len(keys) > 1 else {keys[0]: action}
        if not (isinstance(action, Mapping) and action.keys() == set(keys)):
            raise PolicyError(f"an action must have the keys {keys}, not {action!r:.200}.")
        continuous = np.reshape(_numbers(action.get("continuous", []), rows, others), (rows, len(others)))
        columns = dict(zip(others, continuous.T, strict=True))
        for name, count in choices.items():
            if not set(chosen := _numbers(action[name], rows, [name])) <= set(range(count)):
                raise PolicyError(
                    f"a {name} must be a whole number from 0 to {count - 1}, not {chosen!r:.200}."
                )
            columns[name] = (2 * np.array(chosen) + 1) / count - 1
        return np.transpose([columns[name] for name in self.controls])


def _numbers(action: Any, rows: int, controls: Sequence[str]) -> list[float]:
    try:
        numbers: list[float] = np.asarray(action, float).ravel().tolist()
    except (TypeError, ValueError):
        raise PolicyError(f"an action must be an array of numbers, not {action!r:.200}.") from None
    if len(numbers) != rows * len(controls):
        raise PolicyError(
            f"an action must have {rows * len(controls)} numbers, not {len(numbers)}:"
            f" {', '.join(controls)} for each of {rows} vehicles. A model that was trained with other"
            " arguments needs them again, as in super().__init__(**env.settings)."
        )
    return numbers
