"""Running a world from outside, as a learning environment does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from vecsim.world.job import Job


class Driver(Protocol):
    """Decides in place of the policies. It steps `World.clock` until `over`, then calls `finish`."""

    def ask(self, job: Job, now: float) -> None:
        """A decision is due. Before the next step, call its agent's `offer`, `judge` and `place`."""

    def ended(
        self, job: Job, now: float, energy_j: float, payment: float, cost: float, reason: str | None
    ) -> None:
        """A task has ended, with these totals. `reason` is why it failed."""
