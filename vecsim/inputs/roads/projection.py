"""Puts the shapes of roads on the scenario's plane."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Plane, Point

MOST_DISTORTION = 0.01


def project(
    shapes: Sequence[Sequence[Point]], crs: str, plane: Plane, offset: Point = (0.0, 0.0)
) -> list[tuple[Point, ...]]:
    """Takes points in a coordinate reference system, to which `offset` was added, through lon/lat."""
    from pyproj import Geod, Transformer

    if not shapes:
        return []
    points = np.array([point for shape in shapes for point in shape]) - offset
    lon, lat = np.array(Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(*points.T.tolist()))
    if not (np.all(abs(lon) <= 180) and np.all(abs(lat) <= 90)):
        raise InputError(f"some coordinates are no place on Earth in the network's own system, '{crs}'")
    x, y = plane.project(lon, lat)
    on_plane_m, on_earth_m = np.hypot(np.diff(x), np.diff(y)).sum(), Geod(ellps="WGS84").line_length(lon, lat)
    if not abs(on_plane_m - on_earth_m) <= MOST_DISTORTION * on_earth_m:
        raise InputError(
            f"the scenario's projection would change these roads' lengths by over {MOST_DISTORTION:.0%}. "
            "Are all its geographic inputs of the same place?"
        )
    projected = zip(x.tolist(), y.tolist(), strict=True)
    return [tuple(islice(projected, len(shape))) for shape in shapes]
