"""What `check` tells of the data files, so that a wrong unit or column shows before a run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vecsim.scenario.inputs import Inputs
from vecsim.scenario.places import Sites
from vecsim.scenario.replays import Workload
from vecsim.scenario.settings import Scenario

if TYPE_CHECKING:
    from vecsim.inputs.plane import Point
    from vecsim.inputs.traffic.types import Traffic

_INDENT = " " * 10
_MOVING_MPS = 0.5
_JUMP_S = 1e-4  # a shorter leg is a jump, or was cut off at an edge, and has no speed to speak of


def describe_data(scenario: Scenario, inputs: Inputs) -> Iterator[str]:
    geography = inputs.geography
    if geography.roads and geography.files:
        length_m = sum(street.length_m for street in geography.roads.streets)
        yield f"roads     {_length(length_m)} of streets, {_extent(*geography.roads.corners)}"
    for traffic in geography.distinct_traffic:
        yield f"traffic   {traffic.path}"
        yield from (_INDENT + line for line in _traffic(traffic))
    for name, group in scenario.nodes.items():
        if isinstance(group.position, Sites):
            points = np.array(geography.sites[name])
            yield f"sites     {group.position.sites}"
            yield f"{_INDENT}{len(points):,} for {name}, {_extent(points.min(axis=0), points.max(axis=0))}"
    for name, task_class in scenario.tasks.items():
        if task_class.replay:
            workload = inputs.workloads[name]
            yield f"tasks     {name} replays {', '.join(workload.columns)} from {task_class.replay.file}"
            yield from (_INDENT + line for line in _tasks(workload))


def _traffic(traffic: Traffic) -> Iterator[str]:
    if traffic.columns:
        yield f"columns: {traffic.columns}"
    step = f", a sample every {traffic.step_s:g} s" if traffic.step_s else ""
    yield f"0 to {traffic.duration_s:,.10g} s{step}; 0 is {traffic.starts_at} in the file"
    stays = np.array([stay for vehicle in traffic.vehicles for stay in vehicle.stays]).reshape(-1, 2)
    enter, leave = np.sort(stays, axis=0).T
    at_once = (np.arange(len(enter)) + 1 - np.searchsorted(leave, enter, "right")).max(initial=0)
    yield f"vehicles: {len(traffic.vehicles):,} in all, at most {at_once:,} at once"
    yield f"speed: {_speeds(traffic)}"
    yield _extent(*traffic.corners)


def _speeds(traffic: Traffic) -> str:
    from vecsim.inputs.traffic.tracks import leg_speeds

    found = []
    for vehicle in traffic.vehicles:
        middles = (vehicle.times[:-1] + vehicle.times[1:]) / 2
        present = np.searchsorted(np.ravel(vehicle.stays), middles) % 2 == 1
        speeds = leg_speeds(np.array([vehicle.times, vehicle.xs, vehicle.ys]))
        found.append(speeds[present & (np.diff(vehicle.times) > _JUMP_S)])
    if not (speeds := np.concatenate(found)).any():
        return "no vehicle moves"
    typical = np.median(speeds[speeds >= min(_MOVING_MPS, speeds.max() / 2)])
    return f"typically {_speed(typical)} when moving, at most {_speed(speeds.max())}"


def _tasks(workload: Workload) -> Iterator[str]:
    run = next(run for run in workload.runs.values() if any(len(tasks["time"]) for tasks in run.values()))
    table = {role: np.concatenate([tasks[role] for tasks in run.values()]) for role in workload.columns}
    times, vehicles = table.pop("time"), sum(len(tasks["time"]) > 0 for tasks in run.values())
    makers = (
        f"{'dealt out among' if workload.dealt else 'made by'} {vehicles:,} vehicle{'s' * (vehicles > 1)}"
    )
    yield f"{len(times):,} from {times.min():,.10g} to {times.max():,.10g} s, {makers}"
    for role, values in table.items():
        least, greatest = values.min(), values.max()
        spread = f" typically, from {least:,.10g} to {greatest:,.10g}" if least < greatest else ""
        yield f"{role}: {np.quantile(values, 0.5, method='lower'):,.10g}{spread}"


def _extent(low: Point, high: Point) -> str:
    spans = (f"{axis} from {low[n]:z,.1f} to {high[n]:z,.1f} m" for n, axis in enumerate("xy"))
    return f"{_length(high[0] - low[0])} by {_length(high[1] - low[1])}: {', '.join(spans)}"


def _length(metres: float) -> str:
    return f"{metres:,.0f} m" if metres < 10_000 else f"{metres / 1e3:,.1f} km"


def _speed(mps: float) -> str:
    return f"{mps:.3g} m/s ({mps * 3.6:,.0f} km/h)"
