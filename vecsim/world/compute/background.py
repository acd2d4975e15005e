"""Other users' load: Poisson work that shares a node's queue and appears in no table of tasks."""

from collections.abc import Iterator
from math import inf

from vecsim.policy.types import Task
from vecsim.world.compute.cpu import Cpu
from vecsim.world.kernel.calendar import WORK, Timer
from vecsim.world.kernel.resource import Work


class _OthersWork(Work):
    __slots__ = ("_created_s", "_unfinished")

    def __init__(self, cpu: Cpu, cycles: float, now: float, unfinished: dict[Work, None]) -> None:
        self.order = 0
        self.resource, self.amount, self.cpu_hz = cpu, cycles, 0.0
        self._created_s, self._unfinished = now, unfinished

    def task(self) -> Task:
        return Task(-1, "background", "", self._created_s, 0.0, 0.0, self.amount, inf, inf, 1)

    def proceed(self, now: float) -> None:
        del self._unfinished[self]

    def refuse(self, now: float) -> None:
        self.proceed(now)


class Background(Timer):
    """`gaps` have a mean of 1, and `full_load_gap_s` is the mean gap that would keep the CPU always busy."""

    def __init__(
        self,
        cpu: Cpu,
        utilization: float,
        full_load_gap_s: float,
        gaps: Iterator[float],
        cycles: Iterator[float],
    ) -> None:
        super().__init__()
        self._cpu, self._utilization, self._full_load_gap_s = cpu, utilization, full_load_gap_s
        self._gaps, self._cycles = gaps, cycles
        self._unfinished: dict[Work, None] = {}
        self._active = False

    def set_active(self, active: bool, now: float) -> None:
        self._active = active
        self._plan(now)
        while self._unfinished and not active:
            self._cpu.cancel(self._unfinished.popitem()[0], now)

    def set_utilization(self, utilization: float, now: float) -> None:
        self._utilization = utilization
        self._plan(now)

    def fire(self, now: float) -> None:
        work = _OthersWork(self._cpu, next(self._cycles), now, self._unfinished)
        self._unfinished[work] = None
        self._cpu.start(work, now)
        self._plan(now)

    def _plan(self, now: float) -> None:
        if self._active and self._utilization:
            gap_s = next(self._gaps) * self._full_load_gap_s / self._utilization
            self._cpu.calendar.set(self, now + gap_s, WORK)
        else:
            self._cpu.calendar.cancel(self)
