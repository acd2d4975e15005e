"""The engine's record of work that needs a decision."""

from __future__ import annotations

from math import nan
from typing import TYPE_CHECKING

from vecsim.policy.types import Task

if TYPE_CHECKING:
    from vecsim.world.attempt import Attempt
    from vecsim.world.link import Link
    from vecsim.world.source import Source


class Job:
    """A task from its making to its end."""

    __slots__ = (
        "attempts",
        "avoid",
        "best",
        "has_rivals",
        "key",
        "open",
        "ready_s",
        "regret",
        "share",
        "source",
        "task",
    )

    def __init__(self, task: Task, source: Source, key: int, now: float) -> None:
        self.task, self.source = task, source
        self.key = key  # what this task's on-demand draws are keyed by
        self.ready_s = now  # since when it has needed a decision
        self.share = 1.0
        self.avoid: tuple[Attempt, ...] = ()  # earlier attempts at this work, all lost
        self.attempts: list[Attempt] = []
        self.open = 1  # shares that are running or wait for a decision; 0 once the task has ended
        self.has_rivals = False  # other tasks in its round
        self.regret = nan
        self.best = -1  # index of the node that the oracle would have chosen

    @property
    def whole(self) -> Job:
        return self

    def at(self, link: Link) -> Job:
        """The job as that link would carry it."""
        return self


class Retry(Job):
    """The share of a task that one lost attempt carried, to be placed again."""

    __slots__ = ("_whole",)

    def __init__(self, lost: Attempt, now: float) -> None:
        job = lost.job
        task = job.task._replace(
            input_bits=lost.input_bits,
            output_bits=lost.output_bits,
            cycles=lost.cycles,
            budget=min(job.task.budget, lost.order.allowance),
            attempt=job.task.attempt + 1,
        )
        super().__init__(task, job.source, job.key, now)
        self._whole = job.whole
        self.attempts = job.attempts
        self.share = job.share * lost.share
        self.avoid = (*job.avoid, lost)

    @property
    def whole(self) -> Job:
        return self._whole
