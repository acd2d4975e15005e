"""ns-2 mobility files, from SUMO's traceExporter or from a generator such as BonnMotion."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from vecsim.errors import InputError, suggest
from vecsim.inputs.text import CutOffError, batches, read_lines
from vecsim.inputs.traffic.recording import Recording
from vecsim.inputs.traffic.types import TIME_DIGITS

_MEANINGS = ("destination", "position")
_JUMP_S = 10.0**-TIME_DIGITS  # the finest time that traffic has
_DIGITS = r"\d{1,12}(?:\.\d*)?(?:e-\d+|e\+?0*\d)?"
_SIZE, _NUMBER, _NODE = f"({_DIGITS})", f"([-+]?{_DIGITS})", r"\(([^\s()]+)\)"
_AT, _END = rf'\s*\$ns_\s+at\s+{_SIZE}\s+"\s*\\?', r"[;\s]*(?:#.*\n?)?"
_PLACE = rf"\$node_{_NODE}\s+set\s+([XYZ])_\s+{_NUMBER}"
_SET = re.compile(rf"\s*{_PLACE}{_END}", re.I)
_SET_LATER = re.compile(rf'{_AT}{_PLACE}\s*"{_END}', re.I)
_SETDEST = re.compile(rf'{_AT}\$node_{_NODE}\s+setdest\s+{_NUMBER}\s+{_NUMBER}\s+{_SIZE}\s*"{_END}', re.I)
_ACTIVITY = re.compile(rf'{_AT}\$g{_NODE}\s+(start|stop)\s*"[;\s]*(?:#\s*SUMO-ID:\s*(.*)|#.*)?')

_Move = tuple[str, ...]  # the time, node, x, y and speed of a setdest, as written
_Point = tuple[float, float, float]  # time, x, y
_Starts = dict[str, dict[str, float]]  # by node and axis
_Jumps = dict[str, list[tuple[float, str, float]]]  # by node: the time, axis and value of each later set
_Activity = dict[tuple[str, str], float]  # the time of each node's "start" and "stop"


def activity_file(path: Path) -> Path | None:
    before, found, after = path.name.rpartition("mobility")
    sibling = path.with_name(f"{before}activity{after}")
    return sibling if found and sibling.is_file() else None


def read_ns2(path: Path, recording: Recording, setdest: str | None) -> None:
    if setdest not in (None, *_MEANINGS):
        raise InputError(f"{path}: `setdest` cannot be {setdest!r}. {suggest(str(setdest), _MEANINGS)}")
    recording.add_steps(np.zeros(1))  # every ns-2 run starts at 0
    names, activity = _read_activity(activity_file(path))
    starts: _Starts = {}
    jumps: _Jumps = defaultdict(list)
    later = batches(_moves(path, starts, jumps))
    head = next(later, [])
    if not setdest and not names and not jumps and _holds_samples(path, head, starts):
        recording.counts["files read as SUMO's export, as if `setdest` were 'position'"] += 1
        setdest = "position"
    if setdest == "position" or (names and not setdest):
        _sample(chain([head], later), names, recording)
        if jumps:
            raise InputError(f"{path}: it sets X_ or Y_ during the run, so `setdest` must be 'destination'.")
    else:
        _play(_routes(path, chain(head, chain.from_iterable(later)), starts, jumps), activity, recording)


def _moves(path: Path, starts: _Starts, jumps: _Jumps) -> Iterator[_Move]:
    """Fills `starts` and `jumps` on the way."""
    for number, line in enumerate(read_lines(path), 1):
        if match := _SETDEST.fullmatch(line):
            yield match.groups()
        elif match := _SET.fullmatch(line) or _SET_LATER.fullmatch(line):
            *when, node, axis, value = match.groups()
            if not any(map(float, when)):
                starts.setdefault(node, {})[axis.upper()] = float(value)
            elif axis.upper() != "Z":
                jumps[node].append((max(_JUMP_S, float(when[0])), axis.upper(), float(value)))
        elif (command := line.partition("#")[0].strip()) and "$god_" not in command:
            raise _bad_line(path, number, line, "a node's position or a setdest")


def _read_activity(path: Path | None) -> tuple[dict[str, str], _Activity]:
    names: dict[str, str] = {}
    activity: _Activity = {}
    if path is None:
        return names, activity
    for number, line in enumerate(read_lines(path), 1):
        if match := _ACTIVITY.fullmatch(line.strip()):
            time, node, event, name = match.groups()
            if name:
                names[node] = name
            elif activity.setdefault((node, event), float(time)) != float(time):
                raise InputError(f"{path}, line {number}: node {node} has more than one {event}.")
        elif line.partition("#")[0].strip():
            raise _bad_line(path, number, line, "a node's start or stop")
    return names, activity


def _bad_line(path: Path, number: int, line: str, expected: str) -> InputError:
    if not line.endswith("\n"):
        return CutOffError(path, f"line {number} is incomplete")
    return InputError(f"{path}, line {number}: {line.strip()[:80]!r} is not {expected}.")


def _holds_samples(path: Path, moves: list[_Move], starts: _Starts) -> bool:
    """SUMO's export starts each node with a setdest to where it is, and then has one at every step.

    A generator's pause starts a node in the same way, but its later moves are not steps.
    """
    by_node = defaultdict[str, list[list[float]]](list)
    for time, node, *rest in moves:
        by_node[node].append([float(time), *map(float, rest)])
    if not moves or any(_start(starts, node) != tuple(own[0][1:3]) for node, own in by_node.items()):
        return False
    seconds, east, north, _ = np.concatenate([np.diff(own, axis=0) for own in by_node.values()]).T
    speeds = np.array([move[3] for own in by_node.values() for move in own[1:]])
    metres = np.hypot(east, north)
    if not len(seconds) or np.mean(np.isclose(seconds, seconds.min(), atol=1e-3)) < 0.75:
        return False
    # Lengths under 1 may be degrees, which say nothing against the speeds.
    if metres.max() < 1 or np.isclose(metres.sum(), (speeds * seconds).sum(), rtol=0.25):
        return True
    if len(seconds) <= len(by_node):  # one move each is no sign of steps
        return False
    raise InputError(
        f"{path}: a setdest here could tell where a node is, as in SUMO's export, or where it heads for, "
        "as in ns-2 itself. Set the option `setdest` to 'position' or 'destination'."
    )


def _start(starts: _Starts, node: str) -> tuple[float, float] | None:
    axes = starts.get(node, {})
    return (axes["X"], axes["Y"]) if "X" in axes and "Y" in axes else None


def _sample(moves: Iterable[list[_Move]], names: dict[str, str], recording: Recording) -> None:
    """SUMO's export copies floating-car data as it stands, so its positions may be degrees."""
    recording.stepped = True
    for batch in filter(None, moves):
        at, nodes, east, north, _ = zip(*batch, strict=True)
        times, xs, ys = np.array([at, east, north], dtype=float)
        recording.add_steps(times)
        recording.add_samples(recording.number([names.get(node, node) for node in nodes]), times, xs, ys)


