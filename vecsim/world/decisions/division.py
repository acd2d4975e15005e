"""Dividing reserved CPUs and bands among the tasks of a round that named no share of them."""

from vecsim.world.kernel.calendar import DIVIDE, Calendar
from vecsim.world.kernel.pool import Pool
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.job import Job

Taken = dict[Pool, float]  # by decisions that have been checked, but do not hold it yet
Decided = tuple[Job, list[Allocation]]


class Division:
    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._waiting: list[Decided] = []

    def start(self, job: Job, parts: list[Allocation], now: float) -> None:
        """At once if it named all its shares. Else it holds those that it named until all have chosen."""
        if not waits_for_shares(parts):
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
            if job.lifecycle.open and not any(shut_out(part, {}) for part in parts):
                served.append((job, parts))
            else:
                _release(parts)
                job.lifecycle.owner.submit(job, now)
        share_out(served, {})
        for job, parts in served:
            _release(parts)
            if job.lifecycle.open:
                job.start_parts(parts, now)


def waits_for_shares(parts: list[Allocation]) -> bool:
    return any(part.open_cpu or part.open_band for part in parts)


def shut_out(part: Allocation, taken: Taken) -> str:
    """What it waits for, if named shares have taken all of that."""
    server, station = part.route.server, part.route.station
    if part.open_cpu and server.cpu.slices.used_up_by(taken.get(server.cpu.slices, 0.0)):
        return f"CPU at {server.name}"
    if part.open_band and station.band.shares.used_up_by(taken.get(station.band.shares, 0.0)):
        return f"band at {station.name}"
    return ""


def share_out(decided: list[Decided], taken: Taken) -> None:
    """Settles the slices and shares that were left open, and the payments for them."""
    cpus: dict[Pool, list[Allocation]] = {}
    bands: dict[Pool, list[Allocation]] = {}
    for _, parts in decided:
        for part in parts:
            if part.open_cpu:
                cpus.setdefault(part.route.server.cpu.slices, []).append(part)
            if part.open_band:
                bands.setdefault(part.route.station.band.shares, []).append(part)
    for pool, buyers in cpus.items():
        _share_cpu(pool.free - taken.get(pool, 0.0), buyers)
    for pool, senders in bands.items():
        per_weight = (pool.free - taken.get(pool, 0.0)) / sum([part.band_weight for part in senders], 0.0)
        for part in senders:
            part.band_share = per_weight * part.band_weight
    for job, parts in decided:
        for part in parts:
            if part.open_cpu:
                payment = part.route.payment(job.task.input_bits * part.share, part.cpu_hz)
                part.payment, part.open_cpu = min(job.task.budget, payment), False


def _release(parts: list[Allocation]) -> None:
    for part in parts:
        part.release(part)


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
