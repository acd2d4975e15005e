"""The report's sections of charts. One that has no chart does not apply."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vecsim_analysis.curves import time_curves, unlogged_runs
from vecsim_analysis.labels import METRIC_LABELS
from vecsim_analysis.metrics import LATENCY_PARTS
from vecsim_analysis.report.data import Playback, ReportData
from vecsim_analysis.report.plots import (
    Chart,
    Trace,
    axis,
    banded_lines,
    bars,
    error_bars,
    line,
    log_scale,
    numbers,
    stacks,
    text,
)
from vecsim_analysis.scales import by_setting, quantities, varied_keys
from vecsim_analysis.style import Styles
from vecsim_analysis.tables import applies, ranked

_MOST_PLACES = 8
_MOST_SERVERS = 20
_MOST_POINTS = 200
_MOST_CHARTS = 12
_PERCENT = {"tickformat": "~%", "hoverformat": ".2%"}
# Dense in the tail, which is what deadlines are about.
_QUANTILES = np.concatenate([np.arange(0, 0.99, 0.005), np.linspace(0.99, 1, 21)])


class Section(NamedTuple):
    title: str
    charts: list[Chart]
    note: str


def comparison(report: ReportData, styles: Styles) -> list[Chart]:
    rows = _ranked(report)
    latency = "system_latency_s" if rows["system_latency_s"].notna().all() else "latency_s"
    return [bars(METRIC_LABELS[metric], rows, metric, styles) for metric in ("cost", latency)]


def sections(report: ReportData, styles: Styles) -> list[Section]:
    makers = [_sweep, _latency, _over_time, _places, _queues, _failures, _learning]
    return [section for make in makers if (section := make(report, styles)).charts]


def _ranked(report: ReportData) -> pd.DataFrame:
    return ranked(report.summary_at_point)


def _spread(report: ReportData, marks: str) -> str:
    return f"Means over the runs, with 95% {marks}." if report.summary["runs"].max() > 1 else "One run."


def _first_runs(report: ReportData, runs: int) -> str:
    total = report.summary_at_point["runs"].max()
    return f"Thinned to the first {runs} of {total} runs." if runs < total else ""


def _sampled_runs(report: ReportData) -> str:
    return _first_runs(report, min(sample.runs for sample in report.samples.values()))


def _sweep(report: ReportData, styles: Styles) -> Section:
    summary, keys = varied_keys(report.summary, report.manifest["sweep"])
    if not keys:
        return Section("Sweep", [], "")
    x, *others = keys
    places, x_axis = _sweep_axis(x, list(summary[x].unique()))
    settings = by_setting(summary.assign(place=summary[x].map(places)), others)
    wanted = list(product((metric for metric in METRIC_LABELS if applies(summary[metric])), settings))
    charts = []
    for metric, setting in wanted[:_MOST_CHARTS]:
        rows = settings[setting] if x_axis["type"] == "category" else settings[setting].sort_values("place")
        title = f"{METRIC_LABELS[metric]} at {setting}" if setting else METRIC_LABELS[metric]
        charts.append(Chart(title, _sweep_lines(rows, metric, styles), {"xaxis": x_axis, "yaxis": {}}))
    thinned = f" Thinned to {len(charts)} of {len(wanted)} charts." if len(charts) < len(wanted) else ""
    return Section("Sweep", charts, _spread(report, "intervals") + thinned)


def _sweep_axis(key: str, values: list[Any]) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Where each value goes, and the axis."""
    if (scale := quantities(values)) is None:
        return {value: text(value) for value in values}, axis(key, type="category")
    spacing = log_scale(min(scale.numbers), max(scale.numbers)) if scale.logarithmic else {"type": "linear"}
    return dict(zip(values, scale.numbers, strict=True)), axis(scale.label(key), **spacing)


def _sweep_lines(rows: pd.DataFrame, metric: str, styles: Styles) -> list[Trace]:
    lines = []
    for policy, own in rows.groupby("policy", sort=False):
        intervals = error_bars(own[f"{metric}_ci95"])
        lines.append(line(styles[str(policy)], own["place"].tolist(), own[metric], error_y=intervals))
    return lines


def _latency(report: ReportData, styles: Styles) -> Section:
    samples = {policy: each for policy, each in report.samples.items() if len(each.latency_s)}
    if not samples:
        return Section("Latency", [], "")
    spread = {
        policy: np.quantile(each.latency_s, _QUANTILES, method="inverted_cdf")
        for policy, each in samples.items()
    }
    low, high = np.min([*spread.values()]), np.max([*spread.values()])
    lines = [line(styles[policy], numbers(values), _QUANTILES) for policy, values in spread.items()]
    scale = log_scale(low, high) if 0 < 20 * low < high else {}
    layout = {"xaxis": axis("Latency (s)", **scale), "yaxis": axis("Tasks at or below", **_PERCENT)}
    parts = _ranked(report).set_index("policy")[LATENCY_PARTS].rename(columns=lambda name: name[:-2])
    notes = ["Of the tasks that did not fail."]
    if runs := _sampled_runs(report):
        notes.append(f"The distribution is {runs[0].lower()}{runs[1:]}")
    if any(each.thinned for each in samples.values()):
        count = min(len(each.latency_s) for each in samples.values() if each.thinned)
        notes.append(f"The distribution is thinned to a random {count:,} tasks.")
    charts = [
        Chart("Distribution", lines, layout),
        stacks("Where the time goes", parts, styles, axis("Mean (s)")),
    ]
    return Section("Latency", charts, " ".join(notes))


