"""The one-step oracle."""

from vecsim import Candidate, Decision, Policy, Task


class Optimal(Policy):
    """Sees the true state and takes the least cost for the task at hand.

    It ignores what its choice does to later tasks, so under load it is no lower bound.
    """

    oracle = True

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        return min(servers, key=lambda server: server.estimate().cost)
