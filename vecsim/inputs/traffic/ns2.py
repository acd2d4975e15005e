"""ns-2 mobility files, from SUMO's traceExporter or from a generator such as BonnMotion."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.text import CutOffError, read_lines
from vecsim.inputs.traffic.recording import Recording

_SIZE = r"(\d{1,12}(?:\.\d*)?(?:e-\d+|e\+?0*\d)?)"
_NUMBER = _SIZE.replace("(", "([-+]?", 1)
_SET = re.compile(rf"\$node_\((\d+)\)\s+set\s+([XYZ])_\s+{_NUMBER}", re.I)
_AT = rf'\$ns_\s+at\s+{_SIZE}\s+"\s*'
_SETDEST = re.compile(rf'{_AT}\\?\$node_\((\d+)\)\s+setdest\s+{_NUMBER}\s+{_NUMBER}\s+{_SIZE}\s*"', re.I)
_ACTIVITY = re.compile(rf'{_AT}\$g\((\d+)\)\s+(start|stop)\s*"[;\s]*(?:#\s*SUMO-ID:\s*(.*)|#.*)?')
_Point = tuple[float, float, float]  # time, x, y
_Starts = dict[str, dict[str, float]]  # by node and axis


class _Move(NamedTuple):
    node: str
    time: float
    x: float
    y: float
    speed: float


def activity_file(path: Path) -> Path | None:
    before, found, after = path.name.rpartition("mobility")
    sibling = path.with_name(f"{before}activity{after}")
    return sibling if found and sibling.is_file() else None


def read_ns2(path: Path, recording: Recording) -> None:
    recording.unit, recording.clock.kind = "metres", "number"
    recording.add_steps(np.zeros(1))  # every ns-2 run starts at 0
    names, activity = _read_activity(activity_file(path))
    if not names and not _holds_samples(path):
        recording.exact = True
        _play(path, activity, recording)
        return
    recording.stepped = True
    if not names:
        recording.counts["files read as SUMO's export, where a setdest tells where a vehicle is"] += 1
    for moves in _batches(_moves(path, {})):
        times, xs, ys = np.array([move[1:4] for move in moves]).T
        recording.add_steps(times)
        recording.add_samples([names.get(move.node, move.node) for move in moves], times, xs, ys)


def _batches(moves: Iterator[_Move]) -> Iterator[list[_Move]]:
    while True:
        batch: list[_Move] = []
        try:
            batch.extend(islice(moves, 20_000))
        except CutOffError:
            yield from filter(None, [batch])
            raise
        if not batch:
            return
        yield batch


def _moves(path: Path, starts: _Starts) -> Iterator[_Move]:
    """Fills `starts` on the way."""
    for number, line in enumerate(read_lines(path), 1):
        command = line.partition("#")[0].strip().removesuffix(";").rstrip()
        if match := _SETDEST.fullmatch(command):
            yield _Move(match[2], float(match[1]), float(match[3]), float(match[4]), float(match[5]))
        elif match := _SET.fullmatch(command):
            starts.setdefault(match[1], {})[match[2].upper()] = float(match[3])
        elif command and "$god_" not in command:
            raise _bad_line(path, number, line, "an initial position or a setdest")


def _read_activity(path: Path | None) -> tuple[dict[str, str], dict[tuple[str, str], float]]:
    names: dict[str, str] = {}
    activity: dict[tuple[str, str], float] = {}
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


def _holds_samples(path: Path) -> bool:
    """In SUMO's export, and hardly anywhere else, each node's first setdest is its initial position."""
    starts: _Starts = {}
    firsts: dict[str, _Move] = {}
    with suppress(CutOffError):
        for move in _moves(path, starts):
            firsts.setdefault(move.node, move)
    return bool(firsts) and all(_start(path, starts, node) == move[2:4] for node, move in firsts.items())


def _start(path: Path, starts: _Starts, node: str) -> tuple[float, float]:
    try:
        return starts[node]["X"], starts[node]["Y"]
    except KeyError:
        raise InputError(f"{path}: node {node} has no initial position (set X_ and set Y_).") from None


def _play(path: Path, activity: dict[tuple[str, str], float], recording: Recording) -> None:
    """Follows the commands as ns-2 does. Nodes are there throughout, unless the activity file says not."""
    starts: _Starts = {}
    moves = defaultdict[str, list[_Move]](list)
    for move in _moves(path, starts):
        moves[move.node].append(move)
    routes = {node: _waypoints(_start(path, starts, node), moves[node]) for node in [*starts, *moves]}
    stops = {node: activity.get((node, "stop"), route[-1][0]) for node, route in routes.items()}
    last = max(stops.values(), default=0.0)
    for node, route in routes.items():
        times, xs, ys = np.array(route).T
        enter, leave = activity.get((node, "start"), 0.0), activity.get((node, "stop"), last)
        if leave < enter:
            raise InputError(f"{path}: node {node} stops before it starts, by the activity file.")
        at = np.unique(np.round([enter, *times[(times > enter) & (times < leave)], leave], 6))
        recording.add_steps(at)
        recording.add_samples([node] * len(at), at, np.interp(at, times, xs), np.interp(at, times, ys))


def _waypoints(start: tuple[float, float], moves: list[_Move]) -> list[_Point]:
    route: list[_Point] = [(0.0, *start)]
    for move in sorted(moves, key=lambda move: move.time):
        time, x, y = route[-1]
        if move.time < time:  # a new command ends the leg under way
            route.pop()
            since, from_x, from_y = route[-1]
            share = (move.time - since) / (time - since)
            x, y = from_x + share * (x - from_x), from_y + share * (y - from_y)
        route.append((move.time, x, y))
        if move.speed > 0:
            route.append((move.time + math.hypot(move.x - x, move.y - y) / move.speed, move.x, move.y))
    return route
