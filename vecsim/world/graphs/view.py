"""A step's candidates, which differ in how much of its data has to move."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING

from vecsim.formulas import power_energy
from vecsim.policy.types import Candidate, Estimate
from vecsim.world.graphs.moving import Way, behind_s, radio_s, way, wire_s
from vecsim.world.view import Question, View

if TYPE_CHECKING:
    from vecsim.world.graphs.job import StepJob
    from vecsim.world.link import Link


class StepView(View):
    __slots__ = ("_job",)

    def __init__(self, link: Link, job: StepJob, now: float) -> None:
        question = Question()
        question.job, question.now = job.at(link), now
        super().__init__(link, question)
        self._job = job

    @property
    def payment(self) -> float:
        return self._link.plain_order(self._job.task).payment

    @property
    def affordable(self) -> bool:
        """A server charges for all of the data, whichever way it came."""
        link, job = self._link, self._question.job
        order = link.plain_order(job.task)
        return link.within_budget(self._job.task) and link.powered(job, order, self._question.now)

    def _truth(self) -> Estimate:
        """That of the upload alone, with the fetching added and the journeys that it is spared taken off."""
        plain, link, job, now = super()._truth(), self._link, self._job, self._question.now
        if not isfinite(plain.cost):
            return plain
        fetches_s = [
            wire_s(held, link, bits, now) if wired else radio_s(held, job, bits, False, now)
            for held, bits, wired in job.fetches(link)
        ]
        spared_s = 0.0 if job.progress.is_last(job.name) else behind_s(link, 0.0, False, now)
        if not (link.local or self._question.job.task.input_bits):
            spared_s += link.vehicle.transmitter.wait_s(now) + behind_s(link, 0.0, True, now)
        latency_s = max(0.0, plain.latency_s - spared_s) + max(fetches_s, default=0.0)
        energy_j = plain.energy_j + power_energy(link.vehicle.idle_w, sum(fetches_s))
        cost, payment = link.world.cost, self.payment
        penalty = plain.cost - cost(self._question.job.task, *plain[:3])  # if it would be turned away
        return Estimate(latency_s, energy_j, payment, cost(job.task, latency_s, energy_j, payment) + penalty)


def transfer_s(job: StepJob, bits: float, source: Candidate | None, target: Candidate | None) -> float:
    views = [each for each in (source, target) if isinstance(each, View)]
    for view in views:
        view._require("rate", "transfer_s")
    if not (bits and views):
        return 0.0
    first, last, now = views[0]._link, views[-1]._link, views[0]._question.now
    if len(views) == 1:
        return radio_s(first, job, bits, source is None, now)
    if (how := way(first, last)) is Way.VEHICLE:
        return radio_s(first, job, bits, False, now) + radio_s(last, job, bits, True, now)
    return wire_s(first, last, bits, now) if how else 0.0
