"""One task graph from its making to its end: which steps have run, and which can be placed."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from vecsim.policy.types import Step
from vecsim.world.clock import RETRY, Alarm
from vecsim.world.graphs.attempts import StepAttempt, why_unreachable
from vecsim.world.graphs.job import StepJob
from vecsim.world.graphs.view import transfer_s
from vecsim.world.job import Job
from vecsim.world.link import Link
from vecsim.world.orders import Order

if TYPE_CHECKING:
    from networkx import DiGraph


class Progress:
    def __init__(self, whole: Job, graph: DiGraph[str], now: float) -> None:
        """Gives the task its graph's total sizes, and starts it."""
        self.whole, self.graph, self._world = whole, graph, whole.source.vehicle.world
        sizes = ("input_bits", "output_bits", "cycles")
        totals: dict[str, Any] = {size: sum(step[size] for step in graph.nodes.values()) for size in sizes}
        whole.task, whole.open = whole.task._replace(**totals), len(graph)
        self._open = dict.fromkeys(graph, 1)  # shares of each step that have yet to run
        self._results: dict[str, list[StepAttempt]] = {name: [] for name in graph}
        self._placed: dict[str, str] = {}
        self._waiting = [self._job(name, now) for name in graph]
        self._advance([0.0] * 6, now)

    def is_last(self, name: str) -> bool:
        return not self.graph.succ[name]

    def start(self, job: StepJob, orders: list[tuple[Link, Order]], now: float) -> None:
        self._open[job.name] += len(orders) - 1
        self._placed[job.name] = max(orders, key=lambda each: each[1].share)[0].name
        for link, order in orders:
            StepAttempt(job, link, order, now)

    def ran(self, attempt: StepAttempt) -> None:
        self._open[attempt.step.name] -= 1
        self._results[attempt.step.name].append(attempt)
        self._advance(attempt.path(), attempt.ended_s)

    def again(self, attempt: StepAttempt, reason: str, now: float) -> None:
        """Has the share that an attempt carried placed once more, if it has a retry left."""
        old, task, share = attempt.step, attempt.task, attempt.share
        job = old.resized(
            input_bits=task.input_bits * share,
            output_bits=attempt.output_bits,
            cycles=attempt.cycles,
            budget=max(0.0, min(task.budget, attempt.order.allowance) - attempt.payment),
            attempt=task.attempt + 1,
        )
        job.share = old.share * share
        job.avoid = old.avoid if attempt.starved else (*old.avoid, attempt)
        if task.attempt > self._world.scenario.retries or reason == "vehicle_left":
            self._world.ledger.fail(job, reason, now)
        else:
            self._waiting.append(job)
            self._advance(None, now)

    def _job(self, name: str, now: float) -> StepJob:
        task, sizes = self.whole.task, self.graph.nodes[name]
        task = task._replace(
            input_bits=sizes["input_bits"] + sum(edge["bits"] for edge in self.graph.pred[name].values()),
            output_bits=sizes["output_bits"],
            cycles=sizes["cycles"],
            budget=task.budget * sizes["cycles"] / task.cycles,
        )
        return StepJob(self, name, task, now)

    def _advance(self, path: list[float] | None, now: float) -> None:
        """Frees the steps that wait for no other. They are placed once this moment's changes are over."""
        for job in [job for job in self._waiting if not self._blocked(job)]:
            self._waiting.remove(job)
            if job.path is None:
                job.path, job.since_s = path, now
            self._world.clock.at(now, RETRY, partial(self._submit, job))

    def _blocked(self, job: StepJob) -> bool:
        return any(self._open[name] for name in self.graph.pred[job.name])

    def _submit(self, job: StepJob, alarm: Alarm) -> None:
        now = alarm.due_s
        job.inputs = [
            (maker, edge["bits"] * maker.step.share * maker.share * job.share)
            for name, edge in self.graph.pred[job.name].items()
            for maker in self._results[name]
        ]
        for maker, bits in job.inputs:
            if self.whole.open and bits and not self._in_reach(maker.link, now):
                self._results[maker.step.name].remove(maker)
                self._open[maker.step.name] += 1
                self.whole.open += 1
                self.again(maker, why_unreachable(maker.link), now)
        if self._blocked(job):
            self._waiting.append(job)
        elif self.whole.open:
            step = Step(job.name, self.graph, self._placed.copy(), partial(transfer_s, job))
            job.task, job.ready_s = job.task._replace(step=step), now
            job.source.agent.submit(job, now)

    def _in_reach(self, link: Link, now: float) -> bool:
        if link.follows and link.server.working:
            return self.whole.source.agent.reach.way_back(link, link.server, now) is not None
        return link.local or (link.server.working and link.usable(now))
