"""A study's figures: the policies side by side, their course over time, and what they logged."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vecsim_analysis.caveats import caveats
from vecsim_analysis.curves import Chunks, Curves, logged, over_the_runs, time_curves, unlogged_runs
from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.metrics import MOST_CHANGES
from vecsim_analysis.paper import add_footnotes, legend_title, paper_style
from vecsim_analysis.style import Styles
from vecsim_analysis.tables import ranked


def study_figures(
    summary: pd.DataFrame, over_time: pd.DataFrame, changes_s: list[float], log: Chunks, styles: Styles
) -> dict[str, Figure]:
    """Those that apply, by a name that is safe for a file. At `changes_s`, nodes enter or leave."""
    if not summary["tasks"].any():
        return {}
    with paper_style():
        figures = _over_time(over_time, changes_s, styles)
        for metric, figure in figures.items():
            add_footnotes(figure, caveats(summary, [metric]))
        if summary["cost"].notna().any():
            figures["comparison"] = _comparison(summary, styles)
        runs = summary.set_index("policy")["runs"].to_dict()
        for number, curves in enumerate(logged(log)):
            stem = "log-" + re.sub(r"[^a-z0-9_]+", "-", curves.y_label.lower())[:60]
            figures[f"{stem}-{number}" if stem in figures else stem] = figure = _figure_of(curves, styles)
            add_footnotes(figure, [*caveats(summary, []), unlogged_runs(curves, runs)])
    return figures


def _comparison(summary: pd.DataFrame, styles: Styles) -> Figure:
    metrics = {
        name: METRIC_LABELS[name] for name in ("cost", "system_latency_s") if summary[name].notna().any()
    }
    rows = ranked(summary)
    colours = [styles[policy]["color"] for policy in rows["policy"]]
    figure = Figure(figsize=(6.4, 1.2 + 0.3 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, (name, label) in zip(panels, metrics.items(), strict=True):
        halves = rows[f"{name}_ci95"]
        axes.barh(range(len(rows)), rows[name], xerr=halves, color=colours, ecolor="0.35", capsize=2)
        axes.set_xlabel(label)
        axes.set_title(legend_title(halves), loc="right", fontsize="small")
        axes.grid(visible=False, axis="y")
    panels[0].set_yticks(range(len(rows)), [styles[policy]["label"] for policy in rows["policy"]])
    panels[0].set_ylim(len(rows) - 0.4, -0.6)  # a policy with no bar keeps its row
    add_footnotes(figure, caveats(summary, metrics))
    return figure


def _over_time(bins: pd.DataFrame, changes_s: list[float], styles: Styles) -> dict[str, Figure]:
    start, end = bins["start_s"].min(), bins["end_s"].max()
    figures = {metric: _figure_of(curves, styles) for metric, curves in time_curves(bins).items()}
    for metric, figure in figures.items():
        [axes] = figure.axes
        axes.set_xlim(start, end)
        mark_periods(axes, changes_s, start, end)
        if metric == "optimal_share":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(0, 1.02)
        else:
            fit_to_means(axes)
    return figures


def _figure_of(curves: Curves, styles: Styles) -> Figure:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    draw_curves(figure.add_subplot(xlabel=curves.x_label, ylabel=curves.y_label), curves.values, styles)
    return figure


def draw_curves(axes: Axes, values: "pd.Series[float]", styles: Styles) -> None:
    """A line and a 95% band for each policy, from values indexed by policy, run and x."""
    means, intervals = over_the_runs(values)
    means = means[np.isfinite(means)]
    drawn = [policy for policy in styles if policy in means.index]
    for number, policy in enumerate(drawn):
        x, mean = means[policy].index.to_numpy(), means[policy].to_numpy()
        half, style = intervals[policy].loc[x].to_numpy(), styles[policy]
        every = max(1, len(x) // 5)
        # Staggered markers keep policies with equal curves visible.
        axes.plot(x, mean, markevery=(number % every, every), mec="white", mew=0.75, **style)
        axes.fill_between(x, mean - half, mean + half, color=style["color"], alpha=0.15, lw=0)
    labels = [styles[policy]["label"] for policy in drawn]  # given, as Matplotlib would skip a leading _
    title = legend_title(intervals)
    axes.legend(axes.lines, labels, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def fit_to_means(axes: Axes) -> None:
    """A band from two or three runs can be so wide that it would flatten every curve."""
    means = np.concatenate([line.get_ydata() for line in axes.lines if line.get_marker() != "None"])
    low, high = axes.get_ylim()
    room = np.ptp(means) / 2 or abs(means[0]) or 1
    axes.set_ylim(
        max(low, means.min() - room, min(0, means.min()) - room / 25), min(high, means.max() + room)
    )


def mark_periods(axes: Axes, changes: list[float], start: float, end: float) -> None:
    """A period is a stretch in which nobody enters or leaves."""
    if not 0 < len(changes) < MOST_CHANGES:
        return
    for time in changes:
        axes.axvline(time, color="0.4", linestyle=":", linewidth=0.9, zorder=1)
    for number, (left, right) in enumerate(pairwise([start, *changes, end]), start=1):
        if right - left > (end - start) / 9:
            position = axes.get_xaxis_transform()
            axes.text(
                (left + right) / 2, 1.02, f"Period {number}", ha="center", color="0.3", transform=position
            )
