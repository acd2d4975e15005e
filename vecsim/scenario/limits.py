"""The size of a scenario, and the limits on it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from math import ceil, inf
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import BaseModel

from vecsim.errors import SettingError
from vecsim.scenario.distributions import Constant, Distribution, Series
from vecsim.scenario.geography import Geography
from vecsim.scenario.members import member_count, member_names
from vecsim.scenario.phases import Phases, choose_phases
from vecsim.scenario.places import Drift, Driving, Trace
from vecsim.scenario.radio import ThreeGpp, Wiring
from vecsim.scenario.settings import Scenario
from vecsim.scenario.table import Outages

MAX_DURATION_S = 1e7  # beyond this, times in a float are coarser than a nanosecond
MAX_THINGS = 100_000  # nodes, cores of a node, wires or runs
MAX_EVENTS = 100_000_000  # of each sort in a run
MAX_OVERTIME = 100  # after the duration, a run may have this many times the events that it had before,
FREE_OVERTIME_EVENTS = 100_000  # or this many if that is more

_TRIP_S = 120.0  # a guess at how long an arriving vehicle stays, for the estimates alone


@dataclass(frozen=True)
class Census:
    members: int  # about, for traffic
    present_s: float  # of a member, on average
    stays_s: tuple[float, ...] = ()  # their lengths, if all members have the same


class Size(NamedTuple):
    members: dict[str, int]  # of each group
    tasks_per_run: float
    horizon_s: float
    phases: Phases


def check_size(scenario: Scenario, geography: Geography, replayed: dict[str, float]) -> Size:
    """Refuses a scenario that is too large. `replayed` has the tasks in a run of each recorded class."""
    census = {name: _census(scenario, name, geography) for name in scenario.nodes}
    _check_counts(scenario, census)
    _check_names(scenario, geography)
    for name, each in census.items():
        for key, table in _drawn_from(scenario, name).items():
            _check_series(key, table, each.members)
    members = {name: each.members for name, each in census.items()}
    phases = choose_phases(scenario, members)
    tasks = _expected_tasks(scenario, census, phases) | replayed
    if not (any(tasks.values()) or scenario.processes):
        raise SettingError("tasks", "no task would be made. Check the count and presence of the vehicles.")
    busiest = max(tasks, key=tasks.__getitem__, default="")
    pieces = sum(count * len(scenario.tasks[name].steps or [name]) for name, count in tasks.items())
    others = list(_other_events(scenario, census, geography))
    for key, count in [(f"tasks.{busiest}.every", pieces), *others]:
        if count > MAX_EVENTS:
            problem = f"gives about {count:.2g} events a run, over the limit of {MAX_EVENTS:,}."
            raise SettingError(key, f"{problem} Check its unit, or shorten the duration.")
    made = sum(
        count * (1 if name in replayed else scenario.tasks[name].probability.expectation())
        for name, count in tasks.items()
    )
    horizon_s = _horizon_s(scenario.duration, pieces, sum(count for _, count in others))
    return Size(members, made, horizon_s, phases)


def _horizon_s(duration: float, tasks: float, recurring: float) -> float:
    """Load, movement and broadcasts go on until the last task ends, so waiting for it takes work."""
    allowed = max(FREE_OVERTIME_EVENTS, MAX_OVERTIME * (tasks + recurring))
    return duration * (1 + allowed / recurring) if recurring else inf


def _census(scenario: Scenario, name: str, geography: Geography) -> Census:
    group, duration = scenario.nodes[name], scenario.duration

    def lengths_s(stays: tuple[tuple[float, float], ...]) -> tuple[float, ...]:
        return tuple(max(0.0, min(end, duration) - start) for start, end in stays)

    match group.mobility:
        case Trace(share=share):
            vehicles = geography.traffic[name].vehicles
            mean_s = sum(sum(lengths_s(vehicle.stays)) for vehicle in vehicles) / max(1, len(vehicles))
            return Census(round(share * len(vehicles)), mean_s)
        case Driving(arrivals=arrivals, prefill=prefill) if arrivals:
            return Census(1 + int((duration + prefill) / _usual(arrivals)), min(duration, _TRIP_S))
    count, stays_s = member_count(name, group, geography), lengths_s(group.present)
    return Census(1 if count is None else count, sum(stays_s), stays_s)


def _check_counts(scenario: Scenario, census: dict[str, Census]) -> None:
    def check(key: str, count: float, things: str, limit: float = MAX_THINGS) -> None:
        if count > limit:  # as a Decimal, since a count may be too large for a float
            problem = f"{Decimal(count):,.0f} {things} are over the limit of {limit:,.0f}."
            raise SettingError(key, f"{problem} Use fewer.")

    check("duration", scenario.duration, "seconds", MAX_DURATION_S)
    check("runs", scenario.runs, "runs")
    check("nodes", sum(each.members for each in census.values()), "nodes")
    for name, group in scenario.nodes.items():
        check(f"nodes.{name}.cores", group.cores, "cores")
    for name, wiring in scenario.backhaul.items():
        check(f"backhaul.{name}", _wires(wiring, census), "wires")


def _wires(wiring: Wiring, census: dict[str, Census]) -> int:
    near, far = (census[end].members for end in wiring.between)
    return near * far if wiring.layout == "all" else near


def _check_names(scenario: Scenario, geography: Geography) -> None:
    names = Counter(vehicle.name for traffic in geography.distinct_traffic for vehicle in traffic.vehicles)
    for name, group in scenario.nodes.items():
        if not isinstance(group.mobility, Trace):
            names.update(member_names(name, _named_members(scenario, name, geography)))
    for name, uses in names.items():
        if uses > 1:
            raise SettingError(
                "nodes", f"two nodes are called '{name}', in groups or traffic files. Rename one."
            )


def possible_names(scenario: Scenario, name: str, geography: Geography) -> list[str]:
    """Of all who may be members of a group in some run."""
    if isinstance(scenario.nodes[name].mobility, Trace):
        return [vehicle.name for vehicle in geography.traffic[name].vehicles]
    return member_names(name, _named_members(scenario, name, geography))


def _named_members(scenario: Scenario, name: str, geography: Geography) -> int | None:
    group = scenario.nodes[name]
    if group.flows:
        return 2 * _census(scenario, name, geography).members + 100  # more than will arrive
    return member_count(name, group, geography)


def _drawn_from(scenario: Scenario, name: str) -> dict[str, BaseModel]:
    """The tables, by key, from which a group's members draw their values."""
    tables: dict[str, BaseModel] = {f"nodes.{name}": scenario.nodes[name]}
    tables |= {f"tasks.{key}": table for key, table in scenario.tasks.items() if name in table.sources}
    if scenario.radio and scenario.nodes[name].power is None:
        tables["radio"] = scenario.radio
    return tables


