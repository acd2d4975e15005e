"""A task class's `replay` and `steps`."""

from typing import Annotated

from pydantic import AfterValidator

from vecsim.errors import SettingError, suggest
from vecsim.scenario.places import DataFile, FileTime, FrameRate
from vecsim.scenario.table import (
    ZERO,
    Count,
    DrawnBits,
    DrawnCycles,
    File,
    Table,
)

MAX_STEPS = 1000


class Replay(DataFile):
    file: File
    run: Count | None = None
    task_class: str | None = None
    start: FileTime = None
    date_format: str | None = None
    frame_rate: FrameRate | None = None


class StepSettings(Table):
    cycles: DrawnCycles
    input: DrawnBits = ZERO
    output: DrawnBits = ZERO
    after: dict[str, DrawnBits] = {}


def _acyclic(steps: dict[str, StepSettings]) -> dict[str, StepSettings]:
    import networkx as nx

    if not 2 <= len(steps) <= MAX_STEPS:
        raise ValueError(f"a graph has from 2 to {MAX_STEPS} steps, not {len(steps)}.")
    edges = [(earlier, name) for name, step in steps.items() for earlier in step.after]
    for earlier, name in edges:
        if earlier not in steps:
            raise SettingError(f"{name}.after", f"there is no step '{earlier}'. {suggest(earlier, steps)}")
        if steps[earlier].output != ZERO:
            problem = f"is a result for the vehicle, which only a last step has. '{name}' comes after it."
            raise SettingError(f"{earlier}.output", f"{problem} Give the size in that step's `after`.")
    for cycle in nx.simple_cycles(nx.DiGraph(edges)):
        raise ValueError(f"{' -> '.join([*cycle, cycle[0]])} is a cycle. Remove one of these from `after`.")
    return steps


Steps = Annotated[dict[str, StepSettings], AfterValidator(_acyclic)]
