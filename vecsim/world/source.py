"""Where tasks come from: one class of task on one vehicle."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, compress, count, islice, takewhile
from math import inf
from typing import TYPE_CHECKING

from vecsim.policy.types import Task
from vecsim.scenario.distributions import Constant, Distribution
from vecsim.scenario.settings import TaskClass
from vecsim.scenario.table import ZERO
from vecsim.world.clock import LEAVE, Alarm, Callbacks, tick
from vecsim.world.graphs.maker import GraphMaker
from vecsim.world.graphs.progress import Progress
from vecsim.world.job import Job

if TYPE_CHECKING:
    from vecsim.world.agent import Agent

_new_tuple = tuple.__new__  # skips the Python-level constructor of a NamedTuple


class Source(Alarm):
    __slots__ = (
        "_bits_in_cycles", "_bits_in_output", "_drops", "_every", "_gaps", "_graphs", "_happens",
        "_priority", "_sizes", "_times", "_until", "_world", "agent", "index", "name", "vehicle",
    )  # fmt: skip

    def __init__(self, agent: Agent, name: str, settings: TaskClass, index: int) -> None:
        self.agent, self.name, self.index = agent, name, index
        self.vehicle, self._world = agent.vehicle, agent.vehicle.world
        self._every = (settings.every or ZERO).of_member(self.vehicle.member)
        self._priority, self._drops = settings.priority, settings.drop
        streams, path = self._world.streams, (self.vehicle.name, name, "probability")
        chance = streams.draw(settings.probability.of_member(self.vehicle.member), *path)
        self._happens = map(chance.__gt__, streams.uniforms(*path, "tries")) if chance < 1 else None
        self._gaps = self._draws(self._every, "every")
        self._bits_in_output = settings.output_ratio is not None
        self._bits_in_cycles = settings.cycles is None
        self._graphs = GraphMaker(settings.steps, self._draws) if settings.steps else None
        self._sizes = zip(
            count(self._world.streams.key(self.vehicle.name, name)),
            self._draws(settings.input or ZERO, "input"),
            self._draws(settings.output_ratio or settings.output or ZERO, "output"),
            self._draws(settings.cycles or settings.cycles_per_bit or ZERO, "cycles"),
            self._draws(settings.deadline, "deadline"),
            self._draws(settings.budget, "budget"),
        )

    def start(self, now: float, until: float) -> None:
        """Makes tasks for one stay of the vehicle."""
        self._until = min(until, self._world.scenario.duration)
        self._times = self._arrivals(now)
        if (first_s := next(self._times)) < self._until:
            self._world.clock.first_arrival(self, first_s, _ON_DUE)

    def _arrivals(self, now: float) -> Iterator[float]:
        if isinstance(self._every, Constant):
            period_s = self._every.value
            times: Iterator[float] = chain([now], map(partial(tick, now, period_s), count(1)))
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
        key, bits, output, cycles, deadline_s, budget = next(self._sizes)
        if self._bits_in_output:
            output *= bits
        if self._bits_in_cycles:
            cycles *= bits
        number = world.tasks_made
        world.tasks_made = number + 1
        task = _new_tuple(
            Task,
            (
                number,
                self.name,
                self.vehicle.name,
                now,
                bits,
                output,
                cycles,
                deadline_s,
                budget,
                1,
                self._priority,
                None,
            ),
        )
        job = Job(task, self, key, now)
        if self._drops and deadline_s < inf:
            world.clock.at(now + deadline_s, LEAVE, partial(world.ledger.drop, job))
        if self._graphs is None:
            self.agent.submit(job, now)
        else:
            Progress(job, self._graphs.make(), now)

    def _draws(self, distribution: Distribution, purpose: str) -> Iterator[float]:
        own = distribution.of_member(self.vehicle.member)
        return self._world.streams.draws(own, self.vehicle.name, self.name, purpose)


_ON_DUE: Callbacks = [Source._make]
