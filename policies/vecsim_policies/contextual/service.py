"""Latency without the wait: a linear fit for each kind of server, and each server's own time per cycle.

This is a Kalman filter on both at once. Given the kind's weights, a server's deviation is normal with a
mean that is linear in them, so the exact posterior needs no covariance between servers.
"""

from collections.abc import Sequence
from math import sqrt
from operator import mul

# Cycles, 1, bits, bits × distance, and the queued cycles that may share the processor.
Features = tuple[float, float, float, float, float]
# Seconds, seconds per cycle, and the variance of the former from the server's own speed and from its kind.
Prediction = tuple[float, float, float, float]

# Priors, as shares of the kind's first result, so that none has a unit.
_MEANS = (0.8, 0.12, 0.04, 0.04, 0.0)
_DEVIATIONS = (0.5, 0.4, 0.15, 0.1, 0.1)
_SPREAD = 0.3  # between servers
_NOISE = 0.05
_LEAST_NOISE = 0.005
_DRIFT = 0.01  # of a server's speed, from one result to the next
_SURPRISE = 9.0  # a squared error, in variances


class KindFit:
    """What the servers of one kind have in common."""

    def __init__(self, first: Features, farthest_m: float, seconds: float) -> None:
        cycles, _, bits, _, queued_cycles = first
        typical = cycles, 1.0, bits, bits * farthest_m, max(cycles, queued_cycles)
        units = [seconds / (value or 1.0) for value in typical]
        self.weights = list(map(mul, _MEANS, units))
        self.covariance = [
            [(deviation * unit) ** 2 * (row == column) for column in range(len(units))]
            for row, (deviation, unit) in enumerate(zip(_DEVIATIONS, units, strict=True))
        ]
        self.spread = (_SPREAD * units[0]) ** 2  # the variance of time per cycle between servers
        self.noise = _NOISE**2  # the variance of a result, relative to its square
        self.servers = self.results = 0


class ServerFit:
    """One server's time per cycle, less its kind's: `offset − coupling · weights`, with a `variance`."""

    __slots__ = ("coupling", "kind", "offset", "results", "suspect", "variance")

    def __init__(self, kind: KindFit) -> None:
        self.kind = kind
        self.offset = self.variance = 0.0
        self.coupling: Sequence[float] = (0.0,) * len(_MEANS)
        self.results = 0  # since its speed last changed
        self.suspect = False  # whether the last result was surprisingly slow

    def predict(self, features: Features) -> Prediction:
        kind = self.kind
        cycles, x1, x2, x3, x4 = features
        w0, w1, w2, w3, w4 = kind.weights
        g0, g1, g2, g3, g4 = self.coupling
        # Written out, because this runs for every candidate of every task.
        per_cycle_s = w0 + self.offset - (g0 * w0 + g1 * w1 + g2 * w2 + g3 * w3 + g4 * w4)
        z = z0, z1, z2, z3, z4 = (
            cycles - cycles * g0, x1 - cycles * g1, x2 - cycles * g2, x3 - cycles * g3, x4 - cycles * g4
        )  # fmt: skip
        shared = 0.0
        for value, (p0, p1, p2, p3, p4) in zip(z, kind.covariance, strict=True):
            shared += value * (p0 * z0 + p1 * z1 + p2 * z2 + p3 * z3 + p4 * z4)
        mean = per_cycle_s * cycles + w1 * x1 + w2 * x2 + w3 * x3 + w4 * x4
        return mean, per_cycle_s, cycles * cycles * (self.variance or kind.spread), abs(shared)

    def learn(self, features: Features, seconds: float, held_up: bool) -> bool:
        """Tells whether the result was surprisingly slow. If it was also `held_up`, it is left out."""
        kind, cycles = self.kind, features[0]
        mean, _, own, shared = self.predict(features)
        error = seconds - mean
        size = max(min(mean, seconds), 0.1 * seconds) ** 2
        noise = kind.noise * size
        total = own + shared + noise
        surprise = error * error / total
        slow = surprise > _SURPRISE and error > 0
        if slow and held_up:
            return True
        self._adapt(min(surprise, _SURPRISE) - 1, noise / total, own / total)
        self.variance = (self.variance or kind.spread) + _DRIFT**2 * size / cycles**2
        self.results += 1
        # One slow result is taken for a deep fade. A second, or a fast one, shows that the speed has changed.
        self.suspect = slow and not self.suspect
        if self.suspect:
            noise += total * (surprise / _SURPRISE - 1)
        elif surprise > _SURPRISE:
            self.variance += (error / cycles) ** 2
            noise += slow * error * error  # it may have been two fades, so half of the doubt stays
            self.results = 0
        self._update(features, seconds, error, noise)
        return slow

    def _adapt(self, excess: float, noise_share: float, spread_share: float) -> None:
        """A step of online expectation maximisation on the kind's two variances."""
        kind = self.kind
        if not self.variance:
            kind.servers += 1
            kind.spread *= 1 + spread_share * excess / (kind.servers + 2)
        kind.results += 1
        step = max(1 / (kind.results + 2), 0.1)
        kind.noise = max(kind.noise * (1 + step * noise_share * excess), _LEAST_NOISE**2)

    def _update(self, features: Features, seconds: float, error: float, noise: float) -> None:
        kind, cycles = self.kind, features[0]
        z = [x - cycles * g for x, g in zip(features, self.coupling, strict=True)]
        own = cycles * cycles * self.variance + noise
        pull = [sum(map(mul, row, z)) for row in kind.covariance]
        scale = 1 / sqrt(own + max(sum(map(mul, pull, z)), 0.0))
        k0, k1, k2, k3, k4 = pull = [value * scale for value in pull]
        kind.weights = [w + k * scale * error for w, k in zip(kind.weights, pull, strict=True)]
        kind.covariance = [
            [p0 - k * k0, p1 - k * k1, p2 - k * k2, p3 - k * k3, p4 - k * k4]
            for k, (p0, p1, p2, p3, p4) in zip(pull, kind.covariance, strict=True)
        ]
        gain = cycles * self.variance / own
        self.offset += gain * (seconds - cycles * self.offset)
        self.coupling = [g + gain * value for g, value in zip(self.coupling, z, strict=True)]
        self.variance *= noise / own
