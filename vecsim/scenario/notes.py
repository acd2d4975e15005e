"""Settings that are allowed, but that probably do not do what their author meant."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from vecsim.scenario.distributions import Normal
from vecsim.scenario.phases import Phases, is_periodic
from vecsim.scenario.places import Driving
from vecsim.scenario.plug_ins import PlugIn
from vecsim.scenario.radio import NoPathLoss
from vecsim.scenario.settings import Scenario

_NOTICEABLE = 1.01  # the factor by which truncation must raise a mean to get a note


def doubtful_settings(scenario: Scenario, phases: Phases) -> list[str]:
    return [
        *(f"{key} has no effect, as {why}." for key, why in _idle_keys(scenario)),
        *_reserved_without_rounds(scenario, phases),
        *_free_computing(scenario),
        *_free_sending(scenario),
        *_empty_roads(scenario),
        *_no_distance(scenario),
        *_truncated("", scenario),
    ]


def _idle_keys(scenario: Scenario) -> Iterator[tuple[str, str]]:
    nodes, tasks = scenario.nodes, scenario.tasks
    ranks = any(each.scheduler == "priority" or isinstance(each.scheduler, PlugIn) for each in nodes.values())
    for name, task_class in tasks.items():
        if task_class.priority and not ranks:
            yield f"tasks.{name}.priority", 'no node has scheduler = "priority"'
        if task_class.phase and not is_periodic(task_class):
            yield f"tasks.{name}.phase", "its tasks do not come at a regular `every`"
    for name, group in nodes.items():
        if group.scheduler == "deadline" and not scenario.has_deadlines:
            yield f"nodes.{name}.scheduler", "no task has a deadline"
    if scenario.cost.payment_weight and not any(group.price for group in nodes.values()):
        yield "cost.payment_weight", "no server has a price"


def _reserved_without_rounds(scenario: Scenario, phases: Phases) -> Iterator[str]:
    apart = any(phases.get(name) != "together" for name in scenario.tasks)
    if scenario.reserves and apart and not scenario.decision_interval:
        yield (
            "Tasks arrive one at a time, so one that names no share takes all of a reserved CPU or band "
            "and shuts the next ones out. Set a decision_interval for the tasks of a round to divide it."
        )


def _free_computing(scenario: Scenario) -> Iterator[str]:
    for name, group in scenario.nodes.items() if scenario.cost.energy_weight else ():
        is_free = group.energy_per_cycle is None and group.capacitance is None
        if is_free and group.cpu and scenario.makes_tasks(name):
            yield (
                f"Energy counts in the cost, but computing on '{name}' takes none. "
                "Set its energy_per_cycle or capacitance."
            )


def _free_sending(scenario: Scenario) -> Iterator[str]:
    radio, groups = scenario.radio, scenario.nodes.values()
    if not (scenario.cost.energy_weight and radio) or radio.power or radio.transmit_energy is False:
        return
    if not any(group.power or group.energy_per_bit for group in groups):
        yield "Energy counts in the cost, but sending takes none. Set radio.power or energy_per_bit."


def _empty_roads(scenario: Scenario) -> Iterator[str]:
    for name, group in scenario.nodes.items() if not scenario.warmup else ():
        if isinstance(group.mobility, Driving) and group.mobility.arrivals and not group.mobility.prefill:
            yield (
                f"The roads start with none of '{name}' on them, so the first tasks meet little traffic. "
                "Set its prefill, or a warmup, to the time of one trip."
            )


def _no_distance(scenario: Scenario) -> Iterator[str]:
    if not scenario.radio or isinstance(scenario.radio.path_loss, NoPathLoss | None):
        return
    unplaced = [name for name, group in scenario.nodes.items() if not (group.position or group.moves)]
    vehicles = [name for name in unplaced if scenario.makes_tasks(name)]
    stations = [name for name in unplaced if scenario.is_station(name) and not scenario.nodes[name].rate]
    for station in stations:
        if vehicle := next((each for each in vehicles if each != station), None):
            yield (
                f"'{vehicle}' and '{station}' have no position, so their link has the path loss of 1 m. "
                "Set a position."
            )


def _truncated(prefix: str, table: BaseModel | dict[str, Any]) -> Iterator[str]:
    for key, value in dict(table).items():
        if isinstance(value, BaseModel | dict) and f"{prefix}{key}" != "kinds":
            yield from _truncated(f"{prefix}{key}.", value)
        elif isinstance(value, Normal) and value.floor == 0 < value.mean * _NOTICEABLE < value.expectation():
            yield (
                f"{prefix}{key} is a normal distribution cut off at zero, so its mean is "
                f"{value.expectation() / value.mean - 1:.0%} above the one given. A lognormal keeps its mean."
            )
