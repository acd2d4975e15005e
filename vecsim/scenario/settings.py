"""A whole scenario, as frozen models. docs/scenarios.md describes every key."""

from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, ValidationInfo, field_validator, model_validator

from vecsim.errors import SettingError
from vecsim.scenario import units
from vecsim.scenario.distributions import Constant, Distribution
from vecsim.scenario.fields import Drawn, Fixed
from vecsim.scenario.nodes import Kind, NodeDefaults, NodeGroup
from vecsim.scenario.places import Area, RoadModel
from vecsim.scenario.plug_ins import PlugIn
from vecsim.scenario.radio import Radio, Wiring
from vecsim.scenario.table import (
    Count,
    DrawnBits,
    DrawnCycles,
    DrawnFactor,
    DrawnPeriod,
    DrawnWeight,
    Moment,
    Period,
    PositiveCount,
    Table,
    Weight,
)
from vecsim.scenario.workloads import Replay, Steps

Phase = Literal["random", "together"]


class Cost(Table):
    home = "under [cost]"

    latency_weight: Weight = 1.0
    energy_weight: Weight = 0.0
    payment_weight: Weight = 0.0
    energy_of: Literal["all", "vehicle"] = "all"
    failure: Weight | None = None
    function: PlugIn | None = None


class TaskClass(Table):
    home = "under [tasks.NAME]"

    sources: tuple[str, ...] = Field(alias="from", min_length=1)
    every: DrawnPeriod | None = None
    phase: Phase | None = None
    input: DrawnBits | None = None
    output: DrawnBits | None = None
    output_ratio: DrawnWeight | None = None
    cycles_per_bit: Annotated[Distribution, Drawn(Fixed(units.CYCLES_PER_BIT))] | None = None
    cycles: DrawnCycles | None = None
    deadline: Annotated[Distribution, Drawn(Fixed(units.TIME, infinite=True))] = Constant(inf)
    budget: Annotated[Distribution, Drawn(Fixed(units.NUMBER, zero=True, infinite=True))] = Constant(inf)
    probability: DrawnFactor = Constant(1.0)
    drop: StrictBool = False
    priority: Annotated[int, Field(strict=True)] = 0
    replay: Replay | None = None
    steps: Steps | None = None

    @field_validator("sources", mode="before")
    @classmethod
    def _one_or_many(cls, raw: object) -> object:
        return [raw] if isinstance(raw, str) else raw

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.sources)) < len(self.sources):
            raise SettingError("from", "names a node twice. Remove one.")
        if self.probability.quantile(1 - 1e-9) > 1:
            raise SettingError("probability", "must be at most 1. Write 30% as 0.3.")
        if self.drop and self.deadline == Constant(inf) and not self.replay:
            raise SettingError("drop", "has no effect without a deadline. Set one.")
        return self._check_sizes()

    def _check_sizes(self) -> Self:
        for key in ("input", "output", "output_ratio", "cycles", "cycles_per_bit") if self.steps else ():
            if getattr(self, key):
                raise SettingError(key, "has no effect beside steps, which have their own sizes. Remove it.")
        drawn = not (self.steps or self.replay)
        if drawn and self.input is None:
            raise SettingError("input", 'missing. For example: input = "1 Mbit"')
        if (self.cycles and self.cycles_per_bit) or (drawn and not (self.cycles or self.cycles_per_bit)):
            raise SettingError("cycles_per_bit", "set exactly one of cycles_per_bit and cycles.")
        if self.output is not None and self.output_ratio is not None:
            raise SettingError("output_ratio", "set only one of output and output_ratio.")
        if self.cycles_per_bit and self.input and self.input.quantile(1e-9) == 0:
            raise SettingError("input", "a task with no input has no work. Raise it, or set cycles instead.")
        return self


class Scenario(Table):
    home = "at the top of the file, above the first [table]"

    duration: Period
    warmup: Moment = 0.0
    runs: PositiveCount = 1
    seed: Count = 1
    policies: tuple[str, ...] = ()
    regret: StrictBool = True
    reveal: tuple[Literal["rate", "cpu", "gain", "time_in_range"], ...] = ()
    retries: Count = 3
    decision_interval: Moment = 0.0
    slot: Period | None = None
    sample_interval: Period | None = None
    policy: dict[str, dict[str, Any]] = {}
    sweep: dict[str, Any] = Field({}, exclude=True)  # read by sweep.py: a Scenario is one of its points
    cost: Cost = Field(default_factory=Cost)
    radio: Radio | None = None
    roads: RoadModel | None = None
    area: Area | None = None
    backhaul: dict[str, Wiring] = {}
    tasks: dict[str, TaskClass] = Field(min_length=1)
    processes: dict[str, PlugIn] = {}
    kinds: dict[Kind, NodeDefaults] = {}
    nodes: dict[str, NodeGroup] = Field(min_length=1)

    @field_validator("nodes")
    @classmethod
    def _inherit_from_kinds(cls, nodes: dict[str, NodeGroup], info: ValidationInfo) -> dict[str, NodeGroup]:
        def inherit(group: NodeGroup) -> NodeGroup:
            if not (defaults := info.data.get("kinds", {}).get(group.kind)):
                return group
            keys = defaults.model_fields_set - group.model_fields_set
            return group.model_copy(update={key: getattr(defaults, key) for key in keys})

        return {name: inherit(group) for name, group in nodes.items()}

    @property
    def wired(self) -> set[str]:
        """The groups on the backhaul."""
        return {name for wiring in self.backhaul.values() for name in wiring.between}

    @property
    def has_deadlines(self) -> bool:
        """Recorded tasks may bring their own."""
        return any(each.replay or each.deadline != Constant(float("inf")) for each in self.tasks.values())

    @property
    def reserves(self) -> bool:
        """Whether tasks take shares of a CPU or a band."""
        sells_slices = any(group.scheduler == "reserved" for group in self.nodes.values())
        return sells_slices or "reserved" in self.channels.values()

    @property
    def channels(self) -> dict[str, str]:
        """Of each group of stations."""
        usual = self.radio.channel if self.radio else "own"
        return {name: group.channel or usual for name, group in self.nodes.items() if self.is_station(name)}

    def subchannels(self, name: str) -> int:
        return self.nodes[name].subchannels or (self.radio.subchannels if self.radio else 1)

    @property
    def plug_ins(self) -> dict[str, PlugIn]:
        """By their keys. Policies are not among them."""
        settings: dict[str, object] = {"cost.function": self.cost.function}
        settings["radio.path_loss"] = self.radio and self.radio.path_loss
        settings["radio.rates"] = self.radio and self.radio.rates
        settings |= {f"processes.{name}": process for name, process in self.processes.items()}
        for name, group in self.nodes.items():
            settings |= {f"nodes.{name}.{key}": getattr(group, key) for key in ("mobility", "scheduler")}
        return {key: value for key, value in settings.items() if isinstance(value, PlugIn)}

    def is_station(self, name: str) -> bool:
        """Whether vehicles reach this group by radio: to compute there, or to get on the backhaul."""
        group = self.nodes[name]
        return group.kind != "cloud" and (group.is_server or name in self.wired)

    def makes_tasks(self, name: str) -> bool:
        return any(name in task_class.sources for task_class in self.tasks.values())

    def resolved(self) -> dict[str, Any]:
        """The scenario with defaults and kinds filled in, as a document that reads back the same."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"kinds"})
