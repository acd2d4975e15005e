"""ns-2 mobility files, from SUMO's traceExporter or from a generator such as BonnMotion."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.text import CutOffError, read_lines
from vecsim.inputs.traffic.recording import Recording

_BATCH = 20_000
_DIGITS = r"\d{1,12}(?:\.\d*)?(?:e-\d+|e\+?0*\d)?"
_SIZE, _NUMBER, _NODE = f"({_DIGITS})", f"([-+]?{_DIGITS})", r"\(([^\s()]+)\)"
_AT, _END = rf'\s*\$ns_\s+at\s+{_SIZE}\s+"\s*\\?', r"[;\s]*(?:#.*\n?)?"
_SET = re.compile(rf"\s*\$node_{_NODE}\s+set\s+([XYZ])_\s+{_NUMBER}{_END}", re.I)
_SETDEST = re.compile(rf'{_AT}\$node_{_NODE}\s+setdest\s+{_NUMBER}\s+{_NUMBER}\s+{_SIZE}\s*"{_END}', re.I)
_ACTIVITY = re.compile(rf'{_AT}\$g{_NODE}\s+(start|stop)\s*"[;\s]*(?:#\s*SUMO-ID:\s*(.*)|#.*)?')

_Move = tuple[str, ...]  # the time, node, x, y and speed of a setdest, as written
_Point = tuple[float, float, float]  # time, x, y
_Starts = dict[str, dict[str, float]]  # by node and axis
_Activity = dict[tuple[str, str], float]  # the time of each node's "start" and "stop"


def activity_file(path: Path) -> Path | None:
    before, found, after = path.name.rpartition("mobility")
    sibling = path.with_name(f"{before}activity{after}")
    return sibling if found and sibling.is_file() else None


def read_ns2(path: Path, recording: Recording) -> None:
    recording.clock.kind = "number"
    recording.add_steps(np.zeros(1))  # every ns-2 run starts at 0
    names, activity = _read_activity(activity_file(path))
    starts: _Starts = {}
    batches = _batches(_moves(path, starts))
    head = next(batches, [])
    if names or _holds_samples(head, starts):
        _sample(chain([head], batches), names, recording)
    else:
        _play(_routes(path, chain(head, chain.from_iterable(batches)), starts), activity, recording)


def _batches(moves: Iterator[_Move]) -> Iterator[list[_Move]]:
    while True:
        batch: list[_Move] = []
        try:
            batch.extend(islice(moves, _BATCH))
        except CutOffError:
            if batch:
                yield batch
            raise
        if not batch:
            return
        yield batch


def _moves(path: Path, starts: _Starts) -> Iterator[_Move]:
    """Fills `starts` on the way."""
    for number, line in enumerate(read_lines(path), 1):
        if match := _SETDEST.fullmatch(line):
            yield match.groups()
        elif match := _SET.fullmatch(line):
            starts.setdefault(match[1], {})[match[2].upper()] = float(match[3])
        elif (command := line.partition("#")[0].strip()) and "$god_" not in command:
            raise _bad_line(path, number, line, "an initial position or a setdest")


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


def _holds_samples(moves: list[_Move], starts: _Starts) -> bool:
    """In SUMO's export, and hardly anywhere else, each node's first setdest is its initial position."""
    firsts = {node: (float(x), float(y)) for _, node, x, y, _ in reversed(moves)}
    return bool(firsts) and all(_start(starts, node) == first for node, first in firsts.items())


def _start(starts: _Starts, node: str) -> tuple[float, float] | None:
    axes = starts.get(node, {})
    return (axes["X"], axes["Y"]) if "X" in axes and "Y" in axes else None


def _sample(batches: Iterable[list[_Move]], names: dict[str, str], recording: Recording) -> None:
    """SUMO's export copies floating-car data as it stands, so its positions may be degrees."""
    recording.stepped = True
    if not names:
        recording.counts["files read as SUMO's export, where a setdest tells where a vehicle is"] += 1
    for batch in filter(None, batches):
        at, nodes, east, north, _ = zip(*batch, strict=True)
        times, xs, ys = np.array([at, east, north], dtype=float)
        recording.add_steps(times)
        recording.add_samples([names.get(node, node) for node in nodes], times, xs, ys)


def _routes(path: Path, moves: Iterable[_Move], starts: _Starts) -> dict[str, list[_Point]]:
    commands = defaultdict[str, list[tuple[float, ...]]](list)
    for time, node, x, y, speed in moves:
        commands[node].append((float(time), float(x), float(y), float(speed)))
    routes = {}
    for node in dict.fromkeys([*starts, *commands]):
        if not (start := _start(starts, node)):
            raise InputError(f"{path}: node {node} has no initial position (set X_ and set Y_).")
        routes[node] = _waypoints(start, commands[node])
    return routes


def _waypoints(start: tuple[float, float], commands: list[tuple[float, ...]]) -> list[_Point]:
    """Follows the commands as ns-2 does."""
    route: list[_Point] = [(0.0, *start)]
    for time, to_x, to_y, speed in sorted(commands, key=lambda command: command[0]):
        arrival, x, y = route[-1]
        if time < arrival:  # a new command ends the leg under way
            route.pop()
            since, from_x, from_y = route[-1]
            share = (time - since) / (arrival - since)
            x, y = from_x + share * (x - from_x), from_y + share * (y - from_y)
        route.append((time, x, y))
        if speed > 0:
            route.append((time + math.hypot(to_x - x, to_y - y) / speed, to_x, to_y))
    return route


def _play(routes: dict[str, list[_Point]], activity: _Activity, recording: Recording) -> None:
    """Nodes are there throughout, unless the activity file says not."""
    recording.unit, recording.exact = "metres", True
    last = max((activity.get((node, "stop"), route[-1][0]) for node, route in routes.items()), default=0.0)
    for node, route in routes.items():
        times, xs, ys = np.array(route).T
        enter, leave = activity.get((node, "start"), 0.0), activity.get((node, "stop"), last)
        if leave < enter:
            raise InputError(f"{recording.path}: node {node} stops before it starts, by the activity file.")
        at = np.unique(np.round([enter, *times[(times > enter) & (times < leave)], leave], 6))
        recording.add_steps(at)
        recording.add_samples([node] * len(at), at, np.interp(at, times, xs), np.interp(at, times, ys))
