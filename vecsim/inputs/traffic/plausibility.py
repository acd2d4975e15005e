"""Refusing a reading that no road traffic could give, where nothing stated the units."""

from collections.abc import Iterable

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.traffic.recording import Recording
from vecsim.inputs.traffic.tracks import Track, leg_speeds

LEAST_STEP_S = 0.009  # the fastest receivers report 100 times a second
LEAST_TOP_SPEED_MPS = 0.5  # a third of walking pace
MOST_TYPICAL_SHARE = 0.65  # of the greatest believable speed: 45 m/s by default
_MOST_LEGS = 200_000  # are enough to judge by


def check_units(recording: Recording, tracks: Iterable[Track], step: float, max_speed_mps: float) -> None:
    if not recording.clock.stated and 0 < step < LEAST_STEP_S:
        raise InputError(
            f"{recording.path}: fixes come every {step:g} s, so the times look like days, as a spreadsheet "
            "counts them. State the unit of time, such as 'd' or 's', with the option `units`."
        )
    stated = {"times are seconds": recording.clock.stated, "positions are metres": recording.unit}
    if not (assumed := [what for what in stated if not stated[what]]):
        return
    speeds = np.concatenate([[], *map(leg_speeds, tracks)])
    speeds = speeds[:: len(speeds) // _MOST_LEGS + 1]
    if not speeds.any():  # parked vehicles are parked in any unit
        return
    if (top := np.quantile(speeds[speeds > 0], 0.99, method="lower")) < LEAST_TOP_SPEED_MPS:
        reading = f"hardly any vehicle goes over {top:.2g} m/s"
        causes = "Are the times in milliseconds or frames?"
    elif (typical := np.quantile(speeds, 0.5, method="lower")) > MOST_TYPICAL_SHARE * max_speed_mps:
        reading = f"the typical speed is {typical:,.0f} m/s"
        causes = "Are the positions in feet or the times in minutes, or is the vehicle column wrong?"
    else:
        return
    raise InputError(
        f"{recording.path}: if {' and '.join(assumed)}, {reading}. {causes} "
        "State the units with the option `units`, or set `frame_rate`. A stated unit is always believed."
    )
