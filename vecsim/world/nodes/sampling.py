"""The state of the nodes over time, and at the end of a run."""

from itertools import count
from math import nan
from typing import Final

from vecsim.recording.recorder import STATE_ROW, NodeRow, Recorder
from vecsim.scenario.settings import Scenario
from vecsim.world.kernel.calendar import SAMPLE, tick
from vecsim.world.kernel.environment import Environment, Process
from vecsim.world.nodes.node import Node

_pack: Final = STATE_ROW.pack


def sampling_process(env: Environment, scenario: Scenario, nodes: list[Node], recorder: Recorder) -> Process:
    """Each node from its first entry until one sample after it has left for good."""
    duration = scenario.duration
    interval_s = scenario.sample_interval or max(duration / 100, min(1.0, duration / 10))
    busy_s = [0.0] * len(nodes)  # at the last sample
    for number in count():
        if (now := tick(0.0, interval_s, number)) >= duration:
            return
        yield env.at(now, SAMPLE)
        recorder.states += _states(nodes, busy_s, interval_s, now)


def _states(nodes: list[Node], busy_s: list[float], interval_s: float, now: float) -> bytes:
    rows = []
    for node in nodes:
        first_s, last_s = node.span
        if first_s <= now < last_s + interval_s:
            cpu, before_s = node.cpu, busy_s[node.index]
            busy_s[node.index] = until_now_s = cpu.busy_s(now)
            length, share = cpu.length(), (until_now_s - before_s) / interval_s
            cycles = cpu.queued_cycles(now) if length else 0.0
            x, y = node.track.position(now)
            backlog_j, charge_j = node.meter.backlog_j(now), node.charge_j(now)
            rows.append(
                _pack(node.index, node.present, length, now, x, y, cycles, share, backlog_j, charge_j)
            )
    return b"".join(rows)


def describe_node(node: Node, duration_s: float, end_s: float) -> NodeRow:
    present_s = _present_s(node, end_s)
    return NodeRow(
        node=node.name,
        group=node.group_name,
        kind=node.kind,
        serves=node.serves,
        cpu_hz=node.cpu_hz,
        cores=node.cpu.cores,
        range_m=node.range_m,
        backhaul_s=node.backhaul_s,
        power_w=node.power_w,
        power_budget_w=node.meter.budget_w,
        price_per_bit=node.price_per_bit,
        price_per_hz=node.price_per_hz,
        present_s=present_s,
        busy_s=min(present_s, node.busy_s(end_s)),
        energy_j=node.meter.total_j,
        mean_power_w=node.meter.total_j / (_present_s(node, duration_s) or nan),
    )


def _present_s(node: Node, end_s: float) -> float:
    return sum([max(0.0, min(until, end_s) - start) for start, until in node.stays], 0.0)
