"""Where tasks come from: one class of task on one vehicle."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat
from math import inf
from typing import TYPE_CHECKING, Any, Final

from vecsim.policy.types import Task
from vecsim.scenario.settings import TaskClass
from vecsim.world.kernel.calendar import CREATE, LEAVE, Timer
from vecsim.world.kernel.streams import signed
from vecsim.world.tasks.arrivals import Arrivals
from vecsim.world.tasks.graph import TaskGraph
from vecsim.world.tasks.graph_maker import GraphMaker
from vecsim.world.tasks.job import Job
from vecsim.world.tasks.lifecycle import Owner, TaskLifecycle

if TYPE_CHECKING:
    from mypy_extensions import i64

_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


class Source(Timer):
    """It is its own timer for the next task. `index` is its place among the run's sources."""

    __slots__ = ("_arrivals", "_drops", "_graphs", "_index", "_key", "_name", "_owner", "_priority", "_rows")

    def __init__(self, owner: Owner, name: str, settings: TaskClass, index: int, arrivals: Arrivals) -> None:
        super().__init__()
        self._owner, self._name, self._index, self._arrivals = owner, name, index, arrivals
        self._priority, self._drops = settings.priority, settings.drop
        self._graphs = GraphMaker(settings.steps, arrivals.draws) if settings.steps else None
        self._key: i64 = signed(arrivals.draws.key())  # of the next task
        self._rows: Iterator[Any] = arrivals.rows(repeat(inf))  # for the tasks that a process submits

    def start(self, now: float, until_s: float) -> None:
        """Makes tasks for one stay of the vehicle."""
        times = self._arrivals.times(now, until_s)
        if (first_s := next(times)) < inf:
            self._rows = self._arrivals.rows(times)
            self._owner.accounts.calendar.set(self, first_s, CREATE)

    def fire(self, now: float, on_end: Any = None) -> None:
        """Makes a task."""
        owner, key = self._owner, self._key
        accounts = owner.accounts
        bits, output, cycles, deadline_s, budget, next_s = next(self._rows)
        if next_s < inf:
            accounts.calendar.set(self, next_s, CREATE)
        fields = (
            accounts.made, self._name, owner.name, now, bits, output, cycles, deadline_s, budget, 1,
            self._priority, None,
        )  # fmt: skip
        accounts.made += 1
        self._key = key + 1
        task = _new_tuple(Task, fields)
        lifecycle = TaskLifecycle(task, key, owner, self._index, on_end)
        if self._drops and deadline_s < inf:
            accounts.calendar.call(now + deadline_s, LEAVE, lifecycle.drop)
        if self._graphs is None:
            owner.submit(Job(lifecycle, task, now), now)
        else:
            TaskGraph(lifecycle, self._graphs.draw()).start(now)
