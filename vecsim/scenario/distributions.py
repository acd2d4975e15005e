"""Distributions of settings, as quantile functions, so that any source of uniform numbers can draw them."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import exp, log1p, sqrt
from statistics import NormalDist, fmean

_STANDARD = NormalDist()
_TINY = 2.0**-53


def standard_normal(u: float) -> float:
    return _STANDARD.inv_cdf(min(max(u, _TINY), 1 - _TINY))


class Distribution(ABC):
    @abstractmethod
    def quantile(self, u: float) -> float:
        """The value that a share `u` of draws falls below, for 0 <= u < 1."""

    @abstractmethod
    def expectation(self) -> float: ...

    def of_member(self, index: int) -> "Distribution":
        """The distribution for one member of a group, counted from 0."""
        return self


@dataclass(frozen=True)
class Constant(Distribution):
    value: float

    def quantile(self, u: float) -> float:
        return self.value

    def expectation(self) -> float:
        return self.value


@dataclass(frozen=True)
class Series(Constant):
    """A constant that rises by `step` from each member of a group to the next."""

    step: float

    def of_member(self, index: int) -> Distribution:
        return Constant(self.value + index * self.step)


@dataclass(frozen=True)
class Uniform(Distribution):
    low: float
    high: float

    def quantile(self, u: float) -> float:
        return self.low + u * (self.high - self.low)

    def expectation(self) -> float:
        return (self.low + self.high) / 2


@dataclass(frozen=True)
class Exponential(Distribution):
    mean: float

    def quantile(self, u: float) -> float:
        return -self.mean * log1p(-u)

    def expectation(self) -> float:
        return self.mean


@dataclass(frozen=True)
class Normal(Distribution):
    """A normal distribution, truncated below at `floor`."""

    mean: float
    std: float
    floor: float

    @cached_property
    def _cut(self) -> float:
        return _STANDARD.cdf((self.floor - self.mean) / self.std)

    def quantile(self, u: float) -> float:
        return max(self.floor, self.mean + self.std * standard_normal(self._cut + u * (1 - self._cut)))

    def expectation(self) -> float:
        return self.mean + self.std * _STANDARD.pdf((self.floor - self.mean) / self.std) / (1 - self._cut)


@dataclass(frozen=True)
class LogNormal(Distribution):
    """`mean` and `std` are those of the value itself, not of its logarithm."""

    mean: float
    std: float

    def quantile(self, u: float) -> float:
        variance = log1p((self.std / self.mean) ** 2)
        return self.mean * exp(sqrt(variance) * standard_normal(u) - variance / 2)

    def expectation(self) -> float:
        return self.mean


@dataclass(frozen=True)
class Choice(Distribution):
    values: tuple[float, ...]
    weights: tuple[float, ...]

    @cached_property
    def _edges(self) -> list[float]:
        return list(accumulate(self.weights))

    def quantile(self, u: float) -> float:
        return self.values[bisect_right(self._edges, u * self._edges[-1], hi=len(self.values) - 1)]

    def expectation(self) -> float:
        return fmean(self.values, self.weights)
