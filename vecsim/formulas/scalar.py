"""The model's formulas on single numbers, in SI units, as the engine calls them."""

from math import cos, expm1, inf, log, log1p, sqrt, tau
from typing import Any, Final

NEAR_FIELD_M: Final = 1.0  # path-loss laws diverge at zero distance, so closer nodes count as this far apart
LATE_AFTER_S: Final = 1e-9  # past a deadline or a departure, so that rounding makes no task late or lost
ROUND_DOWN: Final = 1 - 1e-14  # keeps a time that is a multiple of an interval from being rounded past it
STOPPED: Final = 1e-100  # stands for a clock, power or share that was set to 0, and is safe to divide by
NEVER_S: Final = 1e50  # work that is due later than this has been stopped
_BITS_PER_NAT: Final = 1 / log1p(1)


def power_law_gain(distance_m: float, gain_at_1m: float, exponent: float) -> float:
    """Channel gain A0 · d^-exponent."""
    gain: float = gain_at_1m * (distance_m if distance_m > NEAR_FIELD_M else NEAR_FIELD_M) ** -exponent
    return gain


def fading_gain(k_factor: float, u_power: float, u_phase: float) -> float:
    """A Rician power gain with mean 1, from two uniform numbers. A K factor of 0 is Rayleigh fading."""
    scattered = -log(u_power)
    return (k_factor + scattered + 2 * sqrt(k_factor * scattered) * cos(tau * u_phase)) / (k_factor + 1)


def least_snr(rate_bps: float, bandwidth_hz: float) -> float:
    """The signal-to-noise ratio at which `shannon_rate` gives this rate."""
    return expm1(min(rate_bps / bandwidth_hz / _BITS_PER_NAT, 700))


def shannon_rate(bandwidth_hz: float, snr: float) -> float:
    """B · log2(1 + SNR) in bit/s. It stays above zero for the faintest signal."""
    return bandwidth_hz * log1p(snr) * _BITS_PER_NAT


def transfer_time(bits: float, rate_bps: float) -> float:
    """bits / rate."""
    return bits / rate_bps


def compute_time(cycles: float, cpu_hz: float) -> float:
    """cycles / speed."""
    return cycles / cpu_hz


def latency(uplink_s: float, backhaul_s: float, wait_s: float, compute_s: float, downlink_s: float) -> float:
    """The sum of the stages."""
    return uplink_s + backhaul_s + wait_s + compute_s + downlink_s


def compute_energy(cycles: float, joules_per_cycle: float, capacitance: float, cpu_hz: float) -> float:
    """A fixed energy for each cycle, and κ · f² on top."""
    return cycles * (joules_per_cycle + capacitance * cpu_hz * cpu_hz if capacitance else joules_per_cycle)


def send_energy(bits: float, joules_per_bit: float) -> float:
    """A fixed energy for each bit."""
    return bits * joules_per_bit


def power_energy(power_w: float, time_s: float) -> float:
    """power · time."""
    return power_w * time_s


def energy_backlog(backlog_j: float, budget_w: float, elapsed_s: float) -> float:
    """The Lyapunov virtual queue [q - e]+ after it has drained at the budget for a while."""
    left = backlog_j - budget_w * elapsed_s
    return left if left > 0 else 0.0


def payment(bits: float, price_per_bit: float, cpu_hz: float, price_per_hz: float) -> float:
    """For the bits that are sent, and for the slice of a CPU."""
    return bits * price_per_bit + cpu_hz * price_per_hz


def affordable_cpu(budget: float, bits: float, price_per_bit: float, price_per_hz: float) -> float:
    """The largest slice that the budget buys once the bits are paid for; 0 if it cannot pay for those."""
    left = budget - payment(bits, price_per_bit, 0.0, 0.0)
    if not price_per_hz:
        return inf if left >= 0 else 0.0
    return left / price_per_hz if left > 0 else 0.0


class WeightedCost:
    """The default cost function: a weighted sum, the same for every task."""

    def __init__(self, latency_weight: Any, energy_weight: Any, payment_weight: Any) -> None:
        self._latency, self._energy, self._payment = latency_weight, energy_weight, payment_weight

    # Untyped, so that a policy can pass arrays even when this is compiled.
    def cost(self, task: Any, latency_s: Any, energy_j: Any, payment: Any) -> Any:
        return self._latency * latency_s + self._energy * energy_j + self._payment * payment

    def __reduce__(self) -> tuple[Any, ...]:
        return WeightedCost, (self._latency, self._energy, self._payment)


def loss_penalty(local_cost: float) -> float:
    """What a failed task is charged on top of its cost so far, so that losing it never pays."""
    return 2 * local_cost
