"""Heterogeneous Earliest Finish Time: list scheduling of a task graph."""

from math import inf
from typing import Any
from weakref import WeakKeyDictionary

from vecsim import Candidate, Step, Task
from vecsim.formulas import compute_time, transfer_time
from vecsim_policies.list_scheduling import StepTimes, list_schedule
from vecsim_policies.whole import WholeTask


class _Plans(WeakKeyDictionary[object, dict[str, str]]):
    """The place for each step, by the task's graph. A plan lasts as long as its graph."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Plans, ()  # the graphs stay behind in the run


class Heft(WholeTask):
    """Plans a whole task graph by HEFT at its first step, and again if a planned place is gone."""

    needs = ("rate", "cpu")

    def __init__(self) -> None:
        self._plans = _Plans()

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        if (step := task.step) is None:
            return min(servers, key=lambda server: _finish_s(task, server))
        if plan := self._plans.get(step.graph):
            planned = plan.get(step.name)
            for server in servers:
                if server.name == planned:
                    return server
        return self._plan(step, list(servers))

    def _plan(self, step: Step, servers: list[Candidate]) -> Candidate:
        """Plans this step and those not yet placed, and returns this one's place."""
        times = StepTimes(step, servers)
        booked = list_schedule(step.graph, times.run_s, times.mean_move_s, times.ready_s, times.return_s)
        self._plans[step.graph] = {name: servers[booking.place].name for name, booking in booked.items()}
        return servers[booked[step.name].place]


def _finish_s(task: Task, server: Candidate) -> float:
    if not server.rate_bps:
        return inf
    air_s = transfer_time(task.input_bits, server.rate_bps)
    air_s += transfer_time(task.output_bits, server.downlink_bps)
    return air_s + server.backhaul_s + compute_time(server.queued_cycles + task.cycles, server.cpu_hz)
