"""The look of every figure: fit for a paper, and readable in grey and by the colour-blind."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from vecsim_analysis.labels import policy_label

Styles = dict[str, dict[str, Any]]  # Matplotlib line properties by policy

_MARKERS = "os^DvPX<>"
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a policy's name is text, even with dollar signs in it
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "grid.color": "0.92",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def paper_style() -> Iterator[None]:
    with mpl.rc_context({**sns.axes_style("whitegrid"), **sns.plotting_context("paper"), **_SETTINGS}):
        yield


def new_axes() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    return figure, figure.add_subplot()


def label_log_axis(axis: Axis, steps: tuple[float, ...] = (1,)) -> None:
    """Plain numbers at these multiples of powers of ten, as Matplotlib's own labels need math text."""
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def line_styles(oracles: dict[str, bool]) -> Styles:
    """A label, colour and marker for each policy. Oracles are dashed, and the first of them is black."""
    colours, styles = cycle(sns.color_palette("colorblind")), {}
    black = next((policy for policy, oracle in oracles.items() if oracle), None)
    for (policy, oracle), marker in zip(oracles.items(), cycle(_MARKERS)):
        styles[policy] = {
            "label": policy_label(policy, oracle),
            "color": "black" if policy == black else next(colours),
            "linestyle": "--" if oracle else "-",
            "marker": marker,
        }
    return styles


def styles_of(summary: pd.DataFrame) -> Styles:
    return line_styles(dict(zip(summary["policy"], summary["oracle"], strict=True)))


def legend_title(intervals: "pd.Series[float]") -> str:
    return "Mean, 95% interval" if intervals.notna().any() else "One run"


def save_figure(figure: Figure, stem: Path) -> None:
    with paper_style():
        figure.savefig(f"{stem}.png", dpi=200)
        figure.set_layout_engine("none")  # the layout is settled, and takes as long as the drawing
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
