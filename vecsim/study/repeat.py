"""The command that repeats one run of a study."""

import json
import re
import shlex
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from vecsim.study.plan import Point


def repeat_command(source: Path, point: Point, name: str, run: int) -> str:
    """It ends with that run of that policy, as a run's number is part of its seed."""
    spec = point.policy(name)
    policy = name if "use" in point.scenario.policy.get(name, {}) else spec.reference
    counts = {"seed": point.scenario.seed, "runs": run + 1, "jobs": 1}
    # The tables of policies that no longer run would be refused as misspelt.
    dropped = ("seed.", "runs.", *(f"policy.{other.name}." for other in point.policies if other is not spec))
    overrides = {key: value for key, value in point.overrides.items() if not f"{key}.".startswith(dropped)}
    if isinstance(spec.source, str) and all(value is not None for value in overrides.values()):
        sets = [word for key, value in overrides.items() for word in ("--set", f"{key}={_toml(value)}")]
        options = [word for key, value in counts.items() for word in (f"--{key}", str(value))]
        options += ["--no-sweep"] if point.file_sweeps else []
        return shlex.join(["vecsim", str(source), "--policy", policy, *sets, *options])
    # Only Python can name a class, or remove a key.
    named = repr(policy) if isinstance(spec.source, str) else name
    keywords = {"overrides": overrides, **({"sweep": {}} if point.file_sweeps else {}), **counts}
    arguments = ", ".join(f"{key}={value!r}" for key, value in keywords.items())
    return f"vecsim.run({str(source)!r}, policies=[{named}], {arguments})"


def _toml(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str | PathLike):
        return json.dumps(fspath(value), ensure_ascii=False)
    return str(value).lower()


def _key(key: str) -> str:
    return key if re.fullmatch("[A-Za-z0-9_-]+", key) else _toml(key)
