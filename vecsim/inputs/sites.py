"""The positions of fixed nodes, from a table with one site in each row."""

from pathlib import Path
from typing import Any

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats, Plane
from vecsim.inputs.positions import POSITION_ROLES, PositionOptions, on_earth, read_positions, require_metres
from vecsim.inputs.tables import read_table

MAX_SITES = 1_000_000


def read_sites(path: Path, plane: Plane, **given: Any) -> tuple[Floats, Floats]:
    """x and y in metres, in file order. A site too far away for the plane is not finite."""
    (options := PositionOptions(**given)).check(path)
    xs, ys, unit = np.empty(0), np.empty(0), None
    for rows in read_table(path, POSITION_ROLES, options):
        x, y, unit, roles, of_rows = read_positions(rows, options)
        if of_rows is not None:
            rows.refuse(np.bincount(of_rows) > 1, "position", "holds several points, and a site has one")
        if unit == "degrees":
            problem = "is part of no real position. Is it missing, or are longitude and latitude swapped"
            rows.refuse(~on_earth(x, y), roles[-1], f"{problem}? Correct the row or the option `columns`")
        rows.refuse(~np.isfinite(x + y), roles[-1], "is part of no finite position")
        xs, ys = np.append(xs, x), np.append(ys, y)
        if len(xs) > MAX_SITES:
            raise InputError(f"{path}: there are more sites than the limit of {MAX_SITES:,}.")
    if not len(xs):
        raise InputError(f"{path}: there are no sites in the file.")
    if unit is None:
        require_metres(path, xs, ys)
    return plane.project(xs, ys) if unit == "degrees" else (xs, ys)
