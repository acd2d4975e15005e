"""Tasks that come from a table."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from vecsim.errors import SettingError
from vecsim.scenario.dealing import UNDEALT, deal
from vecsim.scenario.distributions import Distribution
from vecsim.scenario.replays import Workload
from vecsim.scenario.settings import TaskClass
from vecsim.world.kernel.streams import Block, MemberDraws, block_sizes
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.arrivals import Arrivals

if TYPE_CHECKING:
    from vecsim.inputs.workloads import Tasks

_COLUMNS = {
    "input": "input_bits",
    "output": "output_bits",
    "cycles": "cycles",
    "deadline": "deadline_s",
    "budget": "budget",
}


class RecordedArrivals(Arrivals):
    """Its nth task has the key of a drawn source's nth, and so the same fading and energy draws."""

    def __init__(self, settings: TaskClass, draws: MemberDraws, end_s: float, recorded: Tasks) -> None:
        super().__init__(settings, draws, False, end_s)
        self._recorded = recorded

    def times(self, start_s: float, until_s: float) -> Iterator[float]:
        times: list[float] = self._recorded["time"].tolist() if self._recorded else []
        return iter(
            [*times[bisect_left(times, start_s) : bisect_left(times, min(until_s, self._end_s))], inf]
        )

    def _per_bit(self) -> dict[str, bool]:
        drawn = super()._per_bit()
        return {size: drawn[size] and _COLUMNS[size] not in self._recorded for size in drawn}

    def _blocks(self, distribution: Distribution | None, purpose: str) -> Iterator[Block]:
        if _COLUMNS.get(purpose) in self._recorded:
            return _in_blocks(self._recorded[_COLUMNS[purpose]])
        return super()._blocks(distribution, purpose)


def _in_blocks(values: Block) -> Iterator[Block]:
    """The last is padded with values that no task will take."""
    for size in block_sizes():
        yield np.resize(values[:size], size)
        values = values[size:]


def recorded_tasks(name: str, workload: Workload, vehicles: list[Node], run: int) -> dict[str, Tasks]:
    """By vehicle. One that no vehicle is there to make would vanish from the results without a word."""
    key, recorded = f"tasks.{name}.replay", workload.of_run(run)
    stays = {node.name: node.stays for node in vehicles}
    if UNDEALT in recorded:
        dealt = deal(recorded[UNDEALT], stays)
        made = np.concatenate([[], *[tasks["time"] for tasks in dealt.values()]])
        if len(away := np.setdiff1d(recorded[UNDEALT]["time"], made)):
            problem = f"a task comes at {away[0]:g} s, when no vehicle is present in run {run}."
            raise SettingError(key, f"{problem} Start the traffic earlier, or the table later with `start`.")
        return dealt
    for vehicle, tasks in recorded.items():
        away = tasks["time"]
        for start, end in stays.get(vehicle, ()):
            away = away[(away < start) | (away >= end)]
        if len(away):
            problem = f"'{vehicle}' has a task at {away[0]:g} s, when it is not present in run {run}."
            raise SettingError(key, f"{problem} Remove the row, or check the seed.")
    return recorded
