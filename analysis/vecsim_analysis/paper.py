"""Matplotlib figures that are fit for a paper."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from textwrap import wrap
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, NullFormatter

_DPI = 200
_SETTINGS: dict[Any, Any] = {
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "white"),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], "0.15"),
    **dict.fromkeys(["font.size", "axes.titlesize"], 9.6),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 8.8),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "xtick.bottom", "ytick.left"], False),
    "axes.axisbelow": True,
    "axes.edgecolor": "0.8",
    "axes.grid": True,
    "axes.linewidth": 1,
    "grid.color": "0.92",
    "lines.linewidth": 1.2,
    "lines.markersize": 4.8,
    "lines.solid_capstyle": "round",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a policy's name is text, even with dollar signs in it
}


def paper_style() -> AbstractContextManager[None]:
    return mpl.rc_context(_SETTINGS)


def label_log_axis(axis: Axis, steps: tuple[float, ...] = (1,)) -> None:
    """Plain numbers at these multiples of powers of ten, as Matplotlib's own labels need math text."""
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def legend_title(intervals: "pd.Series[float]") -> str:
    return "Mean, 95% interval" if intervals.notna().any() else "One run"


def add_footnotes(figure: Figure, notes: Iterable[str]) -> None:
    """A figure travels without the tables, so it carries its own caveats. It grows to hold them."""
    width, height = figure.get_size_inches()
    if lines := [line for note in notes for line in wrap(note, int(18 * width))]:
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=6.7, color="0.3")
        figure.set_size_inches(width, height + 0.12 * len(lines))


def save_figure(figure: Figure, stem: Path) -> None:
    with paper_style():
        figure.set_dpi(_DPI)
        # Left to savefig, the layout would be worked out for each file, with a trial drawing as well.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(f"{stem}.png", dpi=_DPI)
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
