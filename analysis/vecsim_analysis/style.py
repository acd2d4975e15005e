"""How each policy is drawn, in figures and in the report: readable in grey and by the colour-blind."""

from itertools import cycle
from typing import Any

import pandas as pd

from vecsim_analysis.labels import policy_label

Styles = dict[str, dict[str, Any]]  # Matplotlib line properties by policy

# The "colorblind" palette of seaborn.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"
BROWN, PINK, GREY, YELLOW, SKY = "#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"
_COLOURS = BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY
_MARKERS = "os^DvPX<>"


def line_styles(oracles: dict[str, bool]) -> Styles:
    """A label, colour and marker for each policy. Oracles are dashed, and the first of them is black."""
    colours, styles = cycle(_COLOURS), {}
    black = next((policy for policy, oracle in oracles.items() if oracle), None)
    for (policy, oracle), marker in zip(oracles.items(), cycle(_MARKERS)):
        styles[policy] = {
            "label": policy_label(policy, oracle),
            "color": "#000000" if policy == black else next(colours),
            "linestyle": "--" if oracle else "-",
            "marker": marker,
        }
    return styles


def styles_of(summary: pd.DataFrame) -> Styles:
    return line_styles(dict(zip(summary["policy"], summary["oracle"], strict=True)))
