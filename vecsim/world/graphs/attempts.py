"""A try at a step: fetching its data from other servers, and then the stages of any attempt."""

from __future__ import annotations

from itertools import pairwise
from math import isnan, nan
from typing import TYPE_CHECKING

from vecsim.world.attempt import Attempt
from vecsim.world.clock import WORK
from vecsim.world.orders import PLAIN, Order

if TYPE_CHECKING:
    from vecsim.world.graphs.job import StepJob
    from vecsim.world.link import Link


class StepAttempt(Attempt):
    """Its result stays at the server, unless it is a last step."""

    __slots__ = ("_fetched_s", "_fetches", "_wired_s", "starved", "step")

    def __init__(self, job: StepJob, link: Link, order: Order, now: float) -> None:
        super().__init__(job.at(link), link, order, now)
        self.job = self.step = job
        self.starved = False  # lost because its data could not come, through no fault of its server
        self._wired_s = self._fetched_s = nan  # when the last data to come left the wires, and arrived
        self._register()
        if link.fragile:
            link.world.lookout.watch(link, now)
        self._fetches = [
            Fetch(self, held, bits * self.share, wired, now) for held, bits, wired in job.fetches(link)
        ]
        if not self._fetches:
            self._upload(now, now)

    def fetched(self, fetch: Fetch) -> None:
        if all(each.ended for each in self._fetches):
            self._upload(fetch.returned_s, fetch.ended_s)

    def _upload(self, wired_s: float, now: float) -> None:
        self._wired_s, self._fetched_s, link = wired_s, now, self.link
        if self.input_bits and not link.local:
            link.vehicle.transmitter.send(self, now)
        else:
            self.due_s = self.sent_s = now
            self.at = link.server
            link.band.shares.release(self)
            self._arrive()

    def computed(self, now: float) -> None:
        if self.step.progress.is_last(self.step.name):
            super().computed(now)
        else:
            self.computed_s = self.returned_s = now
            self._deliver()

    def stop(self, reason: str, now: float) -> None:
        if isnan(self._fetched_s):
            for fetch in self._fetches:
                if not fetch.ended:
                    fetch.stop(reason, now)
            self._wired_s = min(now, *(fetch.returned_s for fetch in self._fetches))
            self.input_bits, self.sent_s = 0.0, now  # there is no upload to cancel
        super().stop(reason, now)
        self.add_fetches()

    def add_fetches(self) -> None:
        """Takes over their energy, once its own has been settled."""
        self.energy_j += sum(fetch.energy_j for fetch in self._fetches)
        self._fetches = []

    def stages(self) -> list[float]:
        """The time in uplink, backhaul, wait, compute and downlink, of an attempt that has ended."""
        times = (
            *(self.step.ready_s, self.decided_s, self._wired_s, self._fetched_s, self.sent_s, self.queued_s),
            *(self.started_s, self.computed_s, self.returned_s, self.ended_s),
        )
        # min passes over the NaN of a stage that was not reached.
        decide, wires, fetch, up, there, queue, compute, back, down = (
            later - earlier for earlier, later in pairwise(min(self.ended_s, each) for each in times)
        )
        return [up, wires + there + back, decide + queue, compute, fetch + down]

    def path(self) -> list[float]:
        """The same and the wasted time, along the critical path from the task's making to here."""
        job = self.step
        assert job.path
        own = [*self.stages(), job.ready_s - job.since_s]
        return [before + more for before, more in zip(job.path, own, strict=True)]


class Fetch(Attempt):
    """Data on its way from the server that made it: down to the vehicle, or by wire to another server."""

    __slots__ = ("consumer",)

    def __init__(self, consumer: StepAttempt, held: Link, bits: float, wired: bool, now: float) -> None:
        job = consumer.step.resized(input_bits=0.0, cycles=0.0, output_bits=bits)
        job.attempts = []  # it has no row of its own
        link = consumer.link if wired else held
        super().__init__(job, link, PLAIN, now)
        self.consumer, self.at = consumer, held.server
        self.sent_s = self.computed_s = now
        self._register()
        # It starts as an event of its own, since it may be lost at once.
        if wired:
            link.world.clock.set(self, now + held.one_way_s + link.one_way_s, WORK, [Fetch._by_wire])
        else:
            link.world.clock.set(self, now, WORK, [Fetch._by_radio])

    def _by_wire(self) -> None:
        self.wire = None
        if self.at is self.link.server:
            self.returned_s = self.due_s
            self._deliver()
        else:
            self._hop(self.link.server, self.output_bits, [Fetch._by_wire])

    def _by_radio(self) -> None:
        link, now = self.link, self.due_s
        if not (link.server.working and (link.follows or link.usable(now))):
            link.world.ledger.lose([self], why_unreachable(link), now)
            return
        if link.fragile and not link.follows:
            link.world.lookout.watch(link, now)
        self.computed(now)


def why_unreachable(link: Link) -> str:
    if not link.vehicle.present:
        return "vehicle_left"
    if not link.server.present:
        return "server_left"
    return "out_of_range" if link.server.online and link.vehicle.online else "outage"
