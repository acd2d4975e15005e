"""The box that a scenario's traffic and sites are cropped to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from numpy.typing import NDArray

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats, Plane
from vecsim.inputs.traffic.tracks import Stays
from vecsim.inputs.traffic.types import TIME_DIGITS, Traffic, Trajectory


@dataclass(frozen=True)
class Box:
    """On a plane, with its sides along x and y, or else along meridians and parallels."""

    plane: Plane
    bounds: Floats  # a row for east and one for north, each with the least and the greatest
    in_degrees: bool

    @classmethod
    def on(cls, plane: Plane, sides: Mapping[str, Sequence[float]]) -> "Box":
        """A box in degrees centres the plane on itself, unless the roads have fixed that."""
        in_degrees = set(sides) == {"lon", "lat"}
        if not in_degrees and set(sides) != {"x", "y"}:
            raise InputError(
                "`area` needs either lon and lat, or x and y, each with its least and greatest value."
            )
        pairs = [sides[axis] for axis in (("lon", "lat") if in_degrees else ("x", "y"))]
        if not all(np.shape(pair) == (2,) and -inf < pair[0] < pair[1] < inf for pair in pairs):
            raise InputError("each side of `area` needs two numbers, with the smaller one first.")
        bounds = np.array(pairs, dtype=float)
        if in_degrees:
            if abs(bounds[0]).max() > 180 or abs(bounds[1]).max() > 90:
                raise InputError(
                    "`area` needs longitudes within ±180 and latitudes within ±90. Are they swapped?"
                )
            plane.project(*bounds.mean(axis=1, keepdims=True))
        return cls(plane, bounds, in_degrees)

    def outline(self) -> Floats:
        """Its corners on the plane, one in each row."""
        east, north = self.bounds[0, [0, 1, 1, 0]], self.bounds[1, [0, 0, 1, 1]]
        return np.column_stack(self.plane.project(east, north) if self.in_degrees else (east, north))

    def holds(self, xs: Floats, ys: Floats) -> NDArray[np.bool_]:
        return self._holds(self._own_axes(xs, ys))

    def crop(self, traffic: Traffic) -> Traffic:
        """A vehicle enters and leaves where its way crosses the edge."""
        vehicles = [cropped for vehicle in traffic.vehicles if (cropped := self._cropped(vehicle))]
        if not vehicles:
            raise InputError(
                f"{traffic.path}: no vehicle comes into the `area`.{self.hint(*traffic.corners)}"
            )
        notes = list(traffic.notes)
        if outside := len(traffic.vehicles) - len(vehicles):
            notes.append(f"{traffic.path}: vehicles dropped for never being in the area: {outside:,}.")
        return replace(traffic, vehicles=sorted(vehicles, key=lambda v: (v.times[0], v.name)), notes=notes)

    def hint(self, *corners: tuple[float, float]) -> str:
        """Where the data are instead."""
        (west, east), (south, north) = self._own_axes(*np.array(corners).T)
        x, y, unit = ("lon", "lat", "") if self.in_degrees else ("x", "y", " m")
        return f" The file covers about {x} {west:g} to {east:g}{unit} and {y} {south:g} to {north:g}{unit}."

    def _own_axes(self, xs: Floats, ys: Floats) -> Floats:
        return np.array(self.plane.unproject(xs, ys) if self.in_degrees else (xs, ys))

    def _holds(self, points: Floats) -> NDArray[np.bool_]:
        slack = 1e-10 if self.in_degrees else 0.0  # a point on the edge comes back from the plane a hair off
        within = (points >= self.bounds[:, :1] - slack) & (points <= self.bounds[:, 1:] + slack)
        return np.asarray(within.all(axis=0))

    def _cropped(self, vehicle: Trajectory) -> Trajectory | None:
        points = self._own_axes(vehicle.xs, vehicle.ys)
        if self._holds(points).all():
            return vehicle
        if not (stays := _overlaps(list(vehicle.stays), self._visits(vehicle.times, points))):
            return None
        edges, times = np.ravel(stays), vehicle.times
        at = np.union1d(times[np.searchsorted(edges, times) % 2 == 1], edges[np.isfinite(edges)])
        xs, ys = (np.interp(at, times, values) for values in (vehicle.xs, vehicle.ys))
        return Trajectory(vehicle.name, at, xs, ys, tuple(stays))

    def _visits(self, times: Floats, points: Floats) -> Stays:
        """When a track is inside. Each leg is cut to the part that lies between both pairs of sides."""
        inside, starts, moves = self._holds(points), points[:, :-1], np.diff(points)
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = ((self.bounds[:, [side]] - starts) / moves for side in (0, 1))
        # NaN is a leg along a side, which that pair of sides does not cut.
        enter = np.nan_to_num(np.minimum(low, high), nan=0).max(axis=0).clip(0, 1)
        leave = np.nan_to_num(np.maximum(low, high), nan=1).min(axis=0).clip(0, 1)
        enter[inside[:-1]], leave[inside[1:]] = 0, 1
        legs = np.round(times[:-1] + np.array([enter, leave]) * np.diff(times), TIME_DIGITS).T[enter < leave]
        visits: Stays = []
        for since, until in [*legs.tolist(), *([(float(times[-1]), inf)] if inside[-1] else [])]:
            visits.append((visits.pop()[0] if visits and visits[-1][1] >= since else since, until))
        return visits


def _overlaps(ones: Stays, others: Stays) -> Stays:
    both = []
    while ones and others:
        (one_enters, one_leaves), (other_enters, other_leaves) = ones[-1], others[-1]
        both.append((max(one_enters, other_enters), min(one_leaves, other_leaves)))
        (ones if one_enters > other_enters else others).pop()
    return [(enter, leave) for enter, leave in reversed(both) if enter < leave]
