"""A baseline that fits latency as a + b · cycles, and judges a new server by its kind."""

from collections import Counter, defaultdict
from math import inf, sqrt

from vecsim import Candidate, Outcome, Task
from vecsim_policies.parameters import not_negative
from vecsim_policies.whole import WholeTask

_RIDGE = 0.02  # draws `a` to 0, so that one result, or tasks of one size, give a line


class Line:
    """Least squares of `seconds = a + b · cycles`, with neither below 0."""

    def __init__(self) -> None:
        self.count = 0
        self.a = self.b = self._x = self._y = self._xx = self._xy = 0.0

    def learn(self, cycles: float, seconds: float) -> None:
        self.count += 1
        self._x += cycles
        self._y += seconds
        self._xx += cycles * cycles
        self._xy += cycles * seconds
        n = self.count + _RIDGE
        a = (self._xx * self._y - self._x * self._xy) / (n * self._xx - self._x**2)
        self.a = min(max(a, 0.0), self._xy / self._x)
        self.b = (self._xy - self.a * self._x) / self._xx


class Linear(WholeTask):
    """Tries each kind once, and then takes the least cost. Only the wait comes from the broadcast queue."""

    def __init__(self, exploration: float = 0.6) -> None:
        self._exploration = not_negative("exploration", exploration)
        self._servers: defaultdict[str, Line] = defaultdict(Line)
        self._kinds: defaultdict[str, Line] = defaultdict(Line)
        self._tried: Counter[str] = Counter()  # servers
        self._tried_kinds: set[str] = set()

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        chosen = min(servers, key=lambda server: self._rank(task, server))
        self._tried[chosen.name] += 1
        self._tried_kinds.add(chosen.kind)
        return chosen

    def learn(self, outcome: Outcome) -> None:
        cycles, seconds = outcome.task.cycles, outcome.latency_s - outcome.wait_s
        if outcome.lost:
            # The work is still to do, so a server that drops it early must not look fast.
            seconds += max((line.a + line.b * cycles for line in self._kinds.values()), default=0.0)
        self._servers[outcome.server].learn(cycles, seconds)
        self._kinds[outcome.kind].learn(cycles, seconds)

    def _rank(self, task: Task, server: Candidate) -> tuple[float, int]:
        own = self._servers[server.name]
        line = own if own.count else self._kinds[server.kind]
        if not line.count:
            # With every first result still out, the tasks are spread evenly.
            return (inf if server.kind in self._tried_kinds else -inf), self._tried[server.name]
        service_s = (line.a + line.b * task.cycles) * (1 - self._exploration / sqrt(own.count + 1))
        latency_s = service_s + line.b * server.queued_cycles
        return self.cost(task, latency_s, server.energy_j, server.payment), 0
