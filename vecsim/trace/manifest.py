"""Reading a manifest, and deciding whether two describe the same study."""

import json
from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from vecsim.errors import InputError

FORMAT_VERSION = 1
MAX_RUNS = 1_000_000  # of a study
MANIFEST = "manifest.json"
_MAY_GROW = ("runs", "policies", "policy")

Manifest = dict[str, Any]


class RunKey(NamedTuple):
    point: int  # its place in the manifest's points
    policy: str
    run: int


class _Policy(BaseModel, defer_build=True):
    name: str
    slot: int
    oracle: bool
    runs: int = Field(le=MAX_RUNS)
    files: dict[str, str]
    resumable: bool  # unasked, as its runs use no code of the user's


class _Point(BaseModel, defer_build=True):
    labels: dict[str, Any]
    scenario: dict[str, Any]


class _Shape(BaseModel, defer_build=True):
    """What readers of a manifest rely on."""

    name: str
    versions: dict[str, str]
    files: dict[str, str]
    policies: list[_Policy] = Field(min_length=1)
    baseline: str = ""  # early manifests have none
    scenario: dict[str, Any]
    sweep: list[list[str]]
    points: list[_Point] = Field(min_length=1)


def run_keys(manifest: Manifest) -> list[RunKey]:
    """Every run of a study, in the order of its tables."""
    return [
        RunKey(point, policy["name"], run)
        for point in range(len(manifest["points"]))
        for policy in manifest["policies"]
        for run in range(policy["runs"])
    ]


def baseline_of(manifest: Manifest) -> str:
    return str(manifest.get("baseline") or manifest["policies"][0]["name"])


def has_user_code(manifest: Manifest) -> bool:
    return not all(policy["resumable"] for policy in manifest["policies"])


def read_manifest(file: Path) -> Manifest | None:
    """None if the file is not a manifest."""
    try:
        manifest = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if not (isinstance(manifest, dict) and isinstance(version := manifest.get("format_version"), int)):
        return None
    if version != FORMAT_VERSION:
        fix = "Upgrade vecsim." if version > FORMAT_VERSION else "Run its scenario again in a new folder."
        raise InputError(f"{file.parent}: written in format {version}, which this vecsim cannot read. {fix}")
    try:
        _Shape.model_validate(manifest, strict=True)
    except ValidationError as invalid:
        key = ".".join(map(str, invalid.errors()[0]["loc"]))
        raise InputError(f"{file}: is damaged at '{key}'. Restore it, or run the scenario again.") from None
    return manifest


def conflict(old: Manifest, new: Manifest, with_runs: Collection[str]) -> str | None:
    """Why the new study's runs must not join the old one's. Only policies that have runs are compared."""
    if [each["labels"] for each in old["points"]] != [each["labels"] for each in new["points"]]:
        return "another sweep"
    pairs = [(a["scenario"], b["scenario"]) for a, b in zip(old["points"], new["points"], strict=True)]
    for pair in pairs:
        if key := _first_change(*({k: v for k, v in each.items() if k not in _MAY_GROW} for each in pair)):
            return f"another value of {key}"
    for group in ("files", "versions"):
        if name := _first_change(old[group], new[group]):
            return f"another version of {name}"
    before = {policy["name"]: policy for policy in old["policies"]}
    for policy in (each for each in new["policies"] if each["name"] in with_runs):
        name = policy["name"]
        if file := _first_change(before[name]["files"], policy["files"]):
            return f"another version of {file}"
        for pair in pairs:
            if key := _first_change(*(dict(sorted(each["policy"][name].items())) for each in pair)):
                return f"another value of policy.{name}.{key}"
    return None


def joined(old: Manifest, new: Manifest, with_runs: Collection[str]) -> Manifest:
    """The study that holds both. Policies keep their places, which name their files."""
    policies = {policy["name"]: policy for policy in old["policies"]}
    for policy in new["policies"]:
        before = policies[policy["name"]]["runs"] if policy["name"] in with_runs else 0
        policies[policy["name"]] = {**policy, "runs": max(policy["runs"], before)}
    wanted = {*with_runs, *(policy["name"] for policy in new["policies"])}
    kept = {name: policy for name, policy in policies.items() if name in wanted}
    slots = {name: policy["slot"] for policy in old["policies"] if (name := policy["name"]) in kept}
    for name in kept:
        slots.setdefault(name, max(slots.values(), default=-1) + 1)
    points = deepcopy(new["points"])
    for point, earlier in zip(points, old["points"], strict=True):
        tables = earlier["scenario"]["policy"] | point["scenario"]["policy"]
        point["scenario"] |= {
            "runs": max(policy["runs"] for policy in kept.values()),
            "policies": list(kept),
            "policy": {name: tables[name] for name in kept},
        }
    listed = [{**policy, "slot": slots[name]} for name, policy in kept.items()]
    both = {**new, "policies": listed, "scenario": points[0]["scenario"], "points": points}
    if old.get("baseline_chosen") and not new["baseline_chosen"] and baseline_of(old) in kept:
        both |= {"baseline": baseline_of(old), "baseline_chosen": True}
    return both


def _first_change(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """The dotted key at which two tables differ. Order counts, as that of nodes settles ties."""
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if json.dumps(before) != json.dumps(after):
            inner = isinstance(before, dict) and isinstance(after, dict) and _first_change(before, after)
            return f"{key}.{inner}" if inner else key
    return None
