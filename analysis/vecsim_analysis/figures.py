"""Cost, regret and the share of optimal choices over time."""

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
from vecsim_analysis.style import line_styles, new_axes, paper_style

_BINS = 40
_MOST_PERIODS = 8  # with more changes than this, marks would hide the curves


def over_time(tasks: pd.DataFrame, presence: pd.DataFrame) -> dict[str, Figure]:
    tasks = counted(tasks)
    if tasks.empty:
        return {}
    edges = _bin_edges(tasks["created_s"])
    bins = np.searchsorted(edges, tasks["created_s"], side="right") - 1
    binned = tasks.assign(bin=bins).groupby([*RUN, "bin"], sort=False)
    middles = (edges[:-1] + edges[1:]) / 2
    curves = {"cost": (binned["cost"].mean(), middles, "Mean cost per task")}
    if tasks["regret"].notna().any():
        curves["regret"] = (_running_total(binned["regret"].sum(min_count=1)), edges[1:], "Cumulative regret")
        curves["optimal_share"] = (binned["optimal"].mean(), middles, "Optimal choices")

    styles = line_styles(
        {
            str(name): bool(each)
            for name, each in tasks.groupby("policy", sort=False)["oracle"].first().items()
        }
    )
    figures = {}
    with paper_style():
        for name, (values, times, label) in curves.items():
            figures[name], axes = new_axes()
            draw_curves(axes, values.dropna().rename(index=dict(enumerate(times)), level="bin"), styles)
            axes.set(xlabel="Time (s)", ylabel=label, xlim=(edges[0], edges[-1]))
            _mark_periods(axes, presence, edges[0], edges[-1])
            if name == "optimal_share":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
                axes.set_ylim(0, 1.02)
            else:
                axes.set_ylim(bottom=max(0, axes.get_ylim()[0]))
    return figures


def draw_curves(axes: Axes, values: "pd.Series[float]", styles: dict[str, dict[str, Any]]) -> None:
    """A line and a 95% band for each policy, from values indexed by policy, run and x."""
    means, intervals = mean_and_interval(values.groupby(level=[0, 2]))
    drawn = [policy for policy in styles if policy in means.index]
    for number, policy in enumerate(drawn):
        mean, half = means[policy], intervals[policy]
        every = max(1, len(mean) // 5)
        # Staggered markers keep policies with equal curves visible.
        marks = (number % every, every)
        sns.lineplot(
            x=mean.index, y=mean, ax=axes, estimator=None, legend=False, markevery=marks, **styles[policy]
        )
        axes.fill_between(
            mean.index, mean - half, mean + half, color=styles[policy]["color"], alpha=0.15, lw=0
        )
    labels = [styles[policy]["label"] for policy in drawn]
    title = "Mean, 95% interval" if intervals.notna().any() else "One run"
    axes.legend(axes.lines, labels, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _bin_edges(times: "pd.Series[float]") -> Any:
    """Round edges, so that bins line up with timetables. Each bin holds its start and not its end."""
    first, last = times.min(), times.max()
    if first == last:
        return np.array([first, first + 1])
    edges = np.array(MaxNLocator(_BINS, steps=[1, 2, 2.5, 5, 10]).tick_values(first, last))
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
