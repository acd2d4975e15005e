"""The points of a GeoJSON or GPX file as a table, with `lon` and `lat` columns."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError

from vecsim.errors import InputError
from vecsim.inputs.formats import import_geo
from vecsim.inputs.text import bare_name, read_bytes


def read_geojson(path: Path) -> Any:
    return _read_layer(path, "GeoJSON")


def read_gpx_waypoints(path: Path) -> Any:
    return _read_layer(path, "GPX", layer="waypoints", columns=[])


def read_gpx_tracks(path: Path) -> Any:
    """Each track is a vehicle, named after the file."""
    table = _read_layer(path, "GPX", layer="track_points", columns=["track_fid", "time"])
    if table["time"].null_count == len(table):
        raise InputError(f"{path}: it has no track points with times. A route or a waypoint is no traffic.")
    tracks, name = table["track_fid"].to_numpy(), bare_name(path)
    if tracks.min() < tracks.max():
        names = pa.array([f"{name}-{track + 1}" for track in range(tracks.max() + 1)])
        table = table.append_column("vehicle", names.take(tracks))
    return table.filter(pc.is_valid(table["time"]))


def _read_layer(path: Path, kind: str, **options: Any) -> Any:
    try:
        pyogrio = import_geo("pyogrio", kind)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    try:
        about, table = pyogrio.read_arrow(b"".join(read_bytes(path)), datetime_as_string=True, **options)
        geometry = about["geometry_name"] or "wkb_geometry"
        xs, ys = _points(path, shapely.from_wkb(table[geometry].to_numpy()))
        lon, lat = Transformer.from_crs(about["crs"], "EPSG:4326", always_xy=True).transform(xs, ys)
    except (RuntimeError, OSError, pa.ArrowException, shapely.errors.ShapelyError, ProjError) as error:
        raise InputError(f"{path}: this {kind} is cut off or damaged ({error})") from None
    table = table.select([name for name in table.column_names if name.lower() not in ("lon", "lat")])
    return table.append_column("lon", pa.array(np.ravel(lon))).append_column("lat", pa.array(np.ravel(lat)))


def _points(path: Path, shapes: Any) -> tuple[Any, Any]:
    """NaN for a feature with no geometry."""
    for row in np.flatnonzero(shapely.get_num_coordinates(shapes) > 1):
        raise InputError(
            f"{path}: feature {row + 1} is a {shapes[row].geom_type}, and only points are read. "
            "Save one point for each site, or for each fix of a vehicle with its time."
        )
    xs, ys, _, _ = shapely.bounds(shapes).T
    return xs, ys
