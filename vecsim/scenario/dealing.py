"""Dealing the tasks of a log with no vehicle column out among the vehicles."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from math import isclose
from typing import TYPE_CHECKING

from vecsim.scenario.geography import Geography
from vecsim.scenario.members import member_count, member_names
from vecsim.scenario.places import Trace
from vecsim.scenario.settings import Scenario

if TYPE_CHECKING:
    from vecsim.inputs.workloads import Tasks

Stays = Mapping[str, Sequence[tuple[float, float]]]  # by vehicle
UNDEALT = ""  # stands for the vehicle of tasks that each run deals out for itself


def deal(tasks: Tasks, stays: Stays) -> dict[str, Tasks]:
    """The vehicles that are present take turns. A task that comes when there are none goes to nobody."""
    visits = [(enter, leave, name) for name, own in stays.items() for enter, leave in own]
    coming = deque(sorted(visits, key=lambda visit: visit[0]))
    waiting = deque[tuple[float, float, str]]()
    rows = defaultdict[str, list[int]](list)
    for row, time_s in enumerate(tasks["time"].tolist()):
        while coming and coming[0][0] <= time_s:
            waiting.append(coming.popleft())
        while waiting and waiting[0][1] <= time_s:
            waiting.popleft()
        if waiting:
            rows[waiting[0][2]].append(row)
            waiting.rotate(-1)
    return {name: {role: values[own] for role, values in tasks.items()} for name, own in rows.items()}


def stays_in_every_run(scenario: Scenario, groups: Sequence[str], geography: Geography) -> Stays | None:
    """None if a group's members are drawn anew for each run."""
    stays: dict[str, Sequence[tuple[float, float]]] = {}
    mobilities = [scenario.nodes[name].mobility for name in groups]
    traces = [each for each in mobilities if isinstance(each, Trace)]
    for name, mobility in zip(groups, mobilities, strict=True):
        group = scenario.nodes[name]
        if isinstance(mobility, Trace) and isclose(
            sum(t.share for t in traces if t.file == mobility.file), 1
        ):
            stays |= {vehicle.name: vehicle.stays for vehicle in geography.traffic[name].vehicles}
        elif group.flows:
            return None
        else:
            stays |= dict.fromkeys(member_names(name, member_count(name, group, geography)), group.present)
    return stays
