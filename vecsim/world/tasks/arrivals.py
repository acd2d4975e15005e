"""When one vehicle makes the tasks of one class, and how large they are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, compress, count, islice, takewhile
from math import inf
from struct import Struct
from typing import Any, Final

import numpy as np

from vecsim.scenario.distributions import Constant, Distribution, Uniform
from vecsim.scenario.settings import TaskClass
from vecsim.world.kernel.calendar import tick
from vecsim.world.kernel.streams import Block, MemberDraws, block_sizes

_ROW: Final = Struct("6d")  # input, output, cycles, deadline, budget, and the time of the task after it
_UNIT: Final = Uniform(0.0, 1.0)


class Arrivals:
    def __init__(self, settings: TaskClass, draws: MemberDraws, random_phase: bool, end_s: float) -> None:
        self.draws, self._settings, self._end_s = draws, settings, end_s
        self._every, self._gaps = draws.own(settings.every), draws.series(settings.every, "every")
        self._phase = draws.once(_UNIT, "phase", 0.0) if random_phase else None
        chance = draws.once(settings.probability, "probability", 1.0)
        tries = draws.within("probability").series(_UNIT, "tries") if chance < 1 else None
        self._happens = None if tries is None else map(chance.__gt__, tries)
        self._sizes = self._size_blocks()
        self._spare: Block = []  # sizes that an earlier stay left

    def times(self, start_s: float, until_s: float) -> Iterator[float]:
        """Those of one stay, and then inf."""
        times: Iterator[float] = takewhile(min(until_s, self._end_s).__gt__, self._moments(start_s))
        return chain(times if self._happens is None else compress(times, self._happens), [inf])

    def rows(self, following_s: Iterator[float]) -> Iterator[Any]:
        """One for each task. They are packed, as separate lists would each miss the cache."""
        return chain.from_iterable(self._packed(following_s))

    def _moments(self, start_s: float) -> Iterator[float]:
        if isinstance(self._every, Constant):
            period_s = self._every.value
            first_s = start_s + (self._phase or 0.0) * period_s
            return chain([first_s], map(partial(tick, first_s, period_s), count(1)))
        first_s = next(self._gaps) * (1.0 if self._phase is None else self._phase)
        return accumulate(self._gaps, initial=start_s + first_s)

    def _packed(self, following_s: Iterator[float]) -> Iterator[Iterator[Any]]:
        while True:
            block = self._spare if len(self._spare) else next(self._sizes)
            times = list(islice(following_s, len(block)))
            block[: len(times), 5], self._spare = times, block[len(times) :].copy()
            # A copy, since the garbage collector can crash on a memory view that is still being unpacked.
            rows, block, times = _ROW.iter_unpack(block[: len(times)].tobytes()), None, []
            yield rows

    def _size_blocks(self) -> Iterator[Block]:
        settings = self._settings
        columns = [
            self._blocks(settings.input, "input"),
            self._blocks(settings.output_ratio or settings.output, "output"),
            self._blocks(settings.cycles or settings.cycles_per_bit, "cycles"),
            self._blocks(settings.deadline, "deadline"),
            self._blocks(settings.budget, "budget"),
        ]
        for size in block_sizes():
            yield _joined(columns, size, self._per_bit())

    def _per_bit(self) -> dict[str, bool]:
        """Whether each size is drawn for one bit of input."""
        return {"output": self._settings.output_ratio is not None, "cycles": self._settings.cycles is None}

    def _blocks(self, distribution: Distribution | None, purpose: str) -> Iterator[Block]:
        return self.draws.blocks(distribution, purpose)


def _joined(columns: list[Iterator[Block]], size: int, per_bit: dict[str, bool]) -> Block:
    rows = np.empty((size, len(columns) + 1))
    for place, column in enumerate(columns):
        rows[:, place] = next(column)
    if per_bit["output"]:
        rows[:, 1] *= rows[:, 0]
    if per_bit["cycles"]:
        rows[:, 2] *= rows[:, 0]
    return rows
