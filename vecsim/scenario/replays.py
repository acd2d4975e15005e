"""Matching recorded tasks to a scenario's task classes, runs and vehicles."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from vecsim.errors import InputError, SettingError, suggest
from vecsim.scenario.dealing import UNDEALT, deal, stays_in_every_run
from vecsim.scenario.geography import Geography
from vecsim.scenario.limits import possible_names
from vecsim.scenario.settings import Scenario, TaskClass
from vecsim.scenario.workloads import Replay

if TYPE_CHECKING:
    from vecsim.inputs.workloads import Recorded, Tasks


@dataclass
class Workload:
    runs: dict[int, dict[str, Tasks]]  # by their number in the table, then by vehicle
    files: list[Path]
    dealt: bool  # the table has no vehicle column, and several vehicles take turns

    def of_run(self, run: int) -> dict[str, Tasks]:
        """Beyond the recorded runs, they come round again. So a single one serves all."""
        return self.runs[run if run in self.runs else list(self.runs)[run % len(self.runs)]]

    @property
    def columns(self) -> list[str]:
        return sorted({role for run in self.runs.values() for tasks in run.values() for role in tasks})

    @property
    def tasks_per_run(self) -> float:
        return fmean(map(_count, self.runs.values()))


def load_workloads(scenario: Scenario, geography: Geography, notes: list[str]) -> dict[str, Workload]:
    workloads = {}
    for name, settings in scenario.tasks.items():
        if settings.replay:
            try:
                workloads[name] = _load(scenario, name, settings.replay, geography, notes)
            except InputError as error:
                raise SettingError(f"tasks.{name}.replay", str(error)) from None
    return workloads


def _load(scenario: Scenario, name: str, replay: Replay, geography: Geography, notes: list[str]) -> Workload:
    from vecsim.inputs.workloads import read_tasks, table_files

    options = {key: value for key, value in replay if key not in ("file", "run", "task_class")}
    recorded, sources = read_tasks(replay.file, **options), scenario.tasks[name].sources
    vehicles = [each for group in sources for each in possible_names(scenario, group, geography)]
    chosen, known = _class(recorded, scenario, name, replay), set(vehicles)
    runs: dict[int, dict[str, Tasks]] = {run: {} for run in _runs(recorded, scenario.runs, replay)}
    left_out = Counter[str]()
    for (task_class, run, vehicle), tasks in recorded.items():
        if task_class == chosen and run in runs:
            if vehicle and vehicle not in known:
                raise InputError(
                    f"'{vehicle}' is not among the vehicles in `from`. {suggest(vehicle, vehicles)}"
                )
            _check_sizes(scenario.tasks[name], tasks)
            within = (tasks["time"] >= 0) & (tasks["time"] < scenario.duration)
            left_out["lie outside the run's time"] += int((~within).sum())
            tasks = {role: values[within] for role, values in tasks.items()}
            if vehicle or len(vehicles) == 1:
                runs[run][vehicle or vehicles[0]] = tasks
            elif (stays := stays_in_every_run(scenario, sources, geography)) is None:
                runs[run] = {UNDEALT: tasks}
            else:
                runs[run] = deal(tasks, stays)
                left_out["come when no vehicle is present"] += len(tasks["time"]) - _count(runs[run])
    if others := sorted(_unclaimed(recorded, scenario) - {chosen}):
        notes.append(f"These classes of {replay.file.name} are not replayed: {', '.join(others[:30])}.")
    dealt = len(vehicles) != 1 and not any(vehicle for _, _, vehicle in recorded)
    workload = Workload(runs, table_files(replay.file), dealt)
    if not workload.tasks_per_run:
        raise InputError(
            f"no task lies within the run's {scenario.duration:g} s, with a vehicle there to make it. "
            "Set the option `start`, or state the unit of time with the option `units`."
        )
    notes += [
        f"Tasks of {replay.file.name} that {why} are left out: {n:,}." for why, n in left_out.items() if n
    ]
    return workload


def _count(by_vehicle: dict[str, Tasks]) -> int:
    return sum(len(tasks["time"]) for tasks in by_vehicle.values())


def _unclaimed(recorded: Recorded, scenario: Scenario) -> set[str]:
    """The table's classes that no task class names, or is named after."""
    claimed = {(each.replay and each.replay.task_class) or name for name, each in scenario.tasks.items()}
    return {task_class for task_class, _, _ in recorded} - claimed


def _class(recorded: Recorded, scenario: Scenario, name: str, replay: Replay) -> str:
    classes = sorted({task_class for task_class, _, _ in recorded})
    has_no_rival = len(classes) == 1 and classes[0] not in scenario.tasks
    wanted = replay.task_class or (classes[0] if has_no_rival else name)
    if wanted not in classes:
        fix = suggest(wanted, filter(None, classes))
        raise InputError(f"the table has no tasks of class '{wanted}'. Set the option `task_class`. {fix}")
    return wanted


def _runs(recorded: Recorded, count: int, replay: Replay) -> list[int]:
    there = {run for _, run, _ in recorded}
    wanted = [replay.run] if replay.run is not None else list(there if len(there) == 1 else range(count))
    for run in wanted:
        if run not in there:
            fix = "Use fewer runs, or set the option `run` to one that all runs replay."
            raise InputError(f"the table has no run {run}, but runs from {min(there)} to {max(there)}. {fix}")
    return wanted if replay.run is not None else sorted(there)


def _check_sizes(settings: TaskClass, tasks: Tasks) -> None:
    if settings.steps:
        return
    fix = "Name it with the option `columns`, or set"
    if "input_bits" not in tasks and not settings.input:
        raise InputError(f"the table has no input_bits column. {fix} input.")
    if "cycles" not in tasks and not settings.cycles:
        if not settings.cycles_per_bit:
            raise InputError(f"the table has no cycles column. {fix} cycles or cycles_per_bit.")
        if "input_bits" in tasks and not tasks["input_bits"].all():
            raise InputError("a task with no input has no work. Set cycles in place of cycles_per_bit.")
