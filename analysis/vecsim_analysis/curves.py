"""The curves that both figures and the report draw: metrics over time, and what policies logged."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.metrics import RUN, bin_of, round_edges
from vecsim_analysis.statistics import mean_and_interval

_BINS = 40
_MOST_POINTS = 200  # a longer logged series is averaged in bins
_AXES = {"step": "Step", "time_s": "Time (s)"}

Chunks = Callable[[], Iterable[pd.DataFrame]]  # goes through a table, afresh at each call


class Curves(NamedTuple):
    x_label: str
    y_label: str
    values: "pd.Series[float]"  # by policy, run and x


def over_the_runs(values: "pd.Series[float]") -> tuple[Any, Any]:
    """The means of the `values` of curves, and their 95% intervals, by policy and x."""
    return mean_and_interval(values.groupby(level=[0, 2]))


def time_curves(bins: pd.DataFrame) -> dict[str, Curves]:
    """Those that apply, by metric. There are none if all tasks are made in one bin."""
    if bins.loc[bins["tasks"] > 0, "start_s"].nunique() < 2:
        return {}
    middles = (bins["start_s"] + bins["end_s"]) / 2
    wanted = {
        "cost": (middles, METRIC_LABELS["cost"]),
        "regret": (bins["end_s"], "Cumulative regret"),
        "optimal_share": (middles, "Optimal choices"),
    }
    curves = {}
    for metric, (times, label) in wanted.items():
        rows = bins.assign(x=times).set_index([*RUN, "x"])
        # A run that has no regret has none in any bin, and then its policy gets no curve.
        known = rows["regret"].notna().groupby("policy").transform("all") | (metric == "cost")
        rows = rows[known]
        values = rows[metric] if metric == "regret" else _pooled(rows[metric], rows["tasks"])
        if values.notna().any():
            curves[metric] = Curves(_AXES["time_s"], label, values.dropna())
    return curves


def _pooled(means: "pd.Series[float]", tasks: "pd.Series[int]") -> "pd.Series[float]":
    """A value for every run, even where its bin is empty, whose mean is that over the tasks of all runs.

    Their spread gives the delta method's interval for that ratio, which takes two runs with tasks.
    """

    def across_runs(values: "pd.Series[Any]", how: Any) -> Any:
        return values.groupby(["policy", "x"]).transform(how)

    weights = tasks.where(means.notna(), 0)
    weights = weights / across_runs(weights, "mean")
    pooled = across_runs(means.fillna(0) * weights, "mean")
    enough = across_runs(means, "count") >= across_runs(means, "size").clip(upper=2)
    values: pd.Series[float] = pooled + (means - pooled).fillna(0) * weights
    return values.where(enough)


def unlogged_runs(curves: Curves, runs: Mapping[Any, int]) -> str:
    """A note if, of so many `runs` of each policy, some logged nothing at a point."""
    counts = curves.values.groupby(level=[0, 2]).size()
    if all(least >= runs[policy] for policy, least in counts.groupby(level=0).min().items()):
        return ""
    return f"Some points of {curves.y_label} are means over only the runs that logged a value there."


def logged(log: Chunks) -> Iterator[Curves]:
    """For each name, its means at each step, or else at each time."""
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
        yield Curves(_AXES[places[name][0]], name, totals["sum"] / totals["count"])


def _log_places(log: Chunks) -> dict[str, tuple[str, Any]]:
    """Each name's axis and its places on it: all of a few, and of many the lowest ones and the highest."""
    seen: dict[str, dict[str, Any]] = {}
    for name, rows in _by_name(log):
        for axis, known in seen.setdefault(name, dict.fromkeys(_AXES, ())).items():
            places = np.union1d(known, rows.loc[np.isfinite(rows[axis]), axis])
            seen[name][axis] = np.union1d(places[:_MOST_POINTS], places[-1:])
    return {name: next(item for item in axes.items() if len(item[1])) for name, axes in seen.items()}


def _by_name(log: Chunks) -> Iterator[tuple[str, pd.DataFrame]]:
    return ((str(name), rows) for chunk in log() for name, rows in chunk.groupby("name", sort=False))
