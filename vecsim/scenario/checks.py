"""Checks that span several tables of a scenario, and the limits on its size."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from pydantic import BaseModel

from vecsim.errors import SettingError, suggest
from vecsim.scenario.distributions import Series
from vecsim.scenario.settings import ZERO, Drift, NodeGroup, Scenario, Waypoints

MAX_DURATION_S = 1e7  # beyond this, times in a float are coarser than a nanosecond
MAX_NODES = 100_000
MAX_CORES = 100_000
MAX_RUNS = 100_000
MAX_EVENTS = 100_000_000  # of each sort in a run: tasks, background tasks, broadcasts, drift steps, samples
MAX_DRIFT_DEPTH = 20

_SERVER_KEYS = ("range", "backhaul", "broadcast_interval", "energy_per_bit", "price")
NEEDS_FAILURE_COST = "must be set, as '{}' has no CPU and can lose tasks. Give the cost of losing one."


def check(scenario: Scenario) -> None:
    _check_size(scenario)
    if scenario.warmup >= scenario.duration:
        raise SettingError("warmup", "must be shorter than duration, or no task would count.")
    _check_names(scenario)
    for name, group in scenario.nodes.items():
        _check_role(scenario, name, group)
        _check_scheduler(scenario, name, group)
        _check_movement(scenario, name, group)
        _check_series(f"nodes.{name}", group, group.size)
        if scenario.radio and group.power is None:
            _check_series("radio", scenario.radio, group.size)
    for name, task_class in scenario.tasks.items():
        for source in task_class.sources:
            _check_source(scenario, f"tasks.{name}.from", source)
            _check_series(f"tasks.{name}", task_class, scenario.nodes[source].size)
    _check_events(scenario)


def expected_tasks(scenario: Scenario) -> dict[str, float]:
    """About how many tasks of each class one run makes."""
    return {
        name: sum(
            _time_present(scenario, scenario.nodes[source]) / task_class.every.of_member(member).expectation()
            for source in task_class.sources
            for member in range(scenario.nodes[source].size)
        )
        for name, task_class in scenario.tasks.items()
    }


def _time_present(scenario: Scenario, group: NodeGroup) -> float:
    return sum(max(0.0, min(end, scenario.duration) - start) for start, end in group.present)


def _check_size(scenario: Scenario) -> None:
    sizes = [
        ("duration", scenario.duration, MAX_DURATION_S, "seconds"),
        ("runs", scenario.runs, MAX_RUNS, "runs"),
        ("nodes", sum(group.size for group in scenario.nodes.values()), MAX_NODES, "nodes"),
        *((f"nodes.{name}.cores", group.cores, MAX_CORES, "cores") for name, group in scenario.nodes.items()),
    ]
    for key, size, limit, things in sizes:
        if size > limit:
            raise SettingError(key, f"{size:,.0f} {things} are over the limit of {limit:,.0f}. Use fewer.")


def _check_names(scenario: Scenario) -> None:
    names = Counter(member for name, group in scenario.nodes.items() for member in group.member_names(name))
    for name, uses in names.items():
        if uses > 1:
            raise SettingError(f"nodes.{name}", "a member of a group has this name too. Rename the node.")


def _check_role(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key = f"nodes.{name}"
    if group.is_server and group.cpu is None:
        raise SettingError(f"{key}.cpu", 'missing. A server needs one, such as "2 GHz".')
    if group.is_server and scenario.radio is None:
        raise SettingError("radio", 'missing. Servers need a [radio] table, such as rate = "100 Mbit/s".')
    if group.power is not None and (scenario.radio is None or scenario.radio.rate is not None):
        raise SettingError(f"{key}.power", "has no effect unless [radio] sets a bandwidth. Remove it.")
    if group.background and (group.cpu is None or group.cpu.expectation() == inf):
        raise SettingError(f"{key}.background", "needs a finite cpu to keep busy. Set one, or remove it.")
    for setting in () if group.is_server else _SERVER_KEYS:
        if getattr(group, setting) is not None:
            raise SettingError(f"{key}.{setting}", "has no effect here. Set it on the servers instead.")


def _check_scheduler(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key = f"nodes.{name}"
    if group.scheduler != "reserved":
        if group.price and group.price.per_ghz != ZERO:
            raise SettingError(f"{key}.price.per_ghz", 'is the price of a slice. Set scheduler = "reserved".')
        return
    if not group.is_server or any(name in task_class.sources for task_class in scenario.tasks.values()):
        raise SettingError(f"{key}.scheduler", "only a server that makes no tasks can sell slices. Use fifo.")
    if group.cores > 1 or (group.cpu and group.cpu.expectation() == inf):
        raise SettingError(
            f"{key}.cpu", "a reserved server sells one finite pool. Give it as cpu, with 1 core."
        )
    if group.background:
        raise SettingError(f"{key}.background", "other users buy no slices. Lower the server's cpu instead.")


def _check_movement(scenario: Scenario, name: str, group: NodeGroup) -> None:
    if group.position and isinstance(group.mobility, Drift | Waypoints):
        fix = 'Remove it, or set mobility = { model = "still" }.'
        raise SettingError(f"nodes.{name}.position", f"{group.mobility.model} sets the position. {fix}")
    key, followed = f"nodes.{name}.mobility.around", [name]
    while isinstance(group.mobility, Drift):
        group = _group(scenario, key, anchor := group.mobility.around)
        if anchor in followed or len(followed) > MAX_DRIFT_DEPTH:
            chain = " -> ".join([*followed, anchor])
            raise SettingError(
                key, f"{chain} must end, within {MAX_DRIFT_DEPTH} steps, at a node with no drift."
            )
        if not group.size:
            raise SettingError(key, f"'{anchor}' has no members to drift around. Raise its count.")
        followed.append(anchor)


def _group(scenario: Scenario, key: str, name: str) -> NodeGroup:
    if name not in scenario.nodes:
        raise SettingError(key, f"there is no [nodes.{name}]. {suggest(name, scenario.nodes)}")
    return scenario.nodes[name]


def _check_source(scenario: Scenario, key: str, name: str) -> None:
    vehicle = _group(scenario, key, name)
    if vehicle.cpu is not None:
        return
    servers = [group for group in scenario.nodes.values() if group.is_server and group.size]
    if not servers:
        raise SettingError(f"nodes.{name}.cpu", "missing, and there is no server. Give it a cpu, or add one.")
    comes_and_goes = any(group.present != ((0, inf),) for group in servers)
    leaves = any(end < inf for _, end in vehicle.present)
    out_of_range = any(group.range and (group.moves or vehicle.moves) for group in servers)
    sells_out = all(group.scheduler == "reserved" for group in servers)
    if scenario.cost.failure is None and (comes_and_goes or leaves or out_of_range or sells_out):
        raise SettingError("cost.failure", NEEDS_FAILURE_COST.format(name))


def _check_series(key: str, table: BaseModel, members: int) -> None:
    """Coordinates sit in tuples, so they are passed over: only they may fall below zero."""
    for setting, value in table:
        if isinstance(value, BaseModel):
            _check_series(f"{key}.{setting}", value, members)
        elif isinstance(value, Series) and value.step < 0 and value.of_member(members - 1).expectation() <= 0:
            raise SettingError(
                f"{key}.{setting}", f"falls to zero within {members} members. Use a smaller step."
            )


def _check_events(scenario: Scenario) -> None:
    tasks = expected_tasks(scenario)
    if not any(tasks.values()):
        raise SettingError("tasks", "no task would be made. Check the count and presence of the vehicles.")
    busiest = max(tasks, key=tasks.__getitem__)
    for key, count in [(f"tasks.{busiest}.every", sum(tasks.values())), *_other_events(scenario)]:
        if count > MAX_EVENTS:
            problem = f"gives about {count:.2g} events a run, over the limit of {MAX_EVENTS:,}."
            raise SettingError(key, f"{problem} Check its unit, or shorten the duration.")


def _other_events(scenario: Scenario) -> Iterator[tuple[str, float]]:
    for name, group in scenario.nodes.items():
        node_seconds = group.size * scenario.duration
        if scenario.sample_interval:
            yield "sample_interval", node_seconds / scenario.sample_interval
        if isinstance(group.mobility, Drift):
            yield f"nodes.{name}.mobility", node_seconds
        if group.broadcast_interval:
            yield f"nodes.{name}.broadcast_interval", node_seconds / group.broadcast_interval
        elif group.is_server and scenario.radio and scenario.radio.broadcast_interval:
            yield "radio.broadcast_interval", node_seconds / scenario.radio.broadcast_interval
        if group.background and group.cpu:
            load_hz = group.background.utilization * group.cores * group.cpu.expectation()
            yield f"nodes.{name}.background", node_seconds * load_hz / group.background.cycles.expectation()
