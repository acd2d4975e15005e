"""A run's plug-ins, wrapped so that a fault or an impossible value stops the study and names its cause."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import inf, isfinite, isnan
from numbers import Real
from typing import Any

from numpy.random import Generator

from vecsim import formulas
from vecsim.errors import SettingError
from vecsim.plug_ins.bases import Rates
from vecsim.plug_ins.loading import describe, load_plug_in
from vecsim.plug_ins.sources import all_located
from vecsim.plug_ins.specs import new_plug_in
from vecsim.policy.types import CostFunction, Task, Transmission
from vecsim.scenario.plug_ins import PlugIn
from vecsim.scenario.settings import Scenario

_RATES = "radio.rates"
_WAYPOINTS_A_SECOND = 1000  # with ten seconds' worth to start with
_PROBES_M = [10 ** (step / 20) for step in range(181)]  # as far as the search for a link's reach goes


class PlugIns:
    """Each class is loaded once for the run, and each use of it gets an instance."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._used = {key: (each, load_plug_in(each.use, key)) for key, each in scenario.plug_ins.items()}

    def cost(self) -> CostFunction:
        key, cost = "cost.function", self._scenario.cost
        weighted = formulas.weighted_cost(cost.latency_weight, cost.energy_weight, cost.payment_weight)
        if not isinstance(cost.function, PlugIn):
            return weighted
        own = self.new(key)
        own.weighted = weighted
        return _Guarded(key, own.cost, isfinite, "a finite number")

    def rank(self, group: str) -> Callable[[Task], float]:
        key = f"nodes.{group}.scheduler"
        return _Guarded(key, self.new(key).rank, lambda rank: not isnan(rank), "a number")

    def gain(self) -> Callable[[float], float] | None:
        if (key := "radio.path_loss") not in self._used:
            return None
        gain = _Guarded(key, self.new(key).gain, lambda gain: 0 <= gain <= 1, "a ratio from 0 to 1, not dB")
        for near_m, far_m in pairwise(_PROBES_M):
            if gain(far_m) > gain(near_m):
                problem = f"the gain rises from {near_m:.4g} m to {far_m:.4g} m, so a link has no one reach."
                raise SettingError(key, f"{problem} Return its envelope, and leave the ripple to fading.")
        return lambda distance_m: gain(max(distance_m, formulas.NEAR_FIELD_M))

    def rates(self, rng: Generator) -> "CheckedRates | None":
        return CheckedRates(self.new(_RATES, rng)) if _RATES in self._used else None

    def waypoints(
        self, group: str, start: tuple[float, float], rng: Generator
    ) -> Iterator[tuple[float, float, float]]:
        key, last_s = f"nodes.{group}.mobility", -inf
        try:
            for number, (time_s, x, y) in enumerate(self.new(key).waypoints(start, rng)):
                if not (last_s < time_s and time_s >= 0 and isfinite(time_s + x + y)):
                    raise ValueError(f"{(time_s, x, y)} must be finite, from time 0 on and after the last.")
                if number > _WAYPOINTS_A_SECOND * (time_s + 10):
                    raise ValueError(f"there are over {_WAYPOINTS_A_SECOND} waypoints a second. Give fewer.")
                last_s = time_s
                yield float(time_s), float(x), float(y)
        except Exception as error:
            raise SettingError(key, describe(error)) from error
        if last_s < 0:
            raise SettingError(key, "it gave no waypoint. Start with (0, *start).")

    def new(self, key: str, rng: Generator | None = None) -> Any:
        """`rng` is for a process or a rate model."""
        plug_in, cls = self._used[key]
        return new_plug_in(cls, all_located(plug_in.parameters), rng)


class CheckedRates:
    def __init__(self, plug_in: Rates) -> None:
        self.plug_in = plug_in

    def on_slot(self, number: int) -> None:
        try:
            self.plug_in.on_slot(number)
        except Exception as error:
            raise SettingError(_RATES, f"in slot {number}: {describe(error)}") from error

    def __call__(self, transfers: list[Transmission]) -> list[float]:
        try:
            rates = [float(rate) for rate in self.plug_in.rates(transfers.copy())]
        except Exception as error:
            raise SettingError(_RATES, describe(error)) from error
        if len(rates) != len(transfers) or not all(0 <= rate < inf for rate in rates):
            expected = f"a finite rate of 0 or more for each of {len(transfers)} transfers"
            raise SettingError(_RATES, f"it must return {expected}. It gave {rates!r:.200}.")
        return rates


class _Guarded:
    """Not a closure, so that a policy can be pickled with its cost function."""

    def __init__(
        self, key: str, method: Callable[..., Any], allowed: Callable[[float], bool], expected: str
    ) -> None:
        self._key, self._method, self._allowed, self._expected = key, method, allowed, expected

    def __call__(self, *arguments: Any) -> float:
        try:
            value = self._method(*arguments)
        except Exception as error:
            raise SettingError(self._key, describe(error)) from error
        if not (isinstance(value, float | Real) and self._allowed(float(value))):
            given = ", ".join(map(repr, arguments))
            raise SettingError(
                self._key, f"it must return {self._expected}. It gave {value!r:.60} for {given}."
            )
        return float(value)
