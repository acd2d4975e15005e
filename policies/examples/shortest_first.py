"""A scheduler. On a node: scheduler = { use = "shortest_first.py" }"""

from vecsim import Scheduler, Task


class ShortestFirst(Scheduler):
    """Runs the waiting task with the fewest cycles next."""

    def rank(self, task: Task) -> float:
        return task.cycles
