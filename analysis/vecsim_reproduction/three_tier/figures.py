"""Figures 2 to 8 of the QEVA-UCB paper."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vecsim_analysis.curves import over_the_runs
from vecsim_analysis.figures import draw_curves, fit_to_means, mark_periods
from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.metrics import RUN
from vecsim_analysis.style import line_styles
from vecsim_reproduction.experiments import INPUT, LEARNERS, ORACLE, PRESSURE, QEVA, QEVA_PRINTED
from vecsim_reproduction.panels import log_scale, new_panels, share_legend
from vecsim_reproduction.three_tier.readings import PERIOD_S, PERIODS, ThreeTier
from vecsim_reproduction.verdicts import Readings

_STYLES = line_styles({name: name == ORACLE for name in [*LEARNERS, QEVA_PRINTED, ORACLE]})
_STYLES[QEVA_PRINTED] |= {"label": "qeva-ucb, printed queue", "linestyle": ":", "color": "0.35"}
_END_S = PERIOD_S * PERIODS
_WIDE = 5  # curves that span this factor get a logarithmic axis


def figures(readings: Readings[ThreeTier]) -> Iterator[tuple[int, str, Figure]]:
    """Each with its number and title."""
    study = readings.ours
    yield 2, "servers come and go, ω = 100", _courses(study, ["volatility"], periods=True)
    both = _courses(study, ["volatility-energy", "volatility-mixed"], periods=True)
    yield 3, "servers come and go, ω = 0.1 (above) and 20 (below)", both
    yield 4, "random task sizes, ω = 100", _courses(study, ["data-size"], periods=False)
    yield 5, "random task sizes, ω = 0.1", _courses(study, ["data-size-energy"], periods=False)
    yield 6, "cost by input size", _input_size(study)
    yield 7, "random task sizes while servers come and go", _courses(study, ["overall"], periods=True)
    yield 8, "the printed queue at 200 J (above), and the default queue at 2 J (below)", _pressure(readings)


def _courses(study: ThreeTier, settings: list[str], periods: bool) -> Figure:
    figure, grid = new_panels(len(settings), 3)
    for setting, (cost, regret, optimal) in zip(settings, grid, strict=True):
        bins = study.bins[study.bins["setting"] == setting].set_index([*RUN, "end_s"])
        # As in the paper, the share counts every choice so far.
        hits, tasks = bins["optimal_share"] * bins["tasks"], bins["tasks"]
        share = hits.groupby(RUN).cumsum() / tasks.groupby(RUN).cumsum()
        _draw(cost, bins["cost"], "(a) Mean cost per task")
        _draw(regret, bins["regret"], "(b) Cumulative regret")
        draw_curves(optimal, share, _STYLES)
        optimal.set(ylabel="(c) Optimal choices so far", ylim=(0, 1.03))
        optimal.yaxis.set_major_formatter(PercentFormatter(1))
        for axes in (cost, regret, optimal):
            axes.set(xlabel="Time (s)", xlim=(0, _END_S))
            mark_periods(axes, list(range(PERIOD_S, _END_S, PERIOD_S)) if periods else [], 0, _END_S)
    share_legend(figure)
    return figure


def _input_size(study: ThreeTier) -> Figure:
    figure, ((axes,),) = new_panels(1, 1)
    runs = study.runs.dropna(subset=INPUT)
    sizes = runs[INPUT].str.removesuffix(" Mbit").astype(float)
    _draw(axes, runs.assign(x=sizes).set_index([*RUN, "x"])["cost"], METRIC_LABELS["cost"])
    axes.set(xlabel="Input size (Mbit)", xticks=sizes.unique())
    share_legend(figure)
    return figure


def _pressure(readings: Readings[ThreeTier]) -> Figure:
    labels = {name: METRIC_LABELS[name] for name in ("energy_j", "latency_s")}
    labels["budget_use"] = "Highest mean power / budget"
    figure, grid = new_panels(2, len(labels))
    for row, study, policy in zip(grid, (readings.printed, readings.ours), (QEVA_PRINTED, QEVA), strict=True):
        places, pressures = pd.factorize(study.pressure[PRESSURE])
        runs = study.pressure.assign(policy=policy, x=places).set_index([*RUN, "x"])
        for axes, (metric, label) in zip(row, labels.items(), strict=True):
            draw_curves(axes, runs[metric], _STYLES)
            axes.set(xlabel="V", ylabel=label)
            axes.set_xticks(range(len(pressures)), [f"{each:g}" for each in pressures])
        row[-1].axhline(1, color="0.4", linewidth=0.9)
        row[-1].set_ylim(bottom=0)
    share_legend(figure)
    return figure


def _draw(axes: Axes, values: "pd.Series[float]", label: str) -> None:
    draw_curves(axes, values, _STYLES)
    axes.set_ylabel(label)
    means = over_the_runs(values)[0]
    if means.max() > _WIDE * means.min() > 0:
        log_scale(axes, means)
    else:
        fit_to_means(axes)
