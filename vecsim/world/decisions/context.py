"""The run, as one policy instance may use it."""

from collections.abc import Callable

from vecsim.policy.context import Context, Listener
from vecsim.world.nodes.node import Node
from vecsim.world.progress import ProgressReporter
from vecsim.world.tasks.lifecycle import Accounts


class RunContext(Context):
    """`vehicle` is None for a central policy."""

    def __init__(
        self,
        run: int,
        accounts: Accounts,
        vehicle: Node | None,
        names: Callable[[], list[str]],
        progress: ProgressReporter,
        listener: Listener | None,
    ) -> None:
        self._accounts, self._vehicle, self._names, self._progress = accounts, vehicle, names, progress
        self.run, self.cost, self.listener = run, accounts.cost, listener

    def now_s(self) -> float:
        return self._accounts.calendar.now

    def battery_j(self) -> float:
        return self._vehicle.charge_j(self.now_s()) if self._vehicle else super().battery_j()

    def candidate_names(self) -> list[str]:
        return self._names()

    def log(self, name: str, value: float, step: float) -> None:
        vehicle = self._vehicle.name if self._vehicle else None
        self._accounts.recorder.log.append((vehicle, self.now_s(), name, step, value))

    def progress(self, share: float) -> None:
        self._progress.policy(min(1.0, max(0.0, share)))
