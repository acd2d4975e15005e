"""A vehicle's side of the decisions about steps."""

from typing import Any

from vecsim.world.agent import Agent
from vecsim.world.graphs.job import StepJob
from vecsim.world.graphs.view import StepView
from vecsim.world.job import Job
from vecsim.world.link import Link
from vecsim.world.node import Node
from vecsim.world.orders import Order
from vecsim.world.reach import Reach
from vecsim.world.view import View


class _Reach(Reach):
    def offer(self, job: Job, now: float) -> list[View]:
        if not isinstance(job, StepJob):
            return super().offer(job, now)
        views = super().offer(job, now) if job.whole.open else []
        return [StepView(view._link, job, now) for view in views]


class GraphAgent(Agent):
    def __init__(self, vehicle: Node, policy: Any) -> None:
        super().__init__(vehicle, policy)
        self.reach = _Reach(vehicle)

    def judge(self, job: Job, views: list[View], decision: object, now: float) -> None:
        """A graph has no regret, since the best place for a step depends on those after it."""
        if not isinstance(job, StepJob):
            super().judge(job, views, decision, now)

    def _start(self, job: Job, orders: list[tuple[Link, Order]], now: float) -> None:
        if isinstance(job, StepJob):
            job.progress.start(job, orders, now)
        else:
            super()._start(job, orders, now)
