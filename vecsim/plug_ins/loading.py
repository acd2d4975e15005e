"""Finding the class of a policy or another plug-in: by its installed name, in a module, or in a file."""

import inspect
import os
import sys
import traceback
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from vecsim.errors import InputError, PolicyError, SettingError, suggest
from vecsim.plug_ins.bases import Cost, Mobility, PathLoss, Process, Rates, Scheduler
from vecsim.plug_ins.imports import as_script, watch_imports
from vecsim.plug_ins.sources import LIBRARIES, OUR_PACKAGES, located, top_level
from vecsim.policy.base import CentralPolicy, Policy
from vecsim.policy.members import check_given_names, hint_for
from vecsim.scenario.paths import split_file

PolicyClass = type[Policy] | type[CentralPolicy]
# Compiled modules give their files from the root of the source.
_SIMULATOR = (f"{Path(__file__).parents[1]}{os.sep}", "vecsim/", "policies/vecsim_policies/", "<frozen")


class Family(NamedTuple):
    noun: str
    entry_points: str
    bases: tuple[type, ...]

    @property
    def extends(self) -> str:
        return f"extends vecsim.{' or '.join(base.__name__ for base in self.bases)}"


POLICIES = Family("policy", "vecsim.policies", (Policy, CentralPolicy))
_FAMILIES = {  # by the setting that names one
    "function": Family("cost function", "vecsim.costs", (Cost,)),
    "mobility": Family("mobility model", "vecsim.mobility", (Mobility,)),
    "path_loss": Family("path-loss model", "vecsim.path_loss", (PathLoss,)),
    "processes": Family("process", "vecsim.processes", (Process,)),
    "rates": Family("rate model", "vecsim.rates", (Rates,)),
    "scheduler": Family("scheduler", "vecsim.schedulers", (Scheduler,)),
}


def installed(family: Family = POLICIES) -> list[str]:
    _entry_points.cache_clear()  # one may have been installed since, as in a notebook
    return sorted(_entry_points(family).names)


@cache
def _entry_points(family: Family) -> EntryPoints:
    return entry_points(group=family.entry_points)


def load_class(reference: str, family: Family = POLICIES) -> type[Any]:
    """The class behind `NAME`, `FILE.py[:Class]` or `package.module:Class`."""
    try:
        return usable_class(_find(reference, family), reference, family)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{family.noun} '{reference}' cannot be loaded: {describe(error)}") from error


def load_plug_in(reference: str, key: str) -> type[Any]:
    """The class that the scenario names at this key."""
    try:
        return load_class(reference, family_at(key))
    except InputError as error:
        raise SettingError(key, str(error)) from error


def family_at(key: str) -> Family:
    return _FAMILIES["processes" if key.startswith("processes.") else key.rpartition(".")[2]]


def module_named(reference: str, family: Family) -> str:
    """By `package.module:Class`, or by an installed name."""
    return reference.partition(":")[0] if ":" in reference else _entry_points(family)[reference].module


def usable_class(found: object, reference: str, family: Family = POLICIES) -> type[Any]:
    if not (isinstance(found, type) and issubclass(found, family.bases)):
        raise InputError(f"{family.noun} '{reference}' is not a class that {family.extends}.")
    if inspect.isabstract(found):
        missing = ", ".join(sorted(vars(found)["__abstractmethods__"]))
        raise InputError(f"{family.noun} '{reference}' must define {missing}().")
    if family is POLICIES:
        check_given_names(found, reference)
    return found


def describe(error: Exception) -> str:
    """An exception and the last line of the user's own code that it passed through."""
    text = str(error) if isinstance(error, InputError | PolicyError) else f"{type(error).__name__}: {error}"
    text += hint_for(error)
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not frame.filename.startswith(_SIMULATOR)]
    # If all are in installed packages, the policy is in one too, and it is the first.
    own = [frame for frame in outside if not frame.filename.startswith(LIBRARIES)] or outside[:1]
    return f"{text}\n  {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}" if own else text


def _find(reference: str, family: Family) -> object:
    if in_file := split_file(reference):
        return _pick(_execute(in_file[0], family), in_file[1], in_file[0], family)
    if not (":" in reference or reference in _entry_points(family).names or reference in installed(family)):
        raise InputError(f"there is no {family.noun} '{reference}'. {suggest(reference, installed(family))}")
    if top_level(module_named(reference, family)) not in OUR_PACKAGES:
        watch_imports()
    if ":" in reference:
        module, _, name = reference.partition(":")
        return _pick(import_module(module), name, module, family)
    return _entry_points(family)[reference].load()


def _execute(path: Path, family: Family) -> ModuleType:
    """Runs the file afresh, so that neither an old version of it nor an earlier run's state survives."""
    path = located(path)
    if not path.is_file():
        nearby = [file.name for file in path.parent.glob("*.py")]
        raise InputError(f"there is no {family.noun} file '{path}'. {suggest(path.name, nearby)}")
    module = ModuleType(f"vecsim_plugin_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with as_script(path):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _pick(module: ModuleType, name: str, source: object, family: Family) -> object:
    own = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, family.bases) and value.__module__ == module.__name__
    }
    if name:
        if not hasattr(module, name):
            raise InputError(f"'{source}' has no class '{name}'. {suggest(name, own)}")
        return getattr(module, name)
    if not own:
        raise InputError(f"'{source}' has no class that {family.extends}.")
    usable = [key for key, value in own.items() if not inspect.isabstract(value)] or list(own)
    if len(usable) > 1:
        raise InputError(f"'{source}' has classes {', '.join(usable)}. Name one: {source}:{usable[0]}")
    return own[usable[0]]
