"""QEVA-UCB and its five baselines: one index, with factors that each policy switches on.

docs/qeva-ucb.md gives the index and says where it departs from the paper.
"""

from dataclasses import dataclass
from math import inf, log, sqrt
from typing import ClassVar, Literal

from vecsim import Candidate, InputError, Outcome, Task
from vecsim_policies.parameters import not_negative
from vecsim_policies.whole import WholeTask


@dataclass(slots=True)
class Arm:
    """What is known of one place. Samples are latency per cycle."""

    first_seen: int  # decisions made before it appeared
    tried: int = 0
    count: int = 0
    mean: float = 0.0
    last: float = 0.0


class MinMax:
    """Scales a value over all those seen so far."""

    def __init__(self) -> None:
        self._low, self._high = inf, -inf

    def scale(self, value: float) -> float | None:
        """None while the value has not varied by more than rounding."""
        if value < self._low:
            self._low = value
        if value > self._high:
            self._high = value
        spread = self._high - self._low
        return (value - self._low) / spread if spread > 1e-12 * self._high else None


class Ucb(WholeTask):
    """Plain UCB on latency per cycle."""

    range_aware: ClassVar[bool] = False
    load_aware: ClassVar[bool] = False
    occurrence_aware: ClassVar[bool] = False

    def __init__(self, exploration: float = 2.0) -> None:
        self.exploration = not_negative("exploration", exploration)
        self.distance_weight = 1.0
        self.arms: dict[str, Arm] = {}
        self._decisions = 0
        self._farthest_m = 0.0
        self._sizes, self._intensities = MinMax(), MinMax()

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        arms = [self.arms.get(server.name) or self._meet(server) for server in servers]
        self._decisions += 1
        weight = self.exploration * (self._lightness(task) if self.load_aware else 1.0)
        weights = (
            [weight * near for near in self._nearness(servers)] if self.range_aware else [weight] * len(arms)
        )
        chosen, _ = self._least_index(task, servers, arms, weights)
        if self.explaining:
            alone = zip(servers, arms, weights, strict=True)
            self.explain(
                task, servers, [self._least_index(task, [s], [a], [w])[1] for s, a, w in alone], "index"
            )
        arms[chosen].tried += 1
        return servers[chosen]

    def learn(self, outcome: Outcome) -> None:
        arm = self.arms[outcome.server]
        arm.last = self.observed_s(outcome) / outcome.task.cycles
        if outcome.lost:
            # The work is still to do, so a server that drops it early must not look fast.
            arm.last += max(each.mean for each in self.arms.values())
        arm.count += 1
        arm.mean += (arm.last - arm.mean) / arm.count

    def observed_s(self, outcome: Outcome) -> float:
        return outcome.latency_s

    def index(self, task: Task, server: Candidate, arm: Arm, bonus: float) -> float:
        return self.cost(task, (arm.mean - bonus) * task.cycles, server.energy_j, server.payment)

    def _least_index(
        self, task: Task, servers: list[Candidate], arms: list[Arm], weights: list[float]
    ) -> tuple[int, float]:
        best, least = -1, inf
        for position, arm in enumerate(arms):
            if not arm.tried:
                return position, -inf
            if arm.count:
                age = self._decisions - arm.first_seen if self.occurrence_aware else self._decisions
                bonus = arm.last * sqrt(weights[position] * log(age) / arm.count)
                if (index := self.index(task, servers[position], arm, bonus)) < least:
                    best, least = position, index
        # With every first result still out, the tasks are spread evenly.
        return best if best >= 0 else min(range(len(arms)), key=lambda position: arms[position].tried), least

    def _meet(self, server: Candidate) -> Arm:
        arm = self.arms[server.name] = Arm(self._decisions)
        return arm

    def _nearness(self, servers: list[Candidate]) -> list[float]:
        distances = [server.distance_m for server in servers]
        self._farthest_m = max(self._farthest_m, *distances)
        scale_m = self._farthest_m * self.distance_weight
        return [1 - each / scale_m if each < scale_m else float(not each) for each in distances]

    def _lightness(self, task: Task) -> float:
        size = self._sizes.scale(task.input_bits)
        intensity = self._intensities.scale(task.cycles / (task.input_bits or 1))
        if size is None and intensity is None:
            return 1.0
        return 1 - (1 if size is None else size) * (1 if intensity is None else intensity)


class RUcb(Ucb):
    """UCB that explores distant servers less."""

    range_aware = True

    def __init__(self, exploration: float = 2.0, distance_weight: float = 1.0) -> None:
        super().__init__(exploration)
        if not distance_weight > 0:
            raise InputError(f"distance_weight must be above zero, not {distance_weight}.")
        self.distance_weight = distance_weight


class MvUcb(Ucb):
    """UCB that counts time from when each server first appeared."""

    occurrence_aware = True


class Alto(MvUcb):
    """MV-UCB that explores less with heavy tasks."""

    load_aware = True


class TrUcb(RUcb):
    """R-UCB that explores less with heavy tasks."""

    load_aware = True


class QevaUcb(TrUcb):
    """UCB aware of range, load, occurrence, queues and energy budgets."""

    occurrence_aware = True

    def __init__(
        self,
        exploration: float = 2.0,
        distance_weight: float = 1.0,
        energy_pressure: float = 1.0,
        energy_queue: Literal["excess", "printed"] = "excess",
    ) -> None:
        super().__init__(exploration, distance_weight)
        self._pressure = not_negative("energy_pressure", energy_pressure)
        self._printed = energy_queue == "printed"
        self._printed_queues: dict[str, float] = {}

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        chosen = super().choose(task, servers)
        if self._printed:
            # Eq. 13 adds this slot's energy after draining, so the next decision still sees it.
            self._printed_queues = {
                server.name: server.energy_backlog_j + (server.energy_j if server is chosen else 0.0)
                for server in servers
            }
        return chosen

    def observed_s(self, outcome: Outcome) -> float:
        return outcome.latency_s - outcome.wait_s

    def index(self, task: Task, server: Candidate, arm: Arm, bonus: float) -> float:
        latency_s = (arm.mean - bonus) * task.cycles + arm.mean * server.queued_cycles
        energy_j = server.energy_j
        backlog_j = self._printed_queues.get(server.name, 0.0) if self._printed else server.energy_backlog_j
        return self.cost(task, latency_s, energy_j, server.payment) + self._pressure * backlog_j * energy_j
