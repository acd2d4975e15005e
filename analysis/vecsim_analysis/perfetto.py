"""One run as a timeline in the Trace Event format, which Perfetto and chrome://tracing open."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import chain, pairwise
from typing import Any, TextIO

import pandas as pd

from vecsim_analysis.stages import stages_of

Event = dict[str, Any]


def trace_events(attempts: pd.DataFrame, node_state: pd.DataFrame, presence: pd.DataFrame) -> Iterator[Event]:
    """Each node is a process. Slices of one thread may not overlap, so a stage has as many as it needs."""
    stages = stages_of(attempts)
    nodes = dict.fromkeys(chain(stages["node"], presence["node"], node_state["node"]))
    pids = {node: pid for pid, node in enumerate(nodes, start=1)}
    for node, pid in pids.items():
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": node}}
    slices = [_slice(row, pids[row["node"]]) for row in stages.to_dict("records")]
    yield from _assign_threads(slices, first_tid=len(pids) + 1)
    yield from slices
    yield from _flows(slices)
    sampled = node_state.set_index(["node", "time_s"])["queue_length"]
    yield from _counter("tasks", "waiting", _waiting(stages), pids)
    yield from _counter("queue length", "(sampled)", sampled, pids)
    for time_s, event, node in zip(presence["time_s"], presence["event"], presence["node"], strict=True):
        place = {"ts": _us(time_s), "pid": pids[node], "tid": pids[node]}
        yield {"ph": "i", "s": "p", "cat": "presence", "name": event, **place}


def write_events(events: Iterable[Event], stream: TextIO) -> None:
    stream.write('{"displayTimeUnit": "ms", "traceEvents": [')
    for number, event in enumerate(events):
        stream.write(("," if number else "") + "\n" + json.dumps(event, allow_nan=False))
    stream.write("\n]}\n")


def _us(time_s: float) -> int:
    """Whole microseconds, so that no rounding makes neighbouring slices overlap."""
    return round(time_s * 1e6)


def _slice(row: dict[Any, Any], pid: int) -> Event:
    start = _us(row["start_s"])
    details = {
        name: value for name, value in row.items() if name not in ("stage", "node") and pd.notna(value)
    }
    duration = max(1, _us(row["end_s"]) - start)
    return {
        "ph": "X",
        "cat": "task",
        "name": row["stage"],
        "ts": start,
        "dur": duration,
        "pid": pid,
        "args": details,
    }


def _assign_threads(slices: list[Event], first_tid: int) -> list[Event]:
    """Gives each slice a free thread of its node and stage, and returns the threads' names."""
    names: list[Event] = []
    threads: defaultdict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)  # free from, tid
    for each in sorted(slices, key=lambda each: each["ts"]):
        own = threads[each["pid"], each["name"]]
        if own and own[0][0] <= each["ts"]:
            each["tid"] = heappop(own)[1]
        else:
            each["tid"] = first_tid + len(names)
            place = {"pid": each["pid"], "tid": each["tid"]}
            names.append({"ph": "M", "name": "thread_name", **place, "args": {"name": each["name"]}})
        heappush(own, (each["ts"] + each["dur"], each["tid"]))
    return names


def _flows(slices: list[Event]) -> Iterator[Event]:
    """An arrow wherever an attempt moves to another node. Its ends bind to the slices around them."""
    for number, (before, after) in enumerate(pairwise(slices), start=1):
        same = all(before["args"][key] == after["args"][key] for key in ("task", "part"))
        if same and before["pid"] != after["pid"]:
            for each, end in ((before, {"ph": "s"}), (after, {"ph": "f", "bp": "e"})):
                place = {"ts": each["ts"] + each["dur"] / 2, "pid": each["pid"], "tid": each["tid"]}
                yield {**end, "cat": "task", "name": "transfer", "id": number, **place}


def _waiting(stages: pd.DataFrame) -> "pd.Series[int]":
    queued = stages[stages["stage"] == "queue"]
    steps = pd.concat(
        [queued.assign(time_s=queued["start_s"], step=1), queued.assign(time_s=queued["end_s"], step=-1)]
    )
    return steps.groupby(["node", "time_s"])["step"].sum().groupby("node").cumsum()


def _counter(name: str, series: str, counts: Any, pids: dict[str, int]) -> Iterator[Event]:
    """From counts by node and time, where they are ever above zero. Perfetto shows it as "NAME SERIES"."""
    for (node, time_s), count in counts[counts.groupby("node").transform("any")].items():
        yield {"ph": "C", "name": name, "ts": _us(time_s), "pid": pids[node], "args": {series: int(count)}}
