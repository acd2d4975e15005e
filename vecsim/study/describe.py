"""A study's manifest: all that is needed to repeat it, and to tell it from any other."""

from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from vecsim.plug_ins.specs import PolicySpec
from vecsim.plug_ins.user_code import class_hash, code_of
from vecsim.study.fingerprints import hashes, input_files, policy_files, versions
from vecsim.study.plan import Point, Study
from vecsim.study.upgrades import MODEL_VERSION
from vecsim.trace.manifest import FORMAT_VERSION, Manifest


def describe(study: Study) -> Manifest:
    """It holds no date, so the same study gives the same one."""
    points = list(map(_point, study.points))
    by_policy = zip(*(point.policies for point in study.points), strict=True)
    plug_ins = any(point.scenario.plug_ins for point in study.points)
    return {
        "format_version": FORMAT_VERSION,
        "model_version": MODEL_VERSION,
        "name": study.name,
        "seed": study.scenario.seed,
        "versions": dict(versions()),
        "files": hashes(file for point in study.points for file in input_files(point.scenario, point.inputs)),
        "policies": [
            _policy(slot, specs, study.scenario.runs, plug_ins) for slot, specs in enumerate(by_policy)
        ],
        "baseline": study.baseline or study.policies[0].name,
        "baseline_chosen": study.baseline is not None,
        "scenario": points[0]["scenario"],
        "sweep": study.axes,
        "points": points,
    }


def _point(point: Point) -> dict[str, Any]:
    scenario = point.scenario.resolved()
    scenario["policies"] = [spec.name for spec in point.policies]
    scenario["policy"] = {
        spec.name: {**to_jsonable_python(spec.parameters, fallback=repr), "use": spec.reference}
        for spec in point.policies
    }
    span = {"start_s": point.scenario.warmup, "end_s": point.scenario.duration}
    return {
        "labels": point.labels,
        "span": {**span, "tasks": point.inputs.tasks_per_run},
        "scenario": scenario,
    }


def _policy(slot: int, specs: tuple[PolicySpec, ...], runs: int, plug_ins: bool) -> dict[str, Any]:
    """One policy, from its form at each point."""
    files = hashes(file for spec in specs for file in policy_files(spec))
    if isinstance(cls := specs[0].source, type):
        files[f"class {cls.__name__}"] = class_hash(cls)
    return {
        "name": specs[0].name,
        "slot": slot,  # its number in the names of files
        "oracle": any(spec.oracle for spec in specs),
        "runs": runs,
        "files": files,
        "resumable": not plug_ins and all(map(_is_shipped, specs)),  # without being asked to
    }


def _is_shipped(spec: PolicySpec) -> bool:
    """An object among its parameters is the user's code too."""
    try:
        to_jsonable_python(spec.parameters)
    except PydanticSerializationError:
        return False
    return code_of(spec.source).shipped
