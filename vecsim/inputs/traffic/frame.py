"""Traffic as a DataFrame."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vecsim.inputs.plane import Plane
from vecsim.inputs.traffic.load import load_traffic


def read_traffic(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """One row for each sample, by time and then by first appearance: vehicle, time_s, x_m, y_m.

    The options are columns, coordinates, start, end, max_gap_s, max_speed_mps and date_format.
    Whatever was dropped is told in warnings.
    """
    traffic = load_traffic(Path(path), Plane(), **options)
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