def _routes(path: Path, moves: Iterable[_Move], starts: _Starts, jumps: _Jumps) -> dict[str, list[_Point]]:
    commands = defaultdict[str, list[tuple[float, ...]]](list)
    for time, node, x, y, speed in moves:
        commands[node].append((float(time), float(x), float(y), float(speed)))
    routes = {}
    for node in dict.fromkeys([*starts, *commands, *jumps]):
        if not (start := _start(starts, node)):
            raise InputError(f"{path}: node {node} has no initial position (set X_ and set Y_).")
        routes[node] = _waypoints(start, [*jumps.get(node, ()), *commands[node]])
    return routes


def _waypoints(start: tuple[float, float], commands: list[tuple[Any, ...]]) -> list[_Point]:
    """Follows the commands as ns-2 does. Each ends the leg under way. A jump comes before a setdest."""
    route: list[_Point] = [(0.0, *start)]
    jumped = -1.0
    for time, *command in sorted(commands, key=lambda command: command[0]):
        match command:
            case [axis, value]:
                # X_ and Y_ at one time are one jump.
                _, x, y = route.pop() if time == jumped else _halt(route, time - _JUMP_S)
                route.append((time, value, y) if axis == "X" else (time, x, value))
                jumped = time
            case [to_x, to_y, speed]:
                _, x, y = _halt(route, time)
                if speed > 0:
                    route.append((time + math.hypot(to_x - x, to_y - y) / speed, to_x, to_y))
    return route


def _halt(route: list[_Point], time: float) -> _Point:
    """Ends the route at this time, and returns its end."""
    while len(route) > 1 and route[-2][0] > time:
        route.pop()
    arrival, x, y = route[-1]
    if time < arrival:
        route.pop()
        since, from_x, from_y = route[-1]
        share = (time - since) / (arrival - since)
        x, y = from_x + share * (x - from_x), from_y + share * (y - from_y)
    route.append((time, x, y))
    return route[-1]


def _play(routes: dict[str, list[_Point]], activity: _Activity, recording: Recording) -> None:
    """Nodes are there throughout, unless the activity file says not."""
    recording.unit, recording.exact = "metres", True
    last = max((activity.get((node, "stop"), route[-1][0]) for node, route in routes.items()), default=0.0)
    for node, route in routes.items():
        times, xs, ys = np.array(route).T
        enter, leave = activity.get((node, "start"), 0.0), activity.get((node, "stop"), last)
        if leave < enter:
            raise InputError(f"{recording.path}: node {node} stops before it starts, by the activity file.")
        at = np.unique(np.round([enter, *times[(times > enter) & (times < leave)], leave], TIME_DIGITS))
        recording.add_steps(at)
        recording.add_samples(
            recording.number([node]).repeat(len(at)), at, np.interp(at, times, xs), np.interp(at, times, ys)
        )
