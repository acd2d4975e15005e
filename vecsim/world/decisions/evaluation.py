"""The cost of a joint decision, found by running the engine's own attempts on copies of its resources."""

from __future__ import annotations

from math import inf
from typing import Any, Final

from vecsim.errors import OverLimit, PolicyError
from vecsim.formulas.scalar import LATE_AFTER_S, NEVER_S, STOPPED
from vecsim.policy.rounds.view import Controls
from vecsim.policy.types import Buffered, Decline, Estimate, Task
from vecsim.scenario.settings import Scenario
from vecsim.world.decisions.candidate import CandidateView, Visibility
from vecsim.world.decisions.checks import allocations_for
from vecsim.world.decisions.division import Decided, Taken, share_out, shut_out, waits_for_shares
from vecsim.world.decisions.fleet import Fleet
from vecsim.world.decisions.known_world import KnownLink, KnownWorld
from vecsim.world.kernel.calendar import LEAVE
from vecsim.world.network.link import RadioLink
from vecsim.world.network.topology import Topology
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt, Join, stopping_order
from vecsim.world.tasks.job import Job

_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple
_INFEASIBLE = Estimate(inf, inf, inf, inf)


class _Trial(Attempt):
    """An attempt that leaves no trace in the world."""

    __slots__ = ("known_hz", "unsent_bits")
    known_hz: float  # of its server
    unsent_bits: float

    def _begin(self, now: float) -> None:
        self.ran_hz, self.registered = self.known_hz, False
        self.amount = self.unsent_bits

    def _pay(self, energy_j: float, own_j: float, now: float) -> bool:
        self.energy_j = energy_j
        return True


class _TrialJob(Join):
    """Work that is lost is not placed again here. Its task counts as failed."""

    def __init__(self, original: Join, now: float) -> None:
        self.task, self.key = original.task, original.key
        self.trials: list[Attempt] = []
        self.ended_s, self.failed = now, False
        self.stopped = False  # its vehicle has set its power or its share of the band to 0

    def delivered(self, attempt: Attempt, now: float) -> None:
        self.ended_s = now

    def lost(self, attempt: Attempt, now: float) -> None:
        self.fail("cancelled", now)

    def drop(self, now: float) -> None:
        if self.stopped or not all(
            each.has_ended() or each.ends_by(now + LATE_AFTER_S) for each in self.trials
        ):
            self.fail("dropped", now)

    def fail(self, reason: str, now: float) -> None:
        self.ended_s, self.failed = now, True
        for trial in stopping_order([each for each in self.trials if not each.has_ended()]):
            trial.stop(reason, now)


