"""The index of QEVA-UCB and its five baselines, with factors that each policy switches on.

docs/qeva-ucb.md gives it and says where it departs from the paper. It is compiled with the engine.
"""

import copyreg
from collections.abc import Callable, Sequence
from heapq import heappop, heappush, heappushpop
from math import inf, log, sqrt
from typing import Any

from mypy_extensions import mypyc_attr

from vecsim import Candidate, Outcome, Task

CostFunction = Callable[[Task, float, float, float], float]


@mypyc_attr(allow_interpreted_subclasses=True, serializable=True)
class _Copyable:
    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """The state of a compiled class leaves out the attributes that a subclass in plain Python adds."""
        state = self.__getstate__()
        if isinstance(state, dict):
            state = state | getattr(self, "__dict__", {})
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]


@mypyc_attr(allow_interpreted_subclasses=True, serializable=True)
class Arm(_Copyable):
    """What is known of one place. Samples are latency per cycle."""

    __slots__ = ("count", "distance_m", "first_seen", "last", "mean", "tried")

    def __init__(self, first_seen: int) -> None:
        self.first_seen = first_seen  # decisions made before it appeared
        self.tried = self.count = 0
        self.mean = self.last = 0.0
        self.distance_m = 0.0  # when it was last a candidate, if the index is aware of range


@mypyc_attr(serializable=True)
class _MinMax(_Copyable):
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


@mypyc_attr(allow_interpreted_subclasses=True, serializable=True)
class Index(_Copyable):
    """One vehicle's. With a `distance_weight` of None, it is not aware of range."""

    def __init__(
        self,
        cost: CostFunction,
        exploration: float,
        distance_weight: float | None = None,
        load_aware: bool = False,
        occurrence_aware: bool = False,
    ) -> None:
        self.cost, self.exploration, self.distance_weight = cost, exploration, distance_weight
        self.load_aware, self.occurrence_aware = load_aware, occurrence_aware
        self.arms: dict[str, Arm] = {}
        self.decisions = 0
        self._farthest_m = 0.0
        self._sizes, self._intensities = _MinMax(), _MinMax()

    def choose(self, task: Task, servers: Sequence[Candidate], shown: list[float] | None = None) -> Candidate:
        """The first that is untried, or else that of the least index. It adds the indices to `shown`."""
        candidates = servers if isinstance(servers, list) else list(servers)  # compiled, a list is quicker
        arms: list[Arm] = []
        untried = -1
        for server in candidates:
            arm = self.arms.get(server.name) or self._meet(server.name)
            if untried < 0 and not arm.tried:
                untried = len(arms)
            arms.append(arm)
            if self.distance_weight is not None:
                arm.distance_m = server.distance_m
                if arm.distance_m > self._farthest_m:
                    self._farthest_m = arm.distance_m
        self.decisions += 1
        weight = self.exploration * self.lightness(task) if self.load_aware else self.exploration
        best = self._least(task, candidates, arms, weight, shown) if untried < 0 or shown is not None else -1
        if untried >= 0:
            best = untried
        arms[best].tried += 1
        return candidates[best]

    def learn(self, outcome: Outcome) -> None:
        """Adds a sample to the arm of the place where an attempt has ended."""
        # A subclass of the policy may have placed the task by itself.
        arm = self.arms.get(outcome.server) or self._meet(outcome.server)
        arm.tried = arm.tried or 1
        arm.last = self.sample(outcome)
        if outcome.reason is not None:
            # The work is still to do, so a server that drops it early must not look fast.
            arm.last += max([each.mean for each in self.arms.values()])
        arm.count += 1
        arm.mean += (arm.last - arm.mean) / arm.count

    def score(self, task: Task, server: Candidate, arm: Arm, bonus: float) -> float:
        """The index of a place that has given a result. The least wins."""
        return self.cost(task, (arm.mean - bonus) * task.cycles, server.energy_j, server.payment)

    def sample(self, outcome: Outcome) -> float:
        """What is learnt from an attempt, in seconds per cycle."""
        return outcome.latency_s / outcome.task.cycles

    def scale(self, arm: Arm) -> float:
        """Of the bonus. Samples include the wait, so the last one would draw tasks to a congested server."""
        return arm.mean

    def nearness(self, arm: Arm, range_m: float) -> float:
        """The factor on exploration for a place, if it is aware of range: from 1 to 0 at `range_m`."""
        distance_m = arm.distance_m
        return 1 - distance_m / range_m if distance_m < range_m else 0.0 if distance_m else 1.0

    def lightness(self, task: Task) -> float:
        """The factor on exploration for a task, if it is aware of load. It is asked once in each decision."""
        size = self._sizes.scale(task.input_bits)
        intensity = self._intensities.scale(task.cycles / (task.input_bits or 1.0))
        if size is None and intensity is None:
            return 1.0
        return 1 - (1.0 if size is None else size) * (1.0 if intensity is None else intensity)

    def new_arm(self) -> Arm:
        """For a place that has just appeared."""
        return Arm(self.decisions)

    def _meet(self, name: str) -> Arm:
        arm = self.arms[name] = self.new_arm()
        return arm

    def _least(
        self, task: Task, servers: list[Candidate], arms: list[Arm], weight: float, shown: list[float] | None
    ) -> int:
        best, least = -1, inf
        for place, arm in enumerate(arms):
            if arm.count:
                age = self.decisions - arm.first_seen if self.occurrence_aware else self.decisions
                own_weight = weight
                if self.distance_weight is not None:
                    own_weight *= self.nearness(arm, self._farthest_m * self.distance_weight)
                bonus = self.scale(arm) * sqrt(own_weight * log(float(age)) / arm.count)
                index = self.score(task, servers[place], arm, bonus)
            else:
                index = inf if arm.tried else -inf
            if index < least:
                best, least = place, index
            if shown is not None:
                shown.append(index)
        if best < 0:  # with every first result still out, the tasks are spread evenly
            tries = [arm.tried for arm in arms]
            return tries.index(min(tries))
        return best


