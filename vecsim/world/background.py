"""Other users' load: Poisson work that shares a node's queue and appears in no table of tasks."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from vecsim.policy.types import Task
from vecsim.scenario.distributions import Distribution, Exponential
from vecsim.world.clock import WORK, Alarm, Callbacks
from vecsim.world.cpu.base import Work

if TYPE_CHECKING:
    from vecsim.world.node import Node


class _OthersWork(Work):
    __slots__ = ("_created_s", "_unfinished")

    def __init__(self, cycles: float, now: float, unfinished: dict[Work, None]) -> None:
        self.cycles, self.cpu_hz, self._created_s, self._unfinished = cycles, 0.0, now, unfinished
        unfinished[self] = None

    @property
    def task(self) -> Task:
        return Task(-1, "background", "", self._created_s, 0.0, 0.0, self.cycles, inf, inf, 1)

    def computed(self, now: float) -> None:
        del self._unfinished[self]


class Background:
    def __init__(self, node: Node, utilization: float, cycles: Distribution) -> None:
        self._node, self._clock, streams = node, node.world.clock, node.world.streams
        self._full_load_gap_s = cycles.expectation() / (node.cpu_hz * node.cpu.cores)
        self._utilization = utilization
        self._gaps = streams.draws(Exponential(1.0), node.name, "background gaps")
        self._cycles = streams.draws(cycles, node.name, "background cycles")
        self._unfinished: dict[Work, None] = {}
        self._alarm = Alarm()
        self._on_arrival: Callbacks = [self._arrive]

    def start(self, now: float) -> None:
        self._alarm.silence()
        if self._utilization:
            self._alarm = self._clock.at(now + self._gap_s(), WORK, self._arrive)

    def stop(self, now: float) -> None:
        self._alarm.silence()
        while self._unfinished:
            self._node.cpu.cancel(self._unfinished.popitem()[0], now)

    def set_utilization(self, utilization: float, now: float) -> None:
        self._utilization = utilization
        if self._node.working:
            self.start(now)

    def _gap_s(self) -> float:
        return next(self._gaps) * self._full_load_gap_s / self._utilization

    def _arrive(self, alarm: Alarm) -> None:
        now, node, cycles = alarm.due_s, self._node, next(self._cycles)
        if not (node.queue_limit and len(node.cpu) >= node.queue_limit):
            node.cpu.submit(_OthersWork(cycles, now, self._unfinished), now)
        self._clock.set(alarm, now + self._gap_s(), WORK, self._on_arrival)
