"""The closed form for dividing a CPU or a band.

The sum of times aᵢ / shareᵢ, with shares that add up to 1, is least where each share goes with √aᵢ.
"""

from math import sqrt
from typing import Any, cast

from vecsim import Candidate, Decision, Decline, Part, PolicyError, Task, formulas
from vecsim_policies.rules import Nearest

_LEAST_WEIGHT = 1e-9  # for a task with no input


def cpu_weight(task: Task) -> float:
    return sqrt(task.cycles)


def band_weight(task: Task, server: Candidate) -> float:
    """It takes a rate to go with its share of the band, which is nearly so at a high SNR."""
    try:
        efficiency = formulas.shannon_rate(1.0, server.snr) if server.power_control else 1.0
    except PolicyError:  # the scenario hides the gain
        efficiency = 1.0
    return max(_LEAST_WEIGHT, sqrt(task.input_bits / efficiency))


class SqrtShares(Nearest):
    """Offloads to the nearest server, and divides its CPU and its band for the least total latency."""

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        server: Any = super().decide(task, servers)
        if isinstance(server, Decline) or server.local:
            return cast(Decision, server)
        return Part(server, cpu_weight=cpu_weight(task), band_weight=band_weight(task, server))
