"""Which way data goes between two places, and how long that would take now."""

from __future__ import annotations

from enum import Enum
from math import inf
from typing import TYPE_CHECKING

from vecsim.formulas import transfer_time

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.link import Link


class Way(Enum):
    WIRE = "wire"
    VEHICLE = "vehicle"


def way(source: Link, target: Link) -> Way | None:
    """None within one node."""
    if source.server is target.server:
        return None
    backhaul = source.world.backhaul
    wired = backhaul and not (source.local or target.local) and backhaul.path(source.server, target.server)
    return Way.WIRE if wired else Way.VEHICLE


def wire_s(source: Link, target: Link, bits: float, now: float) -> float:
    backhaul = source.world.backhaul
    assert backhaul
    return source.one_way_s + backhaul.time_s(source.server, target.server, bits, now) + target.one_way_s


def behind_s(link: Link, bits: float, up: bool, now: float) -> float:
    """One way between the link's station and its server."""
    ends, backhaul = (link.station, link.server), link.world.backhaul
    if backhaul is None or link.station is link.server:
        return link.one_way_s
    return link.one_way_s + backhaul.time_s(ends[not up], ends[up], bits, now)


def radio_s(link: Link, job: Job, bits: float, up: bool, now: float) -> float:
    """Between the vehicle and the link's server."""
    if link.local:
        return 0.0
    rate_bps = link.band.rate_bps(link, job, link.plain_order(job.task), up, now)
    return transfer_time(bits, rate_bps) + behind_s(link, bits, up, now) if rate_bps else inf
