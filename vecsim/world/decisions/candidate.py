"""A route as a policy sees it: only what a vehicle could know."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, NoReturn

from vecsim.errors import PolicyError
from vecsim.policy.types import Estimate
from vecsim.world.network.link import RadioLink
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.job import Job

if TYPE_CHECKING:
    from mypy_extensions import i64


class Visibility:
    """What the scenario reveals to the run's policy."""

    def __init__(self, reveal: tuple[str, ...], oracle: bool) -> None:
        self._reveal, self.oracle = reveal, oracle

    def shows(self, secret: str) -> bool:
        return self.oracle or secret in self._reveal

    def require(self, secret: str, attribute: str) -> None:
        if not self.shows(secret):
            raise PolicyError(
                f'a vehicle cannot see {attribute}. Add "{secret}" to `reveal` in the scenario.'
            )


class DecisionContext:
    """The decision that a set of candidates is about."""

    __slots__ = ("job", "now", "visibility")

    def __init__(self, visibility: Visibility, job: Job | None = None, now: float = 0.0) -> None:
        self.visibility, self.job, self.now = visibility, job, now

    def current(self) -> Job:
        if self.job is None:
            raise PolicyError(
                "a candidate was read after its task had ended. Keep its values while deciding."
            )
        return self.job

    def fading_key(self, link: RadioLink) -> i64:
        return self.current().key


class TasklessContext(DecisionContext):
    """Of the candidates that a process looks at between decisions."""

    def current(self) -> Job:
        raise PolicyError("that depends on a task, and a node's `servers` have none. Read it while deciding.")

    def fading_key(self, link: RadioLink) -> i64:
        return self.current().key if link.channel.fades and not link.channel.coherence_s else 0


class CandidateView:
    """The engine's `Candidate`. It works values out when asked, so a policy pays only for what it reads."""

    __slots__ = ("_allocation", "_context", "_is_free", "kind", "local", "name")

    def __init__(self, allocation: Allocation, context: DecisionContext) -> None:
        self._allocation, self._context, route = allocation, context, allocation.route
        self.name, self.kind, self.local = route.name, route.server.kind, route.local
        self._is_free = route.energy is None and not allocation.limited  # of energy, payment and limits

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    def __copy__(self) -> CandidateView:
        return self

    def __deepcopy__(self, memo: Any) -> CandidateView:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a candidate follows the running world, and cannot be pickled. Keep its values.")

    @property
    def node(self) -> str:
        return self._allocation.route.server.name

    @property
    def station(self) -> str:
        return self._allocation.route.station.name

    @property
    def distance_m(self) -> float:
        return self._allocation.link.distance_m(self._context.now)

    @property
    def x_m(self) -> float:
        return self._allocation.route.station.track.position(self._context.now)[0]

    @property
    def y_m(self) -> float:
        return self._allocation.route.station.track.position(self._context.now)[1]

    @property
    def queued_cycles(self) -> float:
        server = self._allocation.route.server
        if server.broadcast is None or self.local:
            return server.cpu.queued_cycles(self._context.now)
        return server.broadcast[0]

    @property
    def energy_backlog_j(self) -> float:
        server = self._allocation.route.server
        if server.broadcast is None or self.local:
            return server.meter.backlog_j(self._context.now)
        return server.broadcast[1]

    @property
    def energy_j(self) -> float:
        if self._is_free or (energy := self._allocation.route.energy) is None:
            return 0.0
        allocation, job = self._allocation, self._context.job or self._context.current()
        alone = allocation.alone(job.task) if allocation.limited else allocation
        return job.expected_j(alone, energy.shown_hz, self._context.now)[0]

    @property
    def price_per_bit(self) -> float:
        return 0.0 if self.local else self._allocation.route.server.price_per_bit

    @property
    def price_per_hz(self) -> float:
        return self._allocation.route.server.price_per_hz

    @property
    def free_cpu_hz(self) -> float:
        return self._allocation.route.server.cpu.slices.free

    @property
    def free_cpu(self) -> float:
        route = self._allocation.route
        return route.server.cpu.slices.free / route.server.cpu_hz if route.sells_slices else 1.0

    @property
    def payment(self) -> float:
        if self._is_free or not self._allocation.limited:
            return 0.0
        return self._allocation.alone(self._context.current().task).payment

    @property
    def affordable(self) -> bool:
        return self._context.current().affords(self._allocation, self._context.now)

    @property
    def battery_j(self) -> float:
        return self._allocation.vehicle.charge_j(self._context.now)

    @property
    def power_w(self) -> float:
        return self._allocation.vehicle.power_w

    @property
    def power_control(self) -> bool:
        return not self.local and self._allocation.link.channel.bandwidth_hz > 0

    @property
    def subchannels(self) -> int:
        return 1 if self.local else self._allocation.link.channel.subchannels

    @property
    def free_band(self) -> float:
        return 1.0 if self.local else self._allocation.route.station.band.shares.free

    @property
    def gain(self) -> float:
        self._require("gain", "gain")
        link, context = self._allocation.link, self._context
        return inf if self.local else link.gain(context.fading_key(link), context.now)

    @property
    def snr(self) -> float:
        noise_w = self._allocation.link.channel.noise_w
        return self.power_w * self.gain / noise_w if noise_w else inf

    @property
    def bandwidth_hz(self) -> float:
        self._require("gain", "bandwidth_hz")
        return inf if self.local else self._allocation.link.channel.bandwidth_hz or inf

    @property
    def time_in_range_s(self) -> float:
        self._require("time_in_range", "time_in_range_s")
        return inf if self.local else self._allocation.link.time_in_range_s(self._context.now)

    @property
    def backhaul_s(self) -> float:
        self._require("rate", "backhaul_s")
        job, route, now = self._context.current(), self._allocation.route, self._context.now
        there_s = route.backhaul_s(True, job.upload_bits(route), now)
        return there_s + route.backhaul_s(False, job.task.output_bits, now)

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
        return self._allocation.route.server.cpu.cpu_hz

    def estimate(self) -> Estimate:
        if not self._context.visibility.oracle:
            raise PolicyError(
                "only an oracle may call estimate(). Set `oracle = True` in the policy's class."
            )
        return self._truth()

    def _truth(self) -> Estimate:
        return Estimate(*self._context.current().estimate(self._allocation, self._context.now))

    def _rate_bps(self, up: bool) -> float:
        if self.local:
            return inf
        allocation, context = self._allocation, self._context
        band = allocation.route.station.band
        link, transmitter = allocation.link, allocation.vehicle.transmitter
        band_share = transmitter.band_share or band.shares.free if band.reserved else 0.0
        if up and band.reserved and band_share <= 0:
            return 0.0
        return band.rate_bps(link, context.fading_key(link), up, transmitter.power_w, band_share, context.now)

    def _require(self, secret: str, attribute: str) -> None:
        if not self.local:
            self._context.visibility.require(secret, attribute)
