"""Running SUMO on a .sumocfg for its floating-car data."""

import math
import os
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from vecsim.errors import InputError
from vecsim.inputs.markup import parse_xml, root_tag
from vecsim.inputs.traffic.fcd import read_fcd, sumo_seconds
from vecsim.inputs.traffic.recording import Recording

# Outputs, and whatever would make SUMO wait for a client, pick its own seed or read other options.
_LEFT_OUT = re.compile(
    r"(?!fcd-output\.filter).*(output|dump|log$)|save-|gui-|device\.(ssm|toc)\.file"
    r"|pedestrian\.jupedsim\.(wkt|py)|(configuration(-file)?|log-file|person(-fcd|info|routes))$"
    r"|(summary|tripinfo|vehroutes|netstate|statistics?|random|abs-rand|remote-port|num-clients|[cCgl])$"
)
_SYNONYMS = {"b": "begin", "e": "end", "a": "additional-files", "additional": "additional-files"}
_SYNONYMS |= {"r": "route-files", "routes": "route-files", "n": "net-file", "net": "net-file"}
_REFERENCES = {"include": "href", "rerouter": "file", "variableSpeedSign": "file", "calibrator": "file"}


def run_sumo(path: Path, recording: Recording, needed_s: float) -> None:
    home, options = _sumo_home(path), _options(path)
    for file in sumo_inputs(path):
        if ".xml" in file.suffixes:
            root_tag(file)  # refuses entities, which SUMO would expand
    recording.stepped = True
    start, end = recording.window
    start = max(start, *(_time(path, options, name, 0.0) for name in ("begin", "device.fcd.begin")))
    end = min(end, start + needed_s)
    if math.isfinite(end):
        options["end"] = str(min(end + recording.margin_s, _time(path, options, "end", math.inf)))
    with TemporaryDirectory(prefix="vecsim-") as name:
        scratch = Path(name).resolve()
        # Detectors name their own outputs. SUMO puts this prefix between the folder and the name of every
        # file that it writes, so climbing to the root and down again sends them all to the scratch folder.
        prefix = "../" * (len(path.resolve().parts) + 16) + scratch.relative_to(scratch.anchor).as_posix()
        options |= {"output-prefix": f"{prefix}/", "fcd-output": "vecsim-fcd.xml", "no-step-log": "true"}
        options |= {"fcd-output.attributes": "x,y", "no-warnings": "true"}
        _run(path, home, options)
        read_fcd(scratch / "vecsim-fcd.xml", recording)


def sumo_inputs(path: Path) -> list[Path]:
    found: dict[Path, None] = {}
    for option, value in _options(path).items():
        for name in value.split(","):
            _add_input(
                path.parent / name.strip(), found, follow=option in ("additional-files", "route-files")
            )
    return list(found)


def _add_input(path: Path, found: dict[Path, None], *, follow: bool) -> None:
    def on_tag(tag: str, attributes: dict[str, str]) -> None:
        if tag in _REFERENCES and _REFERENCES[tag] in attributes:
            _add_input(path.parent / attributes[_REFERENCES[tag]], found, follow=True)

    if os.path.isfile(path) and path.resolve() not in found:  # noqa: PTH113 (most values are not paths)
        found[path.resolve()] = None
        if follow:
            list(parse_xml(path, on_tag))


def _options(path: Path) -> dict[str, str]:
    options = {}

    def on_tag(tag: str, attributes: dict[str, str]) -> None:
        name, value = _SYNONYMS.get(tag, tag), attributes.get("value", attributes.get("v"))
        if value and not _LEFT_OUT.match(name):
            options[name] = os.path.expandvars(unquote(value) if "file" in name else value)

    list(parse_xml(path, on_tag))
    if "net-file" not in options:
        raise InputError(f"{path}: this SUMO configuration names no net-file.")
    return options


def _time(path: Path, options: dict[str, str], name: str, default: float) -> float:
    try:
        time_s = sumo_seconds(options.get(name, "-1"))
    except ValueError:
        raise InputError(f"{path}: the {name} {options[name]!r} is not a time.") from None
    return time_s if time_s >= 0 else default


def _sumo_home(path: Path) -> Path:
    # Importing the package would point this process's PROJ at SUMO's data.
    spec = find_spec("sumo")
    if spec is None or spec.origin is None or not (Path(spec.origin).parent / "bin").is_dir():
        raise InputError(f'{path}: running a SUMO configuration needs SUMO: pip install ".[sumo]"')
    return Path(spec.origin).parent


def _run(path: Path, home: Path, options: dict[str, str]) -> None:
    command = [str(home / "bin" / "sumo"), *(f"--{name}={value}" for name, value in options.items())]
    environment = {"PROJ_DATA": str(home / "data" / "proj"), **os.environ, "SUMO_HOME": str(home)}
    try:
        done = subprocess.run(
            command, cwd=path.parent, env=environment, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise InputError(f"{path}: SUMO did not start: {error.strerror}.") from None
    if done.returncode:
        raise InputError(f"{path}: SUMO failed. {done.stderr.strip()[-1000:]}")
