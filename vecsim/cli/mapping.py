"""What `check --map` draws: the first run's tracks, and its nodes at one moment."""

from pathlib import Path

import numpy as np

from vecsim.cli.reach import Group, Shares, in_reach, moments, percent
from vecsim.inputs.plane import Floats
from vecsim.study.plan import Study
from vecsim.world.space.tracks import Track
from vecsim_analysis.scenario_map import Layer, save_map

_MOST_TRACKS = 300  # of a group: more would hide each other
_MOST_LEGS = 200_000  # over the tracks of a group


def write_map(path: Path, study: Study, groups: list[Group], shares: Shares | None) -> None:
    duration_s, geography = study.scenario.duration, study.inputs.geography
    time_s = _busiest_moment(groups, duration_s)
    unreached = [points[~near.any(axis=0)] for _, points, near in in_reach(groups, time_s)]
    networks = dict.fromkeys(filter(None, [geography.roads, *geography.along.values()]))
    moment = f"{time_s:,.0f}" if time_s >= 20 else f"{time_s:.2g}"
    title = f"{study.name}: tracks over {duration_s:g} s, and nodes at {moment} s of the first run"
    if shares:
        title += f"\n{percent(shares.in_all)} of vehicle time is within reach of a server"
    path.parent.mkdir(parents=True, exist_ok=True)
    save_map(
        path,
        title,
        [_layer(group, time_s, duration_s) for group in groups],
        roads=[np.array(road.shape) for network in networks for road in network.all],
        unreached=np.concatenate([np.empty((0, 2)), *unreached]),
        area=geography.area,
    )


def _busiest_moment(groups: list[Group], duration_s: float) -> float:
    """Of those with the most nodes present, the middle one."""
    if not len(times := moments(groups, duration_s)):
        return 0.0
    _, enter, leave = np.sort(np.concatenate([group.stays for group in groups]), axis=0).T
    present = np.searchsorted(enter, times, "right") - np.searchsorted(leave, times, "right")
    busiest = times[present == present.max()]
    return float(busiest[len(busiest) // 2])


def _layer(group: Group, time_s: float, duration_s: float) -> Layer:
    present, points = group.at(time_s)
    if not group.settings.moves:  # one that is away at this moment still has its place
        present = np.arange(len(group.members))
        points = np.array([member.track.position(0.0) for member in group.members])
    drawn = group.members[:: len(group.members) // _MOST_TRACKS + 1] if group.settings.moves else []
    tracks = [
        _corners(member.track, enter, min(leave, duration_s), _MOST_LEGS // len(drawn) // len(member.stays))
        for member in drawn
        for enter, leave in member.stays
        if enter < duration_s
    ]
    reaches_m = None if group.reaches_m is None else group.reaches_m[present]
    return Layer(group.name, group.settings.kind, len(group.members), points, tracks, reaches_m)


def _corners(track: Track, start_s: float, end_s: float, most_legs: int) -> Floats:
    times = [start_s]
    while times[-1] < end_s and len(times) <= max(most_legs, 100):
        times.append(min(track.follow(times[-1]).end_s, end_s))
    return np.array([track.position(time_s) for time_s in times])
