"""The positions of fixed nodes, from a table with one site in each row."""

from math import isclose
from pathlib import Path

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats, Plane
from vecsim.inputs.tables import Columns, read_table
from vecsim.inputs.tables.positions import (
    POSITION_ROLES,
    check_coordinates,
    on_earth,
    position_roles,
    require_metres,
)

MAX_SITES = 1_000_000


def read_sites(
    path: Path, plane: Plane, *, columns: Columns = None, coordinates: str | None = None
) -> tuple[Floats, Floats]:
    """x and y in metres, in file order."""
    check_coordinates(path, coordinates)
    xs, ys, unit = np.empty(0), np.empty(0), None
    for rows in read_table(path, POSITION_ROLES, columns):
        east, north, unit = position_roles(rows, columns, coordinates)
        x, y = rows.numbers(east), rows.numbers(north)
        if unit == "degrees":
            for row in np.flatnonzero(~on_earth(x, y)):
                problem = (
                    f"at longitude {x[row]:g} is no real position. Is it missing, or are the two swapped"
                )
                raise rows.error(row, north, f"{problem}? Correct the row or the option `columns`")
        xs, ys = np.append(xs, x), np.append(ys, y)
        if len(xs) > MAX_SITES:
            raise InputError(f"{path}: there are more sites than the limit of {MAX_SITES:,}.")
    if not len(xs):
        raise InputError(f"{path}: there are no sites in the file.")
    if _is_total(xs) and _is_total(ys):
        raise InputError(
            f"{path}: the last row is the sum of the others. Remove it, or move it up if it is a site."
        )
    if unit is None:
        require_metres(path, xs, ys)
    if unit == "degrees":
        xs, ys = plane.project(xs, ys)
        if not np.isfinite([xs, ys]).all():
            raise InputError(
                f"{path}: the sites are too far from the scenario's other inputs to share a map."
            )
    return xs, ys


def _is_total(values: Floats) -> bool:
    """Among four sites or fewer it may be chance, as with the corners of a square."""
    return len(values) > 4 and values[-1] != 0 and isclose(values[-1], values[:-1].sum(), rel_tol=1e-6)
