"""Where nodes are: the [roads] table, and `position` and `mobility`."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    StrictBool,
    Tag,
    field_validator,
    model_validator,
)

from vecsim.errors import SettingError
from vecsim.scenario import units
from vecsim.scenario.distributions import Constant
from vecsim.scenario.fields import Fixed
from vecsim.scenario.plug_ins import OR_PLUG_IN, PlugIn
from vecsim.scenario.table import (
    Coordinate,
    Distance,
    DrawnCoordinate,
    DrawnFactor,
    DrawnPeriod,
    DrawnVelocity,
    File,
    Length,
    Moment,
    Period,
    PositiveCount,
    Table,
    Weight,
    rising,
)

Speed = Annotated[float, Fixed(units.SPEED)]
Columns = dict[str, str] | tuple[str, ...] | None
FrameRate = Annotated[float, Fixed(units.FRAME_RATE)]
Degrees = Annotated[float, Fixed(units.NUMBER, negative=True)]


def _number_or_text(raw: object) -> object:
    if type(raw) not in (int, float) and not isinstance(raw, str):
        raise ValueError(f"expected seconds, or a time in quotes, not {raw!r:.60}.")
    return raw


FileTime = Annotated[float | str | None, BeforeValidator(_number_or_text)]  # on a data file's own clock


class DataFile(Table):
    """How to read a table."""

    columns: Columns = None
    units: dict[str, str] | None = None
    sheet: str | None = None


class PositionFile(DataFile):
    coordinates: Literal["metres", "degrees"] | None = None
    axis_order: Literal["lon-lat", "lat-lon"] | None = None


class Area(Table):
    """What traffic and sites are cropped to."""

    lon: tuple[Degrees, Degrees] | None = None
    lat: tuple[Degrees, Degrees] | None = None
    x: tuple[Coordinate, Coordinate] | None = None
    y: tuple[Coordinate, Coordinate] | None = None


class RoadSettings(Table):
    trip: Length = 1000.0


class Grid(RoadSettings):
    model: Literal["grid"]
    blocks: tuple[PositiveCount, PositiveCount]
    block: Length
    speed: Speed


class Highway(RoadSettings):
    model: Literal["highway"]
    segment: Length
    speeds: tuple[Speed, ...] = Field(min_length=1)
    two_way: StrictBool = True


class Ring(RoadSettings):
    model: Literal["ring"]
    segment: Length
    speeds: tuple[Speed, ...] = Field(min_length=1)


class RoadFile(RoadSettings):
    model: Literal["file"]
    file: File


RoadModel = Annotated[Grid | Highway | Ring | RoadFile, Field(discriminator="model")]


class Points(Table):
    points: tuple[tuple[Coordinate, Coordinate], ...] = Field(min_length=1)


class Along(Table):
    along: Annotated[
        Annotated[Literal["roads"], Tag("roads")] | Annotated[File, Tag("file")],
        Discriminator(lambda raw: "roads" if raw == "roads" else "file"),
    ]
    spacing: Literal["random", "even"] = "random"


class Sites(PositionFile):
    sites: File


def _form_of_position(raw: object) -> str | None:
    if isinstance(raw, dict):
        return next((key for key in ("points", "along", "sites") if key in raw), None)
    return type(raw).__name__.lower() if isinstance(raw, Table) else "pair"


Position = Annotated[
    Annotated[tuple[DrawnCoordinate, DrawnCoordinate], Tag("pair")]
    | Annotated[Points, Tag("points")]
    | Annotated[Along, Tag("along")]
    | Annotated[Sites, Tag("sites")],
    Discriminator(
        _form_of_position,
        custom_error_type="position",
        custom_error_message="expected [X, Y], or a table with one of points, along and sites",
    ),
]


class Still(Table):
    model: Literal["still"]


class Line(Table):
    model: Literal["line"]
    velocity: tuple[DrawnVelocity, DrawnVelocity]


class Waypoints(Table):
    model: Literal["waypoints"]
    points: Annotated[
        tuple[tuple[Moment, Coordinate, Coordinate], ...], Field(min_length=1), AfterValidator(rising)
    ]


class Drift(Table):
    model: Literal["drift"]
    around: str
    between: tuple[Distance, Distance]
    speed: Annotated[float, Fixed(units.SPEED, zero=True)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.between[0] > self.between[1]:
            raise SettingError("between", "the ends are reversed. Put the nearer one first.")
        return self


class Driving(Table):
    model: Literal["roads"]
    speed_factor: DrawnFactor = Constant(1.0)
    arrivals: DrawnPeriod | None = None
    prefill: Moment = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.prefill and self.arrivals is None:
            raise SettingError("prefill", "has no effect without arrivals. Remove it.")
        return self


class Trace(PositionFile):
    model: Literal["trace"]
    file: File
    share: Weight = 1.0
    start: FileTime = None
    end: FileTime = None
    max_gap: Period | None = None
    max_speed: Speed | None = None
    date_format: str | None = None
    frame_rate: FrameRate | None = None
    interval: Period | None = None
    setdest: Literal["destination", "position"] | None = None

    @field_validator("start", "end", mode="before")
    @classmethod
    def _seconds_or_date(cls, raw: object) -> object:
        try:
            return units.read_quantity(raw, units.TIME)
        except ValueError:
            return raw  # a time as the file spells it


Mobility = Annotated[
    Still | Line | Waypoints | Drift | Driving | Trace | PlugIn, Field(discriminator="model"), OR_PLUG_IN
]
