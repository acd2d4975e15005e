"""Pydantic annotations that read a setting as a quantity, or as a distribution of one, and write it back."""

from dataclasses import dataclass, replace
from math import inf, isinf
from typing import Any

from pydantic_core import core_schema

from vecsim.errors import suggest
from vecsim.scenario.distributions import (
    Choice,
    Constant,
    Distribution,
    Exponential,
    LogNormal,
    Normal,
    Series,
    Uniform,
)
from vecsim.scenario.units import Dimension, read_quantity, write_quantity


class _Field:
    read: Any
    write: Any

    def __get_pydantic_core_schema__(self, source: object, handler: object) -> core_schema.CoreSchema:
        serializer = core_schema.plain_serializer_function_ser_schema(self.write)
        return core_schema.no_info_plain_validator_function(self.read, serialization=serializer)


@dataclass(frozen=True)
class Fixed(_Field):
    """One quantity. It must be finite and above zero unless a flag allows more."""

    dimension: Dimension
    zero: bool = False
    negative: bool = False
    infinite: bool = False

    def read(self, raw: object) -> float:
        value = read_quantity(raw, self.dimension)
        fix = f"Write {self.dimension.name} such as {self.dimension.example}."
        if not (value > 0 or self.negative or (value == 0 and self.zero)):
            raise ValueError(f"must be {'zero or more' if self.zero else 'above zero'}, not {raw!r}. {fix}")
        if isinf(value) and not self.infinite:
            raise ValueError(f"must be finite, not {raw!r}. {fix}")
        return value

    def write(self, value: float) -> float | str:
        return write_quantity(value, self.dimension)


@dataclass(frozen=True)
class Drawn(_Field):
    """A quantity, or a table that describes a distribution of such quantities."""

    quantity: Fixed

    def read(self, raw: object) -> Distribution:
        if isinstance(raw, list | tuple):
            raise ValueError(
                "a list is ambiguous. Write { uniform = [LOW, HIGH] } or { choice = [A, B, ...] }."
            )
        if not isinstance(raw, dict):
            return Constant(self.quantity.read(raw))
        finite = replace(self.quantity, infinite=False)
        positive = Fixed(finite.dimension)
        _check_form(raw)
        match raw:
            case {"uniform": [low, high]}:
                return _uniform(replace(finite, zero=True).read(low), finite.read(high))
            case {"exponential": mean}:
                return Exponential(positive.read(mean))
            case {"normal": [mean, std]}:
                return Normal(finite.read(mean), positive.read(std), -inf if finite.negative else 0.0)
            case {"lognormal": [mean, std]}:
                return LogNormal(positive.read(mean), positive.read(std))
            case {"choice": [_, *_] as values}:
                return Choice(tuple(map(self.quantity.read, values)), _weights(raw, len(values)))
            case {"first": first, "step": step}:
                return Series(finite.read(first), replace(finite, negative=True).read(step))
        raise ValueError(f"write it as {{ {next(_FORMS[key] for key in raw if key in _FORMS)} }}.")

    def write(self, distribution: Distribution) -> object:
        write = self.quantity.write
        match distribution:
            case Series(first, step):
                return {"first": write(first), "step": write(step)}
            case Uniform(low, high):
                return {"uniform": [write(low), write(high)]}
            case Exponential(mean):
                return {"exponential": write(mean)}
            case Normal(mean, std):
                return {"normal": [write(mean), write(std)]}
            case LogNormal(mean, std):
                return {"lognormal": [write(mean), write(std)]}
            case Choice(values, weights):
                return {"choice": list(map(write, values)), "weights": list(weights)}
        return write(distribution.expectation())


_FORMS = {
    "uniform": "uniform = [LOW, HIGH]",
    "exponential": "exponential = MEAN",
    "normal": "normal = [MEAN, STD]",
    "lognormal": "lognormal = [MEAN, STD]",
    "choice": "choice = [A, B, ...]",
    "first": "first = VALUE, step = CHANGE",
}
_COMPANIONS = {"weights": "choice", "step": "first"}


def _check_form(table: dict[str, object]) -> None:
    for key in table:
        if key not in _FORMS and _COMPANIONS.get(key) not in table:
            raise ValueError(f"'{key}' is not a distribution. {suggest(str(key), _FORMS)}")
    if "choice" not in table and "dB" in str(table):
        raise ValueError(
            "this could be spread in decibels or in watts. Use W or mW, or a choice of dBm values."
        )
    if len(table.keys() & _FORMS) != 1:
        raise ValueError(f"name exactly one distribution: {', '.join(_FORMS)}.")


def _uniform(low: float, high: float) -> Uniform:
    if low > high:
        raise ValueError("the ends of the uniform range are reversed. Put the lower one first.")
    return Uniform(low, high)


def _weights(table: dict[str, Any], count: int) -> tuple[float, ...]:
    weights = table.get("weights", [1] * count)
    if not isinstance(weights, list | tuple) or len(weights) != count:
        raise ValueError(f"weights must be a list of {count} numbers, one for each choice.")
    if not all(isinstance(each, int | float) and 0 <= each <= 1e30 for each in weights) or not any(weights):
        raise ValueError("weights must be numbers from 0 to 1e30, and not all zero.")
    return tuple(map(float, weights))
