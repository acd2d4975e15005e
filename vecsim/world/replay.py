"""Tasks that come from a table."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from vecsim.errors import SettingError
from vecsim.scenario.distributions import Distribution
from vecsim.scenario.settings import TaskClass
from vecsim.world.source import Source
from vecsim.world.streams import Block, block_sizes

if TYPE_CHECKING:
    from vecsim.inputs.workloads import Tasks
    from vecsim.world.agent import Agent
    from vecsim.world.world import World

_COLUMNS = {
    "input": "input_bits",
    "output": "output_bits",
    "cycles": "cycles",
    "deadline": "deadline_s",
    "budget": "budget",
}


class ReplayedSource(Source):
    """Its nth task has the key of a drawn source's nth, and so the same fading and energy draws."""

    def __init__(self, agent: Agent, name: str, settings: TaskClass, index: int, recorded: Tasks) -> None:
        self._recorded = recorded
        super().__init__(agent, name, settings, index)

    def _arrivals(self, now: float) -> Iterator[float]:
        times: list[float] = self._recorded["time"].tolist() if self._recorded else []
        return iter([*times[bisect_left(times, now) :], inf])

    def _per_bit(self, settings: TaskClass) -> dict[str, bool]:
        drawn = super()._per_bit(settings)
        return {size: drawn[size] and _COLUMNS[size] not in self._recorded for size in drawn}

    def _blocks(self, distribution: Distribution, purpose: str) -> Iterator[Block]:
        if _COLUMNS.get(purpose) in self._recorded:
            return _in_blocks(self._recorded[_COLUMNS[purpose]])
        return super()._blocks(distribution, purpose)


def _in_blocks(values: Block) -> Iterator[Block]:
    """The last is padded with values that no task will take."""
    for size in block_sizes():
        yield np.resize(values[:size], size)
        values = values[size:]


def new_source(agent: Agent, name: str, settings: TaskClass, index: int) -> Source:
    if not settings.replay:
        return Source(agent, name, settings, index)
    recorded = agent.world.inputs.workloads[name].of_run(agent.world.run)
    return ReplayedSource(agent, name, settings, index, recorded.get(agent.vehicle.name, {}))


def check_presence(world: World) -> None:
    """A recorded task whose vehicle is away would vanish from the results without a word."""
    for name, workload in world.inputs.workloads.items():
        groups = world.scenario.tasks[name].sources
        stays = {node.name: node.stays for node in world.nodes if node.group_name in groups}
        for vehicle, tasks in workload.of_run(world.run).items():
            away = tasks["time"]
            for start, end in stays.get(vehicle, ()):
                away = away[(away < start) | (away >= end)]
            if len(away):
                problem = (
                    f"'{vehicle}' has a task at {away[0]:g} s, when it is not present in run {world.run}."
                )
                raise SettingError(f"tasks.{name}.replay", f"{problem} Remove the row, or check the seed.")
