"""The policies of a study: each a name, a class and checked parameters."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from numpy.random import Generator, default_rng
from pydantic import ConfigDict, TypeAdapter, ValidationError

from vecsim.errors import InputError, SettingError, suggest
from vecsim.plug_ins.bases import Process, Rates
from vecsim.plug_ins.loading import PolicyClass, describe, installed, load_class, load_plug_in, usable_class
from vecsim.policy.base import BasePolicy, CentralPolicy, Policy
from vecsim.policy.context import Context
from vecsim.policy.members import starting
from vecsim.scenario.needs import NEEDS
from vecsim.scenario.paths import anchored, anchored_reference, split_file, unmarked
from vecsim.scenario.settings import Scenario

PolicyChoice = str | PathLike[str] | PolicyClass


@dataclass(frozen=True)
class PolicySpec:
    name: str
    source: str | PolicyClass  # a reference, if there is one, so that each worker loads the class itself
    parameters: dict[str, Any]
    oracle: bool

    @property
    def reference(self) -> str:
        source = self.source
        return source if isinstance(source, str) else f"{source.__module__}:{source.__qualname__}"

    def load(self) -> PolicyClass:
        return load_class(self.source) if isinstance(self.source, str) else self.source


def instantiate(
    cls: PolicyClass, parameters: dict[str, Any], rng: Generator, context: Context
) -> Policy | CentralPolicy:
    with starting(cls, rng, context) as blank:
        policy: Policy | CentralPolicy = blank
        cls.__init__(policy, **deepcopy(parameters))
    return policy


def new_plug_in(cls: type[Any], parameters: dict[str, Any], rng: Generator | None) -> Any:
    if not issubclass(cls, Process | Rates):
        return cls(**deepcopy(parameters))
    plug_in: Any = object.__new__(cls)
    plug_in.rng = rng
    if isinstance(plug_in, Rates):
        plug_in.published = {}
    cls.__init__(plug_in, **deepcopy(parameters))
    return plug_in


def resolve(scenario: Scenario, folder: Path, chosen: Sequence[PolicyChoice] | None) -> list[PolicySpec]:
    """The chosen policies, or else the scenario's. Files that the scenario names are relative to `folder`."""
    choices, base = (scenario.policies, folder) if chosen is None else (chosen, Path())
    if not choices:
        raise SettingError("policies", 'none are named. Add policies = ["ucb", "random"], or use --policy.')
    specs = [_spec(scenario, choice, base, folder) for choice in choices]
    for name, uses in Counter(spec.name for spec in specs).items():
        if uses > 1:
            raise SettingError("policies", f"two are called '{name}'. Remove or rename one.")
    _check_unused_tables(scenario, folder, [spec.name for spec in specs])
    _check_plug_ins(scenario, folder)
    return specs


def _check_plug_ins(scenario: Scenario, folder: Path) -> None:
    """Leaves each with its checked parameters, so that the manifest holds whole paths."""
    for key, plug_in in scenario.plug_ins.items():
        plug_in.parameters.update(_checked(load_plug_in(plug_in.use, key), plug_in.parameters, key, folder))


def _spec(scenario: Scenario, choice: PolicyChoice, base: Path, folder: Path) -> PolicySpec:
    name, source = _identify(choice, base, scenario)
    parameters = dict(scenario.policy.get(name, {}))
    use = parameters.pop("use", None)
    if use is not None and not isinstance(use, str):
        raise SettingError(f"policy.{name}.use", 'expected a policy in quotes, such as use = "ucb".')
    if use is not None and source == name:
        source = anchored_reference(use, folder)
    cls = load_class(source) if isinstance(source, str) else source
    _check_needs(scenario, name, cls)
    return PolicySpec(name, source, _checked(cls, parameters, f"policy.{name}", folder), bool(cls.oracle))


def _check_needs(scenario: Scenario, name: str, cls: PolicyClass) -> None:
    for need in cls.needs:
        if need not in NEEDS:
            raise SettingError(
                "policies", f"'{name}' needs '{need}', which is unknown. {suggest(need, NEEDS)}"
            )
        if not NEEDS[need].is_met(scenario):
            fix = NEEDS[need].fix
            raise SettingError("policies", f"'{name}' needs '{need}', which this scenario lacks. {fix}")


