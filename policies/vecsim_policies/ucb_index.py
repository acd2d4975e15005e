"""The index of QEVA-UCB and its five baselines, with factors that each policy switches on.

docs/qeva-ucb.md gives it and says where it departs from the paper. It is compiled with the engine, so
the policies, which users may extend, stand apart from it.
"""

from collections.abc import Callable
from heapq import heappop, heappush, heappushpop
from math import inf, log, sqrt

from vecsim import Candidate, Outcome, Task

CostFunction = Callable[[Task, float, float, float], float]


class Arm:
    """What is known of one place. Samples are latency per cycle."""

    __slots__ = ("count", "first_seen", "last", "mean", "tried")

    def __init__(self, first_seen: int) -> None:
        self.first_seen = first_seen  # decisions made before it appeared
        self.tried = self.count = 0
        self.mean = self.last = 0.0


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


class Index:
    """One vehicle's. With a `distance_weight` of None, it is not aware of range."""

    def __init__(
        self,
        cost: CostFunction,
        exploration: float,
        distance_weight: float | None,
        load_aware: bool,
        occurrence_aware: bool,
    ) -> None:
        self._cost, self._exploration, self._distance_weight = cost, exploration, distance_weight
        self._load_aware, self._occurrence_aware = load_aware, occurrence_aware
        self._arms: dict[str, Arm] = {}
        self._decisions = 0
        self._farthest_m = 0.0
        self._sizes, self._intensities = MinMax(), MinMax()

    def choose(self, task: Task, servers: list[Candidate], shown: list[float] | None) -> Candidate:
        """The first that is untried, or else that of the least index. It adds the indices to `shown`."""
        arms = [self._arms.get(server.name) or self._meet(server.name) for server in servers]
        self._decisions += 1
        weight = self._exploration * self._lightness(task) if self._load_aware else self._exploration
        nearness = None if self._distance_weight is None else self._nearness(servers, self._distance_weight)
        if shown is not None:
            shown += self._indices(task, servers, arms, weight, nearness)
        if (best := _first_untried(arms)) < 0:
            best = _least(self._indices(task, servers, arms, weight, nearness), arms)
        arms[best].tried += 1
        return servers[best]

    def learn(self, outcome: Outcome, observed_s: float) -> None:
        # A subclass of the policy may have placed the task by itself.
        arm = self._arms.get(outcome.server) or self._meet(outcome.server)
        arm.tried = arm.tried or 1
        arm.last = observed_s / outcome.task.cycles
        if outcome.reason is not None:
            # The work is still to do, so a server that drops it early must not look fast.
            arm.last += max([each.mean for each in self._arms.values()])
        arm.count += 1
        arm.mean += (arm.last - arm.mean) / arm.count

    def _indices(
        self,
        task: Task,
        servers: list[Candidate],
        arms: list[Arm],
        weight: float,
        nearness: list[float] | None,
    ) -> list[float]:
        indices = []
        for place, arm in enumerate(arms):
            if arm.count:
                age = self._decisions - arm.first_seen if self._occurrence_aware else self._decisions
                own_weight = weight if nearness is None else weight * nearness[place]
                bonus = self._scale(arm) * sqrt(own_weight * log(age) / arm.count)
                indices.append(self._index(task, servers[place], arm, bonus))
            else:
                indices.append(inf if arm.tried else -inf)
        return indices

    def _scale(self, arm: Arm) -> float:
        """Of the bonus. Samples include the wait, so the last one would draw tasks to a congested server."""
        return arm.mean

    def _index(self, task: Task, server: Candidate, arm: Arm, bonus: float) -> float:
        return self._cost(task, (arm.mean - bonus) * task.cycles, server.energy_j, server.payment)

    def _meet(self, name: str) -> Arm:
        arm = self._arms[name] = Arm(self._decisions)
        return arm

    def _nearness(self, servers: list[Candidate], distance_weight: float) -> list[float]:
        distances = [server.distance_m for server in servers]
        self._farthest_m = max(self._farthest_m, max(distances))
        scale_m = self._farthest_m * distance_weight
        return [1 - each / scale_m if each < scale_m else 0.0 if each else 1.0 for each in distances]

    def _lightness(self, task: Task) -> float:
        size = self._sizes.scale(task.input_bits)
        intensity = self._intensities.scale(task.cycles / (task.input_bits or 1.0))
        if size is None and intensity is None:
            return 1.0
        return 1 - (1.0 if size is None else size) * (1.0 if intensity is None else intensity)


class AltoIndex(Index):
    """As in Sun et al., IEEE TVT 2019: it explores only with the smallest twentieth of its tasks."""

    def __init__(self, cost: CostFunction, exploration: float) -> None:
        super().__init__(cost, exploration, None, True, True)
        self._largest = 0.0  # sample, from any place
        self._small: list[float] = []  # a heap of the input sizes up to the 5th percentile, negated
        self._large: list[float] = []  # a heap of the rest

    def learn(self, outcome: Outcome, observed_s: float) -> None:
        super().learn(outcome, observed_s)
        self._largest = max(self._largest, self._arms[outcome.server].last)

    def _scale(self, arm: Arm) -> float:
        return self._largest

    def _lightness(self, task: Task) -> float:
        small, large = self._small, self._large
        heappush(large, -heappushpop(small, -task.input_bits))
        if len(small) <= (len(small) + len(large) - 1) // 20:
            heappush(small, -heappop(large))
        return 1.0 if task.input_bits <= -small[0] else 0.0


class QevaIndex(Index):
    """It adds each place's queue and its energy backlog."""

    def __init__(
        self,
        cost: CostFunction,
        exploration: float,
        distance_weight: float | None,
        pressure: float,
        printed: bool,
    ) -> None:
        super().__init__(cost, exploration, distance_weight, True, True)
        self._pressure, self._printed = pressure, printed
        self._printed_queues: dict[str, float] = {}

    def choose(self, task: Task, servers: list[Candidate], shown: list[float] | None) -> Candidate:
        chosen = super().choose(task, servers, shown)
        if self._printed:
            # Eq. 13 adds this slot's energy after draining, so the next decision still sees it.
            self._printed_queues = {
                server.name: server.energy_backlog_j + (server.energy_j if server is chosen else 0.0)
                for server in servers
            }
        return chosen

    def _scale(self, arm: Arm) -> float:
        return arm.last  # as in eq. 17

    def _index(self, task: Task, server: Candidate, arm: Arm, bonus: float) -> float:
        latency_s = (arm.mean - bonus) * task.cycles + arm.mean * server.queued_cycles
        energy_j = server.energy_j
        backlog_j = self._printed_queues.get(server.name, 0.0) if self._printed else server.energy_backlog_j
        return self._cost(task, latency_s, energy_j, server.payment) + self._pressure * backlog_j * energy_j


def _first_untried(arms: list[Arm]) -> int:
    for place, arm in enumerate(arms):
        if not arm.tried:
            return place
    return -1


def _least(indices: list[float], arms: list[Arm]) -> int:
    best, least = -1, inf
    for place, index in enumerate(indices):
        if index < least:
            best, least = place, index
    if best < 0:  # with every first result still out, the tasks are spread evenly
        tries = [arm.tried for arm in arms]
        return tries.index(min(tries))
    return best
