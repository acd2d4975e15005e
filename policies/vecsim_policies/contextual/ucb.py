"""Contextual UCB. docs/contextual-ucb.md gives the index and the reason for each part."""

from collections import defaultdict
from math import inf

from vecsim import Candidate, Outcome, Task
from vecsim_policies.contextual.congestion import Congestion
from vecsim_policies.contextual.knowledge import Kind, Server
from vecsim_policies.contextual.service import Features
from vecsim_policies.draws import normals
from vecsim_policies.parameters import not_negative
from vecsim_policies.whole import WholeTask

# A server as it looked at a decision: its queue, its distance, and when its result would be overdue.
Seen = tuple[Server, float, float, float]
Key = tuple[int, str]


def _key(task: Task) -> Key:
    """The steps of a task graph share its id."""
    return task.id, task.step.name if task.step else ""


def _features(task: Task) -> Features:
    return task.cycles, 1.0, task.input_bits + task.output_bits


class ContextualUcb(WholeTask):
    """Takes the least cost at an optimistic latency, which it learns across servers of a kind."""

    def __init__(self, exploration: float = 0.4, jitter: float = 0.3, budget_pressure: float = 0.05) -> None:
        self._exploration = not_negative("exploration", exploration)
        self._jitter = not_negative("jitter", jitter)
        self._pressure = not_negative("budget_pressure", budget_pressure)
        self._normals = normals(self.rng)
        self._kinds: defaultdict[str, Kind] = defaultdict(Kind)
        self._servers: dict[str, Server] = {}
        self._usual_j: dict[str, float] = {}
        self._sent: dict[Key, Seen] = {}  # by task, oldest first
        self._congestion = Congestion()
        self._decisions = 0

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        self._decisions += 1
        self._congestion.age()
        best, seen = self._least_index(task, servers)
        if seen:
            seen[0].send()
            self._sent[_key(task)] = seen
        return best

    def learn(self, outcome: Outcome) -> None:
        if seen := self._sent.pop(_key(outcome.task), None):
            server, queued_cycles, distance_m, _ = seen
            late_s = server.learn(outcome, _features(outcome.task), queued_cycles, self._decisions)
            self._congestion.learn(late_s, distance_m)

    def _least_index(self, task: Task, servers: list[Candidate]) -> tuple[Candidate, Seen | None]:
        now_s, decision, features = self.now_s, self._decisions, _features(task)
        overdue_s, delay_s_per_m = self._overdue_s(), self._congestion.delay_s_per_m()
        best: tuple[Candidate, Seen | None] = servers[0], None
        least = inf
        for candidate in servers:
            if candidate.local:
                latency_s, loss, seen = (candidate.queued_cycles + task.cycles) / candidate.cpu_hz, 0.0, None
            else:
                server = self._servers.get(candidate.name) or self._meet(candidate)
                queued, distance_m = server.listen(candidate.queued_cycles, now_s), candidate.distance_m
                jitter = self._jitter * self._normals.next()
                latency_s = server.latency_s(features, queued, decision, self._exploration, jitter)
                seen = server, queued, distance_m, now_s + latency_s + (server.kind.service_s or inf)
                latency_s += overdue_s + delay_s_per_m * distance_m
                loss = server.loss_per_cycle(decision) * task.cycles
            if latency_s == inf:  # its kind's first result is out; if all are, the tasks are spread evenly
                if least == inf and (best[1] is None or server.out < best[1][0].out):
                    best = candidate, seen
            elif self.cost(task, latency_s, 0.0, 0.0) < least:  # energy is slow to look up
                cost = self._pressed_cost(task, candidate, latency_s) + loss
                if cost < least:
                    best, least = (candidate, seen), cost
        return best

    def _overdue_s(self) -> float:
        """The oldest task out may be stuck in the air, where it blocks the next for about as long again."""
        oldest = next(iter(self._sent.values()), None)
        return max(self.now_s - oldest[3], 0.0) if oldest else 0.0

    def _pressed_cost(self, task: Task, candidate: Candidate, latency_s: float) -> float:
        energy_j = candidate.energy_j
        cost = self.cost(task, latency_s, energy_j, candidate.payment)
        if not (energy_j and (backlog_j := candidate.energy_backlog_j)):
            return cost
        # The Lyapunov term, with energy counted in usual tasks so that its weight has no unit.
        usual_j = self._usual_j.get(candidate.name, energy_j)
        self._usual_j[candidate.name] = usual_j = usual_j + 0.1 * (energy_j - usual_j)
        return cost * (1 + self._pressure * backlog_j * energy_j / usual_j**2)

    def _meet(self, candidate: Candidate) -> Server:
        server = self._servers[candidate.name] = Server(self._kinds[candidate.kind])
        return server
