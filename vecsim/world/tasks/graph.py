"""A task graph: the join in which each step is a job that comes after others."""

from __future__ import annotations

from functools import partial
from math import isnan

from vecsim.policy.types import Step, Task
from vecsim.recording.recorder import Recorder
from vecsim.world.kernel.calendar import RETRY
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt
from vecsim.world.tasks.fetching import Fetching, by_wire, why_unreachable
from vecsim.world.tasks.graph_maker import StepSizes, as_networkx
from vecsim.world.tasks.job import Job
from vecsim.world.tasks.lifecycle import TaskLifecycle
from vecsim.world.tasks.routes import END, FETCH, Route, Stage

Times = list[float]  # in uplink, backhaul, wait, compute and downlink; and for a path, wasted


class StepJob(Job):
    """A step, or the share of one that is placed again. Its result stays at the server, unless it is last."""

    __slots__ = ("graph", "inputs", "name", "path", "since_s", "sizes")

    def __init__(self, graph: TaskGraph, name: str, task: Task, now: float) -> None:
        super().__init__(graph.lifecycle, task, now)
        self.graph, self.name, self.sizes = graph, name, graph.steps[name]
        self.inputs: list[tuple[Attempt, float]] = []  # who made each piece of its data, and the bits
        # When the steps before it had first all ended, and the time in each stage along the way there.
        self.since_s = now
        self.path: Times | None = None

    def upload_bits(self, route: Route) -> float:
        """What the vehicle holds for it, once it has fetched what cannot go by wire."""
        relayed = 0.0
        for maker, bits in self.inputs:
            if maker.route.server is not route.server and not by_wire(maker.route, route):
                relayed += bits
        return self.sizes.input_bits * self.share + relayed

    def attempt(self, allocation: Allocation) -> Attempt:
        route, task, bits = allocation.route, self.task, self.upload_bits(allocation.route)
        stages = (route.outbound if bits else []) + route.at_server
        stages += (
            (route.inbound if task.output_bits else route.inbound_empty) if self.sizes.is_last else [END]
        )
        pieces = [
            (maker.allocation, each * allocation.share)
            for maker, each in self.inputs
            if each and not (maker.route.local or maker.route.server is route.server)
        ]
        if pieces:
            stages.insert(0, Stage(FETCH, Fetching(self.lifecycle.owner.accounts.calendar, pieces)))
        return Attempt(self, allocation, stages, bits, task.cycles, task.output_bits)

    def start(self, allocation: Allocation, now: float) -> None:
        self.graph.note_placed(self, allocation)
        self.lifecycle.attempts.append(attempt := self.attempt(allocation))
        if isinstance(first := attempt.stages[0].resource, Fetching):
            self.graph.fetching[attempt] = first
        attempt.start(now)

    def divide(self, allocations: list[Allocation]) -> None:
        super().divide(allocations)
        self.graph.open[self.name] += len(allocations) - 1

    def delivered(self, attempt: Attempt, now: float) -> None:
        if self.lifecycle.open == 1:
            self.lifecycle.owner.accounts.recorder.paths[self.task.id] = self.path_to(attempt)
        super().delivered(attempt, now)
        if self.lifecycle.open:
            self.graph.ran(self, attempt, now)

    def retry(self, lost: Attempt, now: float) -> None:
        if self.lifecycle.open:
            self.run_again(lost, lost.reason or "", now)

    def run_again(self, attempt: Attempt, reason: str, now: float) -> None:
        """Has the share that an attempt carried placed once more, if it has a retry left."""
        job = StepJob(self.graph, self.name, attempt.remainder(), self.since_s)
        job.share, job.path = self.share * attempt.allocation.share, self.path
        starved = attempt in self.graph.fetching and self.graph.fetching[attempt].starved
        job.avoid = self.avoid if starved else (*self.avoid, attempt)
        if self.task.attempt > self.lifecycle.owner.accounts.retries or reason == "vehicle_left":
            job.fail(reason, now)
        else:
            self.graph.add(job, now)

    def record_part(self, attempt: Attempt, number: int, recorder: Recorder) -> None:
        recorder.steps[self.task.id, number] = self.name, self._times(attempt)

    def path_to(self, attempt: Attempt) -> Times:
        """Along the critical path from the task's making to the end of this attempt."""
        assert self.path
        own = [*self._times(attempt), self.ready_s - self.since_s]
        return [before + more for before, more in zip(self.path, own, strict=True)]

    def _times(self, attempt: Attempt) -> Times:
        def at(time_s: float) -> float:
            return attempt.ended_s if isnan(time_s) else time_s

        fetching, decided = self.graph.fetching.get(attempt), attempt.decided_s
        wired, fetched = (decided, decided) if fetching is None else (fetching.wired_s, fetching.fetched_s)
        sent, queued, started = at(attempt.sent_s), at(attempt.queued_s), at(attempt.started_s)
        computed, returned = at(attempt.computed_s), at(attempt.returned_s)
        backhaul = (wired - decided) + (queued - sent) + (returned - computed)
        wait = (decided - self.ready_s) + (started - queued)
        return [
            sent - fetched,
            backhaul,
            wait,
            computed - started,
            (fetched - wired) + (attempt.ended_s - returned),
        ]


