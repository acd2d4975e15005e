"""A path-loss model. Under [radio]: path_loss = { use = "two_slope.py", breakpoint_m = 80 }"""

from vecsim import PathLoss


class TwoSlope(PathLoss):
    """Falls with the square of the distance up to a breakpoint, and with its fourth power beyond."""

    def __init__(self, gain_at_1m: float = 1e-4, breakpoint_m: float = 100.0) -> None:
        self.gain_at_1m, self.breakpoint_m = gain_at_1m, breakpoint_m

    def gain(self, distance_m: float) -> float:
        return self.gain_at_1m / distance_m**2 * min(1.0, self.breakpoint_m / distance_m) ** 2
