"""A vehicle's battery, which harvests energy at intervals."""

from collections.abc import Iterator
from math import inf

from vecsim.scenario import nodes
from vecsim.world.kernel.calendar import tick
from vecsim.world.kernel.streams import MemberDraws

_ROUNDING = 1e-9


class Battery:
    """Harvests are added when it is next looked at, so they cost no events."""

    def __init__(
        self, capacity_j: float, charge_j: float, harvests_j: Iterator[float], every_s: float
    ) -> None:
        self._capacity_j, self._charge_j = capacity_j, charge_j
        self._harvests_j, self._every_s = harvests_j, every_s
        self._harvested, self._next_s = 0, every_s

    def charge_j(self, now: float) -> float:
        while self._next_s <= now:
            self._charge_j = min(self._capacity_j, self._charge_j + next(self._harvests_j))
            self._harvested += 1
            self._next_s = tick(0.0, self._every_s, self._harvested + 1)
        return self._charge_j

    def covers(self, energy_j: float, now: float) -> bool:
        return energy_j <= self.charge_j(now) + _ROUNDING * self._capacity_j

    def draw(self, energy_j: float, now: float) -> float:
        """Takes what it can, or takes back a negative amount. Returns what it could not give."""
        left_j = self.charge_j(now) - energy_j
        self._charge_j = min(self._capacity_j, max(0.0, left_j))
        return max(0.0, -left_j)


def new_battery(settings: nodes.Battery, draws: MemberDraws) -> Battery:
    capacity_j = draws.once(settings.capacity, "capacity", 0.0)
    charge_j = min(capacity_j, draws.once(settings.charge, "charge", inf))
    return Battery(capacity_j, charge_j, draws.series(settings.harvest, "harvest"), settings.every or inf)
