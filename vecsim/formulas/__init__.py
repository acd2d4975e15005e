"""The model's formulas as pure functions, in SI units. Each takes numbers, or arrays of them."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from runpy import run_path
from typing import Any, ParamSpec

from vecsim.formulas import scalar
from vecsim.formulas.scalar import LATE_AFTER_S as LATE_AFTER_S
from vecsim.formulas.scalar import NEAR_FIELD_M as NEAR_FIELD_M
from vecsim.formulas.scalar import ROUND_DOWN as ROUND_DOWN

_P = ParamSpec("_P")
_NUMBERS = frozenset((float, int))
# Compiled functions have lost their docstrings.
_SOURCE = run_path(str(Path(__file__).with_name("scalar.py")))


def _elementwise(formula: Callable[_P, float]) -> Callable[_P, float]:
    @wraps(_SOURCE[formula.__name__], assigned=("__name__", "__qualname__", "__doc__", "__annotations__"))
    def public(*numbers: _P.args, **named: _P.kwargs) -> Any:
        if not named and _NUMBERS.issuperset(map(type, numbers)):
            return formula(*numbers, **named)
        import numpy as np

        result = np.vectorize(formula, [float])(*numbers, **named)
        return result if result.ndim else float(result)

    return public


power_law_gain = _elementwise(scalar.power_law_gain)
fading_gain = _elementwise(scalar.fading_gain)
least_snr = _elementwise(scalar.least_snr)
shannon_rate = _elementwise(scalar.shannon_rate)
transfer_time = _elementwise(scalar.transfer_time)
compute_time = _elementwise(scalar.compute_time)
latency = _elementwise(scalar.latency)
compute_energy = _elementwise(scalar.compute_energy)
send_energy = _elementwise(scalar.send_energy)
power_energy = _elementwise(scalar.power_energy)
energy_backlog = _elementwise(scalar.energy_backlog)
payment = _elementwise(scalar.payment)
affordable_cpu = _elementwise(scalar.affordable_cpu)
loss_penalty = _elementwise(scalar.loss_penalty)


def weighted_cost(
    latency_weight: float, energy_weight: float, payment_weight: float
) -> Callable[[Any, float, float, float], float]:
    """The default cost function of a task, its latency, its energy and its payment: a weighted sum."""
    return scalar.WeightedCost(latency_weight, energy_weight, payment_weight).cost
