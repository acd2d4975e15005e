"""Which columns of a table hold positions, and whether those are metres or degrees."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from vecsim.errors import InputError, suggest
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables import Role, Rows, TableOptions
from vecsim.inputs.tables.layout import plain
from vecsim.inputs.tables.rows import scaled
from vecsim.inputs.units import split_heading

POSITION_ROLES = {
    "x": Role(("x_m", "easting", "x"), "m"),
    "y": Role(("y_m", "northing", "y"), "m"),
    "lon": Role(("lon", "longitude", "lng", "long", "lon_deg", "longitude_deg"), "deg"),
    "lat": Role(("lat", "latitude", "lat_deg", "latitude_deg"), "deg"),
    "position": Role(("polyline", "wkt", "geometry", "geom", "the_geom", "position"), "m"),
}
_CHOICES = {"coordinates": ("metres", "degrees"), "axis_order": ("lon-lat", "lat-lon")}


@dataclass(frozen=True, kw_only=True)
class PositionOptions(TableOptions):
    coordinates: str | None = None
    axis_order: str | None = None

    def check(self, path: Path) -> None:
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise InputError(f"{path}: `{option}` cannot be {value!r}. {suggest(str(value), choices)}")


class Positions(NamedTuple):
    xs: Floats  # or longitudes; NaN where there is none
    ys: Floats
    unit: str | None  # "metres" or "degrees", if anything says which
    roles: tuple[str, ...]  # that they were read from
    rows: NDArray[np.int64] | None = None  # of each, if a cell can hold several


def read_positions(rows: Rows, options: PositionOptions, *, allow_missing: bool = False) -> Positions:
    roles = _roles(rows, options)
    if roles == ("position",):
        return _from_geometry(rows, options, allow_missing)
    if options.axis_order:
        raise InputError(f"{rows.path}: `axis_order` is for a column of points. Use the option `columns`.")
    xs, ys = (rows.numbers(role, allow_missing=allow_missing) for role in roles)
    if roles == ("lon", "lat"):
        return Positions(scaled(xs, rows.factor("lon")), scaled(ys, rows.factor("lat")), "degrees", roles)
    if options.coordinates == "degrees" or (not options.coordinates and _says_degrees(rows)):
        return Positions(xs, ys, "degrees", roles)
    east, north = rows.factor("x"), rows.factor("y")
    if not (stated := east or north or options.coordinates or plain(rows.headings["x"]) in ("xm", "easting")):
        _refuse_ngsim(rows)
    return Positions(
        scaled(xs, east or north), scaled(ys, north or east), "metres" if stated else None, roles
    )


def is_porto(rows: Rows) -> bool:
    """The taxi trips of Porto, whose makers state that they are longitude first, with a fix every 15 s."""
    return {"tripid", "calltype", "taxiid", "polyline"} <= set(map(plain, rows.header))


def could_be_degrees(xs: Floats, ys: Floats) -> bool:
    """In either order. A few wild fixes prove nothing, nor does a city whose longitudes count up to 360."""
    every = len(xs) // 100_000 + 1
    size = np.maximum(abs(xs[::every]), abs(ys[::every]))
    huddled = np.median(size) <= 360 and np.median(abs(size - np.median(size))) < 1
    return bool(huddled or np.mean(size > 180) < 0.25)


def require_metres(path: Path, xs: Floats, ys: Floats) -> None:
    """Refuses positions of no stated unit unless they cannot be degrees."""
    if could_be_degrees(xs, ys):
        raise InputError(
            f"{path}: positions such as ({xs[0]:g}, {ys[0]:g}) could be metres or degrees of longitude and "
            "latitude. Set the option `coordinates` to 'metres' or 'degrees'."
        )


def on_earth(lon: Floats, lat: Floats) -> NDArray[np.bool_]:
    """False for impossible degrees, and for the (0, 0) of a receiver with no fix."""
    return np.asarray((lon >= -180) & (lon <= 360) & (abs(lat) <= 90) & ((lon != 0) | (lat != 0)))


def _roles(rows: Rows, options: PositionOptions) -> tuple[str, ...]:
    """Of the ways in which the table gives positions, the one that the options point to."""
    ways = [way for way in (("lon", "lat"), ("x", "y"), ("position",)) if set(way) <= set(rows.cells)]
    if not ways:
        raise InputError(
            f"{rows.path}: found no x and y, or lon and lat, columns. Name them with the option `columns`."
        )
    named = {*(options.columns if isinstance(options.columns, Mapping) else ()), *(options.units or ())}
    in_metres = options.coordinates == "metres"
    way = max(
        ways, key=lambda way: (bool(named & set(way)), way == ("x", "y") and (in_metres or "x" in named))
    )
    if in_metres and way == ("lon", "lat"):
        raise InputError(f"{rows.path}: the columns are lon and lat, but `coordinates` is 'metres'.")
    return way


def _says_degrees(rows: Rows) -> bool:
    unit = (rows.options.units or {}).get("x") or split_heading(rows.headings["x"])[1]
    return unit.lower() in ("deg", "degree", "degrees", "°")


def _refuse_ngsim(rows: Rows) -> None:
    """Its traffic is so dense that speeds in feet a second look right as metres a second."""
    if {"localx", "localy", "frameid"} <= set(map(plain, rows.header)):
        raise InputError(
            f"{rows.path}: these are the columns of NGSIM, which is published in feet. "
            "Give x and y the unit 'ft' with the option `units`, or 'm' if they have been converted."
        )


def _from_geometry(rows: Rows, options: PositionOptions, allow_missing: bool) -> Positions:
    first, second, of_rows = _coordinates(rows, allow_missing)
    factor = rows.factor("position") or (Decimal(1) if options.coordinates == "metres" else None)
    placed = np.isfinite(first + second)
    order = options.axis_order or ("lon-lat" if is_porto(rows) else None)
    if not order and not factor and placed.any():
        order = _certain_order(rows, first[placed], second[placed], options.coordinates == "degrees")
    if order and not factor:
        lon, lat = (first, second) if order == "lon-lat" else (second, first)
        return Positions(lon, lat, "degrees", ("position",), of_rows)
    unit = "metres" if factor else None
    return Positions(scaled(first, factor), scaled(second, factor), unit, ("position",), of_rows)


def _coordinates(rows: Rows, allow_missing: bool) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """From WKT, or from a list such as [[1, 2], [3, 4]]. A cell with no point gives one of NaN."""
    import shapely

    text = rows.text("position")
    listed = pc.replace_substring(pc.replace_substring_regex(text, r"\]\s*,\s*\[", ";"), ",", " ")
    listed = pc.replace_substring(pc.utf8_trim(listed, "[] "), ";", ",")
    listed = pc.if_else(pc.equal(listed, ""), "", pc.binary_join_element_wise("MULTIPOINT(", listed, ")", ""))
    text = pc.if_else(pc.match_substring_regex(text, r"^\[.*\]$"), listed, text)
    shapes: Any = shapely.from_wkt(text.to_numpy(zero_copy_only=False), on_invalid="ignore")
    is_known = np.isin(shapely.get_type_id(shapes), (0, 1, 4))  # point, line string and multi-point
    is_blank = np.asarray(pc.binary_length(text)) == 0
    rows.refuse(~is_known & ~is_blank, "position", "is not POINT(A B), a LINESTRING or a list of [A, B]")
    empty = shapely.get_num_coordinates(shapes) == 0
    rows.refuse(empty & (not allow_missing), "position", "holds no position")
    shapes[empty] = shapely.linestrings([(np.inf, np.inf)] * 2)
    points, of_rows = shapely.get_coordinates(shapes, return_index=True)
    once = ~empty[of_rows] | (np.diff(of_rows, prepend=-1) > 0)
    points = np.where(np.isfinite(points), points, np.nan)[once]
    return points[:, 0], points[:, 1], of_rows[once]


def _certain_order(rows: Rows, first: Floats, second: Floats, are_degrees: bool) -> str | None:
    """None for metres. WKT has longitude first, but well-known data sets break that rule."""
    if not are_degrees and not could_be_degrees(first, second):
        return None
    beyond = [bool(np.median(abs(values)) > 90) for values in (first, second)]
    spread = max(np.median(abs(values - np.median(values))) for values in (first, second))
    if sum(beyond) == 1 and (are_degrees or 0 < spread < 1):
        return "lon-lat" if beyond[0] else "lat-lon"
    raise InputError(
        f"{rows.path}: in the point ({first[0]:g} {second[0]:g}), either the longitude or the latitude could "
        "come first. Set the option `axis_order` to 'lat-lon' or 'lon-lat', or `coordinates` to 'metres'."
    )
