"""A study's figures: the policies side by side, their course over time, and what they logged."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.metrics import MOST_CHANGES, RUN, bin_of, round_edges
from vecsim_analysis.statistics import mean_and_interval
from vecsim_analysis.style import Styles, legend_title, new_axes, paper_style

_BINS = 40
_MOST_POINTS = 200  # a longer logged series is averaged in bins
LOG_AXES = {"step": "Step", "time_s": "Time (s)"}

Chunks = Callable[[], Iterable[pd.DataFrame]]  # goes through a table, afresh at each call


def study_figures(
    summary: pd.DataFrame, over_time: pd.DataFrame, changes_s: list[float], log: Chunks, styles: Styles
) -> dict[str, Figure]:
    """Those that apply, by a name that is safe for a file. At `changes_s`, nodes enter or leave."""
    if not summary["tasks"].any():
        return {}
    with paper_style():
        lasts = over_time.loc[over_time["tasks"] > 0, "start_s"].nunique() > 1
        figures = _over_time(over_time, changes_s, styles) if lasts else {}
        figures["comparison"] = _comparison(summary, styles)
        for number, (name, axis, values) in enumerate(logged(log)):
            stem = "log-" + re.sub(r"[^a-z0-9_]+", "-", name.lower())[:60]
            figures[f"{stem}-{number}" if stem in figures else stem], axes = new_axes()
            draw_curves(axes, values, styles)
            axes.set(xlabel=LOG_AXES[axis], ylabel=name)
    return figures


def _comparison(summary: pd.DataFrame, styles: Styles) -> Figure:
    metrics = {
        name: METRIC_LABELS[name] for name in ("cost", "system_latency_s") if summary[name].notna().any()
    }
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


def logged(log: Chunks) -> Iterator[tuple[str, str, "pd.Series[float]"]]:
    """Each name, its axis, and its means by policy, run and place on that axis."""
    places = _log_places(log)
    sums: dict[str, list[pd.DataFrame]] = {name: [] for name in places}
    for name, rows in _by_name(log):
        axis, seen = places[name]
        rows = rows[np.isfinite(rows[axis])]
        x = rows[axis].to_numpy()
        if len(seen) > _MOST_POINTS:
            edges = round_edges(seen[0], seen[-1], _BINS)
            x = edges[bin_of(x, edges)]
        sums[name].append(rows.assign(x=x).groupby([*RUN, "x"])["value"].agg(["sum", "count"]))
    for name, pieces in sums.items():
        totals = pd.concat(pieces).groupby([*RUN, "x"]).sum()
        yield name, places[name][0], totals["sum"] / totals["count"]


def _log_places(log: Chunks) -> dict[str, tuple[str, Any]]:
    """Each name's axis and its places on it: all of a few, and of many the lowest ones and the highest."""
    seen: dict[str, dict[str, Any]] = {}
    for name, rows in _by_name(log):
        for axis, known in seen.setdefault(name, dict.fromkeys(LOG_AXES, ())).items():
            places = np.union1d(known, rows.loc[np.isfinite(rows[axis]), axis])
            seen[name][axis] = np.union1d(places[:_MOST_POINTS], places[-1:])
    return {name: next(item for item in axes.items() if len(item[1])) for name, axes in seen.items()}


def _by_name(log: Chunks) -> Iterator[tuple[str, pd.DataFrame]]:
    return ((str(name), rows) for chunk in log() for name, rows in chunk.groupby("name", sort=False))


def _over_time(bins: pd.DataFrame, changes_s: list[float], styles: Styles) -> dict[str, Figure]:
    start, end, middles = bins["start_s"].min(), bins["end_s"].max(), (bins["start_s"] + bins["end_s"]) / 2
    curves = {"cost": (middles, METRIC_LABELS["cost"])}
    if bins["regret"].notna().any():
        curves |= {
            "regret": (bins["end_s"], "Cumulative regret"),
            "optimal_share": (middles, "Optimal choices"),
        }
    figures = {}
    for name, (times, label) in curves.items():
        figures[name], axes = new_axes()
        draw_curves(axes, bins.assign(x=times).set_index([*RUN, "x"])[name].dropna(), styles)
        axes.set(xlabel="Time (s)", ylabel=label, xlim=(start, end))
        mark_periods(axes, changes_s, start, end)
        if name == "optimal_share":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(0, 1.02)
        else:
            fit_to_means(axes)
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
