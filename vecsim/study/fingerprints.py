"""What a study's results depend on besides its settings: files, code and packages."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vecsim.errors import InputError
from vecsim.policy.sources import OUR_PACKAGES, module_files, with_imports
from vecsim.policy.specs import PolicySpec
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.paths import paths_in, split_file

MAX_FOLDER_FILES = 10_000
_PACKAGES = ("vecsim", "simpy", "numpy", "pandas", "pyarrow", "scipy")
_as_imported: dict[str, list[str]] = {}


@cache
def versions() -> dict[str, str]:
    """With a hash of vecsim's source and shipped policies, which change more often than their number."""
    source = sha256()
    for file in (file for package in OUR_PACKAGES for file in module_files(package)):
        source.update(file.read_bytes().replace(b"\r\n", b"\n"))
    packages = {name: version(name) for name in _PACKAGES}
    return {"python": platform.python_version(), **packages, "vecsim source": source.hexdigest()}


def hashes(files: Iterable[Path]) -> dict[str, str]:
    return {str(file): _hash(file) for file in dict.fromkeys(files)}


def plug_in_files(inputs: Inputs) -> list[Path]:
    return [file for plug_in in inputs.code_files for file in with_imports([plug_in])]


def input_files(inputs: Inputs) -> list[Path]:
    return [*inputs.data_files, *plug_in_files(inputs)]


def policy_files(spec: PolicySpec) -> list[Path]:
    """What each run of a policy opens: its file, the modules that imports, and its Path parameters."""
    in_file = split_file(spec.reference)
    named = [file for path in paths_in(list(read_parameters(spec).values())) for file in _files_at(path)]
    return [*(with_imports([in_file[0]]) if in_file else []), *named]


def read_parameters(spec: PolicySpec) -> dict[str, Any]:
    """The parameters that hold paths, without those that the policy only writes to."""
    named = {name: value for name, value in spec.parameters.items() if any(paths_in(value))}
    return {name: value for name, value in named.items() if name not in spec.load().writes}


def written_paths(spec: PolicySpec) -> list[tuple[str, Path]]:
    """Each with its parameter."""
    named = ((name, path) for name, value in spec.parameters.items() for path in paths_in(value))
    return [(name, path) for name, path in named if name in spec.load().writes]


def installed_hashes(spec: PolicySpec) -> dict[str, str]:
    """Of a policy from someone else's module, which Python imports only once."""
    if not isinstance(spec.source, str) or split_file(spec.source):
        return {}
    module = spec.load().__module__
    if module.partition(".")[0] in OUR_PACKAGES:
        return {}
    found = hashes(with_imports(module_files(module)))
    if _as_imported.setdefault(f"{module} {id(sys.modules[module])}", [*found.values()]) != [*found.values()]:
        raise InputError(f"the module {module} has changed since it was imported. Restart Python.")
    return found


def check_unchanged(manifest: Any, inputs: Inputs, specs: list[PolicySpec]) -> list[str]:
    """Refuses to repeat a study from other files. Returns a note if only the packages differ."""
    recorded = dict(manifest["files"])
    for policy in manifest["policies"]:
        recorded |= policy["files"]
    now = hashes([*input_files(inputs), *(file for spec in specs for file in policy_files(spec))])
    for spec in specs:
        now |= installed_hashes(spec)
    for file, digest in now.items():
        if recorded.get(file, digest) != digest:
            raise InputError(f"{file} has changed since this study. Restore it, or run the scenario.")
    changed = ", ".join(name for name, each in versions().items() if manifest["versions"].get(name) != each)
    return [f"This study was made with another version of: {changed}. Results may differ."] if changed else []


def stamp(file: Path) -> tuple[int, ...]:
    """Changes whenever the file does, and is quick to get."""
    try:
        status = file.stat()
    except FileNotFoundError:
        return ()
    return status.st_mtime_ns, status.st_size


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def _files_at(path: Path) -> list[Path]:
    files = [path] if path.is_file() else []
    for file in filter(Path.is_file, path.rglob("*")):
        files.append(file)
        if len(files) > MAX_FOLDER_FILES:
            raise InputError(
                f"{path}: holds over {MAX_FOLDER_FILES:,} files. Give the policy a smaller folder."
            )
    return sorted(files)
