"""Importing the user's helper modules.

Python imports a module once and knows it by its name alone. So vecsim notes which source each helper was
imported from, and refuses a policy that would get an old version, or another folder's module of that name.
"""

import marshal
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import chain
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from vecsim.errors import InputError
from vecsim.plug_ins.sources import (
    Helpers,
    find_helpers,
    find_module,
    imported_by,
    is_own,
    python_files,
    top_level,
)

Values = dict[str, dict[str, Any]]  # by module, then variable

_sources: dict[str, tuple[ModuleType, bytes | None]] = {}  # what each module ran; None if an older version
_scripts: dict[Path, Helpers] = {}  # of each policy file, as they were when it last ran
_meant: Helpers = {}  # for imports inside functions, which come after the file's folder has left the front
_appended: list[str] = []  # the folders of policy files and what these added, at the end of sys.path
_added_by_helpers: set[str] = set()  # to sys.path. They stay, as a helper runs only once.
_starting_values: Values = {}  # in a worker


class _Loader(SourceFileLoader):
    """It skips cached bytecode, which hides an edit of equal length within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        self.source = self.get_data(self.path)
        return self.source_to_code(self.source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        before = set(sys.path)
        super().exec_module(module)
        _added_by_helpers.update(set(sys.path) - before)
        _sources[self.name] = module, self.source
        vars(module).update(_starting_values.get(self.name, {}))


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _meant:
            path = [str(place.parent) for place in _meant[name]]
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and is_own(name, spec.origin):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def watch_imports() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())
    invalidate_caches()


def base_path() -> list[str]:
    """sys.path without the folders of policies."""
    path = sys.path[::-1]
    for entry in _appended:
        with suppress(ValueError):
            path.remove(entry)
    return path[::-1]


@contextmanager
def as_script(file: Path) -> Iterator[None]:
    """For running a file: its folder comes first, and those of other policy files are out of sight.

    Afterwards its folder goes last, so that it hides no library from vecsim.
    """
    watch_imports()
    base, meant = base_path(), dict(_meant)
    sys.path[:] = [str(file.parent), *base]
    _meant.clear()
    try:
        yield
    finally:
        try:
            # Only now, as the file may add to sys.path. A wrong helper may also explain an error.
            _scripts[file] = _checked_helpers(file)
        finally:
            _meant.update(meant | _scripts.get(file, {}))
            added = [entry for entry in dict.fromkeys(sys.path) if entry not in base]
            kept = [entry for entry in added if entry in _added_by_helpers]
            _appended[:] = dict.fromkeys([*(entry for entry in added if entry not in kept), *_appended])
            sys.path[:] = [*kept, *base, *_appended]


def helpers_of(file: Path) -> Helpers:
    """Of a file that has been run."""
    return _scripts[file]


def _checked_helpers(file: Path) -> Helpers:
    helpers = find_helpers(imported_by([file]))
    files = [file, *python_files(chain(*helpers.values()))]
    for name, _, origin in loaded_modules(imported_by(files) - helpers.keys()):
        anothers = is_own(name, str(origin)) and any(map(origin.is_relative_to, _appended))
        if anothers and not find_module(top_level(name)):
            raise InputError(
                f"{file} imports '{name}', but {origin} belongs to another policy's folder."
                " If that is the one you mean, add its folder to sys.path."
            )
    check_loaded(helpers)
    if any(re.search(rb"import_module|__import__", each.read_bytes()) for each in files):
        check_loaded(find_helpers(map(top_level, _sources)))  # it could mean any of them
    return helpers


def check_loaded(helpers: Helpers) -> None:
    """Refuses if Python holds any of them from another place, or from before an edit."""
    for name, module, origin in loaded_modules(set(helpers)):
        places = helpers[top_level(name)]
        if any(
            origin.is_relative_to(place) or origin.resolve().is_relative_to(place.resolve())
            for place in places
        ):
            if _has_changed(name, module, origin):
                fix = f"Restart Python, or call importlib.reload on '{name}' and on the modules that use it."
                raise InputError(f"{origin} has changed since Python imported it. {fix}")
        elif is_own(name, str(origin)):
            raise same_name(top_level(name), origin, places[0])


def same_name(name: str, first: Path, second: Path) -> InputError:
    return InputError(
        f"two modules are called '{name}': {first} and {second}. Python would use the first for both."
        " Rename one, or run each policy in a Python process of its own."
    )


def loaded_modules(names: set[str]) -> Iterator[tuple[str, ModuleType, Path]]:
    """Those with these top-level names that Python has imported from source, each with its file."""
    for name, module in list(sys.modules.items()) if names else ():
        if top_level(name) in names and str(file := getattr(module, "__file__", "")).endswith(".py"):
            yield name, module, Path(file).absolute()


def start_worker(path: list[str], values: Values) -> None:
    """Forgets the helpers of any earlier study. Each module gets its `values` when it is imported."""
    ours = {
        top_level(name) for name, (module, _) in _sources.items() if isinstance(module.__loader__, _Loader)
    }
    for name in [name for name in sys.modules if top_level(name) in ours]:
        del sys.modules[name]
    for state in (_sources, _scripts, _meant, _appended, _added_by_helpers, _starting_values):
        state.clear()
    _starting_values.update(values)
    sys.path[:] = path
    watch_imports()


def _has_changed(name: str, module: ModuleType, file: Path) -> bool:
    if not file.exists():
        return True
    source = file.read_bytes()
    if name not in _sources or _sources[name][0] is not module:  # imported before vecsim was watching
        _sources[name] = module, None if _ran_other_bytecode(module, source) else source
    return _sources[name][1] != source


def _ran_other_bytecode(module: ModuleType, source: bytes) -> bool:
    """Only the cache tells what such an import ran. A stale one is removed, so that a restart helps."""
    loader = module.__loader__
    if (
        sys.dont_write_bytecode
        or type(loader) is not SourceFileLoader
        or not is_own(loader.name, loader.path)
    ):
        return False
    try:
        cache = Path(vars(module)["__cached__"])
        with suppress(SyntaxError):
            if marshal.loads(cache.read_bytes()[16:]) == loader.source_to_code(source, loader.path):
                return False
        cache.unlink()
    except OSError:  # Python keeps no cache here
        return False
    return True
