"""Figures of a summary over its swept keys: lines with intervals, and heat maps."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vecsim_analysis.caveats import COLUMNS, caveats
from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.paper import add_footnotes, label_log_axis, legend_title, paper_style
from vecsim_analysis.scales import by_setting, quantities, varied_keys
from vecsim_analysis.style import Styles, styles_of
from vecsim_analysis.tables import applies, with_interval

_MOST_PANELS = 12
_MOST_TICKS = 10
_MOST_WRITTEN = 8  # rows or columns of a heat map that shows its numbers


def sweep_figures(summary: pd.DataFrame, axes: Sequence[Sequence[str]], styles: Styles) -> dict[str, Figure]:
    """For each metric that applies: lines over the longest axis, and a heat map if there are two."""
    summary, keys = varied_keys(summary, axes)
    figures = {}
    for metric in (name for name in METRIC_LABELS if applies(summary[name])):
        if np.prod([summary[key].nunique() for key in keys[1:]]) <= _MOST_PANELS:
            figures[f"sweep-{metric}"] = sweep_lines(summary, keys[0], metric, keys[1:], styles)
        if len(keys) == 2:
            figures[f"heat-{metric}"] = heat_map(summary, keys[0], keys[1], metric, styles)
    return figures


def sweep_lines(
    summary: pd.DataFrame,
    x: str,
    metric: str = "cost",
    panels: Sequence[str] = (),
    styles: Styles | None = None,
) -> Figure:
    """A line with 95% intervals for each policy, in a panel for each setting of the keys in `panels`."""
    styles = styles or styles_of(summary)
    _check_unique(summary, [x, *panels])
    groups = by_setting(summary, panels)
    with paper_style():
        figure, grid = _panels(len(groups), height=3.4 if len(groups) == 1 else 2.8)
        lines = {}
        for axes, (setting, rows) in zip(grid, groups.items(), strict=True):
            places = _lay_out(axes, x, list(summary[x].unique()))
            for policy in (each for each in styles if each in set(rows["policy"])):
                own = rows[rows["policy"] == policy]
                own = own.assign(place=own[x].map(places)).sort_values("place")
                style = styles[policy]
                bars = axes.errorbar(own["place"], own[metric], own[f"{metric}_ci95"], capsize=2, **style)
                lines[style["label"]] = bars.lines[0]
            axes.set_title(setting.replace(", ", "\n"))
        figure.supylabel(METRIC_LABELS.get(metric, metric), fontsize="medium")
        title = legend_title(summary[f"{metric}_ci95"])
        figure.legend(lines.values(), lines, title=title, loc="outside right upper", frameon=False)
        _add_caveats(figure, summary, metric)
    return figure


def heat_map(
    summary: pd.DataFrame, x: str, y: str, metric: str = "cost", styles: Styles | None = None
) -> Figure:
    """A panel of means for each policy, on one scale that runs from dark to light."""
    styles = styles or styles_of(summary)
    _check_unique(summary, [x, y])
    across, up = summary[x].unique(), summary[y].unique()
    low, high = summary[metric].min(), summary[metric].max()
    policies = summary.groupby("policy", sort=False)
    with paper_style():
        figure, grid = _panels(policies.ngroups, height=min(4, 1.3 + 0.3 * len(up)))
        for axes, (policy, rows) in zip(grid, policies, strict=True):
            cells = rows.pivot(index=y, columns=x, values=metric).reindex(index=up, columns=across)
            image = axes.imshow(cells, cmap="cividis", vmin=low, vmax=high, origin="lower", aspect="auto")
            _name_ticks(axes.xaxis, range(len(across)), across)
            _name_ticks(axes.yaxis, range(len(up)), up)
            axes.set(title=styles[str(policy)]["label"], xlabel=x)
            axes.grid(visible=False)
            if max(cells.shape) <= _MOST_WRITTEN:
                _write_cells(axes, cells, dark_until=(low + high) / 2)
        figure.supylabel(y, fontsize="medium")
        figure.colorbar(image, ax=grid, label=METRIC_LABELS.get(metric, metric))
        _add_caveats(figure, summary, metric)
    return figure


def _add_caveats(figure: Figure, summary: pd.DataFrame, metric: str) -> None:
    if set(summary) >= COLUMNS:  # a table of the caller's own may hold only what is drawn
        add_footnotes(figure, caveats(summary, [metric]))


def _write_cells(axes: Axes, cells: pd.DataFrame, dark_until: float) -> None:
    for (row, column), mean in np.ndenumerate(cells.to_numpy(float)):
        text, ink = with_interval(mean, np.nan), "white" if mean <= dark_until else "black"
        axes.text(column, row, text, ha="center", va="center", color=ink, fontsize="x-small")


def _check_unique(summary: pd.DataFrame, keys: list[str]) -> None:
    if summary.duplicated(["policy", *keys]).any():
        raise ValueError(f"the summary varies in more than {', '.join(keys)}. Choose rows of it first.")


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = ceil(count / columns)
    figure = Figure(figsize=(max(6.4, 1.6 + 2.8 * columns), height * rows), layout="constrained")
    grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def _lay_out(axes: Axes, key: str, values: list[Any]) -> dict[Any, float]:
    """Where each value goes: to scale if all are numbers in one unit, and else evenly in their order."""
    if (scale := quantities(values)) is None:
        _name_ticks(axes.xaxis, range(len(values)), values)
        axes.set_xlabel(key)
        return {value: place for place, value in enumerate(values)}
    numbers = scale.numbers
    if scale.logarithmic:
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
    elif len(numbers) <= _MOST_TICKS and np.diff(sorted(numbers)).min(initial=np.inf) > np.ptp(numbers) / 12:
        axes.set_xticks(numbers)
    axes.set_xlabel(scale.label(key))
    return dict(zip(values, numbers, strict=True))


def _name_ticks(axis: Any, places: range, values: Any) -> None:
    every = ceil(len(places) / _MOST_TICKS)
    names = [str(value)[:40] for value in values[::every]]
    crowded = axis.axis_name == "x" and sum(map(len, names)) > 30
    axis.set_ticks(places[::every], names, **({"rotation": 30, "ha": "right"} if crowded else {}))
