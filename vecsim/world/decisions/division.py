"""Dividing reserved CPUs and bands among the tasks of a round that named no share of them."""

from vecsim.world.kernel.calendar import DIVIDE, Calendar
from vecsim.world.kernel.pool import Pool
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.job import Job


class Division:
    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._waiting: list[tuple[Job, list[Allocation]]] = []

    def start(self, job: Job, parts: list[Allocation], now: float) -> None:
        """At once if it named all its shares. Else it holds those that it named until all have chosen."""
        if not any(part.open_cpu or part.open_band for part in parts):
            job.start_parts(parts, now)
            return
        if not self._waiting:
            self._calendar.call(now, DIVIDE, self._divide)
        self._waiting.append((job, parts))
        for part in parts:
            part.hold(part)

    def _divide(self, now: float) -> None:
        waiting, self._waiting, served = self._waiting, [], []
        for job, parts in waiting:
            if job.lifecycle.open and not any(map(_shut_out, parts)):
                served.append((job, parts))
            else:
                _release(parts)
                job.lifecycle.owner.submit(job, now)
        _share_out([part for _, parts in served for part in parts])
        for job, parts in served:
            _release(parts)
            for part in parts:
                if part.open_cpu:
                    payment = part.route.payment(job.task.input_bits * part.share, part.cpu_hz)
                    part.payment, part.open_cpu = min(job.task.budget, payment), False
            if job.lifecycle.open:
                job.start_parts(parts, now)


def _release(parts: list[Allocation]) -> None:
    for part in parts:
        part.release(part)


def _shut_out(part: Allocation) -> bool:
    """Whether named shares have taken all of something that it waits for."""
    no_cpu = part.open_cpu and part.route.server.cpu.slices.used_up
    return no_cpu or (part.open_band and part.route.station.band.shares.used_up)


def _share_out(parts: list[Allocation]) -> None:
    cpus: dict[Pool, list[Allocation]] = {}
    bands: dict[Pool, list[Allocation]] = {}
    for part in parts:
        if part.open_cpu:
            cpus.setdefault(part.route.server.cpu.slices, []).append(part)
        if part.open_band:
            bands.setdefault(part.route.station.band.shares, []).append(part)
    for pool, buyers in cpus.items():
        _share_cpu(pool.free, buyers)
    for pool, senders in bands.items():
        per_weight = pool.free / sum([part.band_weight for part in senders], 0.0)
        for part in senders:
            part.band_share = per_weight * part.band_weight


def _share_cpu(free_hz: float, buyers: list[Allocation]) -> None:
    """Each `cpu_hz` is the most that its budget buys. What one cannot buy goes to the others."""
    while buyers:
        per_weight = free_hz / sum([part.cpu_weight for part in buyers], 0.0)
        short = [part for part in buyers if part.cpu_hz < per_weight * part.cpu_weight]
        if not short:
            for part in buyers:
                part.cpu_hz = per_weight * part.cpu_weight
            return
        free_hz -= sum([part.cpu_hz for part in short], 0.0)
        buyers = [part for part in buyers if part.cpu_hz >= per_weight * part.cpu_weight]
