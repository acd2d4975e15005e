"""The outside data that a scenario names, read once for all its runs."""

from dataclasses import dataclass
from itertools import pairwise
from math import dist
from pathlib import Path

from vecsim.scenario.geography import Geography, load_geography
from vecsim.scenario.limits import check_size
from vecsim.scenario.replays import Workload, load_workloads
from vecsim.scenario.settings import Scenario

_FAR_M = 200_000


@dataclass
class Inputs:
    """It pickles whole, so that a worker needs none of the data files."""

    geography: Geography
    members: dict[str, int]  # of each group; for traffic, about
    tasks_per_run: float  # about
    horizon_s: float  # a run whose tasks have not all ended by then is given up
    data_files: list[Path]  # all that it was read from
    code_files: list[Path]  # plug-ins other than policies, loaded by each run
    notes: list[str]  # what the user should hear, such as dropped samples
    workloads: dict[str, Workload]  # of the task classes that are replayed


def load_inputs(scenario: Scenario) -> Inputs:
    geography = load_geography(scenario)
    notes = list(geography.notes)
    for name, traffic in {id(each): (name, each) for name, each in geography.traffic.items()}.values():
        if scenario.duration > 1.05 * traffic.duration_s + 1:
            notes.append(
                f"The traffic of '{name}' ends at {traffic.duration_s:g} s. Its vehicles then stand still."
            )
    notes += _far_apart(geography)
    workloads, plug_ins = load_workloads(scenario, geography, notes), scenario.plug_ins.values()
    size = check_size(scenario, geography, {name: each.tasks_per_run for name, each in workloads.items()})
    data = [*geography.files, *(file for each in workloads.values() for file in each.files)]
    data += [file for each in plug_ins for file in each.data_files]
    code = [file for each in plug_ins for file in each.code_files]
    return Inputs(geography, *size, list(dict.fromkeys(data)), list(dict.fromkeys(code)), notes, workloads)


def _far_apart(geography: Geography) -> list[str]:
    """Files of two different cities, or swapped columns, leave every server out of reach."""
    places = {f"'{name}'": sites[0] for name, sites in geography.sites.items()}
    for name, traffic in geography.traffic.items():
        places |= {f"'{name}'": (each.xs[0], each.ys[0]) for each in traffic.vehicles[:1]}
    if geography.roads:
        places["the roads"] = geography.roads.streets[0].shape[0]
    return [
        f"Are {one} and {other} in one area? They start {dist(here, there) / 1e3:,.0f} km apart."
        for (one, here), (other, there) in pairwise(places.items())
        if dist(here, there) > _FAR_M
    ]
