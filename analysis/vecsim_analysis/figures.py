"""A study's figures: the policies side by side, their course over time, and what they logged."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vecsim_analysis.metrics import RUN, counted
from vecsim_analysis.statistics import mean_and_interval
from vecsim_analysis.style import Styles, line_styles, new_axes, paper_style

_BINS = 40
_MOST_POINTS = 200  # a longer logged series is averaged in bins
_MOST_PERIODS = 8  # with more changes than this, marks would hide the curves


def study_figures(
    summary: pd.DataFrame, tasks: pd.DataFrame, presence: pd.DataFrame, log: pd.DataFrame
) -> dict[str, Figure]:
    """Those that apply, by a name that is safe for a file."""
    tasks = counted(tasks)
    if tasks.empty:
        return {}
    styles = line_styles(dict(zip(summary["policy"], summary["oracle"], strict=True)))
    with paper_style():
        figures = _over_time(tasks, presence, styles) if tasks["created_s"].nunique() > 1 else {}
        figures["comparison"] = _comparison(summary, styles)
        for number, (name, rows) in enumerate(log.groupby("name", sort=False)):
            stem = "log-" + re.sub(r"[^a-z0-9_]+", "-", str(name).lower())[:60]
            figures[f"{stem}-{number}" if stem in figures else stem] = _logged(str(name), rows, styles)
    return figures


def _comparison(summary: pd.DataFrame, styles: Styles) -> Figure:
    metrics = {"cost": "Mean cost per task", "system_latency_s": "System latency (s)"}
    metrics = {name: label for name, label in metrics.items() if summary[name].notna().any()}
    ranked = summary.sort_values("cost", kind="stable")
    figure = Figure(figsize=(6.4, 1 + 0.3 * len(ranked)), layout="constrained")
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, (name, label) in zip(panels, metrics.items(), strict=True):
        colours = [styles[policy]["color"] for policy in ranked["policy"]]
        axes.barh(
            range(len(ranked)),
            ranked[name],
            xerr=ranked[f"{name}_ci95"],
            color=colours,
            ecolor="0.35",
            capsize=2,
        )
        axes.set_xlabel(label)
        axes.grid(visible=False, axis="y")
    panels[0].set_yticks(range(len(ranked)), [styles[policy]["label"] for policy in ranked["policy"]])
    panels[0].invert_yaxis()
    return figure


def _logged(name: str, rows: pd.DataFrame, styles: Styles) -> Figure:
    axis, label = ("step", "Step") if rows["step"].notna().any() else ("time_s", "Time (s)")
    x = rows[axis]
    if x.nunique() > _MOST_POINTS:
        edges = _bin_edges(x)
        x = pd.Series(edges[np.searchsorted(edges, x.fillna(edges[0]), side="right") - 1], x.index).where(
            x.notna()
        )
    figure, axes = new_axes()
    draw_curves(axes, rows.assign(x=x).groupby([*RUN, "x"])["value"].mean(), styles)
    axes.set(xlabel=label, ylabel=name)
    return figure


def _over_time(tasks: pd.DataFrame, presence: pd.DataFrame, styles: Styles) -> dict[str, Figure]:
    per_run = len(tasks) // tasks.groupby(RUN).ngroups
    edges = _bin_edges(tasks["created_s"], min(_BINS, max(4, per_run // 5)))  # few bins should be empty
    bins = np.searchsorted(edges, tasks["created_s"], side="right") - 1
    binned = tasks.assign(bin=bins).groupby([*RUN, "bin"], sort=False)
    middles = (edges[:-1] + edges[1:]) / 2
    curves = {"cost": (binned["cost"].mean(), middles, "Mean cost per task")}
    if tasks["regret"].notna().any():
        curves["regret"] = (_running_total(binned["regret"].sum(min_count=1)), edges[1:], "Cumulative regret")
        curves["optimal_share"] = (binned["optimal"].mean(), middles, "Optimal choices")
    figures = {}
    for name, (values, times, label) in curves.items():
        figures[name], axes = new_axes()
        draw_curves(axes, values.dropna().rename(index=dict(enumerate(times)), level="bin"), styles)
        axes.set(xlabel="Time (s)", ylabel=label, xlim=(edges[0], edges[-1]))
        _mark_periods(axes, presence, edges[0], edges[-1])
        if name == "optimal_share":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(0, 1.02)
        else:
            _fit_to_means(axes)
    return figures


def draw_curves(axes: Axes, values: "pd.Series[float]", styles: Styles) -> None:
    """A line and a 95% band for each policy, from values indexed by policy, run and x."""
    means, intervals = mean_and_interval(values.groupby(level=[0, 2]))
    drawn = [policy for policy in styles if policy in means.index]
    for number, policy in enumerate(drawn):
        mean, half = means[policy], intervals[policy]
        every = max(1, len(mean) // 5)
        # Staggered markers keep policies with equal curves visible.
        marks = (number % every, every)
        sns.lineplot(
            x=mean.index.to_numpy(),
            y=mean.to_numpy(),
            ax=axes,
            estimator=None,
            legend=False,
            markevery=marks,
            **styles[policy],
        )
        axes.fill_between(
            mean.index, mean - half, mean + half, color=styles[policy]["color"], alpha=0.15, lw=0
        )
    labels = [styles[policy]["label"] for policy in drawn]
    title = "Mean, 95% interval" if intervals.notna().any() else "One run"
    axes.legend(axes.lines, labels, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _fit_to_means(axes: Axes) -> None:
    """A band from two or three runs can be so wide that it would flatten every curve."""
    means = np.concatenate([line.get_ydata() for line in axes.lines if line.get_marker() != "None"])
    low, high = axes.get_ylim()
    room = np.ptp(means) / 2 or abs(means[0]) or 1
    axes.set_ylim(
        max(low, means.min() - room, min(0, means.min()) - room / 25), min(high, means.max() + room)
    )


def _bin_edges(times: "pd.Series[float]", bins: int = _BINS) -> Any:
    """Round edges, so that bins line up with timetables. Each bin holds its start and not its end."""
    first, last = times.min(), times.max()
    edges = np.array(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(first, last))
    edges = np.append(edges, 2 * edges[-1] - edges[-2])
    return edges[
        np.searchsorted(edges, first, side="right") - 1 : np.searchsorted(edges, last, side="right") + 1
    ]


def _running_total(sums: "pd.Series[float]") -> Any:
    """Carried through bins with no task, so that every run counts at every time."""
    by_bin: Any = sums.unstack("bin").dropna(how="all").sort_index(axis="columns")
    return by_bin.fillna(0).cumsum(axis="columns").stack()


def _mark_periods(axes: Axes, presence: pd.DataFrame, start: float, end: float) -> None:
    """A period is a stretch in which nobody enters or leaves."""
    changes = sorted(time for time in presence["time_s"].unique() if start < time < end)
    if not 0 < len(changes) < _MOST_PERIODS:
        return
    for time in changes:
        axes.axvline(time, color="0.4", linestyle=":", linewidth=0.9, zorder=1)
    for number, (left, right) in enumerate(pairwise([start, *changes, end]), start=1):
        if right - left > (end - start) / 9:
            position = axes.get_xaxis_transform()
            axes.text(
                (left + right) / 2, 1.02, f"Period {number}", ha="center", color="0.3", transform=position
            )
