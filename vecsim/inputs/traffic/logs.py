"""Traffic in tables: GPS logs, and SUMO's floating-car data as CSV or Parquet."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables import Columns, Rows, read_table
from vecsim.inputs.tables.layout import plain
from vecsim.inputs.tables.positions import POSITION_ROLES, position_roles
from vecsim.inputs.tables.times import clock_seconds
from vecsim.inputs.text import CutOffError
from vecsim.inputs.traffic.recording import Recording


def _sumo(attribute: str) -> tuple[str, ...]:
    """SUMO names the columns after whoever comes first, and puts everybody in them."""
    names = [f"{first}_{attribute}" for first in ("vehicle", "person", "container")]
    return *names, *(f"timestep_{name}" for name in names)  # the second with --output.column-header full


_ROLES = {
    "vehicle": ("vehicle", "vehicle_id", "veh_id", "taxi_id", "cab_id", "car_id", *_sumo("id"), "id"),
    "time": ("timestep_time", "time_s", "timestamp", "datetime", "time", "unix_time", "t", "date"),
    "date": ("date",),
    **POSITION_ROLES,
    **{axis: (*_sumo(axis), *POSITION_ROLES[axis]) for axis in "xy"},
    **{name: (*_sumo(name), name) for name in ("lane", "edge", "type")},
}
_NOT_A_LOG = re.compile(r"[._]|(readme|licen[cs]e)\b|thumbs\.db$|desktop\.ini$", re.I)


def log_files(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _NOT_A_LOG.match(path.name))
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}.") from None


def read_log(path: Path, recording: Recording, columns: Columns, coordinates: str | None) -> None:
    rows, has_lanes = None, None
    for rows in read_table(path, _ROLES, columns):
        rows.require("time")
        east, north, unit = position_roles(rows, columns, coordinates)
        if recording.names and unit != recording.unit:
            raise InputError(f"{path}: its positions are not in the same unit as those of the other files.")
        recording.unit, recording.stepped = unit, _is_from_sumo(rows)
        xs, ys = rows.numbers(east, allow_missing=True), rows.numbers(north, allow_missing=True)
        names = np.array(_names(rows, xs), dtype=object)
        times = _times(rows, names, recording)
        recording.add_steps(times)
        kept = names != ""
        if recording.stepped and kept.any():
            has_lanes = _has_lanes(rows, int(kept.argmax()), recording) if has_lanes is None else has_lanes
            kept &= ~_are_persons(rows, has_lanes)
        recording.add_samples(names[kept].tolist(), times[kept], xs[kept], ys[kept])
        if recording.past_window:
            return
        if recording.stepped and rows.open_ended:
            raise CutOffError(path, "its last line has no line end (add one if the file is whole)")
    if rows is None:
        recording.counts["empty files skipped"] += 1
    elif "vehicle" not in rows.text and not recording.path.is_dir():
        recording.counts["files with no vehicle column, each read as one vehicle"] += 1


def _is_from_sumo(rows: Rows) -> bool:
    has_plain_header = {"lane", "edge"} <= set(rows.text) and plain(rows.headings.get("vehicle", "")) == "id"
    return has_plain_header or plain(rows.headings["time"]) == "timesteptime"


def _names(rows: Rows, xs: Floats) -> list[str]:
    """An empty name marks a step with nobody in it."""
    if "vehicle" not in rows.text:
        return [Path(rows.path.name.removesuffix(".gz")).stem] * len(xs)
    names = [name.replace("\xa0", " ") for name in rows.text["vehicle"]]  # no-break spaces look the same
    for row in np.flatnonzero(_blank(rows, "vehicle") & ~np.isnan(xs)):
        raise rows.error(row, "vehicle", "is empty, but the row has a position")
    return names


def _times(rows: Rows, names: NDArray[np.object_], recording: Recording) -> Floats:
    if "date" in rows.text and clock_seconds(rows.text["time"][0]) is not None:
        joined = [
            f"{day} {time}".strip() for day, time in zip(rows.text["date"], rows.text["time"], strict=True)
        ]
        rows = replace(rows, text={"time": joined})
    times = recording.clock.column(rows, "time")
    if recording.clock.kind == "clock time" and not recording.stepped:
        order = np.argsort(names, kind="stable")
        wraps = (abs(np.diff(times[order])) > 12 * 3600) & (names[order][1:] == names[order][:-1])
        for row in order[1:][wraps]:
            raise rows.error(row, "time", "may lie across midnight from the fix before it. Add the dates")
    return times


def _has_lanes(rows: Rows, first: int, recording: Recording) -> bool:
    """Whether vehicles have a lane. A mesoscopic run gives them an edge, as it does persons."""
    heading = plain(rows.headings.get("vehicle", "")).removeprefix("timestep")
    if "lane" in rows.text and (rows.text["lane"][first] or heading != "vehicleid"):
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
        return _blank(rows, "lane") & (~_blank(rows, "edge") if "edge" in rows.text else True)
    types = rows.text.get("type", [""] * len(rows.lines))
    return np.isin(types, ["DEFAULT_PEDTYPE", "DEFAULT_CONTAINERTYPE"])


def _blank(rows: Rows, role: str) -> NDArray[np.bool_]:
    return np.array([not cell for cell in rows.text[role]])
