"""The files that a plug-in is made of, and where they are on this machine."""

import ast
import sys
import sysconfig
from collections.abc import Iterable
from contextvars import ContextVar
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
OUR_PACKAGES = ("vecsim", "vecsim_policies", "vecsim_analysis")

Helpers = dict[str, list[Path]]  # by top-level name: a module's file, or a package's folders

# On a cluster's worker: the folder that holds copies of the user's files, under their original paths.
mirror: ContextVar[Path | None] = ContextVar("mirror", default=None)


def located(path: Path) -> Path:
    root = mirror.get()
    return path if root is None or path.is_relative_to(root) else root.joinpath(*path.parts[1:])


def all_located(parameters: dict[str, Any]) -> dict[str, Any]:
    def moved(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(moved, value))
        return located(value) if isinstance(value, Path) else value

    return {name: moved(value) for name, value in parameters.items()}


def top_level(module: str) -> str:
    return module.partition(".")[0]


def is_own(module: str, file: str | None) -> bool:
    """Whether a module is the user's, and neither vecsim nor an installed library."""
    if file is None or top_level(module) in OUR_PACKAGES:
        return False
    return not (file.startswith(LIBRARIES) or {"site-packages", "dist-packages"} & set(Path(file).parts))


def our_files() -> list[Path]:
    specs = filter(None, map(find_spec, OUR_PACKAGES))
    return python_files(Path(folder) for spec in specs for folder in spec.submodule_search_locations or ())


def python_files(places: Iterable[Path]) -> list[Path]:
    listed = (sorted(place.rglob("*.py")) if place.is_dir() else [place] for place in places)
    return [file for files in listed for file in files if file.is_file()]


def find_module(name: str) -> list[Path]:
    """Where Python would find this top-level module now, had it not been imported before."""
    for finder in sys.meta_path:
        ours = top_level(finder.__module__) == "vecsim"  # it answers with what earlier policies meant
        if not ours and (spec := finder.find_spec(name, None)):
            places = spec.submodule_search_locations or [str(spec.origin)] * spec.has_location
            return [Path(place).absolute() for place in places]
    return []


def find_helpers(names: Iterable[str]) -> Helpers:
    """The user's own among these modules, and among those that they import at any depth."""
    helpers: Helpers = {}
    queue = sorted(set(names))
    for name in queue:
        if places := [place for place in find_module(name) if is_own(name, str(place))]:
            helpers[name] = places
            queue += sorted(imported_by(python_files(places)).difference(queue))
    return helpers


def imported_by(files: Iterable[Path]) -> set[str]:
    """The top-level modules that import statements name, also those inside functions."""
    nodes = [node for file in files for node in statements(file.read_bytes())]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return set(map(top_level, names)) - {*OUR_PACKAGES, "__main__"}


@lru_cache(1024)
def statements(source: bytes) -> list[ast.stmt]:
    """Its `import` and `global` statements."""
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):  # reported if the file is run
        return []
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom | ast.Global)]
