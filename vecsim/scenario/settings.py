"""Every key of a scenario file, as frozen models. docs/scenarios.md describes each."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from vecsim.errors import SettingError, suggest
from vecsim.scenario import units
from vecsim.scenario.distributions import Constant, Distribution
from vecsim.scenario.fields import Drawn, Fixed

Kind = Literal["vehicle", "cdv", "pcrsu", "rsu", "bs"]
Count = Annotated[int, Field(strict=True, ge=0)]
PositiveCount = Annotated[int, Field(strict=True, ge=1)]
Weight = Annotated[float, Fixed(units.NUMBER, zero=True)]
Period = Annotated[float, Fixed(units.TIME)]
Moment = Annotated[float, Fixed(units.TIME, zero=True)]
OpenMoment = Annotated[float, Fixed(units.TIME, zero=True, infinite=True)]
Distance = Annotated[float, Fixed(units.LENGTH, zero=True)]
Coordinate = Annotated[float, Fixed(units.LENGTH, negative=True)]
Ratio = Annotated[float, Fixed(units.RATIO)]
DrawnCoordinate = Annotated[Distribution, Drawn(Fixed(units.LENGTH, negative=True))]
DrawnVelocity = Annotated[Distribution, Drawn(Fixed(units.SPEED, negative=True))]
DrawnPower = Annotated[Distribution, Drawn(Fixed(units.POWER))]
DrawnCycles = Annotated[Distribution, Drawn(Fixed(units.CYCLES))]

ZERO = Constant(0.0)


class Table(BaseModel):
    """A table of a scenario file. `SettingError`s raised in here name a key relative to the table."""

    model_config = ConfigDict(frozen=True, defer_build=True)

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


class Cost(Table):
    latency_weight: Weight = 1.0
    energy_weight: Weight = 0.0
    payment_weight: Weight = 0.0
    failure: Weight | None = None


class PowerLaw(Table):
    model: Literal["power-law"]
    gain: Ratio
    exponent: Annotated[float, Fixed(units.NUMBER)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.gain > 1:
            raise SettingError("gain", "is above 0 dB, so it would amplify. Write a loss of 40 dB as -40 dB.")
        if self.exponent > 10:
            raise SettingError("exponent", "must be at most 10. Real channels lie between 2 and 6.")
        return self


class NoPathLoss(Table):
    model: Literal["none"]


class Rayleigh(Table):
    model: Literal["rayleigh"]
    mean_gain: Ratio = 1.0


class Rician(Table):
    model: Literal["rician"]
    k_factor: Annotated[float, Fixed(units.RATIO, zero=True)]
    mean_gain: Ratio = 1.0


class Radio(Table):
    rate: Annotated[float, Fixed(units.RATE, infinite=True)] | None = None
    bandwidth: Annotated[float, Fixed(units.BANDWIDTH)] | None = None
    power: DrawnPower | None = None
    noise: Annotated[float, Fixed(units.POWER)] | None = None
    path_loss: Annotated[PowerLaw | NoPathLoss, Field(discriminator="model")] | None = None
    fading: Annotated[Rayleigh | Rician, Field(discriminator="model")] | None = None
    min_snr: Ratio | None = None
    min_rate: Annotated[float, Fixed(units.RATE, zero=True)] = 0.0
    broadcast_interval: Moment = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        needed = ("bandwidth", "power", "noise", "path_loss")
        for key in (*needed, "fading", "min_snr"):
            if self.rate is not None and getattr(self, key) is not None:
                raise SettingError(key, "has no effect beside a fixed radio.rate. Remove one of the two.")
            if self.rate is None and key in needed and getattr(self, key) is None:
                raise SettingError(key, f"missing. Set all of {', '.join(needed)}, or a fixed rate.")
        if self.rate is not None and self.min_rate > self.rate:
            raise SettingError("min_rate", "is above radio.rate, so no link could be used. Lower it.")
        return self


class TaskClass(Table):
    sources: tuple[str, ...] = Field(alias="from", min_length=1)
    every: Annotated[Distribution, Drawn(Fixed(units.TIME))]
    input: Annotated[Distribution, Drawn(Fixed(units.DATA, zero=True))]
    output: Annotated[Distribution, Drawn(Fixed(units.DATA, zero=True))] | None = None
    output_ratio: Annotated[Distribution, Drawn(Fixed(units.NUMBER, zero=True))] | None = None
    cycles_per_bit: Annotated[Distribution, Drawn(Fixed(units.CYCLES_PER_BIT))] | None = None
    cycles: DrawnCycles | None = None
    deadline: Annotated[Distribution, Drawn(Fixed(units.TIME, infinite=True))] = Constant(inf)
    budget: Annotated[Distribution, Drawn(Fixed(units.NUMBER, zero=True, infinite=True))] = Constant(inf)

    @field_validator("sources", mode="before")
    @classmethod
    def _one_or_many(cls, raw: object) -> object:
        return [raw] if isinstance(raw, str) else raw

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.sources)) < len(self.sources):
            raise SettingError("from", "names a node twice. Remove one.")
        if (self.cycles is None) == (self.cycles_per_bit is None):
            raise SettingError("cycles_per_bit", "set exactly one of cycles_per_bit and cycles.")
        if self.output is not None and self.output_ratio is not None:
            raise SettingError("output_ratio", "set only one of output and output_ratio.")
        if self.cycles is None and self.input.quantile(1e-9) == 0:
            raise SettingError("input", "a task with no input has no work. Raise it, or set cycles instead.")
        return self


class Still(Table):
    model: Literal["still"]


class Line(Table):
    model: Literal["line"]
    velocity: tuple[DrawnVelocity, DrawnVelocity]


class Waypoints(Table):
    model: Literal["waypoints"]
    points: tuple[tuple[Moment, Coordinate, Coordinate], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(earlier[0] >= later[0] for earlier, later in pairwise(self.points)):
            raise SettingError("points", "times must rise from each [TIME, X, Y] to the next.")
        return self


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


class Background(Table):
    utilization: Weight
    cycles: DrawnCycles

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.utilization >= 1:
            raise SettingError("utilization", "must be below 1. It is a share: write 30% as 0.3.")
        return self


class Price(Table):
    per_mbit: Annotated[Distribution, Drawn(Fixed(units.NUMBER, zero=True))] = ZERO
    per_ghz: Annotated[Distribution, Drawn(Fixed(units.NUMBER, zero=True))] = ZERO

    @staticmethod
    def in_si(per_mbit: float, per_ghz: float) -> tuple[float, float]:
        """The prices of a bit and of a hertz."""
        return per_mbit / 1e6, per_ghz / 1e9


class NodeDefaults(Table):
    """The settings that `[kinds.KIND]` can give its nodes."""

    cpu: Annotated[Distribution, Drawn(Fixed(units.CPU, infinite=True))] | None = None
    cores: PositiveCount = 1
    scheduler: Literal["fifo", "reserved"] = "fifo"
    price: Price | None = None
    serves: StrictBool | None = None
    position: tuple[DrawnCoordinate, DrawnCoordinate] | None = None
    mobility: Annotated[Still | Line | Waypoints | Drift, Field(discriminator="model")] | None = None
    present: tuple[tuple[Moment, OpenMoment], ...] = ((0.0, inf),)
    range: Annotated[Distribution, Drawn(Fixed(units.LENGTH, infinite=True))] | None = None
    power: DrawnPower | None = None
    backhaul: Annotated[Distribution, Drawn(Fixed(units.TIME, zero=True))] | None = None
    background: Background | None = None
    broadcast_interval: Moment | None = None
    energy_per_cycle: Annotated[Distribution, Drawn(Fixed(units.ENERGY_PER_CYCLE, zero=True))] | None = None
    energy_per_bit: Annotated[Distribution, Drawn(Fixed(units.ENERGY_PER_BIT, zero=True))] | None = None
    power_budget: Annotated[Distribution, Drawn(Fixed(units.POWER, zero=True, infinite=True))] | None = None

    @field_validator("present")
    @classmethod
    def _join_stays(cls, stays: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
        joined: list[tuple[float, float]] = []
        for start, end in sorted(stays):
            if start >= end:
                raise ValueError(f"the stay from {start:g} s to {end:g} s must end after it starts.")
            if joined and start < joined[-1][1]:
                raise ValueError(f"the stay from {start:g} s overlaps the one before. Make them one.")
            joined.append((joined.pop()[0] if joined and start == joined[-1][1] else start, end))
        return tuple(joined)


class NodeGroup(NodeDefaults):
    """One node, or `count` like it."""

    kind: Kind
    count: Count | None = None

    @property
    def size(self) -> int:
        return 1 if self.count is None else self.count

    @property
    def is_server(self) -> bool:
        return self.kind != "vehicle" if self.serves is None else self.serves

    @property
    def moves(self) -> bool:
        return not isinstance(self.mobility, Still | None)

    def member_names(self, name: str) -> Iterator[str]:
        if self.count is None:
            return iter([name])
        return (f"{name}-{number}" for number in range(1, self.count + 1))


class Scenario(Table):
    duration: Period
    warmup: Moment = 0.0
    runs: PositiveCount = 1
    seed: Count = 1
    policies: tuple[str, ...] = ()
    regret: StrictBool = True
    reveal: tuple[Literal["rate", "cpu"], ...] = ()
    retries: Count = 3
    decision_interval: Moment = 0.0
    sample_interval: Period | None = None
    policy: dict[str, dict[str, Any]] = {}
    cost: Cost = Field(default_factory=Cost)
    radio: Radio | None = None
    tasks: dict[str, TaskClass] = Field(min_length=1)
    kinds: dict[Kind, NodeDefaults] = {}
    nodes: dict[str, NodeGroup] = Field(min_length=1)

    @field_validator("nodes")
    @classmethod
    def _inherit_from_kinds(cls, nodes: dict[str, NodeGroup], info: Any) -> dict[str, NodeGroup]:
        def inherit(group: NodeGroup) -> NodeGroup:
            defaults = info.data.get("kinds", {}).get(group.kind, NodeDefaults())
            keys = defaults.model_fields_set - group.model_fields_set
            return group.model_copy(update={key: getattr(defaults, key) for key in keys})

        return {name: inherit(group) for name, group in nodes.items()}

    def resolved(self) -> dict[str, Any]:
        """The scenario with defaults and kinds filled in, as a document that reads back the same."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"kinds"})


def _home_of(key: str) -> str | None:
    """Where a key belongs, if it was written under the wrong heading."""
    homes: dict[type[Table], str] = {
        Scenario: "at the top of the file, above the first [table]",
        NodeGroup: "under [nodes.NAME]",
        TaskClass: "under [tasks.NAME]",
        Radio: "under [radio]",
        Cost: "under [cost]",
    }
    return next((f"It belongs {home}." for table, home in homes.items() if key in table.known_keys()), None)