def _identify(choice: PolicyChoice, base: Path, scenario: Scenario) -> tuple[str, str | PolicyClass]:
    if not isinstance(choice, str | PathLike):
        cls = usable_class(choice, getattr(choice, "__name__", f"{type(choice).__name__}()"))
        return cls.__name__, cls
    reference = fspath(choice)
    if reference in scenario.policy or not (split_file(reference) or ":" in reference):
        return reference, reference
    source = anchored_reference(reference, base)
    return load_class(source).__name__, source


def _check_unused_tables(scenario: Scenario, folder: Path, running: list[str]) -> None:
    """A misspelt table would leave its policy on the defaults without a word."""
    unused = [name for name, table in scenario.policy.items() if name not in running and "use" not in table]
    known = [*running, *installed()] if unused else []
    if any(name not in known for name in unused):
        known += [_identify(choice, folder, scenario)[0] for choice in scenario.policies]
    for name in unused:
        if name not in known:
            fix = f'{suggest(name, known)} For a policy of your own, add use = "FILE.py".'
            raise SettingError(f"policy.{name}", f"no policy has this name. {fix}")


def _checked(cls: type[Any], given: dict[str, Any], key: str, folder: Path) -> dict[str, Any]:
    """The parameters, checked against the constructor's signature and by a trial construction."""
    parameters = _bound(cls, given, key, folder)
    try:
        if issubclass(cls, Policy | CentralPolicy):
            instantiate(cls, parameters, default_rng(0), Context())
        else:
            new_plug_in(cls, parameters, default_rng(0))
    except InputError as error:
        raise SettingError(key, str(error)) from error
    except Exception as error:
        raise SettingError(key, describe(error)) from error
    return parameters


def _bound(cls: type[Any], given: dict[str, Any], key: str, folder: Path) -> dict[str, Any]:
    """With whole paths, those of defaults included, so that their files are watched and sent to workers."""
    signature = _signature(cls).parameters.values()
    named = {
        each.name: each for each in signature if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }
    parameters = dict(given)
    for name, value in given.items():
        if name in named:
            parameters[name] = _with_whole_paths(_typed(value, named[name], f"{key}.{name}"), value, folder)
        elif not any(each.kind is each.VAR_KEYWORD for each in signature):
            raise SettingError(f"{key}.{name}", f"unknown parameter. {suggest(name, named)}")
    for name, each in named.items():
        if each.default is each.empty and name not in given:
            fix = f"Set it in the scenario, or with --set {key}.{name}=..."
            raise SettingError(f"{key}.{name}", f"missing. {fix}")
        if isinstance(each.default, Path):
            parameters.setdefault(name, each.default.resolve())
    return parameters


def _signature(cls: type[Any]) -> inspect.Signature:
    constructor: Callable[..., Any] = cls
    if issubclass(cls, BasePolicy):  # whose `__new__` takes any arguments
        if cls.__init__ is object.__init__:
            return inspect.Signature()
        constructor = partial(cls.__init__, None)
    try:
        return inspect.signature(constructor, eval_str=True)
    except NameError:  # an annotation names something imported only for type checkers
        return inspect.signature(constructor)


def _typed(value: Any, parameter: inspect.Parameter, key: str) -> Any:
    annotation = parameter.annotation
    if annotation is parameter.empty or isinstance(annotation, str):
        annotation = Path if isinstance(parameter.default, Path) else Any
    # In a list, as pydantic takes no config for a model or a dataclass itself.
    adapter = TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
    try:
        return adapter.validate_python([unmarked(value)])[0]
    except ValidationError as invalid:
        raise SettingError(key, f"{invalid.errors()[0]['msg']}, not {value!r}.") from None


def _with_whole_paths(value: Any, written: Any, folder: Path) -> Any:
    """Only the text as it was `written` tells whether a path came from the scenario or was typed."""
    if type(value) in (list, tuple) and isinstance(written, list):
        return type(value)(_with_whole_paths(*pair, folder) for pair in zip(value, written, strict=True))
    return anchored(written, folder) if isinstance(value, Path) else value
