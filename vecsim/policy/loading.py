"""Finding a policy class: by its installed name, in a module, or in a file."""

import inspect
import os
import sys
import traceback
from hashlib import sha256
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from vecsim.errors import InputError, PolicyError, suggest
from vecsim.policy.base import CentralPolicy, Policy
from vecsim.policy.sources import LIBRARIES, fresh_neighbours, located

PolicyClass = type[Policy] | type[CentralPolicy]
ENTRY_POINTS = "vecsim.policies"
_SIMULATOR = f"{Path(__file__).parents[1]}{os.sep}"


def installed() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINTS).names)


def split_file(reference: str) -> tuple[Path, str] | None:
    """The file and class of `FILE.py[:Class]`, or None for any other reference."""
    if reference.endswith(".py"):
        return Path(reference), ""
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


def load_class(reference: str) -> PolicyClass:
    """The class behind `NAME`, `FILE.py[:Class]` or `package.module:Class`."""
    try:
        return as_policy_class(_find(reference), reference)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"policy '{reference}' cannot be loaded: {describe(error)}") from error


def as_policy_class(found: object, reference: str) -> PolicyClass:
    if not (isinstance(found, type) and issubclass(found, Policy | CentralPolicy)):
        raise InputError(f"policy '{reference}' is not a class that extends vecsim.Policy or CentralPolicy.")
    if inspect.isabstract(found):
        raise InputError(
            f"policy '{reference}' must define {', '.join(sorted(found.__abstractmethods__))}()."
        )
    return found


def describe(error: Exception) -> str:
    """An exception and the last line of the user's own code that it passed through."""
    text = str(error) if isinstance(error, InputError | PolicyError) else f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not frame.filename.startswith((_SIMULATOR, "<frozen"))]
    # If all are in installed packages, the policy is in one too, and it is the first.
    own = [frame for frame in outside if not frame.filename.startswith(LIBRARIES)] or outside[:1]
    return f"{text}\n  {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}" if own else text


def _find(reference: str) -> object:
    if in_file := split_file(reference):
        return _pick(_execute(in_file[0]), in_file[1], in_file[0])
    if ":" in reference:
        module, _, name = reference.partition(":")
        return _pick(import_module(module), name, module)
    for entry_point in entry_points(group=ENTRY_POINTS, name=reference):
        return entry_point.load()
    raise InputError(f"there is no policy '{reference}'. {suggest(reference, installed())}")


def _execute(path: Path) -> ModuleType:
    """Runs the file afresh, so that neither an old version of it nor an earlier run's state survives."""
    path = located(path)
    if not path.is_file():
        nearby = [file.name for file in path.parent.glob("*.py")]
        raise InputError(f"there is no policy file '{path}'. {suggest(path.name, nearby)}")
    module = ModuleType(f"vecsim_plugin_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with fresh_neighbours(path):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _pick(module: ModuleType, name: str, source: object) -> object:
    own = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, Policy | CentralPolicy)
        and value.__module__ == module.__name__
    }
    if name:
        if not hasattr(module, name):
            raise InputError(f"'{source}' has no class '{name}'. {suggest(name, own)}")
        return getattr(module, name)
    if not own:
        raise InputError(f"'{source}' has no class that extends vecsim.Policy or CentralPolicy.")
    usable = [key for key, value in own.items() if not inspect.isabstract(value)] or list(own)
    if len(usable) > 1:
        raise InputError(f"'{source}' has policies {', '.join(usable)}. Name one: {source}:{usable[0]}")
    return own[usable[0]]
