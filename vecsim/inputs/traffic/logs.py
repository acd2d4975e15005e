"""Traffic in tables: GPS logs, and SUMO's floating-car data as CSV or Parquet."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.positions import POSITION_ROLES, PositionOptions, Positions, is_porto, read_positions
from vecsim.inputs.tables import Role, Rows, read_table
from vecsim.inputs.tables.layout import plain
from vecsim.inputs.tables.times import FRAMES
from vecsim.inputs.text import CutOffError, bare_name
from vecsim.inputs.traffic.recording import Recording


def _sumo(attribute: str) -> tuple[str, ...]:
    """SUMO names the columns after whoever comes first, and puts everybody in them."""
    names = [f"{first}_{attribute}" for first in ("vehicle", "person", "container")]
    return *names, *(f"timestep_{name}" for name in names)  # the second with --output.column-header full


_TIMES = ("timestep_time", "time_s", "timestamp", "datetime", "time", "unix_time", "t")
_VEHICLES = ("vehicle", "vehicle_id", "veh_id", "taxi_id", "cab_id", "car_id", *_sumo("id"), "id", "track_id")
_ROLES = {
    "vehicle": Role(_VEHICLES),
    "time": Role(_TIMES, "s", last_resort=("date", *FRAMES)),
    "date": Role(("date",)),
    **POSITION_ROLES,
    **{axis: POSITION_ROLES[axis]._replace(names=_sumo(axis) + POSITION_ROLES[axis].names) for axis in "xy"},
    **{name: Role((*_sumo(name), name)) for name in ("lane", "edge", "type")},
}
_NOT_A_LOG = re.compile(r"[._]|(readme|licen[cs]e)\b|thumbs\.db$|desktop\.ini$", re.I)
_GEOLIFE = ("lat", "lon", "zero", "altitude", "days", "date", "time")
_PORTO_INTERVAL_S = 15.0


@dataclass(frozen=True, kw_only=True)
class LogOptions(PositionOptions):
    interval_s: float | None = None


def log_files(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _NOT_A_LOG.match(path.name))
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}.") from None


def read_log(path: Path, recording: Recording, options: LogOptions) -> None:
    if options.columns is None and ".plt" in map(str.lower, path.suffixes):
        options = replace(options, columns=_GEOLIFE)
    rows, has_lanes = None, None
    for rows in read_table(path, _ROLES, options):
        rows.require("time")
        found = read_positions(rows, options, allow_missing=True)
        if recording.times and found.unit != recording.unit:
            raise InputError(f"{path}: its positions are not in the same unit as those of the other files.")
        recording.unit, recording.stepped = found.unit, _is_from_sumo(rows)
        recording.columns = recording.columns or _described(rows, found)
        vehicles, kept = _vehicles(rows, found, recording)
        times = _times(rows, vehicles, recording)
        if recording.stepped and kept.any():
            has_lanes = _has_lanes(rows, int(kept.argmax()), recording) if has_lanes is None else has_lanes
            kept &= ~_are_persons(rows, has_lanes)
        if found.rows is not None:
            times = _along_trips(rows, found.rows, vehicles, times, options, recording)
            vehicles, kept = vehicles[found.rows], kept[found.rows]
        recording.add_steps(times)
        recording.add_samples(vehicles[kept], times[kept], found.xs[kept], found.ys[kept])
        if recording.past_window:
            return
        if recording.stepped and rows.open_ended:
            raise CutOffError(path, "its last line has no line end (add one if the file is whole)")
    if rows is None:
        recording.counts["empty files skipped"] += 1
    elif "vehicle" not in rows.cells and not recording.path.is_dir():
        recording.counts["files with no vehicle column, each read as one vehicle"] += 1


def _is_from_sumo(rows: Rows) -> bool:
    has_plain_header = {"lane", "edge"} <= set(rows.cells) and plain(rows.headings.get("vehicle", "")) == "id"
    return has_plain_header or plain(rows.headings["time"]) == "timesteptime"


def _described(rows: Rows, found: Positions) -> str:
    return ", ".join(rows.describe(role) for role in ("vehicle", "time", *found.roles) if role in rows.cells)


def _vehicles(
    rows: Rows, found: Positions, recording: Recording
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The number of each row's vehicle, and whether it has one. A step with nobody in it has none."""
    count = len(rows.lines)
    if "vehicle" not in rows.cells:
        return recording.number([bare_name(rows.path)]).repeat(count), np.ones(count, bool)
    names, of_rows = rows.names("vehicle")
    blank, placed = rows.blank("vehicle"), ~np.isnan(found.xs)
    placed = placed if found.rows is None else np.bincount(found.rows, placed) > 0
    rows.refuse(blank & placed, "vehicle", "is empty, but the row has a position")
    return recording.number(names)[of_rows], ~blank


def _times(rows: Rows, vehicles: NDArray[np.int32], recording: Recording) -> Floats:
    times = recording.clock.column(rows)
    if recording.clock.kind == "clock time" and not recording.stepped:
        order, wraps = np.argsort(vehicles, kind="stable"), np.zeros(len(times), bool)
        wraps[order[1:]] = (abs(np.diff(times[order])) > 12 * 3600) & (np.diff(vehicles[order]) == 0)
        rows.refuse(wraps, "time", "may lie across midnight from the fix before it. Add the dates")
    return times


def _along_trips(
    rows: Rows,
    of_rows: NDArray[np.int64],
    vehicles: NDArray[np.int32],
    starts: Floats,
    options: LogOptions,
    recording: Recording,
) -> Floats:
    """The time of each point. A row with several points is a trip, and its time is that of the first."""
    nth = np.arange(len(of_rows)) - np.searchsorted(of_rows, of_rows)
    if not (interval_s := options.interval_s or is_porto(rows) * _PORTO_INTERVAL_S):
        problem = "has several points. Set the option `interval_s` to the time from one to the next"
        rows.refuse(np.bincount(of_rows) > 1, "position", problem)
        return starts
    recording.add_trips(vehicles, starts)
    return starts[of_rows] + nth * interval_s


def _has_lanes(rows: Rows, first: int, recording: Recording) -> bool:
    """Whether vehicles have a lane. A mesoscopic run gives them an edge, as it does persons."""
    heading = plain(rows.headings.get("vehicle", "")).removeprefix("timestep")
    if "lane" in rows.cells and (not rows.blank("lane")[first] or heading != "vehicleid"):
        return True
    if heading in ("personid", "containerid"):
        raise InputError(
            f"{rows.path}: the table holds persons, and no lane column tells vehicles from them. "
            "Have SUMO write XML, or add `lane` to --fcd-output.attributes."
        )
    recording.counts["tables with no lanes, in which a person could pass for a vehicle"] += 1
    return False


def _are_persons(rows: Rows, has_lanes: bool) -> NDArray[np.bool_]:
    if has_lanes:
        return rows.blank("lane") & (~rows.blank("edge") if "edge" in rows.cells else True)
    if "type" not in rows.cells:
        return np.zeros(len(rows.lines), bool)
    types, of_rows = rows.names("type")
    return np.isin(types, ["DEFAULT_PEDTYPE", "DEFAULT_CONTAINERTYPE"])[of_rows]
