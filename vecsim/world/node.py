"""A vehicle, CDV, PCRSU, RSU, BS or cloud: one SimPy process that enters, works and leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count
from math import inf
from typing import TYPE_CHECKING

from vecsim.scenario.distributions import Distribution
from vecsim.scenario.nodes import NodeGroup, Price
from vecsim.scenario.table import ZERO
from vecsim.world.attempt import Attempt
from vecsim.world.background import Background
from vecsim.world.bands import Band
from vecsim.world.battery import Battery
from vecsim.world.channel import Channel
from vecsim.world.clock import BROADCAST, ENTER, LEAVE, Process, tick
from vecsim.world.cpu.base import Cpu
from vecsim.world.cpu.queues import RANKS, Fifo, Ranked
from vecsim.world.cpu.reserved import Reserved
from vecsim.world.cpu.shared import Shared
from vecsim.world.meter import EnergyMeter
from vecsim.world.outages import suffer
from vecsim.world.population import Member
from vecsim.world.transmitter import Transmitter

if TYPE_CHECKING:
    from vecsim.world.source import Source
    from vecsim.world.world import World

_CPUS: dict[str, type[Fifo | Shared | Reserved]] = {"fifo": Fifo, "shared": Shared, "reserved": Reserved}


class Node:
    """`present` during its stays, `working` if also in no outage, and `online` if its radio works too."""

    # With over 30 attributes in a dictionary, Python reads each one much more slowly.
    __slots__ = (
        "_background", "_busy_s", "_interval_s", "_radio_up", "_up", "attempts", "backhaul_s", "band",
        "battery", "broadcast", "can_drop_out", "capacitance", "channel", "cpu", "cpu_hz", "energy_per_bit",
        "energy_per_cycle", "group", "group_name", "height_m", "idle_w", "index",
        "is_station", "key", "kind", "member", "meter", "name", "online", "power_w", "present",
        "price_per_bit", "price_per_hz", "queue_limit", "range_m", "reserved", "serves", "sources", "span",
        "stays", "track", "transmitter", "uses_energy", "wired", "working", "world",
    )  # fmt: skip
    band: Band
    battery: Battery | None

    def __init__(self, world: World, group_name: str, member: int, who: Member, channel: Channel) -> None:
        self.world, self.member, self.channel = world, member, channel
        self.name, self.track, self.stays = who
        self.span = (who.stays[0][0], who.stays[-1][1]) if who.stays else (inf, inf)
        self.group_name = group_name
        self.group = group = world.scenario.nodes[group_name]
        self.index, self.key = len(world.nodes), world.streams.key(self.name, "link")
        self.kind, self.serves = group.kind, group.is_server
        self.is_station: bool = world.scenario.is_station(group_name)
        self.wired: bool = group_name in world.scenario.wired
        self.present = self.working = self.online = False
        self._up = self._radio_up = True
        self._busy_s = 0.0
        self.can_drop_out = (
            group.comes_and_goes or group.link_outages is not None or group.outages is not None
        )
        self.sources: list[Source] = []
        self.attempts: dict[Attempt, None] = {}  # offloaded work that needs this node, in any role
        self._set_up_radio(group)
        self._set_up_cpu(group)
        self._set_up_energy(group)

    def _set_up_energy(self, group: NodeGroup) -> None:
        streams, name = self.world.streams, self.name
        self.meter = EnergyMeter(self._drawn(group.power_budget, "power_budget", inf))
        self.uses_energy = bool(group.energy_per_cycle or group.energy_per_bit or group.capacitance)
        self.energy_per_cycle = streams.keyed(self._own(group.energy_per_cycle), name, "energy_per_cycle")
        self.energy_per_bit = streams.keyed(self._own(group.energy_per_bit), name, "energy_per_bit")
        self.capacitance = self._drawn(group.capacitance, "capacitance", 0.0)
        self.idle_w = self._drawn(group.idle_power, "idle_power", 0.0)
        self.battery = None
        if battery := group.battery:
            capacity_j = self._drawn(battery.capacity, "capacity", 0.0)
            charge_j = min(capacity_j, self._drawn(battery.charge, "charge", inf))
            harvests_j = streams.draws(self._own(battery.harvest), name, "harvest")
            self.battery = Battery(capacity_j, charge_j, harvests_j, battery.every or inf)

    def _set_up_radio(self, group: NodeGroup) -> None:
        radio = self.world.scenario.radio
        self.range_m = self._drawn(group.range, "range", inf)
        self.height_m = group.height
        self.backhaul_s = self._drawn(group.backhaul, "backhaul", 0.0)
        self.power_w = self._drawn(group.power or (radio.power if radio else None), "power", 0.0)
        self.transmitter = Transmitter()
        default_s = radio.broadcast_interval if radio and self.serves else 0.0
        self._interval_s = default_s if group.broadcast_interval is None else group.broadcast_interval
        self.broadcast: tuple[float, float] | None = None  # queued cycles and energy backlog, if periodic

    def _set_up_cpu(self, group: NodeGroup) -> None:
        self.cpu_hz = self._drawn(group.cpu, "cpu", 0.0)  # as rated; `cpu.cpu_hz` is the present speed
        size = self.world.clock, self.cpu_hz, group.cores
        scheduler = group.scheduler
        if isinstance(scheduler, str):
            self.cpu: Cpu = _CPUS[scheduler](*size) if scheduler in _CPUS else Ranked(*size, RANKS[scheduler])
        else:
            self.cpu = Ranked(*size, self.world.plug_ins.rank(self.group_name))
        self.cpu.steady = not group.cpu_changes
        self.queue_limit = group.queue_limit or 0
        self.reserved = scheduler == "reserved"
        prices = (self._drawn(getattr(group.price, key, None), key, 0.0) for key in ("per_mbit", "per_ghz"))
        self.price_per_bit, self.price_per_hz = Price.in_si(*prices)
        load = group.background
        self._background = Background(self, load.utilization, self._own(load.cycles)) if load else None

    def charge_j(self, now: float) -> float:
        return self.battery.charge_j(now) if self.battery else inf

    def reach_m(self, vehicle_power_w: float) -> float:
        """As a station, for a vehicle of that power."""
        return min(self.range_m, self.channel.reach_m(min(vehicle_power_w, self.power_w)))

    def live(self) -> Process:
        clock = self.world.clock
        self._start_changes()
        for start, end in self.stays:
            yield clock.at(start, ENTER)
            self._enter(start, end)
            if end == inf:
                return
            yield clock.at(end, LEAVE)
            self._set_present(False, end)
            self._changed("leave", end)
        for source in self.sources:
            source.agent.reach.forget()

    def _start_changes(self) -> None:
        world, group = self.world, self.group
        for key, switch in (("outages", self._switch), ("link_outages", self._switch_radio)):
            if spells := getattr(group, key):
                world.clock.process(suffer(world, spells, self.member, (self.name, key), switch))
        if group.cpu_changes:
            speeds = [
                (at, self.cpu_hz * self._drawn(by, f"cpu at {at}", 1.0)) for at, by in group.cpu_changes
            ]
            world.clock.process(self._follow(speeds, self.cpu.set_speed))
        if self._background and group.background and group.background.changes:
            world.clock.process(self._follow(group.background.changes, self._background.set_utilization))

    def _follow(
        self, timetable: Iterable[tuple[float, float]], apply: Callable[[float, float], None]
    ) -> Process:
        for time_s, value in timetable:
            yield self.world.clock.at(time_s, ENTER)
            apply(value, time_s)

    def busy_s(self, now: float) -> float:
        """While it was present. A vehicle's own work goes on after it has left."""
        return self._busy_s + (self.cpu.busy_s(now) if self.present else 0.0)

    def _set_present(self, present: bool, now: float) -> None:
        self._busy_s += -self.cpu.busy_s(now) if present else self.cpu.busy_s(now)
        self.present = present
        self.meter.set_present(present, now)

    def _enter(self, now: float, until: float) -> None:
        self._set_present(True, now)
        self._changed("enter", now)
        if self._interval_s:
            self.world.clock.process(self._broadcast(now, until))
        for source in self.sources:
            source.start(now, until)

    def _switch(self, up: bool, now: float) -> None:
        self._up = up
        if self.present:
            self._changed("up" if up else "down", now)

    def _switch_radio(self, up: bool, now: float) -> None:
        self._radio_up = up
        if self.present:
            self._changed("link_up" if up else "link_down", now)

    def _changed(self, event: str, now: float) -> None:
        was_working, world = self.working, self.world
        self.working = self.present and self._up
        self.online = self.working and self._radio_up
        world.recorder.presence.append((now, self.index, event))
        world.topology_changed(self)
        if event == "leave":
            world.ledger.lose([each for each in self.attempts if each.needs(self)], "server_left", now)
        elif event == "down":
            served = [each for each in self.attempts if each.link.vehicle is not self and each.needs(self)]
            world.ledger.lose(served, "outage", now)
        if event in ("down", "link_down"):
            on_air = [each for each in self.attempts if self in (each.link.vehicle, each.link.station)]
            world.ledger.cut_off(on_air, "outage", now)
        if self._background and self.working != was_working:
            (self._background.start if self.working else self._background.stop)(now)

    def _broadcast(self, start: float, until: float) -> Process:
        for number in count():
            if (time_s := tick(start, self._interval_s, number)) >= until:
                return
            yield self.world.clock.at(max(start, time_s), BROADCAST)
            self.broadcast = (self.cpu.queued_cycles(time_s), self.meter.backlog_j(time_s))

    def _own(self, distribution: Distribution | None) -> Distribution:
        return (distribution or ZERO).of_member(self.member)

    def _drawn(self, distribution: Distribution | None, purpose: str, default: float) -> float:
        if distribution is None:
            return default
        return self.world.streams.draw(self._own(distribution), self.name, purpose)
