"""Reading any traffic file."""

import re
from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path

from vecsim.errors import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.tables import Columns
from vecsim.inputs.tables.positions import check_coordinates
from vecsim.inputs.tables.times import Clock
from vecsim.inputs.text import CutOffError, read_bytes
from vecsim.inputs.traffic.assembly import assemble
from vecsim.inputs.traffic.fcd import read_fcd
from vecsim.inputs.traffic.logs import log_files, read_log
from vecsim.inputs.traffic.ns2 import activity_file, read_ns2
from vecsim.inputs.traffic.recording import Moment, Recording
from vecsim.inputs.traffic.sumo import run_sumo, sumo_inputs
from vecsim.inputs.traffic.types import Traffic


def load_traffic(
    path: Path,
    plane: Plane,
    *,
    columns: Columns = None,
    coordinates: str | None = None,
    start: Moment = None,
    end: Moment = None,
    max_gap_s: float | None = None,
    max_speed_mps: float | None = None,
    date_format: str | None = None,
    needed_s: float = inf,
) -> Traffic:
    """The vehicles of a file or a folder of logs. docs/traffic-files.md has the options and rules.

    SUMO, which might never stop by itself, is stopped once it has given `needed_s` of traffic.
    """
    check_coordinates(path, coordinates)
    for option, value in ("max_gap_s", max_gap_s), ("max_speed_mps", max_speed_mps):
        if value is not None and not value > 0:
            raise InputError(f"{path}: `{option}` must be above 0, but it is {value}.")
    recording = Recording(path, Clock(date_format), start, end, max_gap_s)
    try:
        _read(recording, columns, coordinates, needed_s)
    except CutOffError as cut:
        recording.accept_cut(cut)
    if recording.utm and plane.fixed and not coordinates:
        raise InputError(
            f"{path}: its positions are UTM, which would not line up with the scenario's other inputs. "
            "Run SUMO without --fcd-output.utm, or set `coordinates` to 'metres' to take them as they are."
        )
    recording.unit = coordinates or recording.unit
    return assemble(recording, plane, max_speed_mps)


def traffic_files(path: Path) -> list[Path]:
    """Every file that the traffic depends on."""
    match _format(path):
        case "folder":
            return log_files(path)
        case "sumocfg":
            return [path, *sumo_inputs(path)]
        case "ns-2" if activity := activity_file(path):
            return [path, activity]
    return [path]


def _read(recording: Recording, columns: Columns, coordinates: str | None, needed_s: float) -> None:
    path = recording.path
    readers: dict[str, Callable[[Path, Recording], None]] = {
        "sumocfg": partial(run_sumo, needed_s=needed_s),
        "fcd": read_fcd,
        "ns-2": read_ns2,
    }
    if (kind := _format(path)) not in readers:
        for file in traffic_files(path):
            read_log(file, recording, columns, coordinates)
    elif columns is not None:
        raise InputError(f"{path}: the option `columns` is for tables, and this is not one.")
    else:
        readers[kind](path, recording)


def _format(path: Path) -> str:
    if path.is_dir():
        return "folder"
    if path.suffix.lower() == ".sumocfg":
        return "sumocfg"
    head = next(read_bytes(path), b"")
    if re.match(rb"(\xef\xbb\xbf)?\s*<[?!a-zA-Z]", head):
        return "fcd"
    return "ns-2" if re.search(rb"\$(node_\(|ns_\s)", head) and not head.startswith(b"PAR1") else "table"
