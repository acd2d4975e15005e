"""The [nodes] and [kinds] tables."""

from math import inf
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Discriminator, StrictBool, Tag, model_validator

from vecsim.errors import SettingError
from vecsim.scenario import units
from vecsim.scenario.distributions import Distribution
from vecsim.scenario.fields import Drawn, Fixed
from vecsim.scenario.places import Driving, Mobility, Position, Still, Trace
from vecsim.scenario.plug_ins import PlugIn
from vecsim.scenario.radio import Access, Bandwidth, Frequency, Rate, Subchannels
from vecsim.scenario.table import (
    ZERO,
    Count,
    DrawnCycles,
    DrawnFactor,
    DrawnPower,
    DrawnWeight,
    Intervals,
    Length,
    Moment,
    Outages,
    Period,
    PositiveCount,
    Table,
    Weight,
    rising,
)

ALWAYS = ((0.0, inf),)
Kind = Literal["vehicle", "cdv", "pcrsu", "rsu", "bs", "cloud"]
Scheduler = Annotated[
    Annotated[Literal["fifo", "shared", "priority", "deadline", "reserved"], Tag("name")]
    | Annotated[PlugIn, Tag("plug-in")],
    Discriminator(lambda raw: "plug-in" if isinstance(raw, dict | PlugIn) else "name"),
]


class Background(Table):
    utilization: Weight
    cycles: DrawnCycles
    changes: Annotated[tuple[tuple[Moment, Weight], ...], AfterValidator(rising)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max([self.utilization, *(level for _, level in self.changes)]) >= 1:
            raise SettingError("utilization", "must be below 1. It is a share: write 30% as 0.3.")
        return self


class Price(Table):
    per_mbit: DrawnWeight = ZERO
    per_ghz: DrawnWeight = ZERO

    @staticmethod
    def in_si(per_mbit: float, per_ghz: float) -> tuple[float, float]:
        """The prices of a bit and of a hertz."""
        return per_mbit / 1e6, per_ghz / 1e9


class Battery(Table):
    capacity: Annotated[Distribution, Drawn(Fixed(units.ENERGY))]
    charge: Annotated[Distribution, Drawn(Fixed(units.ENERGY, zero=True))] | None = None
    harvest: Annotated[Distribution, Drawn(Fixed(units.ENERGY, zero=True))] | None = None
    every: Period | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.harvest is None) != (self.every is None):
            raise ValueError("set both harvest and every, or neither.")
        if self.charge and self.charge.expectation() > self.capacity.expectation():
            raise SettingError("charge", "is above the capacity. Lower it.")
        return self


class NodeDefaults(Table):
    """The settings that `[kinds.KIND]` can give its nodes."""

    home = "under [nodes.NAME]"

    cpu: Annotated[Distribution, Drawn(Fixed(units.CPU, infinite=True))] | None = None
    cores: PositiveCount = 1
    scheduler: Scheduler = "fifo"
    queue_limit: PositiveCount | None = None
    cpu_changes: Annotated[tuple[tuple[Moment, DrawnFactor], ...], AfterValidator(rising)] = ()
    price: Price | None = None
    serves: StrictBool | None = None
    remote: StrictBool | None = None
    position: Position | None = None
    mobility: Mobility | None = None
    present: Intervals = ALWAYS
    outages: Outages | None = None
    link_outages: Outages | None = None
    height: Length | None = None
    rate: Rate | None = None
    bandwidth: Bandwidth | None = None
    frequency: Frequency | None = None
    channel: Access | None = None
    subchannels: Subchannels | None = None
    range: Annotated[Distribution, Drawn(Fixed(units.LENGTH, infinite=True))] | None = None
    power: DrawnPower | None = None
    backhaul: Annotated[Distribution, Drawn(Fixed(units.TIME, zero=True))] | None = None
    background: Background | None = None
    broadcast_interval: Moment | None = None
    energy_per_cycle: Annotated[Distribution, Drawn(Fixed(units.ENERGY_PER_CYCLE, zero=True))] | None = None
    energy_per_bit: Annotated[Distribution, Drawn(Fixed(units.ENERGY_PER_BIT, zero=True))] | None = None
    capacitance: DrawnWeight | None = None
    idle_power: Annotated[Distribution, Drawn(Fixed(units.POWER, zero=True))] | None = None
    battery: Battery | None = None
    transfer_limit: PositiveCount | None = None
    power_budget: Annotated[Distribution, Drawn(Fixed(units.POWER, zero=True, infinite=True))] | None = None


class NodeGroup(NodeDefaults):
    """One node, or `count` like it."""

    kind: Kind
    count: Count | None = None

    @property
    def is_remote(self) -> bool:
        """Whether it is offered through the backhaul."""
        return self.kind == "cloud" if self.remote is None else self.remote

    @property
    def flows(self) -> bool:
        """Whether traffic sets who the members are, and when."""
        mobility = self.mobility
        return isinstance(mobility, Trace) or (isinstance(mobility, Driving) and bool(mobility.arrivals))

    @property
    def comes_and_goes(self) -> bool:
        return self.flows or self.present != ALWAYS

    @property
    def has_finite_cpu(self) -> bool:
        return self.cpu is not None and self.cpu.expectation() < inf

    @property
    def is_server(self) -> bool:
        return self.kind != "vehicle" if self.serves is None else self.serves

    @property
    def moves(self) -> bool:
        return not isinstance(self.mobility, Still | None)
