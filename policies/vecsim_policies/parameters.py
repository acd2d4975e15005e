"""Checks that the shipped policies make of their parameters."""

from math import inf
from typing import Annotated

from pydantic import Field

from vecsim import InputError

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, lt=inf)]
Share = Annotated[float, Field(ge=0, le=1)]
Discount = Annotated[float, Field(ge=0, lt=1)]


def not_negative(name: str, value: float) -> float:
    if not 0 <= value < inf:
        raise InputError(f"{name} must be zero or more, not {value}.")
    return float(value)
