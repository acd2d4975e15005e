"""The outside data that a scenario names, read once for all its runs."""

from dataclasses import dataclass
from pathlib import Path

from vecsim.scenario.coverage import out_of_reach
from vecsim.scenario.geography import Geography, load_geography
from vecsim.scenario.limits import check_size
from vecsim.scenario.notes import doubtful_settings
from vecsim.scenario.phases import Phases
from vecsim.scenario.replays import Workload, load_workloads
from vecsim.scenario.settings import Scenario


@dataclass
class Inputs:
    """It pickles whole, so that a worker needs none of the data files."""

    geography: Geography
    members: dict[str, int]  # of each group; for traffic, about
    tasks_per_run: float  # about
    horizon_s: float  # a run whose tasks have not all ended by then is given up
    phases: Phases
    data_files: list[Path]  # all that it was read from
    notes: list[str]  # what the user should hear, such as dropped samples
    workloads: dict[str, Workload]  # of the task classes that are replayed


def load_inputs(scenario: Scenario) -> Inputs:
    geography = load_geography(scenario)
    notes = [*geography.notes, *_ending_early(scenario, geography)]
    workloads, plug_ins = load_workloads(scenario, geography, notes), scenario.plug_ins.values()
    size = check_size(scenario, geography, {name: each.tasks_per_run for name, each in workloads.items()})
    notes += out_of_reach(scenario, geography, size.members)
    notes += doubtful_settings(scenario, size.phases)
    data = [*geography.files, *(file for each in workloads.values() for file in each.files)]
    data += [file for each in plug_ins for file in each.data_files]
    return Inputs(geography, *size, list(dict.fromkeys(data)), notes, workloads)


def _ending_early(scenario: Scenario, geography: Geography) -> list[str]:
    return [
        f"The traffic of '{name}' ends at {traffic.duration_s:g} s. Any vehicle left then stands still."
        for traffic, name in geography.distinct_traffic.items()
        if scenario.duration > 1.05 * traffic.duration_s + 1
    ]
