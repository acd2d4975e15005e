"""A map of a scenario: its roads, the tracks of whatever moves, and the servers with their reach."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from numpy.typing import NDArray

from vecsim_analysis.paper import paper_style
from vecsim_analysis.style import BLUE, BROWN, GREEN, ORANGE, PINK, PURPLE, RED, SKY

Points = NDArray[np.float64]  # a row of x and y for each, in metres

_MARKERS = {"vehicle": "o", "cdv": "D", "pcrsu": "s", "rsu": "^", "bs": "*"}
_SIZES = {"vehicle": 4.5, "cdv": 4.5, "pcrsu": 6.0, "rsu": 9.0, "bs": 15.0}
_ROAD = "0.82"
_WIDTH_IN, _TALLEST_IN = 8.0, 7.5  # of the map itself
_FLATTEST = 0.3  # of the map's height to its width, and the reverse


class Layer(NamedTuple):
    """One group of nodes."""

    name: str
    kind: str
    members: int
    points: Points
    tracks: list[Points]
    reaches_m: NDArray[np.float64] | None  # of each point, if it is a server


def save_map(
    path: Path,
    title: str,
    layers: list[Layer],
    *,
    roads: list[Points],
    unreached: Points,
    area: Points | None,
) -> None:
    """`unreached` are the vehicles that no server reaches, and `area` the corners of a crop."""
    low, high = _view(layers, [*roads, *([] if area is None else [area])])
    with paper_style():
        height_in = min(_WIDTH_IN * (high - low)[1] / (high - low)[0], _TALLEST_IN)
        figure = Figure(figsize=(_WIDTH_IN, height_in))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        axes.set(xlabel="x (m)", ylabel="y (m)")
        axes.set_title(title, loc="left")
        axes.ticklabel_format(style="plain", useOffset=False)
        vehicles, servers = cycle([BLUE, SKY]), cycle([GREEN, ORANGE, PURPLE, BROWN, PINK])
        keys = [_draw(axes, each, next(vehicles if each.reaches_m is None else servers)) for each in layers]
        keys += _draw_rest(axes, roads, unreached, area)
        labels = [str(key.get_label()) for key in keys]
        axes.legend(keys, labels, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, labelspacing=1)
        figure.savefig(path, dpi=150, bbox_inches="tight", pad_inches=0.2)


def _view(layers: list[Layer], shapes: list[Points]) -> tuple[Points, Points]:
    """The corners of a view of every node, and of each range that would not dwarf the rest."""
    points = np.concatenate([*shapes, *(each for layer in layers for each in (layer.points, *layer.tracks))])
    points = points if len(points) else np.zeros((1, 2))
    widest_m = max(np.ptp(points, axis=0).max(), 1000.0)
    for layer in layers:
        if layer.reaches_m is not None:
            radii = np.where(layer.reaches_m <= widest_m, layer.reaches_m.clip(0), 0)[:, None]
            points = np.concatenate([points, layer.points - radii, layer.points + radii])
    middle, size = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    size = 1.06 * np.maximum(size, max(_FLATTEST * size.max(), 10.0))
    return middle - size / 2, middle + size / 2


def _draw(axes: Axes, layer: Layer, colour: str) -> Artist:
    """Returns its key in the legend. The more there are of a thing, the fainter or smaller each is."""
    if layer.tracks:
        alpha = float(np.clip(3 / len(layer.tracks) ** 0.5, 0.15, 0.8))
        axes.add_collection(
            LineCollection(layer.tracks, colors=colour, linewidths=0.9, alpha=alpha, zorder=3)
        )
    if (
        layer.reaches_m is not None
        and (limited := np.isfinite(layer.reaches_m) & (layer.reaches_m > 0)).any()
    ):
        widths, count = 2 * layer.reaches_m[limited], limited.sum()
        fill, edge = to_rgba(colour, min(0.1, 0.25 / count**0.5)), to_rgba(colour, min(0.9, 2 / count**0.5))
        place: Any = {"offsets": layer.points[limited], "offset_transform": axes.transData, "units": "xy"}
        axes.add_collection(EllipseCollection(widths, widths, 0, **place, fc=fill, ec=edge, lw=0.8, zorder=1))
    size = _SIZES[layer.kind]
    style: Any = {"marker": _MARKERS[layer.kind], "color": colour, "mec": "white", "mew": 0.5}
    shrunk = max(3.0, size * min(1.0, (40 / max(len(layer.points), 1)) ** 0.25))
    axes.plot(*layer.points.T, ls="", ms=shrunk, zorder=4 + size / 10, **style)
    return Line2D([], [], ls="-" if layer.tracks else "", ms=max(size, 6), label=_label(layer), **style)


def _label(layer: Layer) -> str:
    label = f"{layer.name}: {layer.members:,} {layer.kind}"
    if layer.reaches_m is None or not len(layer.reaches_m):
        return label
    least, greatest = layer.reaches_m.clip(0).min(), layer.reaches_m.clip(0).max()
    if least == np.inf:
        return f"{label}\nreach has no limit"
    return f"{label}\nreach {least:,.0f}{f' to {greatest:,.0f}' if greatest > least else ''} m"


def _draw_rest(axes: Axes, roads: list[Points], unreached: Points, area: Points | None) -> Iterator[Artist]:
    """Yields their keys in the legend."""
    if len(unreached):
        ring: Any = {"marker": "o", "ms": 7, "mfc": "none", "mec": RED, "mew": 1.1, "ls": "", "zorder": 6}
        yield from axes.plot(*unreached.T, label="no server in reach", **ring)
    if roads:
        axes.add_collection(LineCollection(roads, colors=_ROAD, linewidths=3, capstyle="round", zorder=2))
        yield Line2D([], [], color=_ROAD, lw=3, label="road")
    if area is not None:
        yield axes.add_patch(Polygon(area, fill=False, ec="0.2", ls="--", label="area", zorder=3))
