"""A vehicle, CDV, PCRSU, RSU, BS or cloud: one SimPy process that enters, works and leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count
from math import inf
from typing import Any

from vecsim.scenario.nodes import NodeGroup, Price
from vecsim.scenario.settings import Scenario
from vecsim.world.compute.background import Background
from vecsim.world.compute.cpu import Cpu
from vecsim.world.kernel.calendar import BROADCAST, ENTER, LEAVE, tick
from vecsim.world.kernel.environment import Environment, Process
from vecsim.world.kernel.streams import MemberDraws
from vecsim.world.network.bands import Band
from vecsim.world.network.channel import Channel
from vecsim.world.network.coverage import Coverage
from vecsim.world.network.terminal import Terminal
from vecsim.world.network.topology import Topology
from vecsim.world.network.transfer import Transmitter
from vecsim.world.nodes.battery import Battery, new_battery
from vecsim.world.nodes.meter import EnergyMeter
from vecsim.world.nodes.outages import outage_process
from vecsim.world.nodes.population import Member


class Node(Terminal):
    # With over 30 attributes in a dictionary, Python reads each one much more slowly.
    __slots__ = (
        "_busy_s", "_interval_s", "_radio_up", "_up", "attempts", "background", "backhaul_s", "band",
        "battery", "broadcast", "capacitance", "coverage", "cpu", "cpu_hz", "draws", "group", "group_name",
        "idle_w", "keeps_attempts", "meter", "on_change", "on_enter", "price_per_bit", "price_per_hz",
        "serves", "transmitter",
    )  # fmt: skip
    cpu: Cpu
    band: Band
    background: Background | None
    on_change: Callable[[Node, str, float], None]  # is given the event's name in the `presence` table

    def __init__(
        self,
        scenario: Scenario,
        group_name: str,
        who: Member,
        draws: MemberDraws,
        channel: Channel,
        topology: Topology,
    ) -> None:
        super().__init__(who.name, who.track, who.stays, channel)
        self.group_name, self.draws = group_name, draws
        self.group: NodeGroup = scenario.nodes[group_name]
        group, radio = self.group, scenario.radio
        self.index, self.key = len(topology.terminals), draws.key("link")
        self.kind, self.serves = group.kind, group.is_server
        self.is_station, self.wired = scenario.is_station(group_name), group_name in scenario.wired
        self.range_m = draws.once(group.range, "range", inf)
        self.power_w = draws.once(group.power or (radio.power if radio else None), "power", 0.0)
        self.backhaul_s = draws.once(group.backhaul, "backhaul", 0.0)
        self.cpu_hz = draws.once(group.cpu, "cpu", 0.0)  # as rated; `cpu.cpu_hz` is the present speed
        prices = [draws.once(getattr(group.price, key, None), key, 0.0) for key in ("per_mbit", "per_ghz")]
        self.price_per_bit, self.price_per_hz = Price.in_si(*prices)
        self.capacitance = draws.once(group.capacitance, "capacitance", 0.0)
        self.idle_w = draws.once(group.idle_power, "idle_power", 0.0)
        self.meter = EnergyMeter(draws.once(group.power_budget, "power_budget", inf))
        self.battery: Battery | None = new_battery(group.battery, draws) if group.battery else None
        self.transmitter, self.coverage = Transmitter(), Coverage(self, topology)
        self.broadcast: tuple[float, float] | None = None  # queued cycles and energy backlog, if periodic
        self.on_enter: list[Callable[[float, float], None]] = []  # are given the stay's start and end
        # Offloaded work that needs this node in any role, if anything can happen to it here.
        self.attempts: dict[Any, None] = {}
        self.keeps_attempts = group.comes_and_goes or bool(group.link_outages or group.outages)
        self._up = self._radio_up = True
        self._busy_s = 0.0
        usual_s = radio.broadcast_interval if radio and self.serves else 0.0
        self._interval_s = usual_s if group.broadcast_interval is None else group.broadcast_interval

    def charge_j(self, now: float) -> float:
        return inf if self.battery is None else self.battery.charge_j(now)

    def busy_s(self, now: float) -> float:
        """While it was present. A vehicle's own work goes on after it has left."""
        return self._busy_s + (self.cpu.busy_s(now) if self.present else 0.0)

    def live(self, env: Environment) -> Process:
        self._start_changes(env)
        for start, end in self.stays:
            yield env.at(start, ENTER)
            self._set_present(True, start)
            for begin in self.on_enter:
                begin(start, end)
            if end == inf:
                return
            yield env.at(end, LEAVE)
            self._set_present(False, end)
        self.coverage.forget()

    def _start_changes(self, env: Environment) -> None:
        group, draws = self.group, self.draws
        for key, switch in (("outages", self._switch), ("link_outages", self._switch_radio)):
            if outages := getattr(group, key):
                env.process(outage_process(env, outages, draws.within(key), switch))
        if group.cpu_changes:
            speeds = [(at, self.cpu_hz * draws.once(by, f"cpu at {at}", 1.0)) for at, by in group.cpu_changes]
            env.process(_timetable(env, speeds, self.cpu.set_full_speed))
        if self.background and group.background and group.background.changes:
            env.process(_timetable(env, group.background.changes, self.background.set_utilization))
        if self._interval_s:
            env.process(self._broadcast(env))

    def _set_present(self, present: bool, now: float) -> None:
        self._busy_s += -self.cpu.busy_s(now) if present else self.cpu.busy_s(now)
        self.present = present
        self.meter.set_present(present, now)
        self._changed("enter" if present else "leave", now)

    def _switch(self, up: bool, now: float) -> None:
        self._up = up
        if self.present:
            self._changed("up" if up else "down", now)

    def _switch_radio(self, up: bool, now: float) -> None:
        self._radio_up = up
        if self.present:
            self._changed("link_up" if up else "link_down", now)

    def _changed(self, event: str, now: float) -> None:
        was_working = self.working
        self.working = self.present and self._up
        self.online = self.working and self._radio_up
        self.on_change(self, event, now)
        if self.background is not None and self.working != was_working:
            self.background.set_active(self.working, now)

    def _broadcast(self, env: Environment) -> Process:
        for start, end in self.stays:
            for number in count():
                if (time_s := tick(start, self._interval_s, number)) >= end:
                    break
                yield env.at(max(start, time_s), BROADCAST)
                self.broadcast = (self.cpu.queued_cycles(time_s), self.meter.backlog_j(time_s))


def _timetable(
    env: Environment, rows: Iterable[tuple[float, float]], apply: Callable[[float, float], None]
) -> Process:
    for time_s, value in rows:
        yield env.at(time_s, ENTER)
        apply(value, time_s)