def _over_time(report: ReportData, styles: Styles) -> Section:
    y_axes = {"optimal_share": {**_PERCENT, "range": [0, 1.03]}}
    charts = [
        banded_lines(curves, styles, **y_axes.get(metric, {}))
        for metric, curves in time_curves(report.over_time).items()
    ]
    return Section("Over time", charts, f"By when tasks were made. {_spread(report, 'bands')}")


def _shares(report: ReportData, column: str) -> pd.DataFrame:
    """Of each policy's tasks, by the values of a column of its outcomes."""
    shares = {
        policy: outcomes.groupby(column)["tasks"].sum() / outcomes["tasks"].sum()
        for policy in _ranked(report)["policy"]
        if policy in report.samples and len(outcomes := report.samples[policy].outcomes)
    }
    table = pd.DataFrame(shares).fillna(0).T
    return table[table.sum().sort_values(ascending=False, kind="stable").index]


def _places(report: ReportData, styles: Styles) -> Section:
    x_axis = axis("Share of tasks", **_PERCENT)
    kinds, servers = _shares(report, "kind"), _shares(report, "place")
    charts = [stacks("By kind", kinds, styles, x_axis)] if kinds.size else []
    if kinds.shape[1] < servers.shape[1]:
        if servers.shape[1] > _MOST_PLACES:
            named, rest = servers.iloc[:, : _MOST_PLACES - 1], servers.iloc[:, _MOST_PLACES - 1 :]
            servers = named.assign(**{f"{rest.shape[1]:,} others": rest.sum(axis=1)})
        charts.append(stacks("By server", servers, styles, x_axis))
    note = "A split task counts by its shares, and a failed one nowhere."
    return Section("Where tasks went", charts, f"{note} {_sampled_runs(report)}")


def _failures(report: ReportData, styles: Styles) -> Section:
    reasons = _shares(report, "reason")
    if reasons.size:
        charts = [stacks("By reason", reasons, styles, axis("Share of tasks", **_PERCENT))]
    else:  # they may all be in the runs that were not read
        failed = _ranked(report)["failed_share"].any()
        charts = [bars("Failed share", _ranked(report), "failed_share", styles)] if failed else []
    return Section("Failures", charts, _sampled_runs(report))


def _queues(report: ReportData, styles: Styles) -> Section:
    lengths, fewer_samples = _queue_lengths(report.playbacks, styles)
    busy, fewer_servers = _utilisation(report.playbacks, styles)
    notes = f"Run {report.run} alone, with its warm-up and other users' load.", fewer_samples, fewer_servers
    return Section("Queues and utilisation", lengths + busy, " ".join(filter(None, notes)))


def _queue_lengths(playbacks: dict[str, Playback], styles: Styles) -> tuple[list[Chart], str]:
    states = {policy: playback.node_state for policy, playback in playbacks.items()}
    totals = {policy: state.groupby("time_s")["queue_length"].sum() for policy, state in states.items()}
    stride = max(map(len, totals.values())) // _MOST_POINTS + 1
    lines = [
        line(styles[policy], numbers(lengths.index[::stride]), lengths.iloc[::stride])
        for policy, lengths in totals.items()
        if len(lengths) and playbacks[policy].attempts["ready_s"].nunique() > 1
    ]
    layout = {"xaxis": axis("Time (s)"), "yaxis": axis("Tasks", rangemode="tozero")}
    charts = [Chart("Waiting or running, at all nodes", lines, layout)] if lines else []
    return charts, f"Thinned to one sample in {stride}." if stride > 1 else ""


def _utilisation(playbacks: dict[str, Playback], styles: Styles) -> tuple[list[Chart], str]:
    shares = pd.DataFrame({policy: _busy_shares(each.nodes) for policy, each in playbacks.items()})
    shown = shares.loc[shares.mean(axis=1).nlargest(_MOST_SERVERS).index]
    names = list(map(text, shown.index))
    dots = [line(styles[each], names, shown[each], mode="markers") for each in playbacks]
    for each in dots:
        each["marker"] |= {"size": 9, "maxdisplayed": 0, "color": each["line"]["color"]}
    layout = {"xaxis": {"type": "category"}, "yaxis": axis("Busy", range=[-0.04, 1.04], **_PERCENT)}
    charts = [Chart("Utilisation", dots, layout)] if shown.size else []
    thinned = len(shown) < len(shares)
    return charts, f"Thinned to the {len(shown)} busiest of {len(shares):,} servers." if thinned else ""


def _busy_shares(nodes: pd.DataFrame) -> "pd.Series[float]":
    """Of the servers, or of the vehicles if there are none."""
    nodes = nodes[(nodes["cpu_hz"] > 0) & (nodes["present_s"] > 0)].set_index("node")
    servers = nodes[nodes["serves"]] if nodes["serves"].any() else nodes
    return servers["busy_s"] / servers["present_s"]


def _learning(report: ReportData, styles: Styles) -> Section:
    shown = report.log[:_MOST_CHARTS]
    charts = [banded_lines(curves, styles) for curves in shown if curves.values.notna().any()]
    runs = report.summary_at_point.set_index("policy")["runs"].clip(upper=report.log_runs).to_dict()
    notes = [
        "What the policies logged. A long series is averaged in bins.",
        _first_runs(report, report.log_runs),
        *(unlogged_runs(curves, runs) for curves in shown),
    ]
    notes += [f"Thinned to {len(shown)} of {len(report.log):,} series."] * (len(shown) < len(report.log))
    return Section("Learning curves", charts, " ".join(filter(None, notes)))
