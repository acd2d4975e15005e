"""A study, checked and ready to run."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from vecsim.errors import InputError, SettingError, suggest
from vecsim.plug_ins.sources import Helpers
from vecsim.plug_ins.specs import PolicyChoice, PolicySpec, resolve
from vecsim.plug_ins.user_code import all_helpers, code_of, plug_in_code
from vecsim.policy.base import CentralPolicy
from vecsim.scenario import files, phases
from vecsim.scenario.inputs import Inputs, load_inputs
from vecsim.scenario.overrides import Document
from vecsim.scenario.settings import Scenario
from vecsim.scenario.sweep import Labels, choose_sweep
from vecsim.study.fingerprints import check_unchanged, written_paths
from vecsim.study.upgrades import as_it_ran, changed_rules
from vecsim.trace.manifest import MAX_RUNS, Manifest, read_manifest
from vecsim_analysis.labels import point_label

_Draft = tuple[Document, dict[str, Any], Labels]  # of a point: its document, overrides and labels


@dataclass(frozen=True)
class Point:
    """One setting of the swept keys."""

    labels: Labels
    scenario: Scenario
    inputs: Inputs
    policies: list[PolicySpec]
    overrides: dict[str, Any]  # what makes this point of the file
    file_sweeps: bool

    def policy(self, name: str) -> PolicySpec:
        return next(spec for spec in self.policies if spec.name == name)


@dataclass(frozen=True)
class Study:
    """Without a sweep it has one point. `scenario`, `inputs` and `policies` are those of the first."""

    name: str
    source: Path
    axes: list[list[str]]  # the swept columns; those of one axis move in step
    points: list[Point]
    notes: list[str]
    helpers: Helpers  # of all its policies and plug-ins
    baseline: str | None  # if one was chosen

    @property
    def scenario(self) -> Scenario:
        return self.points[0].scenario

    @property
    def inputs(self) -> Inputs:
        return self.points[0].inputs

    @property
    def policies(self) -> list[PolicySpec]:
        return self.points[0].policies

    @property
    def tasks_per_run(self) -> float:
        return sum(point.inputs.tasks_per_run for point in self.points) / len(self.points)


def plan(
    scenario: str | PathLike[str],
    policies: Sequence[PolicyChoice] | None = None,
    overrides: Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    sweep: Mapping[str, Any] | None = None,
    baseline: str | None = None,
) -> Study:
    """Checks every point. `sweep` replaces the scenario's own, and {} turns that off."""
    if isinstance(policies, str | type):
        raise InputError(f"policies must be a list, such as [{policies!r}].")
    if not isinstance(sweep, Mapping | None):
        raise InputError('sweep must be a dict, such as {"radio.bandwidth": ["1 MHz", "5 MHz"]}, or {}.')
    path = files.find(scenario)
    counts = {key: value for key, value in (("runs", runs), ("seed", seed)) if value is not None}
    changes = {**(overrides or {}), **counts}
    with files.naming(path):
        document = files.read(path)
        if earlier := read_manifest(path) if path.suffix == ".json" else None:
            document = as_it_ran(earlier, document)
        if earlier and earlier["sweep"]:
            axes, drafts = earlier["sweep"], _repeated(earlier, changes, sweep)
        else:
            chosen = choose_sweep(document, changes, sweep)
            axes, drafts = chosen.columns, [(document, changes | own, at) for own, at in chosen.points()]
    points = [_point(path, draft, policies) for draft in drafts]
    notes = [note for point in points for note in point.inputs.notes]
    notes += [f"{key} has no effect, as {why}." for key in changes if (why := _why_unused(key, points))]
    with files.naming(path):
        _check_size(points)
        _check_swept_keys(points)
        _check_written_paths(points)
        helpers = _helpers(points)
        phases.check_sweep([(point.scenario, point.inputs.phases) for point in points])
        if earlier:
            for point in points:
                notes += changed_rules(earlier, point.scenario, point.policies)
                notes += check_unchanged(earlier, point.scenario, point.inputs, point.policies)
    name = path.resolve().parent.name if path.suffix == ".json" else path.stem
    baseline = _baseline(baseline, earlier, [spec.name for spec in points[0].policies])
    return Study(name, path, axes, points, list(dict.fromkeys(notes)), helpers, baseline)


def _helpers(points: list[Point]) -> Helpers:
    sources = dict.fromkeys(spec.source for point in points for spec in point.policies)
    plug_ins = [code for point in points for code in plug_in_code(point.scenario)]
    return all_helpers([*map(code_of, sources), *plug_ins])


def _baseline(asked: str | None, earlier: Manifest | None, names: list[str]) -> str | None:
    """A study that is repeated keeps its own, if that policy runs."""
    if asked is None:
        stored = earlier.get("baseline") if earlier else None
        return stored if stored in names else None
    if asked not in names:
        raise InputError(f"the baseline '{asked}' is not among the policies. {suggest(str(asked), names)}")
    return asked


def _point(path: Path, draft: _Draft, policies: Sequence[PolicyChoice] | None) -> Point:
    document, overrides, labels = draft
    with files.naming(f"at {point_label(labels)}") if labels else nullcontext():
        settings = files.load(path, overrides, document)
        with files.naming(path):
            specs, inputs = resolve(settings, path.parent, policies), load_inputs(settings)
            for spec in specs if "random" in inputs.phases.values() else ():
                if issubclass(spec.load(), CentralPolicy):
                    phases.check_central(settings, inputs.phases, spec.name)
            return Point(labels, settings, inputs, specs, overrides, "sweep" in document)


def _repeated(manifest: dict[str, Any], changes: dict[str, Any], sweep: object) -> list[_Draft]:
    """A manifest holds each point resolved, so its sweep can be repeated but not changed."""
    swept = [column.removeprefix("sweep.") for axis in manifest["sweep"] for column in axis]
    if sweep is not None or any(f"{key}.".startswith(f"{each}.") for key in changes for each in swept):
        raise SettingError("sweep", "cannot be changed when a study is repeated. Run its scenario file.")
    return [
        (as_it_ran(manifest, point["scenario"]), changes, point["labels"]) for point in manifest["points"]
    ]


def _check_size(points: list[Point]) -> None:
    if (total := len(points) * len(points[0].policies) * points[0].scenario.runs) > MAX_RUNS:
        raise SettingError("runs", f"{total:,} in all are over the limit of {MAX_RUNS:,}. Use fewer.")


def _why_unused(key: str, points: list[Point]) -> str | None:
    dotted = f"{key}.".replace('"', "")
    used = {f"policy.{spec.name}." for spec in points[0].policies}
    used |= {f"kinds.{group.kind}." for point in points for group in point.scenario.nodes.values()}
    if "." not in key or dotted.startswith(tuple(used)):
        return None
    return {"policy": "that policy is not run", "kinds": "no node is of that kind"}.get(key.partition(".")[0])


def _check_swept_keys(points: list[Point]) -> None:
    for key in points[0].labels:
        if why := _why_unused(key, points):
            raise SettingError(f"sweep.{key}", f"has no effect, as {why}. Add it, or use --no-sweep.")


def _check_written_paths(points: list[Point]) -> None:
    """A policy knows the number of its run but not its point, so it could not keep their files apart."""
    written: set[Path] = set()
    for spec in (spec for point in points for spec in point.policies):
        for parameter, path in written_paths(spec):
            if path in written:
                problem = f"two policies, or two points of the sweep, would write to {path}."
                fix = "Give each its own, as by sweeping this key in step, or use --no-sweep."
                raise SettingError(f"policy.{spec.name}.{parameter}", f"{problem} {fix}")
            written.add(path)
