"""From an action's numbers to each vehicle's controls. It is compiled with the engine."""

from typing import Any, Final

from vecsim.policy.rounds.feasible import clipped
from vecsim.policy.rounds.view import Controls
from vecsim.policy.slot_filling import in_slot

CONTROLS = Controls._fields[:-1]  # that an action can set
_SERVER: Final = CONTROLS.index("server")
_SUBCHANNEL: Final = CONTROLS.index("subchannel")
_DEFAULTS: Final[list[Any]] = [*Controls._field_defaults.values()]
_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


def read_controls(rows: list[Any], numbers: list[float], places: list[int], subchannels: int) -> list[Any]:
    """`numbers` are from -1 to 1, for each row in turn. `places` are those of its controls in `Controls`."""
    controls: list[Any] = []
    for number, row in enumerate(rows):
        fields = _DEFAULTS.copy()
        for offset, place in enumerate(places if row is not None else []):
            level = clipped((numbers[number * len(places) + offset] + 1) / 2, 0.0)
            if place == _SERVER:
                fields[place] = in_slot(row[2], _part_of(level, len(row[2])))
            else:
                fields[place] = _part_of(level, subchannels) if place == _SUBCHANNEL else level
        controls.append(_new_tuple(Controls, fields))
    return controls


def _part_of(level: float, count: int) -> int:
    """Which of so many equal parts of the range it lies in."""
    return min(int(level * count), count - 1)
