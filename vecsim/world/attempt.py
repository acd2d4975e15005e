"""One share of a task at one server: upload, backhaul, queue, compute, backhaul, download."""

from __future__ import annotations

from math import isnan, nan
from typing import TYPE_CHECKING, Final

from vecsim.policy.types import Task
from vecsim.world.clock import RETRY, WORK, Callbacks
from vecsim.world.cpu.base import Work
from vecsim.world.orders import PLAIN, Order

if TYPE_CHECKING:
    from vecsim.world.backhaul import Wire
    from vecsim.world.job import Job
    from vecsim.world.link import Link
    from vecsim.world.node import Node


class Attempt(Work):
    """Its timestamps are NaN until it gets that far, so they also tell which stage it is in."""

    __slots__ = (
        "aired_s", "alone_s", "at", "chosen", "computed_s", "decided_s", "ended_s", "energy_j", "input_bits",
        "job", "link", "order", "output_bits", "own_j", "payment", "queued_s", "reason", "returned_s",
        "sent_s", "share", "wire",
    )  # fmt: skip
    alone_s: float  # how long its transfer on a shared band would take with nobody else on the air

    def __init__(self, job: Job, link: Link, order: Order, now: float) -> None:
        """Starts the attempt."""
        task = job.task
        self.job, self.order = job, order
        self.chosen = self.link = link  # a handover changes `link`, but never its server
        self.share: float = order.share
        self.cpu_hz, self.payment = order.cpu_hz, order.payment
        self.input_bits: float = task.input_bits
        self.output_bits: float = task.output_bits
        self.cycles = task.cycles
        if order is not PLAIN:
            self._take(order)
        self.callbacks = ()
        self.decided_s = now
        self.aired_s = self.sent_s = self.queued_s = self.started_s = nan
        self.computed_s = self.returned_s = self.ended_s = nan
        self.at: Node = link.station  # where its data is, or is heading
        self.wire: Wire | None = None
        self.reason: str | None = None
        self.energy_j = self.own_j = 0.0  # what counts in the cost, and what the vehicle pays
        if link.energy:
            self.energy_j, self.own_j = link.energy.planned(link, job, order, now)
            link.server.meter.charge(self.energy_j, now)
            if link.vehicle.battery:
                link.vehicle.battery.draw(self.own_j, now)
        job.attempts.append(self)
        if task.step:
            return  # it starts once its data has been fetched
        if link.local:
            self.due_s = self.sent_s = now
            self._arrive()
            return
        for register in link.registers:
            register[self] = None
        if link.fragile:
            link.world.lookout.watch(link, now)
        link.vehicle.transmitter.send(self, now)

    def _take(self, order: Order) -> None:
        self.input_bits *= order.share
        self.output_bits *= order.share
        self.cycles *= order.share
        if self.link.reserved:
            self.link.server.cpu.for_sale.reserve(self, order.cpu_hz)
        if order.band_share:
            self.link.band.shares.reserve(self, order.band_share)

    @property
    def task(self) -> Task:
        return self.job.task

    def transferred(self, now: float) -> None:
        """Its upload or its download has arrived."""
        self.due_s = now
        if isnan(self.returned_s):
            self._sent()
        else:
            self._deliver()

    def _sent(self) -> None:
        now = self.sent_s = self.due_s
        link = self.link
        transmitter = link.vehicle.transmitter
        transmitter.sending = None
        if transmitter.waiting:
            transmitter.send_next(now)
        if link.limited:
            link.band.shares.release(self)
        if link.one_way_s or self.at is not link.server:
            self._go_to_server()
        elif link.server.queue_limit:
            self._arrive()
        else:
            self.queued_s = now
            link.server.cpu.submit(self, now)

    def _go_to_server(self) -> None:
        link, self.wire = self.link, None
        if self.at is not link.server:
            self._hop(link.server, self.input_bits, _ON_THE_WAY_THERE)
        elif link.one_way_s:
            link.world.clock.set(self, self.due_s + link.one_way_s, WORK, _ON_ARRIVAL)
        else:
            self._arrive()

    def _arrive(self) -> None:
        server = self.link.server
        if server.queue_limit and len(server.cpu) >= server.queue_limit:
            self.turn_away(self.due_s)
        else:
            self.queued_s = self.due_s
            server.cpu.submit(self, self.due_s)

    def turn_away(self, now: float) -> None:
        # As an event of its own, since the other parts of a split may not have started yet.
        self.link.world.clock.set(self, now, WORK, _ON_REJECTION)

    def _rejected(self) -> None:
        self.link.world.ledger.lose([self], "rejected", self.due_s)

    def computed(self, now: float) -> None:
        self.computed_s = now
        link = self.link
        if link.one_way_s:
            link.world.clock.set(self, now + link.one_way_s, WORK, _ON_THE_WAY_BACK)
        elif link.follows or (self.output_bits and not link.local):
            self._go_to_vehicle()
        else:
            self.returned_s = now
            self._deliver()

    def _go_to_vehicle(self) -> None:
        now, link, self.wire = self.due_s, self.link, None
        if link.follows:
            if not (onward := self.job.source.agent.reach.way_back(link, self.at, now)):
                link.world.ledger.lose([self], "out_of_range", now)
                return
            if onward is not link:
                self._hand_over(link := onward)
            if self.at is not link.station:
                self._hop(link.station, self.output_bits, _ON_THE_WAY_BACK)
                return
            if link.fragile:
                link.world.lookout.watch(link, now)
        self.returned_s = now
        if self.output_bits:
            link.band.start(self, False, now)
        else:
            self._deliver()

    def _hop(self, target: Node, bits: float, then: Callbacks) -> None:
        world = self.link.world
        if world.backhaul and (path := world.backhaul.path(self.at, target)):
            self.wire = wire = path[0]
            self.at = wire.far
            world.clock.set(self, wire.carry(bits, self.due_s), WORK, then)
        else:
            world.ledger.lose([self], "outage", self.due_s)

    def _hand_over(self, link: Link) -> None:
        self._unregister()
        self.link = link
        self._register()

    def _register(self) -> None:
        for register in self.link.registers:
            register[self] = None

    def _deliver(self) -> None:
        now, link, energy = self.due_s, self.link, self.chosen.energy
        if energy and energy.timed and not energy.settle(self, self.cycles, self.input_bits, now):
            self.returned_s = nan  # there is no download left to cancel
            link.world.ledger.fail(self.job, "battery_empty", now)
            return
        self.ended_s = now
        for register in link.registers:
            del register[self]
        link.world.ledger.delivered(self)

    def _unregister(self) -> None:
        for register in self.link.registers:
            del register[self]

    @property
    def ended(self) -> bool:
        return not isnan(self.ended_s)

    @property
    def downloading(self) -> bool:
        return not isnan(self.returned_s)

    @property
    def needs_radio(self) -> bool:
        """Whether it is lost if its link breaks now. On the backhaul, a result can find another station."""
        return not self.link.follows or isnan(self.sent_s)

    def needs(self, node: Node) -> bool:
        """Whether it is lost if this node goes now."""
        link = self.link
        return node is link.vehicle or node is self.at or (node is link.server and isnan(self.computed_s))

    def ends_by(self, time_s: float) -> bool:
        """Whether it is in its last stage, and that is due by then."""
        if not self.callbacks or isnan(self.started_s) or self.due_s > time_s or self.link.follows:
            return False
        return self.downloading if self.output_bits else not (self.link.one_way_s and isnan(self.computed_s))

    @property
    def wait_s(self) -> float:
        """The time that an attempt which has ended spent in the server's queue."""
        if isnan(self.queued_s):
            return 0.0
        return (self.ended_s if isnan(self.started_s) else self.started_s) - self.queued_s

    def reroute(self, now: float) -> None:
        """Gives up a download, and sends the whole result on to where the vehicle is now."""
        self.link.band.cancel(self, self.returned_s, now)
        self.returned_s = nan
        self.link.world.clock.set(self, now, RETRY, _ON_THE_WAY_BACK)

    def stop(self, reason: str, now: float) -> None:
        """Frees whatever it holds. Only the energy of the bits sent and the cycles run stays spent."""
        link, bits, cycles = self.link, self.input_bits, 0.0
        if isnan(self.sent_s):
            bits = link.vehicle.transmitter.cancel(self, now)
        elif not isnan(self.computed_s):
            cycles = self.cycles
            if self.downloading:
                link.band.cancel(self, self.returned_s, now)
        elif not isnan(self.queued_s):
            cycles = link.server.cpu.cancel(self, now)
        link.server.cpu.for_sale.release(self)
        link.band.shares.release(self)
        self.silence()
        self.payment = 0.0  # a server is paid only for a result
        if self.chosen.energy:
            self.chosen.energy.settle(self, cycles, bits, now)
        self.reason, self.ended_s = reason, now
        self._unregister()


ON_SENT: Final[Callbacks] = [Attempt._sent]
_ON_THE_WAY_THERE: Final[Callbacks] = [Attempt._go_to_server]
_ON_ARRIVAL: Final[Callbacks] = [Attempt._arrive]
_ON_REJECTION: Final[Callbacks] = [Attempt._rejected]
_ON_THE_WAY_BACK: Final[Callbacks] = [Attempt._go_to_vehicle]
ON_DELIVERY: Final[Callbacks] = [Attempt._deliver]
