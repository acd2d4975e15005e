"""The command that repeats a policy's fault."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Any

from vecsim.errors import PolicyError
from vecsim.policy.specs import PolicySpec
from vecsim.scenario.settings import Scenario


@contextmanager
def repeatable(
    source: str, overrides: Mapping[str, Any], scenario: Scenario, specs: Sequence[PolicySpec]
) -> Iterator[None]:
    """Adds the command to a policy's error. `source` and `overrides` are as the user gave them."""
    try:
        yield
    except PolicyError as error:
        for spec in specs:
            if spec.name == error.policy:
                # The tables of policies that no longer run would be refused as misspelt.
                others = tuple(f"policy.{other.name}." for other in specs if other is not spec)
                kept = {key: value for key, value in overrides.items() if not f"{key}.".startswith(others)}
                error.args = (
                    f"{error}\nRepeat it with: {_command(source, kept, scenario, spec, error.run)}",
                )
        raise


def _command(source: str, overrides: dict[str, Any], scenario: Scenario, spec: PolicySpec, run: int) -> str:
    policy = spec.name if "use" in scenario.policy.get(spec.name, {}) else spec.reference
    counts = {"seed": scenario.seed, "runs": run + 1, "jobs": 1}
    if isinstance(spec.source, str) and all(value is not None for value in overrides.values()):
        sets = [word for key, value in overrides.items() for word in ("--set", f"{key}={_toml(value)}")]
        options = [word for key, value in counts.items() for word in (f"--{key}", str(value))]
        return shlex.join(["vecsim", source, "--policy", policy, *sets, *options])
    # Only Python can name a class, or remove a key.
    named = repr(policy) if isinstance(spec.source, str) else spec.name
    keywords = {"overrides": overrides, **counts} if overrides else counts
    arguments = ", ".join(f"{key}={value!r}" for key, value in keywords.items())
    return f"vecsim.run({source!r}, policies=[{named}], {arguments})"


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