@mypyc_attr(allow_interpreted_subclasses=True, serializable=True)
class AltoIndex(Index):
    """As in Sun et al., IEEE TVT 2019: it explores only with the smallest twentieth of its tasks."""

    def __init__(
        self,
        cost: CostFunction,
        exploration: float,
        distance_weight: float | None = None,
        load_aware: bool = True,
        occurrence_aware: bool = True,
    ) -> None:
        super().__init__(cost, exploration, distance_weight, load_aware, occurrence_aware)
        self._largest = 0.0  # sample, from any place
        self._small: list[float] = []  # a heap of the input sizes up to the 5th percentile, negated
        self._large: list[float] = []  # a heap of the rest

    def learn(self, outcome: Outcome) -> None:
        super().learn(outcome)
        self._largest = max(self._largest, self.arms[outcome.server].last)

    def scale(self, arm: Arm) -> float:
        return self._largest

    def lightness(self, task: Task) -> float:
        small, large = self._small, self._large
        heappush(large, -heappushpop(small, -task.input_bits))
        if len(small) <= (len(small) + len(large) - 1) // 20:
            heappush(small, -heappop(large))
        return 1.0 if task.input_bits <= -small[0] else 0.0


@mypyc_attr(allow_interpreted_subclasses=True, serializable=True)
class QevaIndex(Index):
    """It adds each place's queue and its energy backlog."""

    def __init__(
        self,
        cost: CostFunction,
        exploration: float,
        distance_weight: float | None = 1.0,
        load_aware: bool = True,
        occurrence_aware: bool = True,
        energy_pressure: float = 1.0,
        printed: bool = False,
    ) -> None:
        super().__init__(cost, exploration, distance_weight, load_aware, occurrence_aware)
        self.energy_pressure, self._printed = energy_pressure, printed
        self._printed_queues: dict[str, float] = {}

    def choose(self, task: Task, servers: Sequence[Candidate], shown: list[float] | None = None) -> Candidate:
        chosen = super().choose(task, servers, shown)
        if self._printed:
            # Eq. 13 adds this slot's energy after draining, so the next decision still sees it.
            self._printed_queues = {
                server.name: server.energy_backlog_j + (server.energy_j if server is chosen else 0.0)
                for server in servers
            }
        return chosen

    def score(self, task: Task, server: Candidate, arm: Arm, bonus: float) -> float:
        latency_s = (arm.mean - bonus) * task.cycles + arm.mean * server.queued_cycles
        energy_j = server.energy_j
        backlog_j = self._printed_queues.get(server.name, 0.0) if self._printed else server.energy_backlog_j
        cost = self.cost(task, latency_s, energy_j, server.payment)
        return cost + self.energy_pressure * backlog_j * energy_j

    def sample(self, outcome: Outcome) -> float:
        return (outcome.latency_s - outcome.wait_s) / outcome.task.cycles

    def scale(self, arm: Arm) -> float:
        return arm.last  # as in eq. 17