def _check_series(key: str, table: BaseModel | dict[str, Any], members: int) -> None:
    """Coordinates sit in tuples, so they are passed over: only they may fall below zero."""
    for setting, value in dict(table).items():
        if isinstance(value, BaseModel | dict):
            _check_series(f"{key}.{setting}", value, members)
        elif isinstance(value, Series):
            last, fix = value.of_member(members - 1).expectation(), "Use a smaller step."
            if value.step < 0 and last <= 0:
                raise SettingError(f"{key}.{setting}", f"falls to zero within {members} members. {fix}")
            if setting == "probability" and last > 1 + 1e-9:
                raise SettingError(f"{key}.{setting}", f"rises above 1 within {members} members. {fix}")
        elif setting == "cpu_changes" and any(isinstance(factor, Series) for _, factor in value):
            raise SettingError(f"{key}.{setting}", "takes a number or a random factor, not first and step.")


def _expected_tasks(scenario: Scenario, census: dict[str, Census], phases: Phases) -> dict[str, float]:
    return {
        name: sum(
            _arrivals(census[source], task_class.every.of_member(member), phases.get(name))
            for source in task_class.sources
            for member in range(census[source].members)
        )
        for name, task_class in scenario.tasks.items()
        if task_class.every
    }


def _arrivals(census: Census, every: Distribution, phase: str | None) -> float:
    """At one member. With no random phase, each stay starts with a task, however short it is."""
    interval_s = _usual(every)
    if phase != "together" or not isinstance(every, Constant):
        return census.present_s / interval_s
    return sum(ceil(stay_s / interval_s * (1 - 1e-12)) for stay_s in census.stays_s or [census.present_s])


def _other_events(
    scenario: Scenario, census: dict[str, Census], geography: Geography
) -> Iterator[tuple[str, float]]:
    if slot_s := scenario.slot or scenario.decision_interval:
        yield "slot" if scenario.slot else "decision_interval", scenario.duration / slot_s
    if scenario.radio and scenario.radio.fading and scenario.radio.fading.coherence_s:
        yield "radio.fading.coherence", scenario.duration / scenario.radio.fading.coherence_s
    for name, wiring in scenario.backhaul.items():
        yield f"backhaul.{name}.outages", _spells(wiring.outages, _wires(wiring, census), scenario.duration)
    for name, group in scenario.nodes.items():
        members = census[name].members
        node_seconds = members * census[name].present_s
        if scenario.sample_interval:
            yield "sample_interval", max(node_seconds, scenario.duration) / scenario.sample_interval
        if isinstance(group.mobility, Driving) and geography.roads:
            road_s = fmean(road.time_s for road in geography.roads.all)
            factor = max(_ends(group.mobility.speed_factor, members))
            yield f"nodes.{name}.mobility", node_seconds * max(1.0, factor / road_s)
        elif isinstance(group.mobility, Drift):
            yield f"nodes.{name}.mobility", node_seconds
        elif group.moves and scenario.radio and isinstance(scenario.radio.path_loss, ThreeGpp):
            yield "radio.path_loss", node_seconds
        if group.broadcast_interval:
            yield f"nodes.{name}.broadcast_interval", node_seconds / group.broadcast_interval
        elif group.is_server and scenario.radio and scenario.radio.broadcast_interval:
            yield "radio.broadcast_interval", node_seconds / scenario.radio.broadcast_interval
        if (load := group.background) and group.cpu:
            busiest = max([load.utilization, *(level for _, level in load.changes)])
            load_hz = busiest * group.cores * max(_ends(group.cpu, members))
            yield f"nodes.{name}.background", node_seconds * load_hz / min(_ends(load.cycles, members))
        if group.battery and group.battery.every:
            yield f"nodes.{name}.battery.every", members * scenario.duration / group.battery.every
        for key in ("outages", "link_outages"):
            yield f"nodes.{name}.{key}", _spells(getattr(group, key), members, scenario.duration)


def _spells(spells: Outages | None, members: int, duration: float) -> float:
    if spells and spells.every and spells.lasting:
        return members * duration / (min(_ends(spells.every, members)) + min(_ends(spells.lasting, members)))
    return 0.0


def _ends(distribution: Distribution, members: int) -> tuple[float, float]:
    """The usual values of a group's first and last member."""
    return _usual(distribution), _usual(distribution.of_member(max(0, members - 1)))


def _usual(distribution: Distribution) -> float:
    """The mean, unless that comes from draws so rare that a run would see only the far smaller others."""
    return min(distribution.expectation(), distribution.quantile(0.999))
