"""The data behind the map and the timeline, as base64 that the page reads as typed arrays."""

from base64 import b64encode
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from vecsim_analysis.report.data import Playback, ReportData
from vecsim_analysis.report.plots import STAGE_COLOURS, numbers
from vecsim_analysis.stages import boundaries
from vecsim_analysis.style import Styles

_MOST_POSITIONS = 90_000
_MOST_LOADS = 60_000  # of all policies together, as is the next
_MOST_CHANGES = 60_000
_MOST_CORNERS = 80_000
_ABSENT = ("leave", "down")


def replay_data(report: ReportData, styles: Styles) -> dict[str, Any] | None:
    playbacks = {policy: each for policy, each in report.playbacks.items() if len(each.attempts)}
    if not playbacks:
        return None
    first = next(iter(playbacks.values()))
    nodes, names = first.nodes, pd.Index(first.nodes["node"])
    start_s, end_s = first.start_s, max(map(_end_s, playbacks.values()))
    # Movement is the same under every policy, so one run's positions serve for all.
    positions, note = _samples(first.node_state, start_s, end_s, _MOST_POSITIONS, "Positions")
    roads, road_note = _roads(report.roads)
    schematic = not len(report.roads) and len(positions[["x_m", "y_m"]].drop_duplicates()) <= 1
    if schematic:
        positions = _circles(nodes)
        note = "The scenario gives no positions, so servers are drawn on a circle and vehicles around them."
    return {
        "nodes": {
            "name": names.tolist(),
            "kind": nodes["kind"].tolist(),
            "serves": nodes["serves"].tolist(),
            "range": numbers(nodes["range_m"]),
        },
        "positions": _by_node(positions, names, x="x_m", y="y_m"),
        "schematic": schematic,
        "roads": roads,
        "notes": [each for each in (note, road_note) if each],
        "colours": STAGE_COLOURS,
        "warmup": report.point["span"]["start_s"],
        "playbacks": [
            {"label": styles[policy]["label"], **_playback(playback, names, len(playbacks))}
            for policy, playback in playbacks.items()
        ],
    }


def _end_s(playback: Playback) -> float:
    return playback.until_s or float(playback.attempts["ended_s"].max())


