"""Checks that the shipped policies make of their parameters."""

from math import inf

from vecsim import InputError


def not_negative(name: str, value: float) -> float:
    if not 0 <= value < inf:
        raise InputError(f"{name} must be zero or more, not {value}.")
    return value
