"""The curves that both figures and the report draw: metrics over time, and what policies logged."""

from collections.abc import Callable, Iterable, Iterator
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
    return {
        metric: Curves(_AXES["time_s"], label, bins.assign(x=times).set_index([*RUN, "x"])[metric].dropna())
        for metric, (times, label) in wanted.items()
        if bins[metric].notna().any()
    }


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
