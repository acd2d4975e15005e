"""The code behind a policy or plug-in, as far as vecsim can see it."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.resources import files
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

from vecsim.plug_ins.imports import Values, check_loaded, helpers_of, loaded_modules, same_name
from vecsim.plug_ins.loading import POLICIES, Family, family_at, module_named
from vecsim.plug_ins.sources import (
    OUR_PACKAGES,
    Helpers,
    find_helpers,
    find_module,
    is_own,
    located,
    python_files,
    statements,
    top_level,
)
from vecsim.scenario.paths import split_file
from vecsim.scenario.settings import Scenario

# By name, as in a clone users keep policies of their own among the shipped scenarios.
_SHIPPED_FILES = ("lodco.py",)


@dataclass(frozen=True)
class Code:
    shipped: bool = False
    script: Path | None = None
    helpers: Helpers = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        places = [place for places in self.helpers.values() for place in places]
        return python_files([self.script, *places] if self.script else places)


def code_of(source: str | type, family: Family = POLICIES) -> Code:
    """Of a class, or of a reference that has been loaded. Refuses if Python holds other code than that."""
    if isinstance(source, type):
        used = [*source.__mro__, *(value for _, value in _used_by(source))]
        modules = (each.__name__ if isinstance(each, ModuleType) else _home(each) for each in used)
        helpers = find_helpers({top_level(module) for module in modules} - {"", "__main__"})
    elif in_file := split_file(source):
        shipped = [Path(str(files("vecsim_scenarios")), name).resolve() for name in _SHIPPED_FILES]
        script = located(in_file[0])
        return Code(script in shipped, script, helpers_of(script))
    elif (package := top_level(module_named(source, family))) in OUR_PACKAGES:
        return Code(shipped=True)
    else:
        places = [] if package == "__main__" else find_module(package)  # it may be in a library
        helpers = {package: places, **find_helpers([package])} if places else {}
    check_loaded(helpers)
    return Code(helpers=helpers)


def plug_in_code(scenario: Scenario) -> list[Code]:
    return [code_of(plug_in.use, family_at(key)) for key, plug_in in scenario.plug_ins.items()]


def all_helpers(codes: Iterable[Code]) -> Helpers:
    """Refuses two of one name, even if neither has been imported yet."""
    helpers: Helpers = {}
    for name, places in (item for code in codes for item in code.helpers.items()):
        first = helpers.setdefault(name, places)
        if {place.resolve() for place in first}.isdisjoint(place.resolve() for place in places):
            raise same_name(name, first[0], places[0])
    return helpers


def helper_values(helpers: Helpers) -> Values:
    """What a script may have set, as in `config.ALPHA = 2`, which a worker's own import would not have.

    Variables that a helper's functions assign are left out: one might say that a model has been loaded.
    """
    values = {}
    for name, module, file in loaded_modules(set(helpers)):
        if is_own(name, str(file)):
            nodes = statements(file.read_bytes())
            assigned = {each for node in nodes if isinstance(node, ast.Global) for each in node.names}
            public = {key: value for key, value in vars(module).items() if not key.startswith("_")}
            values[name] = {key: public[key] for key in public.keys() - assigned if _is_plain(public[key])}
    return values


def class_hash(cls: type) -> str:
    """Of its methods' source and the plain values that they use. A notebook's class has no file to hash."""
    parts = []
    for name, value in _used_by(cls):
        if inspect.isfunction(value):
            with suppress(OSError):
                parts.append(inspect.getsource(value))
        elif _is_plain(value) and not name.startswith("__"):
            parts.append(f"{name} = {value!r}")
    return sha256("\n".join(sorted(parts)).encode()).hexdigest()


def _used_by(cls: type) -> Iterator[tuple[str, Any]]:
    """Its attributes, and the outer variables that its methods name."""
    for base in (base for base in cls.__mro__[:-1] if top_level(base.__module__) not in OUR_PACKAGES):
        for name, value in vars(base).items():
            yield name, value
            if inspect.isfunction(value):
                with suppress(ValueError):  # one of them has no value yet
                    outer = inspect.getclosurevars(value)
                    yield from {**outer.globals, **outer.nonlocals}.items()


def _home(value: Any) -> str:
    defined = value if inspect.isclass(value) or inspect.isfunction(value) else type(value)
    return defined.__module__ or ""


def _is_plain(value: Any, depth: int = 8) -> bool:
    if type(value) in (list, tuple, dict):
        inner = value.items() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(each, depth - 1) for each in inner)
    return value is None or (isinstance(value, str | Number) and _home(value) in ("builtins", "numpy"))
