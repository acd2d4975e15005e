"""Traffic as a DataFrame."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vecsim.errors import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.traffic.area import Box
from vecsim.inputs.traffic.load import load_traffic


def read_traffic(
    path: str | PathLike[str], *, area: Mapping[str, Sequence[float]] | None = None, **options: Any
) -> pd.DataFrame:
    """One row for each sample, by time and then by first appearance: vehicle, time_s, x_m, y_m.

    The options are columns, units, coordinates, axis_order, date_format, frame_rate, interval_s, sheet,
    setdest, start, end, area, max_gap_s and max_speed_mps. Whatever was dropped is told in warnings.
    """
    plane = Plane()
    box = None if area is None else Box.on(plane, area)
    traffic = load_traffic(Path(path), plane, **options)
    if box:
        if plane.projections == 1:  # the box and the traffic are not of one kind
            raise InputError(
                f"{path}: give `area` as lon and lat for a file in degrees, and else as x and y."
            )
        traffic = box.crop(traffic)
    for note in traffic.notes:
        warnings.warn(note, stacklevel=2)
    vehicles = traffic.vehicles
    names = np.array([vehicle.name for vehicle in vehicles], dtype=object)
    frame = pd.DataFrame(
        {
            "vehicle": names.repeat([len(vehicle.times) for vehicle in vehicles]),
            "time_s": np.concatenate([vehicle.times for vehicle in vehicles]),
            "x_m": np.concatenate([vehicle.xs for vehicle in vehicles]),
            "y_m": np.concatenate([vehicle.ys for vehicle in vehicles]),
        }
    )
    return frame.sort_values("time_s", kind="stable", ignore_index=True)
