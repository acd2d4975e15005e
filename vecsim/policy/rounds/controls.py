"""From an action's numbers to each vehicle's controls. It is compiled with the engine."""

from typing import Any, Final

from vecsim.policy.rounds.feasible import clipped
from vecsim.policy.rounds.view import Controls
from vecsim.policy.slot_filling import in_slot
from vecsim.policy.types import Candidate

CONTROLS = Controls._fields[:-1]  # that an action can set
_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


def read_controls(rows: list[Any], numbers: list[float], places: list[int]) -> list[Any]:
    """`numbers` are from -1 to 1, for each row in turn. `places` are those of its controls in `Controls`."""
    controls: list[Any] = []
    for number, row in enumerate(rows):
        fields: list[Any] = [*Controls._field_defaults.values()]
        for offset, place in enumerate(places if row is not None else []):
            level = clipped((numbers[number * len(places) + offset] + 1) / 2, 0.0)
            fields[place] = _server(row[2], level) if place == 0 else level
        controls.append(_new_tuple(Controls, fields))
    return controls


def _server(slots: list[Candidate | None], level: float) -> Candidate | None:
    return in_slot(slots, min(int(level * len(slots)), len(slots) - 1))
