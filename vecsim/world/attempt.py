"""One share of a task at one server: upload, backhaul, queue, compute, backhaul, download."""

from __future__ import annotations

from math import isnan, nan
from typing import TYPE_CHECKING, Any

from vecsim.formulas import transfer_time
from vecsim.world.clock import WORK
from vecsim.world.schedulers import Work

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.link import Link
    from vecsim.world.orders import Order


class Attempt(Work):
    """Its timestamps are NaN until it gets that far, so they also tell which stage it is in."""

    __slots__ = (
        "computed_s",
        "decided_s",
        "ended_s",
        "energy_j",
        "input_bits",
        "job",
        "link",
        "order",
        "output_bits",
        "payment",
        "queued_s",
        "reason",
        "returned_s",
        "sent_s",
        "share",
    )

    def __init__(self, job: Job, link: Link, order: Order, now: float) -> None:
        """Starts the attempt."""
        task = job.task
        self.job, self.link, self.order = job, link, order
        share, self.cpu_hz, self.payment, _ = order
        self.share = share
        if self.cpu_hz:
            link.server.cpu.reserve(self)
        self.input_bits: float = task.input_bits * share
        self.output_bits: float = task.output_bits * share
        self.cycles = task.cycles * share
        self.callbacks = _NOTHING
        self.decided_s = now
        self.sent_s = self.queued_s = self.started_s = self.computed_s = self.returned_s = self.ended_s = nan
        self.reason: str | None = None
        self.energy_j = 0.0
        if link.server.uses_energy:
            self.energy_j = link.energy_j(job, self.cycles, self.input_bits)
            link.server.meter.charge(self.energy_j, now)
        job.attempts.append(self)
        link.parts[self] = None
        if link.local:
            self.sent(now)
            return
        if link.fragile:
            link.watch(now)
        link.vehicle.transmitter.send(self, now)

    def sent(self, now: float) -> None:
        self.sent_s = now
        link = self.link
        if link.one_way_s:
            link.world.clock.set(self, now + link.one_way_s, WORK, _ON_ARRIVAL)
        else:
            self.queued_s = now
            link.server.cpu.submit(self, now)

    def _arrive(self) -> None:
        self.queued_s = self.due_s
        self.link.server.cpu.submit(self, self.due_s)

    def computed(self, now: float) -> None:
        self.computed_s = now
        link = self.link
        if link.one_way_s:
            link.world.clock.set(self, now + link.one_way_s, WORK, _ON_RETURN)
        else:
            self._download()

    def _download(self) -> None:
        now = self.returned_s = self.due_s
        link = self.link
        if self.output_bits and not link.local:
            duration_s = transfer_time(self.output_bits, link.downlink_bps(self.job, now))
            link.world.clock.set(self, now + duration_s, WORK, _ON_DELIVERY)
        else:
            self._deliver()

    def _deliver(self) -> None:
        self.ended_s = self.due_s
        del self.link.parts[self]
        self.link.world.ledger.delivered(self)

    @property
    def ended(self) -> bool:
        return not isnan(self.ended_s)

    def ends_by(self, time_s: float) -> bool:
        """Whether it is in its last stage, and that is due by then."""
        if not self.callbacks or self.due_s > time_s or isnan(self.started_s):
            return False
        if self.output_bits:
            return not isnan(self.returned_s)
        return not (self.link.one_way_s and isnan(self.computed_s))

    @property
    def wait_s(self) -> float:
        """The time that an attempt which has ended spent in the server's queue."""
        if isnan(self.queued_s):
            return 0.0
        return (self.ended_s if isnan(self.started_s) else self.started_s) - self.queued_s

    def stop(self, reason: str, now: float) -> None:
        """Frees whatever it holds. Only the energy of the bits sent and the cycles run stays spent."""
        link, bits, cycles = self.link, self.input_bits, 0.0
        if isnan(self.sent_s):
            bits = link.vehicle.transmitter.cancel(self, now)
        elif not isnan(self.computed_s):
            cycles = self.cycles
        elif not isnan(self.queued_s):
            cycles = link.server.cpu.cancel(self, now)
        if self.cpu_hz:
            link.server.cpu.release(self)
        self.silence()
        self.payment = 0.0  # a server is paid only for a result
        spent_j = link.energy_j(self.job, cycles, bits)
        link.server.meter.charge(spent_j - self.energy_j, now)
        self.energy_j, self.reason, self.ended_s = spent_j, reason, now
        del link.parts[self]


_NOTHING: list[Any] = []
_ON_ARRIVAL = [Attempt._arrive]
_ON_RETURN = [Attempt._download]
_ON_DELIVERY = [Attempt._deliver]
