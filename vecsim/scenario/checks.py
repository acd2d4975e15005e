"""Checks that span several tables of a scenario."""

from vecsim.errors import SettingError, suggest
from vecsim.scenario.nodes import ALWAYS, NodeGroup
from vecsim.scenario.places import Along, Drift, Driving, Line, Points, Sites, Still
from vecsim.scenario.plug_ins import PlugIn
from vecsim.scenario.radio_checks import check_radio, check_spectrum
from vecsim.scenario.settings import Scenario
from vecsim.scenario.table import ZERO

MAX_DRIFT_DEPTH = 20
NEEDS_FAILURE_COST = "must be set, as '{}' has no CPU and can lose tasks. Give the cost of losing one."

_STATION_KEYS = (
    "range",
    "energy_per_bit",
    "rate",
    "bandwidth",
    "frequency",
    "channel",
    "subchannels",
    "transfer_limit",
)
_SERVER_KEYS = ("backhaul", "broadcast_interval", "price", "remote")


def check(scenario: Scenario) -> None:
    if scenario.warmup >= scenario.duration:
        raise SettingError("warmup", "must be shorter than duration, or no task would count.")
    for name, wiring in scenario.backhaul.items():
        _check_wiring(scenario, f"backhaul.{name}.between", wiring.between)
    for name, group in scenario.nodes.items():
        _check_role(scenario, name, group)
        check_radio(scenario, name, group)
        _check_energy(scenario, name, group)
        _check_scheduler(scenario, name, group)
        _check_placement(scenario, name, group)
        _check_drift(scenario, name, group)
    for name, task_class in scenario.tasks.items():
        if not (task_class.every or task_class.replay or scenario.processes):
            raise SettingError(f"tasks.{name}.every", 'missing. For example: every = "1 s"')
        for source in task_class.sources:
            _check_source(scenario, f"tasks.{name}.from", source)
    check_spectrum(scenario)


def _group(scenario: Scenario, key: str, name: str) -> NodeGroup:
    if name not in scenario.nodes:
        raise SettingError(key, f"there is no [nodes.{name}]. {suggest(name, scenario.nodes)}")
    return scenario.nodes[name]


def _check_wiring(scenario: Scenario, key: str, ends: tuple[str, str]) -> None:
    for end in ends:
        if _group(scenario, key, end).moves:
            raise SettingError(key, f"'{end}' moves, so no wire can reach it.")
    group = scenario.nodes[ends[0]]
    if ends[0] == ends[1] and group.count is None and not isinstance(group.position, Points | Sites):
        raise SettingError(key, "joins one node to itself. Name two, or a group.")


