"""A vehicle, CDV, PCRSU, RSU or BS: one SimPy process that enters, works and leaves."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from math import inf
from typing import TYPE_CHECKING

from simpy.events import ProcessGenerator

from vecsim.scenario.distributions import Distribution
from vecsim.scenario.settings import ZERO, NodeGroup, Price
from vecsim.world.background import Background
from vecsim.world.clock import BROADCAST, ENTER, LEAVE, tick
from vecsim.world.meter import EnergyMeter
from vecsim.world.mobility import Track
from vecsim.world.schedulers import SCHEDULERS
from vecsim.world.transmitter import Transmitter

if TYPE_CHECKING:
    from vecsim.world.link import Link
    from vecsim.world.source import Source
    from vecsim.world.world import World

Stays = Sequence[tuple[float, float]]


class Node:
    def __init__(self, world: World, name: str, group: NodeGroup, member: int, track: Track, stays: Stays):
        self.world, self.name, self.member = world, name, member
        self.index = len(world.nodes)
        self.kind, self.serves = group.kind, group.is_server
        self.track, self.stays = track, stays
        self.present = False

        radio = world.scenario.radio
        self.range_m = self._drawn(group.range, "range", inf)
        self.backhaul_s = self._drawn(group.backhaul, "backhaul", 0.0)
        self.power_w = self._drawn(group.power or (radio.power if radio else None), "power", 0.0)
        self.fading_key = world.streams.key(name, "fading")
        self.transmitter = Transmitter(world.clock)

        self.cpu_hz = self._drawn(group.cpu, "cpu", 0.0)
        self.cpu = SCHEDULERS[group.scheduler](world.clock, self.cpu_hz, group.cores)
        self.reserved = group.scheduler == "reserved"
        prices = (self._drawn(getattr(group.price, key, None), key, 0.0) for key in ("per_mbit", "per_ghz"))
        self.price_per_bit, self.price_per_hz = Price.in_si(*prices)
        self._background = self._build_background(group)

        self.meter = EnergyMeter(self._drawn(group.power_budget, "power_budget", inf))
        self.uses_energy = bool(group.energy_per_cycle or group.energy_per_bit)
        self.energy_per_cycle = world.streams.keyed(
            self._own(group.energy_per_cycle), name, "energy_per_cycle"
        )
        self.energy_per_bit = world.streams.keyed(self._own(group.energy_per_bit), name, "energy_per_bit")

        default_interval_s = radio.broadcast_interval if radio and self.serves else 0.0
        self._interval_s = (
            default_interval_s if group.broadcast_interval is None else group.broadcast_interval
        )
        self.broadcast: tuple[float, float] | None = None  # queued cycles and energy backlog, if periodic

        self.sources: list[Source] = []
        self.links: dict[Link, None] = {}  # radio links with this node at either end

    def live(self) -> ProcessGenerator:
        clock = self.world.clock
        for start, end in self.stays:
            yield clock.at(start, ENTER)
            self._enter(start, end)
            if end == inf:
                return
            yield clock.at(end, LEAVE)
            self._leave(end)

    def _enter(self, now: float, until: float) -> None:
        self.present = True
        self.world.note_presence(self, now)
        if self._background:
            self._background.start(now)
        if self._interval_s:
            self.world.clock.process(self._broadcast(now, until))
        for source in self.sources:
            source.start(now, until)

    def _leave(self, now: float) -> None:
        self.present = False
        self.world.note_presence(self, now)
        parts = [part for link in self.links for part in link.parts]
        self.world.ledger.lose(parts, now)
        if self._background:
            self._background.stop(now)

    def _broadcast(self, start: float, until: float) -> ProcessGenerator:
        for number in count():
            if (time_s := tick(start, self._interval_s, number)) >= until:
                return
            yield self.world.clock.at(max(start, time_s), BROADCAST)
            self.broadcast = (self.cpu.queued_cycles(time_s), self.meter.backlog_j(time_s))

    def _build_background(self, group: NodeGroup) -> Background | None:
        load, world = group.background, self.world
        if load is None or not load.utilization:
            return None
        return Background(
            world.clock, self.cpu, load.utilization, self._own(load.cycles), world.streams, self.name
        )

    def _own(self, distribution: Distribution | None) -> Distribution:
        return (distribution or ZERO).of_member(self.member)

    def _drawn(self, distribution: Distribution | None, purpose: str, default: float) -> float:
        if distribution is None:
            return default
        return self.world.streams.draw(self._own(distribution), self.name, purpose)
