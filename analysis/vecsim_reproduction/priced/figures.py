"""Figures 3 to 8 of the DQN+Lagrange paper."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vecsim_analysis.figures import draw_curves
from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.metrics import RUN
from vecsim_analysis.style import line_styles
from vecsim_analysis.sweeps import sweep_lines
from vecsim_reproduction.experiments import ALL_CAP, ALL_LOCAL, DQN, EXACT
from vecsim_reproduction.panels import log_scale, new_panels, share_legend
from vecsim_reproduction.priced.readings import ALL_CAP_PRINTED, LATENCY, PRINTED, Priced, at, summary
from vecsim_reproduction.verdicts import Readings

_ALL = [DQN, EXACT, ALL_CAP, ALL_LOCAL, PRINTED, ALL_CAP_PRINTED]
_WITHOUT_ALL_CAP = [DQN, EXACT, ALL_LOCAL, PRINTED]
_STYLES = line_styles(dict.fromkeys(_ALL, False))
_STYLES[PRINTED] |= {"label": "printed eq. 22\n(× the server's CPU)", "linestyle": ":"}
_STYLES[ALL_CAP_PRINTED] |= {"label": "printed ALL-CAP\n(× the server's CPU)", "linestyle": ":"}
# The learner is trained at only some points of a sweep, so no line joins them.
_SWEEP_STYLES = _STYLES | {
    DQN: _STYLES[DQN] | {"linestyle": "none", "markersize": 7, "mfc": "none", "zorder": 3}
}
_NAMES = {"users": "M", "bandwidth_mhz": "Bandwidth (MHz)", "capacity_mhz": "F (MHz)", "budget": "Budget"}


def figures(readings: Readings[Priced]) -> Iterator[tuple[int, str, Figure]]:
    """Each with its number and title."""
    study = readings.ours
    yield 3, "learning, with three vehicles", _learning(study, "priced-split", _ALL)
    yield 4, "learning, with more vehicles", _learning(study, "priced-users", _WITHOUT_ALL_CAP)
    yield 5, "bandwidth", _sweep(study, "priced-bandwidth", "bandwidth_mhz", "users", _ALL)
    yield 6, "capacity", _sweep(study, "priced-capacity", "capacity_mhz", "bandwidth_mhz", _WITHOUT_ALL_CAP)
    yield 7, "budget", _sweep(study, "priced-budget", "budget", "users", _WITHOUT_ALL_CAP)
    yield 8, "budget and capacity", _sweep(study, "priced-limits", "budget", "capacity_mhz", _WITHOUT_ALL_CAP)


def _learning(study: Priced, scenario: str, policies: list[str]) -> Figure:
    points = study.points[scenario]
    figure, (row,) = new_panels(1, len(points), sharey=True)
    for axes, point in zip(row, points, strict=True):
        curve = at(study.curves, [point]).rename(columns={"value": LATENCY})
        runs = at(study.runs, [point])
        runs = runs[runs["policy"].isin(policies) & (runs["policy"] != DQN)]
        levels = runs.merge(curve[["run", "step"]])
        draw_curves(axes, pd.concat([curve, levels]).set_index([*RUN, "step"])[LATENCY], _STYLES)
        axes.set(xlabel="Episode", ylabel=METRIC_LABELS[LATENCY], title=f"M = {point.users}")
        _note_overdraft(axes, summary(runs).assign(x=curve["step"].max() * 0.9), "x")
    row[0].set_ylim(0, 1.15 * max(line.get_ydata().max() for axes in row for line in axes.lines))
    share_legend(figure)
    return figure


def _sweep(study: Priced, scenario: str, x: str, panel: str, policies: list[str]) -> Figure:
    means = summary(at(study.runs, study.points[scenario]))
    means = means[means["policy"].isin(policies)].sort_values(panel, kind="stable")
    means = means.astype(dict.fromkeys(_NAMES, int)).rename(columns=_NAMES)
    figure = sweep_lines(means, _NAMES[x], LATENCY, [_NAMES[panel]], _SWEEP_STYLES)
    figure.set_size_inches(2.2 + 3.1 * len(figure.axes), 3.6)
    for axes, (_, rows) in zip(figure.axes, means.groupby(_NAMES[panel]), strict=True):
        _note_overdraft(axes, rows, _NAMES[x])
        axes.margins(x=0.12)
    if ALL_CAP in policies:  # it is several times slower than the rest
        log_scale(figure.axes[0], means[LATENCY])
    else:
        figure.axes[0].set_ylim(0, 1.15 * means[LATENCY].max())
    return figure


def _note_overdraft(axes: Axes, means: pd.DataFrame, x: str) -> None:
    for policy, points_up in ((PRINTED, -10), (ALL_CAP_PRINTED, -9)):
        place: dict[str, Any] = {"xytext": (2, points_up), "textcoords": "offset points"}
        rows = means[means["policy"] == policy]
        for across, up, times in rows[[x, LATENCY, "cpu_handed_out"]].to_numpy():
            axes.annotate(f"{times:.1f}×", (across, up), fontsize="x-small", **place)
