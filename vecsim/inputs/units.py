"""The units that scenarios and tables share, and the unit that a column's heading states."""

import re
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from vecsim.errors import suggest

_BRACKETS = re.compile(r"(.*?)\s*[(\[]\s*(?:in\s+)?([^()\[\]]*?)\s*[)\]]", re.S)
_SUFFIX = re.compile(r"(.*?)[\W_]+(?:in[\W_]+)?([^\W\d_]+)", re.S)
_CAMEL_CASE = re.compile(r"(.*[a-z])([A-Z][A-Za-z]+)", re.S)
# These stand in brackets to say where a scale starts or points, and not what its unit is.
_REMARKS = {"utc", "gmt", "local", "unix", "posix", "epoch", "utm", "east", "north", "easting", "northing"}


@cache
def factor(unit: str, target: str) -> Decimal | None:
    """How many of the target make one of this known unit, or None if it measures something else."""
    one = _registry().Quantity(Decimal(1), unit)
    return Decimal(one.m_as(target)) if one.is_compatible_with(target) else None


@cache
def unit_names() -> tuple[str, ...]:
    return tuple(_registry())


def option_factor(unit: str, target: str) -> Decimal:
    """For a unit that the user names. A ValueError says what is wrong with it."""
    if unit in unit_names() and (found := factor(unit, target)):
        return found
    fitting = [name for name in unit_names() if factor(name, target)]
    raise ValueError(f"{unit!r} is no unit that converts to {target}. {suggest(str(unit), fitting)}")


@lru_cache(maxsize=4096)
def split_heading(heading: str) -> tuple[str, str, bool]:
    """The name, the last word, and whether that is in brackets: x_ft, x in ft, xFt or x (ft)."""
    heading = heading[:200]
    match = _BRACKETS.fullmatch(heading) or _SUFFIX.fullmatch(heading) or _CAMEL_CASE.fullmatch(heading)
    return (match[1], match[2], match.re is _BRACKETS) if match else (heading, "", False)


@lru_cache(maxsize=4096)
def word_factors(word: str, target: str) -> set[Decimal]:
    """All that a word of a heading may mean. Headings get lower-cased, so kb may have been kB."""
    names = [name for name in unit_names() if name.lower() == word.lower()]
    meant = [word] if word in names and not word.islower() else names
    return set(filter(None, (factor(name, target) for name in meant))) or set(
        filter(None, (factor(name, target) for name in names))
    )


@lru_cache(maxsize=4096)
def heading_factor(heading: str, target: str) -> Decimal | None:
    """None if the heading states no unit. A ValueError says why one that it states cannot be used."""
    _, last, in_brackets = split_heading(heading)
    # Before the end, as in bytes_sent, a short word or `min` is likelier to mean something else.
    words = [w for w in re.findall(r"[^\W\d_]+", heading) if (len(w) > 2 or w == "ms") and w.lower() != "min"]
    for word in [last, *words]:
        if len(found := word_factors(word, target)) > 1:
            raise ValueError(f"'{word}' could be bits or bytes")
        if found:
            return min(found)
    # A position may well be called x_min.
    of_another_kind = target != "m" and last.lower() in map(str.lower, unit_names())
    if of_another_kind or (in_brackets and last.isalpha() and last.lower() not in _REMARKS):
        raise ValueError(f"'{last}' is no unit that converts to {target}")
    return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(str(Path(__file__).with_name("units.txt")), non_int_type=Decimal)
