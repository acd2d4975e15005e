"""Figures of several panels with one legend."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vecsim_analysis.paper import label_log_axis


def new_panels(rows: int, columns: int, sharey: bool = False) -> tuple[Figure, Any]:
    figure = Figure(figsize=(2.2 + max(4.6, 3.4 * columns), 0.4 + 2.8 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, sharey=sharey, squeeze=False)


def log_scale(axes: Axes, means: "pd.Series[float]") -> None:
    axes.set(yscale="log", ylim=(means.min() / 1.5, means.max() * 1.5))
    label_log_axis(axes.yaxis, (1, 2, 5))


def share_legend(figure: Figure) -> None:
    """Replaces the legends that `draw_curves` gave each panel."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        legend = axes.get_legend()
        assert legend
        labels = [text.get_text() for text in legend.get_texts()]
        entries |= dict(zip(labels, legend.legend_handles, strict=True))
        title = legend.get_title().get_text()
        legend.remove()
    figure.legend(entries.values(), entries, title=title, loc="outside right center", frameon=False)