def _playback(playback: Playback, names: "pd.Index[str]", sharing: int) -> dict[str, Any]:
    start_s, end_s = playback.start_s, _end_s(playback)
    state = playback.node_state
    loaded = state.loc[(state["queue_length"] > 0) | (state["busy_share"] > 0), "node"].unique()
    loads, note = _samples(state[state["node"].isin(loaded)], start_s, end_s, _MOST_LOADS // sharing, "Loads")
    notes = [note] if note else []
    if playback.until_s is not None:
        notes.append(
            f"Thinned to the {playback.attempts['task'].nunique():,} tasks from {start_s:g} s to {end_s:g} s."
            " For another stretch, give --from to vecsim report."
        )
    changes = playback.presence[playback.presence["event"].isin([*_ABSENT, "enter", "up"])]
    changes = changes[changes["time_s"] <= end_s]
    if len(changes) > (most := _MOST_CHANGES // sharing):
        earlier = changes["time_s"] <= start_s
        changes = pd.concat([changes[earlier].groupby("node").tail(2), changes[~earlier].head(most)])
        notes.append(f"Comings and goings are thinned to those until {changes['time_s'].max():g} s.")
    return {
        "start": start_s,
        "end": end_s,
        "attempts": _attempts(playback.attempts, names),
        "loads": _by_node(loads, names, queue="queue_length", busy="busy_share"),
        "presence": _by_node(changes.assign(state=_states(changes)), names, state="state"),
        "notes": notes,
    }


def _states(changes: pd.DataFrame) -> Any:
    """After each change: 0 for a node that is away, 1 for one that is down, and 2 for one that works."""

    def holds(on: str, off: str, at_first: float) -> Any:
        return changes["event"].map({on: 1.0, off: 0.0}).groupby(changes["node"]).ffill().fillna(at_first)

    return holds("enter", "leave", 0) * (1 + holds("up", "down", 1))


def _attempts(attempts: pd.DataFrame, names: "pd.Index[str]") -> dict[str, Any]:
    """In order of their decision. `offsets` has the six later timestamps of each, as times since then."""
    attempts = attempts[attempts["server"].notna()].sort_values("decided_s", kind="stable")
    times = boundaries(attempts)[:, 1:]
    outcome = attempts["status"] + (": " + attempts["reason"]).fillna("")
    codes, outcomes = pd.factorize(outcome)
    ends = {"vehicle": attempts["vehicle"], "server": attempts["server"]}
    ends["via"] = attempts["via"].fillna(attempts["server"])
    return {
        "task": _pack(attempts["task"], "u4"),
        **{end: _pack(names.get_indexer(pd.Index(nodes)), "u4") for end, nodes in ends.items()},
        "decided": _pack(times[:, 0], "f8"),
        "offsets": _pack(times[:, 1:] - times[:, :1], "f4"),
        "outcome": _pack(codes, "u1"),
        "outcomes": outcomes.tolist(),
    }


def _samples(
    state: pd.DataFrame, start_s: float, end_s: float, most: int, what: str
) -> tuple[pd.DataFrame, str]:
    """Those in the stretch and next to it, at as many of the sampling times as fit."""
    times = np.unique(state["time_s"])
    times = times[max(0, int(np.searchsorted(times, start_s)) - 1) : np.searchsorted(times, end_s) + 1]
    stride = ceil(state["time_s"].isin(times).sum() / most) or 1
    note = f"{what} are thinned to one sample in {stride}." if stride > 1 else ""
    return state[state["time_s"].isin(times[::stride])], note


def _circles(nodes: pd.DataFrame) -> pd.DataFrame:
    groups = nodes.groupby("serves")["node"]
    count = groups.transform("size")
    angle = 2 * np.pi * (groups.cumcount() + 0.25) / count
    radius = np.where(nodes["serves"], 0.5 * (count > 1), 1.0)
    return nodes[["node"]].assign(time_s=0.0, x_m=radius * np.cos(angle), y_m=radius * np.sin(angle))


def _roads(roads: pd.DataFrame) -> tuple[dict[str, Any], str]:
    note = ""
    if len(roads) > _MOST_CORNERS:
        ends = (roads["street"].diff() != 0) | (roads["street"].diff(-1) != 0)
        roads, note = roads[ends], "Streets are thinned to straight lines."
    if len(roads) > _MOST_CORNERS:
        steps = (roads["x_m"].diff() ** 2 + roads["y_m"].diff() ** 2).iloc[1::2]
        roads = roads[roads["street"].isin(roads.loc[steps.nlargest(_MOST_CORNERS // 2).index, "street"])]
        note = f"Streets are thinned to the longest {_MOST_CORNERS // 2:,}, as straight lines."
    starts = _pack(roads["street"].diff() != 0, "u1")
    return {"starts": starts, "x": _pack(roads["x_m"], "f4"), "y": _pack(roads["y_m"], "f4")}, note


def _by_node(rows: pd.DataFrame, names: "pd.Index[str]", **columns: str) -> dict[str, Any]:
    """Node i has the rows from `first[i]` up to `first[i + 1]`, in order of time."""
    nodes = names.get_indexer(pd.Index(rows["node"]))
    order = np.lexsort((rows["time_s"], nodes))
    return {
        "first": _pack(np.searchsorted(nodes[order], np.arange(len(names) + 1)), "u4"),
        "time": _pack(rows["time_s"].to_numpy()[order], "f8"),
        **{name: _pack(rows[column].to_numpy()[order], "f4") for name, column in columns.items()},
    }


def _pack(values: Any, kind: str) -> dict[str, str]:
    return {"packed": kind, "base64": b64encode(np.asarray(values).astype(f"<{kind}").tobytes()).decode()}
