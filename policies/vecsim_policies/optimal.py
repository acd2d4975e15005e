"""The one-step oracle."""

from vecsim import Candidate, Task
from vecsim_policies.whole import WholeTask


class Optimal(WholeTask):
    """Sees the true state and takes the least cost for the task at hand.

    It ignores what its choice does to later tasks, so under load it is no lower bound.
    """

    oracle = True

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        if self.explaining:
            self.explain(task, servers, [server.estimate().cost for server in servers], "cost")
        return min(servers, key=lambda server: server.estimate().cost)
