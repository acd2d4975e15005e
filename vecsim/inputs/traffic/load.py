"""Reading any traffic file."""

from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from vecsim.errors import InputError
from vecsim.inputs.formats import file_format
from vecsim.inputs.plane import Plane
from vecsim.inputs.tables.times import Clock
from vecsim.inputs.text import CutOffError
from vecsim.inputs.traffic.assembly import assemble
from vecsim.inputs.traffic.fcd import read_fcd
from vecsim.inputs.traffic.logs import LogOptions, log_files, read_log
from vecsim.inputs.traffic.ns2 import activity_file, read_ns2
from vecsim.inputs.traffic.recording import Moment, Recording
from vecsim.inputs.traffic.sumo import run_sumo, sumo_inputs
from vecsim.inputs.traffic.types import Traffic


def load_traffic(
    path: Path,
    plane: Plane,
    *,
    start: Moment = None,
    end: Moment = None,
    max_gap_s: float | None = None,
    max_speed_mps: float | None = None,
    date_format: str | None = None,
    frame_rate: float | None = None,
    setdest: str | None = None,
    needed_s: float = inf,
    **of_tables: Any,
) -> Traffic:
    """The vehicles of a file or a folder of logs. docs/traffic-files.md has the options and rules.

    SUMO, which might never stop by itself, is stopped once it has given `needed_s` of traffic.
    """
    (options := LogOptions(**of_tables)).check(path)
    sizes = {"max_gap_s": max_gap_s, "max_speed_mps": max_speed_mps, "frame_rate": frame_rate}
    for option, value in {**sizes, "interval_s": options.interval_s}.items():
        if value is not None and not value > 0:
            raise InputError(f"{path}: `{option}` must be above 0, but it is {value}.")
    if frame_rate and (date_format or "time" in (options.units or {})):
        raise InputError(f"{path}: with `frame_rate`, time can have no unit or `date_format`. Remove one.")
    recording = Recording(path, Clock(date_format, frame_rate), start, end, max_gap_s)
    try:
        _read(recording, options, {**of_tables, "frame_rate": frame_rate}, setdest, needed_s)
    except CutOffError as cut:
        recording.accept_cut(cut)
    if recording.utm and plane.fixed and not options.coordinates:
        raise InputError(
            f"{path}: its positions are UTM, which would not line up with the scenario's other inputs. "
            "Run SUMO without --fcd-output.utm, or set `coordinates` to 'metres' to take them as they are."
        )
    recording.unit = options.coordinates or recording.unit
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


def _read(
    recording: Recording, options: LogOptions, given: dict[str, Any], setdest: str | None, needed_s: float
) -> None:
    path, kind = recording.path, _format(recording.path)
    readers: dict[str, Callable[[Path, Recording], None]] = {
        "sumocfg": partial(run_sumo, needed_s=needed_s),
        "xml": read_fcd,
        "ns-2": partial(read_ns2, setdest=setdest),
    }
    if setdest and kind != "ns-2":
        raise InputError(f"{path}: the option `setdest` is for ns-2 files, and this is not one.")
    if kind not in readers:
        for file in traffic_files(path):
            read_log(file, recording, options)
        return
    for option, value in given.items():
        if value is not None and option != "coordinates":
            raise InputError(f"{path}: the option `{option}` is for tables, and this is not one.")
    recording.clock.kind = "number"
    readers[kind](path, recording)


def _format(path: Path) -> str:
    if path.is_dir():
        return "folder"
    return "sumocfg" if path.suffix.lower() == ".sumocfg" else file_format(path)
