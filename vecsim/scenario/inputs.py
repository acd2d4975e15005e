"""The outside data that a scenario names, read once for all its runs."""

from dataclasses import dataclass, field
from pathlib import Path

from vecsim.scenario.checks import expected_tasks
from vecsim.scenario.settings import Scenario


@dataclass
class Inputs:
    """It pickles whole, so that a worker needs none of the data files."""

    tasks_per_run: float  # about
    data_files: list[Path] = field(default_factory=list)  # all that it was read from
    code_files: list[Path] = field(default_factory=list)  # plug-ins other than policies, loaded by each run
    notes: list[str] = field(default_factory=list)  # what the user should hear, such as dropped samples


def load_inputs(scenario: Scenario) -> Inputs:
    return Inputs(sum(expected_tasks(scenario).values()))
