"""Dividing reserved CPUs and bands among the tasks of a round that named no share of them."""

from __future__ import annotations

from collections import defaultdict
from math import inf
from typing import TYPE_CHECKING

from vecsim.world.clock import DIVIDE, Alarm, Clock
from vecsim.world.pool import Pool

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.link import Link
    from vecsim.world.orders import Order

Orders = list[tuple["Link", "Order"]]


class Division:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._waiting: list[tuple[Job, Orders]] = []

    def join(self, job: Job, orders: Orders, now: float) -> None:
        """Holds the shares that it did name, and starts it once all have chosen."""
        if not self._waiting:
            self._clock.at(now, DIVIDE, self._divide)
        self._waiting.append((job, orders))
        for link, order in orders:
            if link.reserved and not order.open_cpu:
                link.server.cpu.for_sale.reserve(order, order.cpu_hz)
            if order.band_share and not order.open_band:
                link.band.shares.reserve(order, order.band_share)

    def _divide(self, alarm: Alarm) -> None:
        waiting, self._waiting = self._waiting, []
        served = []
        for job, orders in waiting:
            if job.whole.open and not _shut_out(orders):
                served.append((job, orders))
            else:
                _release(orders)
                job.source.agent.submit(job, alarm.due_s)
        _share_out([part for _, orders in served for part in orders])
        for job, orders in served:
            _release(orders)
            if job.whole.open:
                _pay_for_slices(job, orders)
                job.source.agent.carry_out(job, orders, alarm.due_s)


def _release(orders: Orders) -> None:
    for link, order in orders:
        link.server.cpu.for_sale.release(order)
        link.band.shares.release(order)


def _shut_out(orders: Orders) -> bool:
    """Whether named shares have taken all of something that these orders wait for."""
    return any(
        (order.open_cpu and link.server.cpu.for_sale.used_up)
        or (order.open_band and link.band.shares.used_up)
        for link, order in orders
    )


def _share_out(parts: Orders) -> None:
    cpus: dict[Pool, list[Order]] = defaultdict(list)
    bands: dict[Pool, list[Order]] = defaultdict(list)
    for link, order in parts:
        if order.open_cpu:
            cpus[link.server.cpu.for_sale].append(order)
        if order.open_band:
            bands[link.band.shares].append(order)
    for pool, buyers in cpus.items():
        most_hz = equal_share(pool.free, [order.cpu_hz for order in buyers])
        for order in buyers:
            order.cpu_hz = min(order.cpu_hz, most_hz)
    for pool, senders in bands.items():
        for order in senders:
            order.band_share = pool.free / len(senders)


def _pay_for_slices(job: Job, orders: Orders) -> None:
    for link, order in orders:
        if order.open_cpu:
            order.payment = min(
                job.task.budget, link.payment(job.task.input_bits * order.share, order.cpu_hz)
            )


def equal_share(total: float, limits: list[float]) -> float:
    """The most that each gets, when what those with a lower limit leave goes to the others."""
    for served, limit in enumerate(sorted(limits)):
        if limit > (share := total / (len(limits) - served)):
            return share
        total -= limit
    return inf