class Evaluator:
    def __init__(self, scenario: Scenario, topology: Topology, fleet: Fleet, visibility: Visibility) -> None:
        self._topology, self._fleet, self._visibility = topology, fleet, visibility
        self._dropping = {name for name, settings in scenario.tasks.items() if settings.drop}
        self._links: dict[RadioLink, KnownLink] = {}
        self._links_s = 0.0  # when they were known

    def estimates(self, requests: list[Any], decisions: list[Any]) -> list[Estimate]:
        now = self._topology.calendar.now
        if len(requests) != len(decisions):
            raise PolicyError(f"evaluate() was given {len(decisions)} decisions for {len(requests)} tasks.")
        try:
            decided = _decided(requests, decisions, now)
        except OverLimit:
            return [_INFEASIBLE] * len(requests)
        if self._links_s != now:
            self._links, self._links_s = {}, now
        world = KnownWorld(self._topology, self._visibility)
        self._resume_uploads(world, now)
        trials = {job: self._start(world, job, parts, now) for job, parts in decided}
        for request in requests:
            self._watch_deadline(world, trials[_job_of(request, now)], request[0], now)
        world.calendar.run(NEVER_S)
        return [_estimate(job := _job_of(each, now), trials[job], now) for each in requests]

    def _start(self, world: KnownWorld, job: Job, parts: list[Allocation], now: float) -> _TrialJob:
        join = _TrialJob(job, now)
        join.failed = not (parts and job.powered(parts, now))
        for part in [] if join.failed else parts:
            self._run(world, join, job.attempt(part), 0, now)
        return join

    def _resume_uploads(self, world: KnownWorld, now: float) -> None:
        """Those of earlier rounds, which are ahead of this one's on the air and at their servers."""
        for vehicle in self._fleet.present:
            if (sending := vehicle.transmitter.sending) is None:
                continue
            for upload in [sending, *vehicle.transmitter.waiting]:
                if isinstance(upload, Attempt):
                    self._run(world, join := _TrialJob(upload.join, now), upload, upload.number, now)
                    self._watch_deadline(world, join, join.task, now)

    def _run(self, world: KnownWorld, join: _TrialJob, original: Attempt, stage: int, now: float) -> None:
        allocation, route = original.allocation, original.route
        trial = _Trial(join, allocation, world.stages(original.stages[stage:], route), 0.0, 0.0, 0.0)
        trial.input_bits, trial.output_bits = original.input_bits, original.output_bits
        trial.subchannel = original.subchannel
        transmitter, trial.cycles = original.transmitter, original.cycles
        trial.unsent_bits = (
            transmitter.bits_left(now) if original is transmitter.sending else trial.input_bits
        )
        trial.transmitter, trial.known_hz = world.transmitter(allocation.vehicle), world.speed_hz(route)
        if not route.local:
            trial.link = self._links.get(original.link) or self._known(original.link, now)
            transmitter.apply_settings(trial)
            if trial.power_w == STOPPED or trial.band_share == STOPPED:
                join.stopped = True
                return
        join.trials.append(trial)
        trial.start(now)

    def _known(self, link: RadioLink, now: float) -> KnownLink:
        known = self._links[link] = KnownLink(link, self._visibility, now)
        return known

    def _watch_deadline(self, world: KnownWorld, join: _TrialJob, task: Task, now: float) -> None:
        if task.task_class in self._dropping and task.deadline_s < inf:
            world.calendar.call(max(now, task.created_s + task.deadline_s), LEAVE, join.drop)


def _job_of(request: Any, now: float) -> Job:
    views = request[1]
    context = views[0]._context if views and isinstance(views[0], CandidateView) else None
    if context is None or context.job is None or context.now != now:
        raise PolicyError("evaluate() takes the requests that decide_batch has just been given.")
    job: Job = context.job
    return job


def _decided(requests: list[Any], decisions: list[Any], now: float) -> list[Decided]:
    """With their shares settled, in the order in which they would start. A declined job has no parts."""
    taken: Taken = {}
    named: list[Decided] = []
    waiting: list[Decided] = []
    for number, request in enumerate(requests):
        job, decision = _job_of(request, now), decisions[number]
        if isinstance(decision, Controls):
            raise PolicyError("evaluate() takes decisions. Turn Controls into one with .decision(request).")
        if isinstance(decision, Buffered):
            raise PolicyError(
                "evaluate() cannot take Buffered, whose cost depends on later clocks and powers."
            )
        parts = (
            [] if isinstance(decision, Decline) else allocations_for(job.task, request[1], decision, taken)
        )
        (waiting if waits_for_shares(parts) else named).append((job, parts))
    if taken and any(shut_out(part, taken) for _, parts in waiting for part in parts):
        raise OverLimit("named shares leave nothing for the others.")
    share_out(waiting, taken)
    return named + waiting


def _estimate(job: Job, join: _TrialJob, now: float) -> Estimate:
    task, owner, energy_j, payment = job.task, job.lifecycle.owner, 0.0, 0.0
    for trial in join.trials:
        energy_j, payment = energy_j + trial.energy_j, payment + trial.payment
    has_ended = not join.stopped and all(trial.has_ended() for trial in join.trials)
    join.trials = []  # breaks the cycle, so that memory is freed without the garbage collector
    latency_s = join.ended_s - task.created_s
    if not (join.failed or has_ended):
        return _INFEASIBLE
    if join.failed:
        cost = owner.failure.so_far(task, task.created_s, join.ended_s, energy_j, payment)
        cost += owner.failure.penalty(task, job.key, now)
    else:
        cost = owner.accounts.cost(task, latency_s, energy_j, payment)
    estimate: Estimate = _new_tuple(Estimate, (latency_s, energy_j, payment, cost))
    return estimate
