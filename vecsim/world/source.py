"""Where tasks come from: one class of task on one vehicle."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, compress, count, islice, takewhile
from math import inf
from struct import Struct
from typing import TYPE_CHECKING, Final

import numpy as np

from vecsim.policy.types import Task
from vecsim.scenario.distributions import Constant, Distribution
from vecsim.scenario.settings import TaskClass
from vecsim.scenario.table import ZERO
from vecsim.world.clock import LEAVE, Alarm, Callbacks, tick
from vecsim.world.graphs.maker import GraphMaker
from vecsim.world.graphs.progress import Progress
from vecsim.world.job import Job
from vecsim.world.streams import Block, block_sizes

if TYPE_CHECKING:
    from vecsim.world.agent import Agent

_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple
_SIZES: Final = Struct("5d")

Sizes = tuple[float, float, float, float, float]  # input, output, cycles, deadline and budget


class Source(Alarm):
    __slots__ = (
        "_drops", "_every", "_gaps", "_graphs", "_happens", "_key", "_phase", "_priority", "_sizes", "_times",
        "_until", "_world", "agent", "index", "name", "vehicle",
    )  # fmt: skip

    def __init__(self, agent: Agent, name: str, settings: TaskClass, index: int) -> None:
        self.agent, self.name, self.index = agent, name, index
        self.vehicle, self._world = agent.vehicle, agent.vehicle.world
        self._every = (settings.every or ZERO).of_member(self.vehicle.member)
        self._priority, self._drops = settings.priority, settings.drop
        streams, path = self._world.streams, (self.vehicle.name, name, "probability")
        chance = streams.draw(settings.probability.of_member(self.vehicle.member), *path)
        self._happens = map(chance.__gt__, streams.uniforms(*path, "tries")) if chance < 1 else None
        is_random = self._world.inputs.phases.get(name) == "random"
        self._phase = streams.uniform(self.vehicle.name, name, "phase") if is_random else 0.0
        self._gaps = self._draws(self._every, "every")
        self._graphs = GraphMaker(settings.steps, self._draws) if settings.steps else None
        self._key = streams.key(self.vehicle.name, name)  # of the next task
        self._sizes = chain.from_iterable(self._size_blocks(settings))

    def start(self, now: float, until: float) -> None:
        """Makes tasks for one stay of the vehicle."""
        self._until = min(until, self._world.scenario.duration)
        self._times = self._arrivals(now)
        if (first_s := next(self._times)) < self._until:
            self._world.clock.first_arrival(self, first_s, _ON_DUE)

    def _arrivals(self, now: float) -> Iterator[float]:
        if isinstance(self._every, Constant):
            period_s = self._every.value
            first_s = now + self._phase * period_s
            times: Iterator[float] = chain([first_s], map(partial(tick, first_s, period_s), count(1)))
        else:
            times = islice(accumulate(self._gaps, initial=now), 1, None)
        if self._happens:
            return chain(compress(takewhile(self._until.__gt__, times), self._happens), [inf])
        return times

    def _make(self) -> None:
        now, world = self.due_s, self._world
        if (next_s := next(self._times)) < self._until:
            world.clock.next_arrival(self, next_s, _ON_DUE)
        else:
            world.clock.last_arrival()
        bits, output, cycles, deadline_s, budget = next(self._sizes)
        number, key = world.tasks_made, self._key
        world.tasks_made, self._key = number + 1, key + 1
        fields = (
            number, self.name, self.vehicle.name, now, bits, output, cycles, deadline_s, budget, 1,
            self._priority, None,
        )  # fmt: skip
        job = Job(_new_tuple(Task, fields), self, key, now)
        if self._drops and deadline_s < inf:
            world.clock.at(now + deadline_s, LEAVE, partial(world.ledger.drop, job))
        if self._graphs is None:
            self.agent.submit(job, now)
        else:
            Progress(job, self._graphs.make(), now)

    def _size_blocks(self, settings: TaskClass) -> Iterator[Iterator[Sizes]]:
        """Packed in rows, because with many vehicles each separate list would miss the cache."""
        columns = (
            self._blocks(settings.input or ZERO, "input"),
            self._blocks(settings.output_ratio or settings.output or ZERO, "output"),
            self._blocks(settings.cycles or settings.cycles_per_bit or ZERO, "cycles"),
            self._blocks(settings.deadline, "deadline"),
            self._blocks(settings.budget, "budget"),
        )
        per_bit = self._per_bit(settings)
        for size in block_sizes():
            yield _SIZES.iter_unpack(_packed([next(column) for column in columns], size, per_bit))

    def _per_bit(self, settings: TaskClass) -> dict[str, bool]:
        """Whether each size is drawn for one bit of input."""
        return {"output": settings.output_ratio is not None, "cycles": settings.cycles is None}

    def _blocks(self, distribution: Distribution, purpose: str) -> Iterator[Block]:
        own = distribution.of_member(self.vehicle.member)
        return self._world.streams.blocks(own, self.vehicle.name, self.name, purpose)

    def _draws(self, distribution: Distribution, purpose: str) -> Iterator[float]:
        own = distribution.of_member(self.vehicle.member)
        return self._world.streams.draws(own, self.vehicle.name, self.name, purpose)


def _packed(columns: list[Block], size: int, per_bit: dict[str, bool]) -> bytes:
    """A copy, since the garbage collector can crash on a memory view that is still being unpacked."""
    rows = np.empty((size, len(columns)))
    for place, column in enumerate(columns):
        rows[:, place] = column
    if per_bit["output"]:
        rows[:, 1] *= rows[:, 0]
    if per_bit["cycles"]:
        rows[:, 2] *= rows[:, 0]
    return rows.tobytes()


_ON_DUE: Final[Callbacks] = [Source._make]
