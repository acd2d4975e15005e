"""A whole policy. Try it with: vecsim volatility --policy policies/examples/last_fastest.py"""

from vecsim import Candidate, Outcome, Policy, Task


class LastFastest(Policy):
    """Picks the place whose last result came back soonest."""

    def __init__(self) -> None:
        self.latency: dict[str, float] = {}

    def decide(self, task: Task, servers: list[Candidate]) -> Candidate:
        return min(servers, key=lambda server: self.latency.get(server.name, 0))

    def learn(self, outcome: Outcome) -> None:
        self.latency[outcome.server] = outcome.latency_s
