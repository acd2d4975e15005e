"""What every traffic file becomes."""

from dataclasses import dataclass

from vecsim.inputs.plane import Floats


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
