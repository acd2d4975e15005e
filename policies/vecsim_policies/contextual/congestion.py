"""How congested the radio is, as far as one vehicle can tell from its own results."""

from typing import Final

from mypy_extensions import mypyc_attr

_MEMORY: Final = 0.95  # for each decision, so that a vehicle that has stopped sending tries again
_WEIGHT: Final = 2.0  # a slow transfer also holds up others


@mypyc_attr(serializable=True)
class Congestion:
    """Recent surprising delay for each metre sent, since long links suffer most and disturb most."""

    def __init__(self) -> None:
        self._late_s = self._metres = self._results = 0.0  # discounted sums

    def age(self) -> None:
        self._late_s *= _MEMORY
        self._metres *= _MEMORY
        self._results *= _MEMORY

    def learn(self, late_s: float, distance_m: float) -> None:
        self._late_s += late_s
        self._metres += distance_m
        self._results += 1

    def delay_s_per_m(self) -> float:
        if not self._metres:
            return 0.0
        # As if one more result had come on time, which lets old delays fade.
        return _WEIGHT * self._late_s / self._metres * self._results / (self._results + 1)
