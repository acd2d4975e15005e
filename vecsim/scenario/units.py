"""Reading a quantity such as "0.6 Mbit" as a number in SI units."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from math import inf, isinf, isnan

from vecsim.errors import closest
from vecsim.inputs.units import factor, unit_names

# Only the unit goes to pint, which would evaluate any arithmetic around it.
_QUANTITY = re.compile(
    r"(?P<number>[-+]?(?:inf|(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,3})?))"
    r"\s*(?P<unit>[^\W\d_]{1,12}(?:\s*/\s*[^\W\d_]{1,12})?)?"
)
_DECIBELS = {"dB": "linear", "dBm": "mW", "dBW": "W"}
# Products and quotients of settings within these bounds stay finite and above zero.
_SMALLEST, _LARGEST = 1e-30, 1e30


@dataclass(frozen=True)
class Dimension:
    name: str
    units: tuple[str, ...]  # the SI unit first; "" lets a bare number through
    example: str


NUMBER = Dimension("a plain number", ("",), "0.5")
TIME = Dimension("a time", ("s",), '"2 s"')
LENGTH = Dimension("a distance", ("m",), '"300 m"')
SPEED = Dimension("a speed", ("m/s",), '"50 km/h"')
DATA = Dimension("a data size", ("bit",), '"0.6 Mbit"')
RATE = Dimension("a data rate", ("bit/s",), '"100 Mbit/s"')
BANDWIDTH = Dimension("a frequency", ("Hz",), '"10 MHz"')
FREQUENCY = Dimension("a frequency", ("Hz",), '"5.9 GHz"')
FRAME_RATE = Dimension("a frame rate", ("", "Hz"), '"25 Hz"')
POWER_DENSITY = Dimension("a power density", ("W/Hz",), '"-174 dBm/Hz"')
CPU = Dimension("a CPU speed", ("Hz", "cycle/s"), '"2 GHz"')
POWER = Dimension("a power", ("W",), '"0.1 W" or "20 dBm"')
RATIO = Dimension("a power ratio", ("linear",), '"-17.8 dB"')
CYCLES = Dimension("a number of cycles", ("", "cycle"), "6e8")
CYCLES_PER_BIT = Dimension("a number of cycles per bit", ("", "cycle/bit"), "1000")
ENERGY = Dimension("an energy", ("J",), '"20 mJ"')
ENERGY_PER_CYCLE = Dimension("an energy per cycle", ("J", "J/cycle"), '"10 nJ"')
ENERGY_PER_BIT = Dimension("an energy per bit", ("J", "J/bit"), '"0.5 uJ"')


def read_quantity(raw: object, dimension: Dimension) -> float:
    """The value in the dimension's SI unit. A ValueError says what to write instead."""
    number, unit = _split(raw, dimension)
    if not unit and "" not in dimension.units and not number.is_infinite():
        raise ValueError(f"{raw!r} has no unit. Write {dimension.name} such as {dimension.example}.")
    top, per, bottom = unit.partition("/")
    if top in _DECIBELS:
        number, unit = 10 ** (number / 10).max(-999).min(999), _DECIBELS[top] + per + bottom
    scale = _scale(unit, dimension) if unit else Decimal(1)
    if scale is None:
        raise ValueError(f"{raw!r} is not {dimension.name}. Write one such as {dimension.example}.")
    # Decimal arithmetic makes "0.6 Mbit" and "600 kbit" the same float.
    value = float(number * scale)
    if number and number.is_finite() and not _SMALLEST <= abs(value) <= _LARGEST:
        raise ValueError(
            f"{raw!r} is outside the supported sizes, {_SMALLEST:g} to {_LARGEST:g} in SI units."
        )
    return value


def write_quantity(value: float, dimension: Dimension) -> float | str:
    """What `read_quantity` reads back as exactly this value."""
    if isinf(value):
        return "inf" if value == inf else "-inf"
    return f"{value!r} {dimension.units[0]}" if dimension.units[0] else value


def _split(raw: object, dimension: Dimension) -> tuple[Decimal, str]:
    if type(raw) is int or (isinstance(raw, float) and not isnan(raw)):
        return Decimal(str(raw)), ""
    if isinstance(raw, str) and (match := _QUANTITY.fullmatch(raw.strip().replace("−", "-"))):
        return Decimal(match["number"]), "".join((match["unit"] or "").split())
    has_comma = isinstance(raw, str) and re.search(r"\d,\d", raw)
    advice = " Use a decimal point and no commas." if has_comma else ""
    raise ValueError(f"expected {dimension.name} such as {dimension.example}, not {raw!r:.60}.{advice}")


@cache
def _scale(unit: str, dimension: Dimension) -> Decimal | None:
    """How many SI units one of this unit is, or None if it measures something else."""
    for name in unit.split("/"):
        _check_known(name, dimension)
    return next(filter(None, (factor(unit, target) for target in dimension.units if target)), None)


def _check_known(name: str, dimension: Dimension) -> None:
    if name in unit_names():
        return
    known = [*unit_names(), *_DECIBELS]
    matches = [unit for unit in known if unit.lower() == name.lower()] or [closest(name, known) or ""]
    guess = " or ".join(f"'{unit}'" for unit in matches if unit and unit != name)
    fix = f"Did you mean {guess}?" if guess else f"Write {dimension.name} such as {dimension.example}."
    raise ValueError(f"unknown unit '{name}'. {fix}")
