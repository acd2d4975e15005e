"""A map of a scenario: its roads, the tracks of whatever moves, and the servers with their reach."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path as Outline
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
        if not np.ptp(_all_points(layers, roads), axis=0).any():
            axes.text(0.5, 0.4, "All nodes are at this one place.", ha="center", transform=axes.transAxes)
        axes.ticklabel_format(style="plain", useOffset=False)
        vehicles, servers = cycle([BLUE, SKY, "#002b5c"]), cycle([GREEN, ORANGE, PURPLE, "0.25", BROWN, PINK])
        keys = [_draw(axes, each, next(vehicles if each.reaches_m is None else servers)) for each in layers]
        keys += _draw_rest(axes, roads, unreached, area)
        labels = [str(key.get_label()) for key in keys]
        axes.legend(keys, labels, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, labelspacing=1)
        figure.savefig(path, dpi=150, bbox_inches="tight", pad_inches=0.2)


def _all_points(layers: list[Layer], shapes: list[Points]) -> Points:
    found = [*shapes, *(each for layer in layers for each in (layer.points, *layer.tracks) if len(each))]
    return np.concatenate(found) if found else np.zeros((1, 2))


def _view(layers: list[Layer], shapes: list[Points]) -> tuple[Points, Points]:
    """The corners of a view of every node, and of each range that would not dwarf the rest."""
    points = _all_points(layers, shapes)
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
        alpha = float(np.clip(3 / len(layer.tracks) ** 0.5, 0.2, 0.8))
        above = 3.5 if layer.reaches_m is None else 3  # where servers drive the same roads, vehicles show
        axes.add_collection(LineCollection(layer.tracks, colors=colour, lw=0.8, alpha=alpha, zorder=above))
    if layer.reaches_m is not None:
        _draw_reach(axes, layer.points, layer.reaches_m, colour)
    size = _SIZES[layer.kind]
    style: Any = {"marker": _MARKERS[layer.kind], "color": colour, "mec": "white", "mew": 0.5}
    shrunk = max(3.5, size * min(1.0, (100 / max(len(layer.points), 1)) ** 0.25))
    # Small markers lie on large ones, so that nodes at one place can all be seen.
    axes.plot(
        *layer.points.T, ls="", ms=shrunk, zorder=6 - shrunk / 10 if len(layer.points) < 20 else 4, **style
    )
    return Line2D([], [], ls="-" if layer.tracks else "", ms=max(size, 6), label=_label(layer), **style)


def _draw_reach(axes: Axes, points: Points, reaches_m: NDArray[np.float64], colour: str) -> None:
    """One outline round all that a group reaches. A reach that covers the whole view would only tint it."""
    shown = (reaches_m > 0) & (reaches_m < np.hypot(np.ptp(axes.get_xlim()), np.ptp(axes.get_ylim())))
    if shown.any():
        discs = shapely.buffer(shapely.points(points[shown]), reaches_m[shown], quad_segs=24)
        parts = shapely.get_parts(shapely.normalize(shapely.union_all(discs)))
        rings = (Outline(shapely.get_coordinates(ring), closed=True) for ring in shapely.get_rings(parts))
        outline = Outline.make_compound_path(*rings)
        axes.add_patch(
            PathPatch(outline, fc=to_rgba(colour, 0.09), ec=to_rgba(colour, 0.8), lw=0.9, zorder=1)
        )


def _label(layer: Layer) -> str:
    label = f"{layer.name} ({layer.members:,})" if layer.members > 1 else layer.name
    if layer.reaches_m is None or not len(layer.reaches_m):
        return label
    least, greatest = (_distance(end(layer.reaches_m.clip(0))) for end in (np.min, np.max))
    return f"{label}\nreach: {least}{f' to {greatest}' if greatest != least else ''}"


def _distance(metres: float) -> str:
    return (
        "no limit" if metres == np.inf else f"{metres:,.0f} m" if metres < 1e4 else f"{metres / 1e3:,.0f} km"
    )


def _draw_rest(axes: Axes, roads: list[Points], unreached: Points, area: Points | None) -> Iterator[Artist]:
    """Yields their keys in the legend."""
    if len(unreached):
        ring: Any = {"marker": "o", "ms": 7, "mfc": "none", "mec": RED, "mew": 1.1, "ls": "", "zorder": 7}
        yield from axes.plot(*unreached.T, label="no server in reach", **ring)
    if roads:
        axes.add_collection(LineCollection(roads, colors=_ROAD, linewidths=3.5, capstyle="round", zorder=2))
        yield Line2D([], [], color=_ROAD, lw=3, label="road")
    if area is not None:
        yield axes.add_patch(Polygon(area, fill=False, ec="0.2", ls="--", label="area", zorder=3))
