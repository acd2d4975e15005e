"""The one x-y plane, in metres, that all geographic inputs of a scenario share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Point = tuple[float, float]


def corners_of(xs: Floats, ys: Floats) -> tuple[Point, Point]:
    """The south-west and north-east corner of the box round some points."""
    return (float(xs.min()), float(ys.min())), (float(xs.max()), float(ys.max()))


class Plane:
    """The first geographic input fixes the projection, and every later one is put on it."""

    def __init__(self) -> None:
        self._projection: Any = None
        self._offset = (0.0, 0.0)
        self.projections = 0  # how many inputs in degrees have been put on it
        self.is_sumos = False  # a SUMO network fixed it, so inputs in metres have a place on Earth

    @property
    def fixed(self) -> bool:
        return self._projection is not None

    def fix(self, projection: str, offset: tuple[float, float] = (0.0, 0.0)) -> None:
        """Takes a PROJ string, and the offset to add after projecting, as a SUMO network gives them."""
        from pyproj import Proj

        self._projection, self._offset = Proj(projection), offset

    def project(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        if not self.fixed:
            # Centred on the data, so that distances across a city are true to a few parts in a million.
            middle = (len(lon) - 1) // 2
            centre_lon, centre_lat = (np.partition(each, middle)[middle] for each in (lon, lat))
            self.fix(f"+proj=aeqd +lon_0={centre_lon} +lat_0={centre_lat} +datum=WGS84")
        self.projections += 1
        x, y = self._projection(lon, lat)
        return x + self._offset[0], y + self._offset[1]

    def unproject(self, xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
        lon, lat = self._projection(xs - self._offset[0], ys - self._offset[1], inverse=True)
        return lon, lat
