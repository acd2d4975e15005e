"""What every traffic file becomes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from vecsim.inputs.plane import Floats, Point, corners_of

TIME_DIGITS = 6  # of a second: a Unix time as a float is good to a microsecond


@dataclass(frozen=True, eq=False)
class Trajectory:
    """During a stay, a vehicle moves in straight lines between its samples, and halts at the last."""

    name: str
    times: Floats  # strictly rising
    xs: Floats
    ys: Floats
    stays: tuple[tuple[float, float], ...]  # sorted, disjoint [enter, leave)


@dataclass(frozen=True, eq=False)
class Traffic:
    duration_s: float  # the time of the last step
    vehicles: list[Trajectory]  # by first appearance, then by name
    notes: list[str]  # what was dropped or assumed
    path: Path
    step_s: float  # the usual time between samples; 0 if they are waypoints
    starts_at: str  # the file's own time at time 0, in words
    columns: str  # those of a table that were read, in words

    @cached_property
    def corners(self) -> tuple[Point, Point]:
        return corners_of(*self._positions())

    def probes(self, count: int) -> list[Point]:
        """The positions of this many samples, spread evenly over all."""
        xs, ys = self._positions()
        return [(xs[row], ys[row]) for row in np.linspace(0, len(xs) - 1, count, dtype=int)]

    def _positions(self) -> tuple[Floats, Floats]:
        return np.concatenate([v.xs for v in self.vehicles]), np.concatenate([v.ys for v in self.vehicles])
