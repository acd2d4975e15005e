"""A task's story, with the decisions that are too costly to record recovered by running its run again."""

import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import fields, replace
from math import inf, isclose, isnan, nan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from vecsim.errors import InputError, RunError
from vecsim.plug_ins.loading import PolicyClass
from vecsim.plug_ins.specs import PolicySpec, resolve
from vecsim.policy.types import Part
from vecsim.scenario import files
from vecsim.scenario.inputs import load_inputs
from vecsim.scenario.places import Trace
from vecsim.scenario.settings import Scenario
from vecsim.study.decision_recorder import DecisionRecorder, RecordedDecision
from vecsim.study.fingerprints import check_unchanged
from vecsim.study.upgrades import as_it_ran, changed_rules
from vecsim.trace.results import Results
from vecsim.trace.story import Choice, Story, recorded_story
from vecsim.world.progress import ProgressReporter
from vecsim.world.world import World

_ENDING = ["latency_s", "energy_j", "payment", "cost"]


def task_story(
    results: Results,
    task: int,
    *,
    replay: bool = True,
    trust: bool = False,
    policy: PolicyClass | None = None,
) -> Story:
    """What happened to a task in the only run of `results`, which `results.select` narrows.

    The replay runs the policy's code again. From a folder, it runs code that is not installed only with
    `trust`. `policy` is its class, if that cannot be imported.
    """
    run = results.only_run()
    story = recorded_story(run, task)
    if replay:
        try:
            scenario = _scenario_of(run, policy)
            if run.path and not trust and (code := next(_outside_code(scenario, policy), None)):
                raise InputError(f"that would run {code}. If you trust it, add --trust, or trust=True.")
            with redirect_stdout(sys.stderr), TemporaryDirectory() as scratch:
                story.decisions = list(map(_choice, _replay(run, scenario, story, policy, Path(scratch))))
        except (InputError, RunError) as error:
            story.notes.append(f"The decisions are left out, as the run cannot be replayed: {error}")
    return story


def _scenario_of(run: Results, cls: PolicyClass | None) -> Scenario:
    """With the run's policy alone, or with this class in its place."""
    [key] = run.keys
    document = as_it_ran(run.manifest, run.manifest["points"][key.point]["scenario"])
    name, table = key.policy, dict(document["policy"][key.policy])
    if cls:
        name = cls.__name__
        table.pop("use", None)
    return files.parse({**document, "policies": [name], "policy": {name: table}})


def _outside_code(scenario: Scenario, cls: PolicyClass | None) -> Iterator[str]:
    """The files, modules and SUMO configurations that it would run. Whoever made the folder chose them."""
    references = [each.use for each in scenario.plug_ins.values()]
    references += [] if cls else [str(table.get("use") or name) for name, table in scenario.policy.items()]
    yield from (each for each in references if re.search("[.:]", each))  # no installed name has these
    for group in scenario.nodes.values():
        if isinstance(group.mobility, Trace) and group.mobility.file.suffix.lower() == ".sumocfg":
            yield str(group.mobility.file)


def _replay(
    run: Results, scenario: Scenario, story: Story, cls: PolicyClass | None, scratch: Path
) -> list[RecordedDecision]:
    [key], row = run.keys, story.row
    [spec], inputs = resolve(scenario, Path(), [cls] if cls else None), load_inputs(scenario)
    story.notes += changed_rules(run.manifest, scenario, [spec])
    story.notes += check_unchanged(run.manifest, scenario, inputs, [spec])
    recorder = DecisionRecorder(int(row["task"]))
    spec = replace(_writing_to(scratch, spec), source=recorder.beside(spec.load()))
    recorder.follow(
        World(scenario, inputs, spec, key.run, ProgressReporter(), None, recorder.note_ending, recorder.hear),
        row["ended_s"],
    )
    if recorder.ending is None or not all(map(isclose, recorder.ending[1:5], row[_ENDING])):
        raise RunError("the task ended differently this time. Does the policy draw only from self.rng?")
    return recorder.decisions


def _writing_to(scratch: Path, spec: PolicySpec) -> PolicySpec:
    """A replay must not replace what the study saved."""
    moved = {
        name: scratch / Path(path).name for name in spec.load().writes if (path := spec.parameters.get(name))
    }
    return replace(spec, parameters=spec.parameters | moved)


def _choice(recorded: RecordedDecision) -> Choice:
    rows: list[dict[str, Any]] = []
    parts = [part for part in recorded.parts if part.share]
    for known, truth in zip(recorded.known, recorded.truth, strict=True):
        name, facts = known["name"], {key: known[key] for key in known if key not in ("name", "local")}
        share = sum(float(part.share) for part in parts if part.server.name == name)
        scores = {f"policy_{label}": each.get(name, nan) for label, each in recorded.scores.items()}
        true = {"true_latency_s": truth.latency_s, "true_cost": truth.cost}
        rows.append({"candidate": name, "chosen": share or nan, **scores, **true, **facts})
    best = min(rows, key=lambda row: (not row["affordable"], row["true_cost"], isnan(row["chosen"])))
    verb = "buffered it for" if recorded.buffered else "chose"
    return Choice(
        recorded.time_s,
        recorded.task.attempt,
        recorded.task.step.name if recorded.task.step else None,
        f"{verb} {' and '.join(map(_part, parts))}" if parts else "declined it",
        best["candidate"] if best["true_cost"] < inf else None,
        pd.DataFrame(rows),
    )


def _part(part: Part) -> str:
    given = [each.name for each in fields(part)[1:] if getattr(part, each.name) != each.default]
    settings = ", ".join(f"{name} {float(getattr(part, name)):.6g}" for name in given)
    return f"{part.server.name} ({settings})" if settings else part.server.name
