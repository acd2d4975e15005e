"""The files that a plug-in is made of, and where they are on this machine."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
OUR_PACKAGES = ("vecsim", "vecsim_policies", "vecsim_analysis")

# On a cluster's worker: the folder that holds copies of the user's files, under their original paths.
mirror: ContextVar[Path | None] = ContextVar("mirror", default=None)
_folders: list[str] = []  # those that plug-ins have added to sys.path


def located(path: Path) -> Path:
    root = mirror.get()
    return path if root is None or path.is_relative_to(root) else root.joinpath(*path.parts[1:])


def all_located(parameters: dict[str, Any]) -> dict[str, Any]:
    def moved(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(moved, value))
        return located(value) if isinstance(value, Path) else value

    return {name: moved(value) for name, value in parameters.items()}


def is_own(module: str, file: str | None) -> bool:
    """Whether a module is the user's, and neither vecsim nor an installed library."""
    if file is None or module.partition(".")[0] in OUR_PACKAGES:
        return False
    return not (file.startswith(LIBRARIES) or {"site-packages", "dist-packages"} & set(Path(file).parts))


def module_files(module: str) -> list[Path]:
    """The source of the top-level module or package that this one belongs to."""
    with suppress(ValueError):  # it was made without a file
        if spec := find_spec(module.partition(".")[0]):
            if spec.submodule_search_locations:
                return [file for each in spec.submodule_search_locations for file in _package(Path(each))]
            return [Path(spec.origin)] if spec.origin and spec.has_location else []
    return []


def with_imports(files: list[Path]) -> list[Path]:
    """These files and the user's own modules that their import statements name, at any depth."""
    found = list(files)
    for file in found:
        for name in _imported(file):
            more = _beside(files[0], name) or _own_module(name)
            found += [each for each in more if each not in found]
    return found


@contextmanager
def fresh_neighbours(file: Path) -> Iterator[None]:
    """Lets a file import the modules beside it as they are now, and not as an earlier run found them."""
    _add_to_path(str(file.parent))
    _forget_neighbours(file)
    # Cached bytecode would hide an edit of equal length within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def _add_to_path(folder: str) -> None:
    """After the libraries, which it must not hide, and before the folders of earlier plug-ins."""
    if folder in _folders or folder not in sys.path:
        _folders[:] = [folder, *(each for each in _folders if each != folder)]
        sys.path[:] = [*(each for each in sys.path if each not in _folders), *_folders]


def _forget_neighbours(file: Path) -> None:
    folder = str(file.parent)
    beside = [each for each in with_imports([file])[1:] if each.is_relative_to(folder)]
    if names := {each.relative_to(folder).parts[0].removesuffix(".py") for each in beside}:
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in names and is_own(name, getattr(module, "__file__", None) or folder):
                del sys.modules[name]
        invalidate_caches()


def _imported(file: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # reported if the file is run
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return sorted({name.partition(".")[0] for name in names} - {*OUR_PACKAGES, *sys.stdlib_module_names})


def _beside(file: Path, name: str) -> list[Path]:
    module = file.with_name(f"{name}.py")
    return [module] if module.is_file() else _package(file.with_name(name))


def _own_module(name: str) -> list[Path]:
    with suppress(ValueError):
        if spec := find_spec(name):
            place = spec.origin or next(iter(spec.submodule_search_locations or ()), None)
            return module_files(name) if is_own(name, place) else []
    return []


def _package(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*.py") if file.is_file())
