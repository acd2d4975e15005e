"""The base of the shipped policies that place a task whole."""

from abc import abstractmethod
from math import inf

from vecsim import Candidate, Decision, Decline, Policy, Task


class WholeTask(Policy):
    """Chooses among the candidates that the task's budget and the vehicle's battery allow."""

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        if (task.budget < inf or self.has_battery) and not (
            servers := [server for server in servers if server.affordable]
        ):
            return Decline()
        return self.choose(task, servers)

    @abstractmethod
    def choose(self, task: Task, servers: list[Candidate]) -> Candidate: ...
