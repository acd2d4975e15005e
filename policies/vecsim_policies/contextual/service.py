"""Latency without the wait: a linear fit for each kind of server, and each server's own time per cycle.

This is a Kalman filter on both at once. Given the kind's weights, a server's deviation is normal with a
mean that is linear in them, so the exact posterior needs no covariance between servers.
"""

from collections.abc import Sequence
from math import sqrt
from operator import mul
from typing import Final

from mypy_extensions import mypyc_attr

Features = tuple[float, float, float]  # cycles, 1 and bits
# Seconds, seconds per cycle, and the variance of the former from the server's own speed and from its kind.
Prediction = tuple[float, float, float, float]

# Priors, as shares of the kind's first result, so that none has a unit.
_MEANS = (0.8, 0.12, 0.08)
_DEVIATIONS = (0.5, 0.4, 0.15)
_SPREAD: Final = 0.3  # between servers
_NOISE: Final = 0.05  # the deviation of a result, as a share of it
_SURPRISE: Final = 9.0  # a squared error, in variances


@mypyc_attr(serializable=True)
class KindFit:
    """What the servers of one kind have in common."""

    def __init__(self, first: Features, seconds: float) -> None:
        units = [seconds / (value or 1.0) for value in first]
        self.weights = list(map(mul, _MEANS, units))
        self.covariance = [
            [(deviation * unit) ** 2 * (row == column) for column in range(len(units))]
            for row, (deviation, unit) in enumerate(zip(_DEVIATIONS, units, strict=True))
        ]
        self.spread = (_SPREAD * units[0]) ** 2  # the variance of time per cycle between servers


@mypyc_attr(serializable=True)
class ServerFit:
    """One server's time per cycle, less its kind's: `offset − coupling · weights`, with a `variance`."""

    def __init__(self, kind: KindFit) -> None:
        self.kind = kind
        self.offset, self.variance = 0.0, kind.spread
        self.coupling: Sequence[float] = (0.0,) * len(_MEANS)
        self.suspect = False  # whether the last result was surprisingly slow

    def predict(self, features: Features) -> Prediction:
        cycles, x1, x2 = features
        w0, w1, w2 = self.kind.weights
        g0, g1, g2 = self.coupling
        # Written out, because this runs for every candidate of every task.
        per_cycle_s = w0 + self.offset - (g0 * w0 + g1 * w1 + g2 * w2)
        z0, z1, z2 = cycles - cycles * g0, x1 - cycles * g1, x2 - cycles * g2
        (p00, p01, p02), (_, p11, p12), (_, _, p22) = self.kind.covariance
        shared = z0 * (p00 * z0 + 2 * (p01 * z1 + p02 * z2)) + z1 * (p11 * z1 + 2 * p12 * z2) + p22 * z2 * z2
        mean = per_cycle_s * cycles + w1 * x1 + w2 * x2
        return mean, per_cycle_s, cycles * cycles * self.variance, abs(shared)

    def learn(self, features: Features, seconds: float) -> float:
        """Gives the seconds by which the result was late, if that is a surprise, and else 0."""
        mean, _, own, shared = self.predict(features)
        error = seconds - mean
        noise = (_NOISE * max(min(mean, seconds), 0.1 * seconds)) ** 2
        surprise = error * error / (own + shared + noise)
        slow = surprise > _SURPRISE and error > 0
        # One slow result is blamed on the radio. A second in a row may show that the speed has changed.
        self.suspect = slow and not self.suspect
        if self.suspect:
            noise += error * error / _SURPRISE - (own + shared + noise)
        elif slow:
            self.variance += (error / features[0]) ** 2
            noise += error * error
        self._update(features, seconds, error, noise)
        return error if slow else 0.0

    def _update(self, features: Features, seconds: float, error: float, noise: float) -> None:
        kind, cycles = self.kind, features[0]
        z = [x - cycles * g for x, g in zip(features, self.coupling, strict=True)]
        own = cycles * cycles * self.variance + noise
        pull = [sum(map(mul, row, z)) for row in kind.covariance]
        scale = 1 / sqrt(own + max(sum(map(mul, pull, z)), 0.0))
        k0, k1, k2 = pull = [value * scale for value in pull]
        kind.weights = [w + k * scale * error for w, k in zip(kind.weights, pull, strict=True)]
        kind.covariance = [
            [p0 - k * k0, p1 - k * k1, p2 - k * k2]
            for k, (p0, p1, p2) in zip(pull, kind.covariance, strict=True)
        ]
        gain = cycles * self.variance / own
        self.offset += gain * (seconds - cycles * self.offset)
        self.coupling = [g + gain * value for g, value in zip(self.coupling, z, strict=True)]
        self.variance *= noise / own
