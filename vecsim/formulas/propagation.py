"""3GPP path loss on numpy arrays: TR 37.885 between vehicles, and TR 38.901 to a mast.

Distances and heights are in metres, frequencies in GHz and losses in dB. `d2` runs along the ground.
"""

from typing import Any

import numpy as np
from numpy import exp, log10, pi

Values = Any  # a float, or an array of them

LEAST_V2V_M, LEAST_MAST_M, FARTHEST_M = 1.0, 10.0, 5000.0
CAR_HEIGHT_M, TRUCK_HEIGHT_M = 1.6, 3.0
HALF_STREET_M = 10.0  # on a grid, nodes this near to the middle of one street have no building between them
STATE_CELL_M = 50.0  # a link keeps its line of sight, or its lack of one, over such a distance
_BUILDINGS_M, _STREET_M = 5.0, 20.0  # the rural model's usual height and width
_LIGHT_MPS = 3e8  # as the reports round it


def v2v_los_probability(d2: Values, highway: bool) -> Values:
    if not highway:
        return np.minimum(1, 1.05 * exp(-0.0114 * d2))
    return np.clip(
        np.where(d2 <= 475, 2.1013e-6 * d2**2 - 0.002 * d2 + 1.0193, 0.54 - 0.001 * (d2 - 475)), 0, 1
    )


def v2v_loss(d2: Values, f: Values, h1: Values, h2: Values, nlos: Values, highway: bool) -> Values:
    """`nlos` means that a building is in the way. A vehicle in the way adds `blockage_loss` instead."""
    log_d3 = log10(np.maximum(np.hypot(d2, h1 - h2), LEAST_V2V_M))
    clear = 32.4 + 20 * log_d3 + 20 * log10(f) if highway else 38.77 + 16.7 * log_d3 + 18.2 * log10(f)
    return np.where(nlos, 36.85 + 30 * log_d3 + 18.9 * log10(f), clear)


def blockage_loss(d2: Values, h1: Values, h2: Values, blocker_m: Values, normal: Values) -> Values:
    """A normal draw in dB, clipped at 0, from a standard normal number."""
    growth = np.maximum(0, 15 * log10(np.maximum(np.hypot(d2, h1 - h2), LEAST_V2V_M)) - 41)
    loss = growth + np.where(np.maximum(h1, h2) < blocker_m, 9 + 4.5 * normal, 5 + 4 * normal)
    return np.where(np.minimum(h1, h2) > blocker_m, 0, np.maximum(0, loss))


def mast_los_probability(d2: Values, macro: bool) -> Values:
    """For a terminal up to 13 m high."""
    near = 18 / np.maximum(d2, 18)
    return near + exp(-d2 / (63 if macro else 36)) * (1 - near)


def mast_loss(d2: Values, f: Values, h_mast: Values, h_terminal: Values, nlos: Values, macro: bool) -> Values:
    """Urban macro (UMa), or else the street canyon (UMi)."""
    d2, rise = np.maximum(d2, LEAST_MAST_M), h_mast - h_terminal
    log_d3, log_f = log10(np.hypot(d2, rise)), log10(f)
    breakpoint_m = 4 * (h_mast - 1) * (h_terminal - 1) * f * 1e9 / _LIGHT_MPS
    base, slope, bend = (28.0, 22, 9) if macro else (32.4, 21, 9.5)
    beyond = 40 * log_d3 - bend * log10(breakpoint_m**2 + rise**2)
    clear = base + 20 * log_f + np.where(d2 <= breakpoint_m, slope * log_d3, beyond)
    if macro:
        blocked = 13.54 + 39.08 * log_d3 + 20 * log_f - 0.6 * (h_terminal - 1.5)
    else:
        blocked = 22.4 + 35.3 * log_d3 + 21.3 * log_f - 0.3 * (h_terminal - 1.5)
    return np.where(nlos, np.maximum(clear, blocked), clear)


def rural_los_probability(d2: Values) -> Values:
    return np.minimum(1, exp(-(d2 - 10) / 1000))


def rural_breakpoint(f: Values, h_mast: Values, h_terminal: Values) -> Values:
    return 2 * pi * h_mast * h_terminal * f * 1e9 / _LIGHT_MPS


def rural_loss(d2: Values, f: Values, h_mast: Values, h_terminal: Values, nlos: Values) -> Values:
    """Rural macro (RMa)."""
    d2, h = np.maximum(d2, LEAST_MAST_M), _BUILDINGS_M
    d3, breakpoint_m = np.hypot(d2, h_mast - h_terminal), rural_breakpoint(f, h_mast, h_terminal)
    near = np.where(d2 <= breakpoint_m, d3, breakpoint_m)
    clutter = (0.03 * log10(near) - 0.044) * h**1.72 + 0.002 * log10(h) * near
    clear = 20 * log10(40 * pi * near * f / 3) + clutter + 40 * log10(d3 / near)
    heights = (24.37 - 3.7 * (h / h_mast) ** 2) * log10(h_mast) + 3.2 * log10(11.75 * h_terminal) ** 2 - 4.97
    at_1km = 161.04 - 7.1 * log10(_STREET_M) + 7.5 * log10(h) + 20 * log10(f) - heights
    blocked = at_1km + (43.42 - 3.1 * log10(h_mast)) * (log10(d3) - 3)
    return np.where(nlos, np.maximum(clear, blocked), clear)
