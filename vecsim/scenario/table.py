"""The base of every table in a scenario file, and the types that its keys share."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from vecsim.errors import SettingError, suggest
from vecsim.scenario import units
from vecsim.scenario.distributions import Constant, Distribution
from vecsim.scenario.fields import Drawn, Fixed
from vecsim.scenario.paths import anchored


def _existing(raw: object, info: ValidationInfo) -> Path:
    if not isinstance(raw, str):
        raise ValueError(f"expected a path in quotes, not {raw!r}.")
    path = anchored(raw, info.context or Path())
    if not path.exists():
        raise ValueError(
            f"there is no {path}. {suggest(path.name, (each.name for each in path.parent.glob('*')))}"
        )
    return path


def _joined(intervals: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    joined: list[tuple[float, float]] = []
    for start, end in sorted(intervals):
        if start >= end:
            raise ValueError(f"the interval from {start:g} s to {end:g} s must end after it starts.")
        if joined and start < joined[-1][1]:
            raise ValueError(f"the interval from {start:g} s overlaps the one before. Make them one.")
        joined.append((joined.pop()[0] if joined and start == joined[-1][1] else start, end))
    return tuple(joined)


def rising(rows: tuple[Any, ...]) -> tuple[Any, ...]:
    if any(earlier[0] >= later[0] for earlier, later in pairwise(rows)):
        raise ValueError("the times must rise from each entry to the next.")
    return rows


Count = Annotated[int, Field(strict=True, ge=0)]
PositiveCount = Annotated[int, Field(strict=True, ge=1)]
Weight = Annotated[float, Fixed(units.NUMBER, zero=True)]
Period = Annotated[float, Fixed(units.TIME)]
Moment = Annotated[float, Fixed(units.TIME, zero=True)]
OpenMoment = Annotated[float, Fixed(units.TIME, zero=True, infinite=True)]
Length = Annotated[float, Fixed(units.LENGTH)]
Distance = Annotated[float, Fixed(units.LENGTH, zero=True)]
Coordinate = Annotated[float, Fixed(units.LENGTH, negative=True)]
Ratio = Annotated[float, Fixed(units.RATIO)]
DrawnPeriod = Annotated[Distribution, Drawn(Fixed(units.TIME))]
DrawnFactor = Annotated[Distribution, Drawn(Fixed(units.NUMBER))]
DrawnWeight = Annotated[Distribution, Drawn(Fixed(units.NUMBER, zero=True))]
DrawnBits = Annotated[Distribution, Drawn(Fixed(units.DATA, zero=True))]
DrawnCoordinate = Annotated[Distribution, Drawn(Fixed(units.LENGTH, negative=True))]
DrawnVelocity = Annotated[Distribution, Drawn(Fixed(units.SPEED, negative=True))]
DrawnPower = Annotated[Distribution, Drawn(Fixed(units.POWER))]
DrawnCycles = Annotated[Distribution, Drawn(Fixed(units.CYCLES))]
File = Annotated[Path, PlainValidator(_existing), PlainSerializer(str)]
Intervals = Annotated[tuple[tuple[Moment, OpenMoment], ...], AfterValidator(_joined)]

ZERO = Constant(0.0)


class Table(BaseModel):
    """A table of a scenario file. `SettingError`s raised in here name a key relative to the table."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    home: ClassVar[str] = ""  # where a misplaced key of this table belongs

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw: Any) -> Any:
        known = cls.known_keys()
        for key in raw if isinstance(raw, dict) else ():
            if key not in known:
                raise SettingError(key, f"unknown key. {_home_of(key) or suggest(str(key), known)}")
        return raw


def _home_of(key: str) -> str | None:
    tables = [each for table in Table.__subclasses__() for each in (table, *table.__subclasses__())]
    homes = [table.home for table in reversed(tables) if table.home and key in table.known_keys()]
    return f"It belongs {' or '.join(dict.fromkeys(homes))}." if homes else None


class Outages(Table):
    """Stretches of time: a timetable, or random ones that last a while and are a while apart."""

    during: Intervals | None = None
    every: DrawnPeriod | None = None
    lasting: DrawnPeriod | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.every is None) == (self.lasting is None) != (self.during is None):
            raise ValueError('set either during = [["10 s", "20 s"]], or both every and lasting.')
        return self
