"""The errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """A scenario, option or folder that cannot be used."""

    results: Any = None  # as for a RunError, if it showed only during a run


class SettingError(InputError):
    """An input error at one key of a scenario."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class RunError(RuntimeError):
    """A run that could not be finished."""

    results: Any = None  # those of the study's other runs, if any finished


class PolicyError(RunError):
    """A policy raised an exception, or made a decision that cannot be carried out."""


class OverLimit(PolicyError):
    """A decision takes more of a CPU or a band than is free, or pays more than the budget."""


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the likeliest of the known names, or else lists them."""
    names = list(known)
    if match := closest(word, names):
        return f"Did you mean '{match}'?"
    return f"Choose from: {', '.join(names[:30])}." if names else "There are none to choose from."


def check_known(what: str, given: Any, known: Sequence[Any]) -> None:
    if given not in known:
        raise InputError(
            f"there is no {what} {given!r}. {suggest(str(given), dict.fromkeys(map(str, known)))}"
        )
