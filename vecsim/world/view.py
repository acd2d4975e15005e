"""A link as a policy sees it: only what a vehicle could know."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from vecsim.errors import PolicyError
from vecsim.policy.types import Estimate
from vecsim.world.orders import PLAIN

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.link import Link


class Question:
    """The decision that a set of views is about."""

    __slots__ = ("job", "now")
    job: Job
    now: float


class View:
    """The engine's `Candidate`. It works values out when asked, so a policy pays only for what it reads."""

    __slots__ = ("_link", "_question", "kind", "local", "name")

    def __init__(self, link: Link, question: Question) -> None:
        self._link, self._question = link, question
        self.name, self.kind, self.local = link.name, link.server.kind, link.local

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    @property
    def node(self) -> str:
        return self._link.server.name

    @property
    def distance_m(self) -> float:
        return self._link.distance_m(self._question.now)

    @property
    def queued_cycles(self) -> float:
        server = self._link.server
        if server.broadcast is None or self.local:
            return server.cpu.queued_cycles(self._question.now)
        return server.broadcast[0]

    @property
    def energy_backlog_j(self) -> float:
        server = self._link.server
        if server.broadcast is None or self.local:
            return server.meter.backlog_j(self._question.now)
        return server.broadcast[1]

    @property
    def energy_j(self) -> float:
        link, question = self._link, self._question
        if link.energy is None:
            return 0.0
        order = link.plain_order(question.job.task) if link.limited else PLAIN
        return link.energy.shown(link, question.job, order, question.now)

    @property
    def price_per_bit(self) -> float:
        return 0.0 if self.local else self._link.server.price_per_bit

    @property
    def price_per_hz(self) -> float:
        return self._link.server.price_per_hz

    @property
    def free_cpu_hz(self) -> float:
        return self._link.server.cpu.for_sale.free

    @property
    def payment(self) -> float:
        link = self._link
        return link.plain_order(self._question.job.task).payment if link.sells else 0.0

    @property
    def affordable(self) -> bool:
        link, job = self._link, self._question.job
        return link.within_budget(job.task) and link.powered(
            job, link.plain_order(job.task), self._question.now
        )

    @property
    def battery_j(self) -> float:
        return self._link.vehicle.charge_j(self._question.now)

    @property
    def power_w(self) -> float:
        return self._link.vehicle.power_w

    @property
    def free_band(self) -> float:
        return 1.0 if self.local else self._link.band.shares.free

    @property
    def gain(self) -> float:
        self._require("gain", "gain")
        return inf if self.local else self._link.gain(self._question.job, self._question.now)

    @property
    def snr(self) -> float:
        noise_w = self._link.channel.noise_w
        return self.power_w * self.gain / noise_w if noise_w else inf

    @property
    def bandwidth_hz(self) -> float:
        self._require("gain", "bandwidth_hz")
        return inf if self.local else self._link.channel.bandwidth_hz or inf

    @property
    def time_in_range_s(self) -> float:
        self._require("time_in_range", "time_in_range_s")
        return inf if self.local else self._link.time_in_range_s(self._question.now)

    @property
    def backhaul_s(self) -> float:
        self._require("rate", "backhaul_s")
        return self._link.backhaul_s(self._question.job.task, self._question.now)

    @property
    def downlink_bps(self) -> float:
        self._require("rate", "downlink_bps")
        return self._rate_bps(False)

    @property
    def rate_bps(self) -> float:
        self._require("rate", "rate_bps")
        return self._rate_bps(True)

    @property
    def cpu_hz(self) -> float:
        self._require("cpu", "cpu_hz")
        return self._link.server.cpu.cpu_hz

    def estimate(self) -> Estimate:
        world = self._link.world
        if not world.oracle:
            raise PolicyError(
                "only an oracle may call estimate(). Set `oracle = True` in the policy's class."
            )
        return self._truth()

    def _truth(self) -> Estimate:
        return Estimate(*self._link.estimate(self._question.job, self._question.now))

    def _rate_bps(self, up: bool) -> float:
        link, job = self._link, self._question.job
        if self.local:
            return inf
        return link.band.rate_bps(link, job, link.plain_order(job.task), up, self._question.now)

    def _require(self, secret: str, attribute: str) -> None:
        world = self._link.world
        if not (self.local or world.oracle or secret in world.scenario.reveal):
            raise PolicyError(
                f'a vehicle cannot see {attribute}. Add "{secret}" to `reveal` in the scenario.'
            )
