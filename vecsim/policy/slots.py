"""A changing list of candidates as a fixed number of actions."""

import re
from collections.abc import Sequence
from operator import index
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from vecsim.errors import InputError, PolicyError
from vecsim.policy.base import Policy
from vecsim.policy.observer import Observation, Observer
from vecsim.policy.slot_filling import fill_slots, in_slot
from vecsim.policy.types import Candidate, Decision, Decline, Outcome, Task

Filled = list[Candidate | None]
Mask = NDArray[np.bool_]

MOST_SLOTS = 1024
_USUAL_SLOTS = 16


class Slots:
    """Slot 0 is the vehicle itself. If all the servers that are named fit, each keeps a slot of its own."""

    def __init__(self, count: int, servers: Sequence[str] = ()) -> None:
        if not (isinstance(count, int | np.integer) and 2 <= count <= MOST_SLOTS):
            raise InputError(f"slots must be a whole number from 2 to {MOST_SLOTS}, not {count!r}.")
        self.count = int(count)
        self.own = {name: slot for slot, name in enumerate(servers, 1)} if len(servers) < count else {}

    def fill(self, task: Task, servers: Sequence[Candidate]) -> Filled | None:
        """The candidate in each slot, or None if the budget or the battery allows none."""
        return fill_slots(task, [*servers], self.count, self.own)


def fitting_slots(servers: Sequence[str]) -> int:
    """The default number: one for the vehicle and each server, up to a limit."""
    return min(max(2, 1 + len(servers)), _USUAL_SLOTS)


def mask_of(filled: Filled) -> Mask:
    return np.array([server is not None for server in filled])


def chosen(filled: Filled, action: SupportsIndex) -> Candidate:
    try:
        if 0 <= (slot := index(action)) < len(filled) and (server := in_slot(filled, slot)):
            return server
    except TypeError:
        pass
    raise PolicyError(f"an action must be a whole number from 0 to {len(filled) - 1}, not {action!r}.")


def _check_sizes(error: Exception, size: int) -> None:
    """NumPy, PyTorch and Stable-Baselines3 all name both sizes where a model takes another."""
    if {str(size - 1), str(size)} <= set(re.findall(r"\d+", str(error))):
        raise PolicyError(
            f"its model takes {size - 1} numbers, but the observation has {size}, as it now ends with"
            " the time left. Train the model again, or give it observation[:-1]."
        ) from error


class SlotPolicy(Policy):
    """Decides as an agent does in the learning environments. Extend it to run a trained model."""

    def __init__(self, slots: int, observer: type[Observer] = Observer) -> None:
        self.slots = Slots(slots, self._context.candidate_names())
        self.observer = observer(self.cost)
        self.observer._context = self._context

    def act(self, observation: Observation, mask: Mask) -> SupportsIndex:
        raise PolicyError("it must define act(observation, mask).")

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        if (filled := self.slots.fill(task, servers)) is None:
            return Decline()
        observation = self.observer.observe(task, filled)
        try:
            return chosen(filled, self.act(observation, mask_of(filled)))
        except (ValueError, RuntimeError) as error:
            _check_sizes(error, np.size(observation))
            raise

    def learn(self, outcome: Outcome) -> None:
        self.observer.learn(outcome)