def _check_role(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key = f"nodes.{name}"
    if group.is_server and group.cpu is None:
        raise SettingError(
            f"{key}.cpu", 'missing. A server needs one, such as "2 GHz", or else serves = false.'
        )
    if group.is_remote and name not in scenario.wired:
        example = f'[backhaul.wan] with between = ["NODE", "{name}"] and delay = "20 ms"'
        raise SettingError(key, f"is reached by wire, but is on no backhaul. Add {example}.")
    if group.background and not group.has_finite_cpu:
        raise SettingError(f"{key}.background", "needs a finite cpu to keep busy. Set one, or remove it.")
    unused = (() if group.is_server else _SERVER_KEYS) + (() if scenario.is_station(name) else _STATION_KEYS)
    for setting in unused:
        if getattr(group, setting) is not None:
            raise SettingError(
                f"{key}.{setting}", "has no effect here. Set it on the servers that vehicles reach."
            )
    if group.kind == "cloud":
        for setting in ("link_outages", "power", "height"):
            if getattr(group, setting) is not None:
                raise SettingError(f"{key}.{setting}", "has no effect, as a cloud has no radio. Remove it.")
    if group.outages and not (group.is_server or scenario.is_station(name)):
        raise SettingError(f"{key}.outages", "are for servers. For a vehicle, use link_outages or present.")


def _check_energy(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key, makes_tasks = f"nodes.{name}", scenario.makes_tasks(name)
    if group.capacitance and not group.has_finite_cpu:
        raise SettingError(f"{key}.capacitance", "needs a finite cpu, whose speed sets the energy.")
    if group.battery and (group.is_server or not makes_tasks):
        raise SettingError(f"{key}.battery", "is for a vehicle that makes tasks and serves nobody else.")
    if group.idle_power and not makes_tasks:
        raise SettingError(
            f"{key}.idle_power", "is spent while waiting for a result. Set it on the vehicles."
        )


def _check_scheduler(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key = f"nodes.{name}"
    if group.cpu is None and (group.cores > 1 or group.scheduler != "fifo" or group.queue_limit):
        raise SettingError(
            f"{key}.cpu", "missing, so its cores, scheduler or queue_limit would have no effect."
        )
    if group.cpu_changes and not group.has_finite_cpu:
        raise SettingError(f"{key}.cpu_changes", "needs a finite cpu to change. Set one, or remove it.")
    if group.scheduler != "reserved":
        if group.price and group.price.per_ghz != ZERO:
            raise SettingError(f"{key}.price.per_ghz", 'is the price of a slice. Set scheduler = "reserved".')
        return
    if not group.is_server or scenario.makes_tasks(name):
        raise SettingError(f"{key}.scheduler", "only a server that makes no tasks can sell slices. Use fifo.")
    if group.cores > 1 or group.cpu_changes or not group.has_finite_cpu:
        problem = "a reserved server sells one finite pool that does not change. Give it as cpu, with 1 core."
        raise SettingError(f"{key}.cpu", problem)
    if group.background:
        raise SettingError(f"{key}.background", "other users buy no slices. Lower the server's cpu instead.")


def _check_placement(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key, mobility = f"nodes.{name}", group.mobility
    if group.position and mobility and not isinstance(mobility, Still | Line | PlugIn):
        fix = 'Remove it, or set mobility = { model = "still" }.'
        raise SettingError(f"{key}.position", f"{mobility.model} sets the position. {fix}")
    on_roads = isinstance(mobility, Driving) or (
        isinstance(group.position, Along) and group.position.along == "roads"
    )
    if on_roads and scenario.roads is None:
        raise SettingError("roads", f"missing, and '{name}' is on them. Add a [roads] table.")
    if group.flows:
        for setting, is_set in (("count", group.count is not None), ("present", group.present != ALWAYS)):
            if is_set:
                raise SettingError(f"{key}.{setting}", "has no effect, as the traffic sets it. Remove it.")


def _check_drift(scenario: Scenario, name: str, group: NodeGroup) -> None:
    key, followed = f"nodes.{name}.mobility.around", [name]
    while isinstance(group.mobility, Drift):
        group = _group(scenario, key, anchor := group.mobility.around)
        if anchor in followed or len(followed) > MAX_DRIFT_DEPTH:
            chain = " -> ".join([*followed, anchor])
            raise SettingError(
                key, f"{chain} must end, within {MAX_DRIFT_DEPTH} steps, at a node with no drift."
            )
        if group.count == 0 or group.flows:
            raise SettingError(key, f"'{anchor}' must have a count of 1 or more to drift around.")
        followed.append(anchor)


def _check_source(scenario: Scenario, key: str, name: str) -> None:
    vehicle = _group(scenario, key, name)
    if vehicle.kind == "cloud":
        raise SettingError(key, f"'{name}' is a cloud, which has no radio and makes no tasks.")
    if vehicle.cpu is not None:
        return
    servers = [group for group in scenario.nodes.values() if group.is_server and group.count != 0]
    if not servers:
        raise SettingError(f"nodes.{name}.cpu", "missing, and there is no server. Give it a cpu, or add one.")
    risks = [
        vehicle.link_outages or vehicle.comes_and_goes or vehicle.battery,
        any(each.drop for each in scenario.tasks.values() if name in each.sources),
        any(group.transfer_limit for group in scenario.nodes.values()),
        all(group.scheduler == "reserved" for group in servers),
        *(
            group.comes_and_goes or group.outages or group.link_outages or group.queue_limit
            for group in servers
        ),
        *(group.range and (group.moves or vehicle.moves) for group in servers),
    ]
    if scenario.cost.failure is None and any(risks):
        raise SettingError("cost.failure", NEEDS_FAILURE_COST.format(name))
