"""A study, checked and ready to run."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from vecsim.errors import InputError
from vecsim.policy.loading import split_file
from vecsim.policy.specs import PolicyChoice, PolicySpec, resolve
from vecsim.scenario import files
from vecsim.scenario.inputs import Inputs, load_inputs
from vecsim.scenario.settings import Scenario

_PACKAGES = ("vecsim", "simpy", "numpy", "pandas", "pyarrow", "scipy")


@dataclass(frozen=True)
class Study:
    name: str
    source: Path
    scenario: Scenario
    inputs: Inputs
    policies: list[PolicySpec]

    @property
    def runs(self) -> list[tuple[PolicySpec, int]]:
        return [(spec, run) for spec in self.policies for run in range(self.scenario.runs)]

    @property
    def tasks_per_run(self) -> float:
        return self.inputs.tasks_per_run

    def manifest(self, format_version: int) -> dict[str, Any]:
        """All that is needed to repeat the study. It holds no date, so the same study gives the same one."""
        scenario = self.scenario.resolved()
        scenario["policies"] = [spec.name for spec in self.policies]
        tables = {
            spec.name: {**to_jsonable_python(spec.parameters, fallback=repr), "use": spec.reference}
            for spec in self.policies
        }
        scenario["policy"] = tables
        return {
            "format_version": format_version,
            "name": self.name,
            "seed": self.scenario.seed,
            "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
            "policies": [_describe(spec) for spec in self.policies],
            "scenario": scenario,
        }


def plan(
    scenario: str | PathLike[str],
    policies: Sequence[PolicyChoice] | None = None,
    overrides: Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int | None = None,
) -> Study:
    if isinstance(policies, str | type):
        raise InputError(f"policies must be a list, such as [{policies!r}].")
    path = files.find(scenario)
    counts = {key: value for key, value in (("runs", runs), ("seed", seed)) if value is not None}
    settings = files.load(path, {**(overrides or {}), **counts})
    with files.naming(path):
        specs = resolve(settings, path.parent, policies)
        inputs = load_inputs(settings)
        if path.suffix == ".json":
            _check_unchanged(json.loads(path.read_bytes()), specs)
    return Study(
        path.resolve().parent.name if path.suffix == ".json" else path.stem, path, settings, inputs, specs
    )


def _describe(spec: PolicySpec) -> dict[str, Any]:
    described = {"name": spec.name, "oracle": spec.oracle}
    if in_file := split_file(spec.reference):
        described["sha256"] = sha256(in_file[0].read_bytes()).hexdigest()
    return described


def _check_unchanged(manifest: dict[str, Any], specs: list[PolicySpec]) -> None:
    recorded = {each["name"]: each.get("sha256") for each in manifest.get("policies", [])}
    for spec in specs:
        if recorded.get(spec.name) and _describe(spec).get("sha256") not in (None, recorded[spec.name]):
            raise InputError(
                f"{spec.reference} has changed since this study. Restore it, or run the scenario."
            )
