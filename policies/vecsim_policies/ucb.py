"""QEVA-UCB and its five baselines, each of which switches on some factors of one index."""

from typing import Any, ClassVar, Literal

from vecsim import Candidate, InputError, Outcome, Task
from vecsim_policies.parameters import not_negative
from vecsim_policies.ucb_index import AltoIndex, Index, QevaIndex
from vecsim_policies.whole import WholeTask


class _IndexPolicy(WholeTask):
    index_class: ClassVar[type[Index]] = Index  # a subclass may name one that extends its parent's
    load_aware: ClassVar[bool] = False
    occurrence_aware: ClassVar[bool] = False

    def __init__(self, exploration: float, distance_weight: float | None, **more: Any) -> None:
        if not (distance_weight is None or distance_weight > 0):
            raise InputError(f"distance_weight must be above zero, not {distance_weight}.")
        weight = None if distance_weight is None else float(distance_weight)
        factors = weight, bool(self.load_aware), bool(self.occurrence_aware)
        self.ucb_index = self.index_class(
            self.cost, not_negative("exploration", exploration), *factors, **more
        )

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        if not self.explaining:
            return self.ucb_index.choose(task, servers, None)
        indices: list[float] = []
        chosen = self.ucb_index.choose(task, servers, indices)
        self.explain(task, servers, indices, "index")
        return chosen

    def learn(self, outcome: Outcome) -> None:
        self.ucb_index.learn(outcome)


class Ucb(_IndexPolicy):
    """Plain UCB on latency per cycle."""

    def __init__(self, exploration: float = 2.0) -> None:
        super().__init__(exploration, None)


class RUcb(_IndexPolicy):
    """UCB that explores distant servers less."""

    def __init__(self, exploration: float = 2.0, distance_weight: float = 1.0) -> None:
        super().__init__(exploration, distance_weight)


class MvUcb(Ucb):
    """UCB that counts time from when each server first appeared."""

    occurrence_aware = True


class Alto(MvUcb):
    """MV-UCB that explores only with its smallest tasks."""

    index_class = AltoIndex
    load_aware = True

    def __init__(self, exploration: float = 0.5) -> None:
        super().__init__(exploration)


class TrUcb(RUcb):
    """R-UCB that explores less with heavy tasks."""

    load_aware = True


class QevaUcb(_IndexPolicy):
    """UCB aware of range, load, occurrence, queues and energy budgets."""

    index_class = QevaIndex
    load_aware = occurrence_aware = True

    def __init__(
        self,
        exploration: float = 2.0,
        distance_weight: float = 1.0,
        energy_pressure: float = 1.0,
        energy_queue: Literal["excess", "printed"] = "excess",
    ) -> None:
        pressure = not_negative("energy_pressure", energy_pressure)
        printed = energy_queue == "printed"
        super().__init__(exploration, distance_weight, energy_pressure=pressure, printed=printed)
