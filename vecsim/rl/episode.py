"""One run of the world, paused wherever an agent must act."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vecsim.policy.types import Ending, Task
from vecsim.world.world import World


class Ended(NamedTuple):
    """A task that has ended, with the totals of its row in the `tasks` table."""

    task: Task
    decisions: list[int]  # the numbers of those that placed it: none if it had no candidate, more if retried
    latency_s: float
    energy_j: float
    payment: float
    cost: float
    reason: str | None  # why it failed


class Episode:
    """It takes the policy's place. `build` makes its world from an `ask` and an `on_end`."""

    world: World

    def __init__(self, build: Callable[..., World]) -> None:
        self._build = build
        self.actions: list[Any] = []  # so far; a step's number is its place here
        self.done = False
        self._decisions: dict[int, list[int]] = {}  # of each task that has not ended
        self._ended: list[Ended] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """A world holds generators and cannot be copied, so a copy plays the same actions in a new one."""
        return type(self), (self._build, self.actions)

    def _note_ending(self, ending: Ending) -> None:
        task, latency_s, energy_j, payment, cost, reason = ending
        self._ended.append(
            Ended(task, self._decisions.pop(task.id, []), latency_s, energy_j, payment, cost, reason)
        )
