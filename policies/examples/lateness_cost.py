"""A cost function. In a scenario: [cost] function = { use = "lateness_cost.py", per_second = 5 }"""

from vecsim import Cost, Task


class Lateness(Cost):
    """The usual weighted sum, and a fine for each second past the deadline."""

    def __init__(self, per_second: float = 10.0) -> None:
        self.per_second = per_second

    def cost(self, task: Task, latency_s: float, energy_j: float, payment: float) -> float:
        late_s = max(0.0, latency_s - task.deadline_s)
        return self.weighted(task, latency_s, energy_j, payment) + self.per_second * late_s
