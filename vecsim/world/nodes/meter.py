"""The energy of the tasks placed at a node, against its long-term budget."""

from math import inf

from vecsim.formulas.scalar import energy_backlog


class EnergyMeter:
    def __init__(self, budget_w: float) -> None:
        self.budget_w = budget_w
        self.total_j = 0.0
        self._backlog_j = 0.0
        self._since_s = 0.0
        self._present = False

    def set_present(self, present: bool, now: float) -> None:
        """A budget is for the time present, so the backlog does not drain while the node is away."""
        self._backlog_j, self._since_s, self._present = self.backlog_j(now), now, present

    def backlog_j(self, now: float) -> float:
        if not (self._backlog_j and self._present):
            return self._backlog_j
        return energy_backlog(self._backlog_j, self.budget_w, now - self._since_s)

    def charge(self, energy_j: float, now: float) -> None:
        """Work is charged when it is placed, and credited with what it did not use if it is lost."""
        self.total_j += energy_j
        if self.budget_w < inf:
            self._backlog_j = max(0.0, self.backlog_j(now) + energy_j)
            self._since_s = now
