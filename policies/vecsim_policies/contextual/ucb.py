"""Contextual UCB. docs/contextual-ucb.md gives the index and the reason for each part."""

from collections import defaultdict
from math import inf

from vecsim import Candidate, Outcome, Task
from vecsim_policies.contextual.knowledge import Kind, Server
from vecsim_policies.contextual.service import Features
from vecsim_policies.draws import normals
from vecsim_policies.parameters import not_negative
from vecsim_policies.whole import WholeTask

# A server as it looked at a decision, with the queue and the latency expected there.
Seen = tuple[Server, Features, float, float]
Sent = tuple[Seen, float, float]  # with the cost that was hoped for, and when the result is overdue
Key = tuple[int, str]


def _key(task: Task) -> Key:
    """The steps of a task graph share its id."""
    return task.id, task.step.name if task.step else ""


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
        self._sent: dict[Key, Sent] = {}  # by task, oldest first
        self._lost: dict[Key, tuple[Server, float, float]] = {}  # the cost hoped for, and the penalty
        self._bits_out = 0.0
        self._surprised_s = -inf  # when the last surprisingly slow result came
        self._decisions = 0

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        self._decisions += 1
        best, seen, hoped = self._least_index(task, servers)
        if (key := _key(task)) in self._lost:
            # The task has not failed after all: the loss only made it take a worse place.
            server, first_hoped, penalty = self._lost.pop(key)
            worse = hoped - first_hoped if hoped > first_hoped else 0.0
            server.refund(max(penalty - worse, 0.0) / task.cycles)
        if seen:
            server, _, _, latency_s = seen
            server.send()
            self._sent[key] = seen, hoped, self.now_s + latency_s + (server.kind.service_s or inf)
            self._bits_out += task.input_bits
        return best

    def learn(self, outcome: Outcome) -> None:
        task = outcome.task
        if (key := _key(task)) not in self._sent:
            return
        (server, features, queued_cycles, _), hoped, _ = self._sent.pop(key)
        self._bits_out -= task.input_bits
        # An upload in a deep fade holds up those behind it, and that says nothing of their servers.
        held_up = self.now_s - outcome.latency_s < self._surprised_s
        if server.learn(outcome, features, queued_cycles, self._decisions, held_up):
            self._surprised_s = self.now_s
        if outcome.lost:
            penalty = outcome.cost - self.cost(task, outcome.latency_s, outcome.energy_j, outcome.payment)
            self._lost[key] = server, hoped, penalty

    def _least_index(self, task: Task, servers: list[Candidate]) -> tuple[Candidate, Seen | None, float]:
        now_s, decision = self.now_s, self._decisions
        # Uploads wait for each other, and about half of what is out may still be ahead of this one.
        bits = task.input_bits + task.output_bits + min(self._bits_out / 2, 2 * task.input_bits)
        jam_s = self._jam_s()
        best: tuple[Candidate, Seen | None, float] = servers[0], None, inf
        least = inf
        for candidate in servers:
            if candidate.local:
                latency_s, loss, seen = (candidate.queued_cycles + task.cycles) / candidate.cpu_hz, 0.0, None
            else:
                server = self._servers.get(candidate.name) or self._meet(candidate)
                queued = server.listen(candidate.queued_cycles, now_s)
                crowd = 0.0 if server.kind.queues else queued
                features = task.cycles, 1.0, bits, bits * candidate.distance_m, crowd
                jitter = self._jitter * self._normals.next()
                latency_s = jam_s + server.latency_s(features, queued, decision, self._exploration, jitter)
                loss = server.loss_per_cycle(decision) * task.cycles
                seen = server, features, queued, latency_s - jam_s
            if latency_s == inf:  # its kind's first result is out; if all are, the tasks are spread evenly
                if least == inf and (best[1] is None or server.out < best[1][0].out):
                    best = candidate, seen, inf
            elif self.cost(task, latency_s, 0.0, 0.0) < least:  # energy is slow to look up
                cost = self._pressed_cost(task, candidate, latency_s)
                if cost + loss < least:
                    best, least = (candidate, seen, cost), cost + loss
        return best

    def _jam_s(self) -> float:
        """Overdue work whose server is idle is stuck in the air, and may stay there as long again."""
        if not self._sent:
            return 0.0
        (server, _, _, _), _, overdue_s = next(iter(self._sent.values()))
        return max(server.idle_s - overdue_s, 0.0)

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
        """All routes to a server share what is known of it."""
        kind = self._kinds[candidate.kind]
        kind.farthest_m = max(kind.farthest_m, candidate.distance_m)
        server = self._servers.setdefault(candidate.node, Server(kind))
        self._servers[candidate.name] = server
        return server