class TaskGraph:
    """Which of its steps have run, and which can be placed."""

    def __init__(self, lifecycle: TaskLifecycle, steps: dict[str, StepSizes]) -> None:
        self.lifecycle, self.steps, self._shown = lifecycle, steps, as_networkx(steps)
        self.open = dict.fromkeys(steps, 1)  # shares of each step that have yet to run
        self._results: dict[str, list[tuple[StepJob, Attempt]]] = {name: [] for name in steps}
        self._placed: dict[str, str] = {}
        self._largest: tuple[StepJob | None, float] = None, 0.0  # part of the latest decision
        self._waiting: list[StepJob] = []
        self.fetching: dict[Attempt, Fetching] = {}
        lifecycle.release = self._release

    def start(self, now: float) -> None:
        """Gives the task its graph's total sizes, and frees the first steps."""
        lifecycle, steps = self.lifecycle, self.steps.values()
        lifecycle.open = len(steps)
        lifecycle.task = whole = lifecycle.task._replace(
            input_bits=sum([step.input_bits for step in steps], 0.0),
            output_bits=sum([step.output_bits for step in steps], 0.0),
            cycles=sum([step.cycles for step in steps], 0.0),
        )
        for name, step in self.steps.items():
            bits, budget = (
                step.input_bits + sum(step.after.values(), 0.0),
                whole.budget * step.cycles / whole.cycles,
            )
            task = Task(
                *whole[:4], bits, step.output_bits, step.cycles, whole.deadline_s, budget, 1, whole.priority
            )
            self._waiting.append(StepJob(self, name, task, now))
        self._free([0.0] * 6, now)

    def _release(self) -> None:
        """Breaks its cycles, so that an ended task is freed without the garbage collector."""
        self._results = {name: [] for name in self.steps}
        self._largest, self._waiting, self.fetching = (None, 0.0), [], {}
        self.lifecycle.release = None

    def note_placed(self, job: StepJob, allocation: Allocation) -> None:
        if self._largest[0] is not job or allocation.share > self._largest[1]:
            self._largest, self._placed[job.name] = (job, allocation.share), allocation.route.name

    def ran(self, job: StepJob, attempt: Attempt, now: float) -> None:
        self.open[job.name] -= 1
        self._results[job.name].append((job, attempt))
        self._free(job.path_to(attempt), now)

    def add(self, job: StepJob, now: float) -> None:
        self._waiting.append(job)
        self._free(None, now)

    def _free(self, path: Times | None, now: float) -> None:
        """The steps that wait for no other are placed once this moment's changes are over."""
        for job in [job for job in self._waiting if not self._blocked(job)]:
            self._waiting.remove(job)
            if job.path is None:
                job.path, job.since_s = path, now
            self.lifecycle.owner.accounts.calendar.call(now, RETRY, partial(self._submit, job))

    def _blocked(self, job: StepJob) -> bool:
        return any(self.open[name] for name in job.sizes.after)

    def _submit(self, job: StepJob, now: float) -> None:
        lifecycle = self.lifecycle
        pieces = [
            (earlier, maker, bits * earlier.share * maker.allocation.share * job.share)
            for name, bits in job.sizes.after.items()
            for earlier, maker in self._results[name]
        ]
        job.inputs = [(maker, bits) for _, maker, bits in pieces]
        for earlier, maker, bits in pieces:
            if lifecycle.open and bits and not _in_reach(maker.allocation, now):
                self._results[earlier.name].remove((earlier, maker))
                self.open[earlier.name] += 1
                lifecycle.open += 1
                earlier.run_again(maker, why_unreachable(maker.allocation), now)
        if self._blocked(job):
            self._waiting.append(job)
        elif lifecycle.open:
            step = Step(job.name, self._shown, self._placed.copy(), lifecycle.owner.transfer_s)
            job.task, job.ready_s = Task(*job.task[:-1], step), now
            lifecycle.owner.submit(job, now)


def _in_reach(held: Allocation, now: float) -> bool:
    route = held.route
    if route.hands_over and route.server.working:
        return held.vehicle.coverage.way_back(held.link, route.server, now) is not None
    return route.local or (route.server.working and held.link.usable(now))
