"""Trying a policy on small, awkward worlds."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from numpy.random import default_rng

from vecsim.errors import InputError, PolicyError, RunError, closest
from vecsim.plug_ins.loading import PolicyClass, load_class
from vecsim.plug_ins.specs import instantiate
from vecsim.policy.context import Context
from vecsim.policy.rounds.policy import RoundPolicy
from vecsim.scenario.needs import NEEDS, SECRETS
from vecsim.study.api import run
from vecsim.study.plan import plan
from vecsim.trace.results import Results

WORLD = Path(__file__).with_name("awkward.toml")
_NO_SERVERS = {"nodes.edge.count": 0, "nodes.helper.count": 0}
_IN_STEP = {"tasks.job.every": "0.4 s", "tasks.job.phase": "together"}
CASES: dict[str, dict[str, Any]] = {
    "an ordinary world": {},
    "the vehicle is the one candidate": _NO_SERVERS,
    "a server is the one candidate": {
        **_NO_SERVERS,
        "nodes.edge.count": 1,
        "tasks.job.from": "sensor",
    },
    "a server appears late": {"nodes.helper.present": [["6 s", "inf"]]},
    "servers leave with work, and return": {
        "nodes.edge.present": [["0 s", "4 s"], ["6 s", "9 s"]],
        "nodes.helper.present": [["0 s", "4 s"]],
        "nodes.edge.backhaul": "1 s",
        **_IN_STEP,
    },
    "vehicles leave with work": {"nodes.car.present": [["0 s", "6.05 s"]], **_IN_STEP},
    "feedback is late and out of order": {"nodes.edge.backhaul": "8 s", "nodes.helper.backhaul": "3 s"},
    "several tasks are decided at one moment": {"decision_interval": "3 s"},
    "zero input, zero distance and an infinite CPU": {
        "tasks.job.input": "0 bit",
        "tasks.job.output": "0 bit",
        "nodes.helper.position": ["0 m", "0 m"],
        "nodes.helper.cpu": "inf",
    },
}
_CONTROL_NEEDS = {"band": "band", "cpu": "reserved", "subchannel": "subchannels"}  # of a RoundPolicy
_OWN_RANDOMNESS = "Draw from self.rng alone, and sort a set before you loop over it."
_OWN_STATE = "Draw from self.rng alone, and keep state on self, not on the class or the module."


def check_policy(reference: str, overrides: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Each check's name, and what broke if anything did. A policy that cannot start is an InputError."""
    cls = load_class(reference)
    [spec] = plan(WORLD, [reference], {**_settings_for(cls.needs), **overrides}).policies
    controls = _controls(instantiate(cls, spec.parameters, default_rng(0), Context()))
    needed = _settings_for([*cls.needs, *(need for name, need in _CONTROL_NEEDS.items() if name in controls)])

    def simulate(
        changes: Mapping[str, Any], policy: Any = reference, runs: int = 1, jobs: int = 1
    ) -> Results:
        settings = {**needed, **changes, **overrides}
        return run(WORLD, policies=[policy], overrides=settings, runs=runs, jobs=jobs, progress=False)

    yield "the names of its methods", _misspelt(cls)
    broken = []
    for name, changes in CASES.items():
        if changes.get("tasks.job.from") == "sensor" and {"share", "clock"} & set(controls):
            continue  # it has no CPU
        broken.append(_fault(partial(simulate, changes)))
        yield name, broken[-1]
    if broken[0]:
        return  # the repeats would only say the same again

    def repeat(advice: str, jobs: int, policy: Any = reference) -> None:
        _compare(simulate({}, policy, 2), simulate({}, policy, 2, jobs), advice)

    # A file is executed afresh for each run, which would hide state that its vehicles share.
    same_class = cls if spec.name == cls.__name__ else reference
    yield "a repeat with the same seed", _fault(partial(repeat, _OWN_STATE, 1, same_class))
    yield "a repeat in another process", _fault(partial(repeat, _OWN_RANDOMNESS, 2))


def _controls(policy: object) -> Sequence[str]:
    return (policy._layout.controls or ()) if isinstance(policy, RoundPolicy) else ()


def _settings_for(needs: Sequence[str]) -> dict[str, Any]:
    settings = [each for need in needs if need in NEEDS for each in NEEDS[need].settings.items()]
    reveal = [need for need in needs if need in SECRETS]
    return {"reveal": reveal, **{key.format(server="edge"): value for key, value in settings}}


def _misspelt(cls: PolicyClass) -> str | None:
    """A hook under another name is never called, and nothing else would say so."""
    own = {name: each for name, each in vars(cls).items() if inspect.isfunction(each)}
    used = {name for function in own.values() for name in _names(function.__code__)}
    used.update(*map(dir, cls.__bases__))
    for hook in "learn", "finish", "on_slot", "control":
        if hook not in own and (meant := closest(hook, own.keys() - used)):
            return f"nothing calls {meant}(). Did you mean {hook}()?"
    return None


def _names(code: CodeType) -> list[str]:
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return [*code.co_names, *inner]


def _fault(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except (InputError, RunError) as error:
        lacking = [name for name, need in NEEDS.items() if need.symptom and need.symptom in str(error)]
        return "".join(
            [str(error), *(f"\nTo have it here, add '{name}' to the class's `needs`." for name in lacking)]
        )
    return None


def _compare(first: Results, second: Results, advice: str) -> None:
    columns = ["run", "task", "server", "cost"]
    ours, theirs = (each.arrow("tasks").select(columns).to_pylist() for each in (first, second))
    for one, other in zip(ours, theirs, strict=True):
        if one != other:
            first_end, second_end = (f"{row['cost']:.6g} at {row['server']}" for row in (one, other))
            raise PolicyError(
                f"task {one['task']} of run {one['run']} cost {first_end}, and then {second_end}. {advice}"
            )
