"""One step of a task graph, as work that needs a decision."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vecsim.policy.types import Task
from vecsim.world.graphs.moving import Way, way
from vecsim.world.job import Job

if TYPE_CHECKING:
    from vecsim.world.graphs.attempts import StepAttempt
    from vecsim.world.graphs.progress import Progress
    from vecsim.world.link import Link


class StepJob(Job):
    """A step, or the share of one that is placed again."""

    __slots__ = ("inputs", "name", "path", "progress", "since_s")

    def __init__(self, progress: Progress, name: str, task: Task, now: float) -> None:
        whole = progress.whole
        super().__init__(task, whole.source, whole.key, now)
        self.progress, self.name, self.attempts = progress, name, whole.attempts
        self.inputs: list[tuple[StepAttempt, float]] = []  # who made each piece of its data, and the bits
        # When the steps before it had first all ended, and the time in each stage along the way there.
        self.since_s = now
        self.path: list[float] | None = None

    @property
    def whole(self) -> Job:
        return self.progress.whole

    def at(self, link: Link) -> Job:
        """Its input is only what the vehicle has to upload."""
        bits = self.progress.graph.nodes[self.name]["input_bits"] * self.share
        bits += sum(each for maker, each in self.inputs if way(maker.link, link) is Way.VEHICLE)
        return self.resized(input_bits=bits)

    def resized(self, **sizes: Any) -> StepJob:
        twin = StepJob(self.progress, self.name, self.task._replace(**sizes), self.since_s)
        twin.share, twin.path = self.share, self.path
        return twin

    def fetches(self, link: Link) -> list[tuple[Link, float, bool]]:
        """The data that other servers hold: the link to each, the bits, and whether they come by wire."""
        ways = [(maker.link, bits, way(maker.link, link)) for maker, bits in self.inputs if bits]
        return [(held, bits, how is Way.WIRE) for held, bits, how in ways if how and not held.local]
