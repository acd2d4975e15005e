"""The units that scenarios and tables share, and the unit that a column's heading states."""

import re
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from vecsim.errors import suggest

_LONGEST = 200  # characters of a heading that are looked at
_BRACKETS = re.compile(r"(.*?)\s*[(\[]\s*(?:in\s+)?([^()\[\]]*?)\s*[)\]]", re.S)
_SUFFIX = re.compile(r"(.*?)[\W_]+(?:in[\W_]+)?([^\W\d_]+)", re.S)
_CAMEL_CASE = re.compile(r"(.*[a-z])([A-Z][A-Za-z]+)", re.S)
_WORD = re.compile(r"[^\W\d_]+")
_OF_DAY = re.compile(r"[\W_]*(of|in)[\W_]*(the[\W_]*)?day$", re.I)
# These stand in brackets to say where a scale starts or points, and not what its unit is.
_REMARKS = {"utc", "gmt", "local", "unix", "posix", "epoch", "utm", "epsg", "east", "north"}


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
    heading = heading[:_LONGEST]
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
    _, last, in_brackets = split_heading(heading := _OF_DAY.sub("", heading[:_LONGEST]))
    last_words = _WORD.findall(last)
    # Before the end, as in bytes_sent, only a plural is sure to be a unit: day_time is not in days.
    plurals = [word for word in _WORD.findall(heading) if re.fullmatch("(?i)..+s|ms|.?sec", word)]
    is_multiple = in_brackets and last[:1].isdigit()
    # A position may well be called x_min.
    is_other = target not in ("m", "deg") and last.lower() in map(str.lower, unit_names())
    for word in [] if is_multiple else last_words + plurals * (not is_other):
        if len(found := word_factors(word, target)) > 1:
            raise ValueError(f"'{word}' could be bits or bytes")
        if found:
            return min(found)
    is_remark = not last or target == "deg" or not _REMARKS.isdisjoint(map(str.lower, last_words))
    if is_other or (in_brackets and not is_remark):
        raise ValueError(f"'{last}' is no unit that converts to {target}")
    return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(str(Path(__file__).with_name("units.txt")), non_int_type=Decimal)
