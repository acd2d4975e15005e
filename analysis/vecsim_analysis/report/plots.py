"""The few forms of chart that the report uses, as Plotly's JSON."""

from collections.abc import Iterable, Mapping
from html import escape
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vecsim_analysis.curves import Curves, over_the_runs
from vecsim_analysis.style import BLUE, BROWN, GREEN, GREY, ORANGE, PURPLE, RED, SKY, Styles

Trace = dict[str, Any]

_SYMBOLS = {"o": "circle", "s": "square", "^": "triangle-up", "D": "diamond", "v": "triangle-down"}
_SYMBOLS |= {"P": "cross", "X": "x", "<": "triangle-left", ">": "triangle-right"}
_PALETTE = BLUE, ORANGE, GREEN, PURPLE, SKY, RED, BROWN, GREY
_BAND = {"mode": "none", "fill": "toself", "opacity": 0.13, "showlegend": False, "hoverinfo": "skip"}
STAGE_COLOURS = {
    "uplink": SKY,
    "backhaul": PURPLE,
    "wait": ORANGE,
    "compute": GREEN,
    "downlink": BLUE,
    "wasted": "#c1272d",
}


class Chart(NamedTuple):
    title: str
    data: list[Trace]
    layout: dict[str, Any]


def text(name: object) -> str:
    """Plotly reads some HTML in its labels."""
    return escape(str(name), quote=False)


def numbers(values: Iterable[float]) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": text(title), "standoff": 8}, **settings}


def log_scale(low: float, high: float) -> dict[str, Any]:
    """With whole labels, as Plotly's own would write 0.2 as a small 2."""
    steps = (1, 2, 5) if high < 1000 * low else (1,)
    ticks = [
        step * 10.0**power for power in range(floor(log10(low)), ceil(log10(high)) + 1) for step in steps
    ]
    return {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def line(style: Mapping[str, Any], x: list[Any], y: Iterable[float], **more: Any) -> Trace:
    return {
        "name": text(style["label"]),
        "legendgroup": style["label"],
        "x": x,
        "y": numbers(y),
        "mode": "lines+markers",
        "line": {
            "color": style["color"],
            "width": 2,
            "dash": "dash" if style["linestyle"] == "--" else "solid",
        },
        "marker": {"symbol": _SYMBOLS[style["marker"]], "size": 6, "maxdisplayed": 6 * (len(x) > 12)},
        **more,
    }


def error_bars(half_widths: Iterable[float]) -> dict[str, Any]:
    known = numbers(half_widths)
    return {"array": known, "visible": any(known), "thickness": 1, "width": 3}


def banded_lines(curves: Curves, styles: Styles, **y_axis: Any) -> Chart:
    """A line and a 95% band for each policy."""
    means, intervals = over_the_runs(curves.values)
    bands, lines = [], []
    for policy in (each for each in styles if each in means.index):
        style, mean, half = styles[policy], means[policy], intervals[policy].fillna(0)
        x = numbers(mean.index)
        lines.append(line(style, x, mean))
        outline = [*(mean + half), *(mean - half)[::-1]]
        bands.append(line(style, x + x[::-1], outline, fillcolor=style["color"], **_BAND))
    # A band from two or three runs can be so wide that it would flatten every curve.
    low, high = means.min(), means.max()
    room = (high - low) / 4 or abs(high) / 4 or 1
    limits = numbers([low - room if low < 0 else max(-room / 8, low - room), high + room])
    layout = {"xaxis": axis(curves.x_label), "yaxis": axis("", range=limits) | y_axis}
    return Chart(curves.y_label, bands + lines, layout)


def bars(title: str, summary: pd.DataFrame, metric: str, styles: Styles) -> Chart:
    """A bar and its 95% interval for each row."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": numbers(summary[metric]),
        "y": [text(styles[policy]["label"]) for policy in summary["policy"]],
        "error_x": error_bars(summary[f"{metric}_ci95"]) | {"color": "#6b7480"},
        "marker": {"color": [styles[policy]["color"] for policy in summary["policy"]]},
        "name": "",
    }
    return Chart(title, [trace], _rows_layout(len(summary), {}) | {"showlegend": False})


def stacks(title: str, table: pd.DataFrame, styles: Styles, x_axis: dict[str, Any]) -> Chart:
    """A bar for each policy in the index, made of a piece for each column that is ever above zero."""
    table = table.loc[:, table.fillna(0).any()]
    staged = set(table.columns) <= set(STAGE_COLOURS)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": text(name),
            "x": numbers(table[name]),
            "y": [text(styles[policy]["label"]) for policy in table.index],
            "marker": {"color": STAGE_COLOURS[name] if staged else _PALETTE[number % len(_PALETTE)]},
        }
        for number, name in enumerate(table.columns)
    ]
    return Chart(title, traces, _rows_layout(len(table) + 2, x_axis) | {"barmode": "stack"})


def _rows_layout(rows: int, x_axis: dict[str, Any]) -> dict[str, Any]:
    y_axis = {"type": "category", "autorange": "reversed", "showgrid": False, "ticksuffix": " "}
    return {"xaxis": x_axis, "yaxis": y_axis, "height": 70 + 30 * rows}
