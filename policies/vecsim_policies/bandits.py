"""Textbook baselines: discounted UCB, Thompson sampling and Lyapunov drift-plus-penalty.

Each learns a place's seconds per cycle and adds its broadcast queue, as QEVA-UCB does, so that they differ
from it in their rule and not in what they see.
"""

from abc import abstractmethod
from dataclasses import dataclass
from math import inf, log, sqrt

from vecsim import Candidate, InputError, Outcome, Task
from vecsim_policies.draws import normals
from vecsim_policies.parameters import not_negative
from vecsim_policies.whole import WholeTask


@dataclass(slots=True)
class Arm:
    """What is known of one place. Samples are seconds per cycle, without the wait."""

    tried: int = 0
    count: float = 0.0  # discounted up to the decision `updated`
    mean: float = 0.0
    updated: int = 0


class IndexPolicy(WholeTask):
    """Tries each place once, and then takes the least index."""

    discount = 1.0

    def __init__(self) -> None:
        self.arms: dict[str, Arm] = {}
        self.decisions = 0

    @abstractmethod
    def index(self, task: Task, server: Candidate, arm: Arm) -> float: ...

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        self.decisions += 1
        chosen = min(servers, key=lambda server: self._rank(task, server))
        self.arms[chosen.name].tried += 1
        return chosen

    def learn(self, outcome: Outcome) -> None:
        arm = self._arm(outcome.server)
        sample = (outcome.latency_s - outcome.wait_s) / outcome.task.cycles
        if outcome.lost:
            # The work is still to do, so a server that drops it early must not look fast.
            sample += max(each.mean for each in self.arms.values())
        arm.count, arm.updated = self.count(arm) + 1, self.decisions
        arm.mean += (sample - arm.mean) / arm.count

    def count(self, arm: Arm) -> float:
        return arm.count * self.discount ** (self.decisions - arm.updated)

    def cost_at(self, task: Task, server: Candidate, arm: Arm, per_cycle_s: float) -> float:
        latency_s = per_cycle_s * task.cycles + arm.mean * server.queued_cycles
        return self.cost(task, latency_s, server.energy_j, server.payment)

    def _arm(self, name: str) -> Arm:
        return self.arms.get(name) or self.arms.setdefault(name, Arm())

    def _rank(self, task: Task, server: Candidate) -> tuple[float, int]:
        arm = self._arm(server.name)
        if arm.count:
            return self.index(task, server, arm), 0
        # With every first result still out, the tasks are spread evenly.
        return (inf if arm.tried else -inf), arm.tried


class DiscountedUcb(IndexPolicy):
    """UCB on discounted means and counts, so that it follows servers that change."""

    def __init__(self, exploration: float = 0.02, discount: float = 0.99) -> None:
        super().__init__()
        if not 0 < discount <= 1:
            raise InputError(f"discount must be above 0 and at most 1, not {discount}.")
        self._exploration, self.discount = not_negative("exploration", exploration), discount
        self._total = 0.0

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        self._total = self.discount * self._total + 1
        return super().choose(task, servers)

    def index(self, task: Task, server: Candidate, arm: Arm) -> float:
        count = max(self.count(arm), 1e-300)  # it underflows for a place that is long out of use
        return self.cost_at(
            task, server, arm, arm.mean * (1 - sqrt(self._exploration * log(self._total) / count))
        )


class Thompson(IndexPolicy):
    """Gaussian Thompson sampling, where a result's standard deviation is `noise` times the mean."""

    def __init__(self, noise: float = 0.2) -> None:
        super().__init__()
        self._noise = not_negative("noise", noise)
        self._normals = normals(self.rng)

    def index(self, task: Task, server: Candidate, arm: Arm) -> float:
        draw = arm.mean * (1 + self._noise * self._normals.next() / sqrt(arm.count))
        return self.cost_at(task, server, arm, draw)


class Lyapunov(IndexPolicy):
    """Drift-plus-penalty on the work queues, in seconds, and the energy queues, in joules."""

    def __init__(self, penalty_weight: float = 1.0, energy_pressure: float = 1.0) -> None:
        super().__init__()
        self._penalty_weight = not_negative("penalty_weight", penalty_weight)
        self._pressure = not_negative("energy_pressure", energy_pressure)

    def index(self, task: Task, server: Candidate, arm: Arm) -> float:
        drift = arm.mean * server.queued_cycles * arm.mean * task.cycles
        drift += self._pressure * server.energy_backlog_j * server.energy_j
        return drift + self._penalty_weight * self.cost_at(task, server, arm, arm.mean)
