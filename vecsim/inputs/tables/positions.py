"""Which columns hold positions, and whether those are metres or degrees."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vecsim.errors import InputError, suggest
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables.layout import Columns, plain
from vecsim.inputs.tables.rows import Rows

POSITION_ROLES = {
    "x": ("x_m", "easting", "x"),
    "y": ("y_m", "northing", "y"),
    "lon": ("lon", "longitude", "lng", "long", "lon_deg", "longitude_deg"),
    "lat": ("lat", "latitude", "lat_deg", "latitude_deg"),
}
_UNITS = ("metres", "degrees")


def check_coordinates(path: Path, coordinates: str | None) -> None:
    if coordinates is not None and coordinates not in _UNITS:
        raise InputError(
            f"{path}: `coordinates` cannot be {coordinates!r}. {suggest(str(coordinates), _UNITS)}"
        )


def position_roles(rows: Rows, columns: Columns, coordinates: str | None) -> tuple[str, str, str | None]:
    """The roles to read east and north from, and their unit if that is known."""
    named = set(columns) if isinstance(columns, Mapping) else set()
    planar, geographic = {"x", "y"} <= set(rows.text), {"lon", "lat"} <= set(rows.text)
    if not planar and not geographic:
        raise InputError(
            f"{rows.path}: found no x and y, or lon and lat, columns. Name them with the option `columns`."
        )
    prefers_planar = named & {"x", "y"} or (coordinates == "metres" and not named & {"lon", "lat"})
    if planar and (prefers_planar or not geographic):
        in_metres = plain(rows.headings["x"]) in ("xm", "easting")
        return "x", "y", coordinates or ("metres" if in_metres else None)
    if coordinates == "metres":
        raise InputError(f"{rows.path}: the columns are lon and lat, but `coordinates` is 'metres'.")
    return "lon", "lat", "degrees"


def require_metres(path: Path, xs: Floats, ys: Floats) -> None:
    """Refuses positions of no stated unit unless they cannot be degrees, in either order."""
    size = np.maximum(abs(xs), abs(ys))
    # A few wild fixes prove nothing, nor does a city whose longitudes count up to 360.
    huddled = np.median(size) <= 360 and np.median(abs(size - np.median(size))) < 1
    if huddled or np.mean(size > 180) < 0.25:
        raise InputError(
            f"{path}: positions such as ({xs[0]:g}, {ys[0]:g}) could be metres or degrees of longitude and "
            "latitude. Set the option `coordinates` to 'metres' or 'degrees'."
        )


def on_earth(lon: Floats, lat: Floats) -> NDArray[np.bool_]:
    """False for impossible degrees, and for the (0, 0) of a receiver with no fix."""
    return np.asarray((lon >= -180) & (lon <= 360) & (abs(lat) <= 90) & ((lon != 0) | (lat != 0)))
