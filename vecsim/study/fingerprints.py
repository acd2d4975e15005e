"""What a study's results depend on besides its settings: files, code and packages."""

import platform
from collections.abc import Iterable
from functools import cache
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vecsim.errors import InputError
from vecsim.plug_ins.sources import our_files
from vecsim.plug_ins.specs import PolicySpec
from vecsim.plug_ins.user_code import code_of, plug_in_code
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.paths import paths_in
from vecsim.scenario.settings import Scenario

MAX_FOLDER_FILES = 10_000
_PACKAGES = ("vecsim", "simpy", "numpy", "pandas", "pyarrow", "scipy")


@cache
def versions() -> dict[str, str]:
    """With a hash of vecsim's source and shipped policies, which change more often than their number."""
    source = sha256()
    for file in our_files():
        source.update(file.read_bytes().replace(b"\r\n", b"\n"))
    packages = {name: version(name) for name in _PACKAGES}
    return {"python": platform.python_version(), **packages, "vecsim source": source.hexdigest()}


def hashes(files: Iterable[Path]) -> dict[str, str]:
    return {str(file): _hash(file) for file in dict.fromkeys(files)}


def plug_in_files(scenario: Scenario) -> list[Path]:
    return [file for code in plug_in_code(scenario) for file in code.files]


def input_files(scenario: Scenario, inputs: Inputs) -> list[Path]:
    return [*inputs.data_files, *plug_in_files(scenario)]


def policy_files(spec: PolicySpec) -> list[Path]:
    """Those that vecsim can see: its code, the helpers that this imports, and its Path parameters."""
    named = [file for path in paths_in(list(read_parameters(spec).values())) for file in _files_at(path)]
    return [*code_of(spec.source).files, *named]


def read_parameters(spec: PolicySpec) -> dict[str, Any]:
    """The parameters that hold paths, without those that the policy only writes to."""
    named = {name: value for name, value in spec.parameters.items() if any(paths_in(value))}
    return {name: value for name, value in named.items() if name not in spec.load().writes}


def written_paths(spec: PolicySpec) -> list[tuple[str, Path]]:
    """Each with its parameter."""
    named = ((name, path) for name, value in spec.parameters.items() for path in paths_in(value))
    return [(name, path) for name, path in named if name in spec.load().writes]


def check_unchanged(manifest: Any, scenario: Scenario, inputs: Inputs, specs: list[PolicySpec]) -> list[str]:
    """Refuses to repeat a study from other files. Returns a note if only the packages differ."""
    recorded = dict(manifest["files"])
    for policy in manifest["policies"]:
        recorded |= policy["files"]
    now = hashes([*input_files(scenario, inputs), *(file for spec in specs for file in policy_files(spec))])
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
