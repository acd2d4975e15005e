"""Other users' load: Poisson work that shares a node's queue and appears in no table of tasks."""

from vecsim.scenario.distributions import Distribution, Exponential
from vecsim.world.clock import WORK, Alarm, Clock
from vecsim.world.schedulers import Scheduler, Work
from vecsim.world.streams import Streams


class _OthersWork(Work):
    __slots__ = ("_unfinished",)

    def __init__(self, cycles: float, unfinished: dict[Work, None]) -> None:
        self.cycles, self._unfinished = cycles, unfinished
        unfinished[self] = None

    def computed(self, now: float) -> None:
        del self._unfinished[self]


class Background:
    def __init__(
        self,
        clock: Clock,
        cpu: Scheduler,
        utilization: float,
        cycles: Distribution,
        streams: Streams,
        node: str,
    ) -> None:
        self._clock, self._cpu = clock, cpu
        mean_gap_s = cycles.expectation() / (utilization * cpu.cpu_hz * cpu.cores)
        self._gaps = streams.draws(Exponential(mean_gap_s), node, "background gaps")
        self._cycles = streams.draws(cycles, node, "background cycles")
        self._unfinished: dict[Work, None] = {}
        self._alarm = Alarm()
        self._on_arrival = [self._arrive]

    def start(self, now: float) -> None:
        self._alarm = self._clock.at(now + next(self._gaps), WORK, self._arrive)

    def stop(self, now: float) -> None:
        self._alarm.silence()
        while self._unfinished:
            self._cpu.cancel(self._unfinished.popitem()[0], now)

    def _arrive(self, alarm: Alarm) -> None:
        now = alarm.due_s
        self._cpu.submit(_OthersWork(next(self._cycles), self._unfinished), now)
        self._clock.set(alarm, now + next(self._gaps), WORK, self._on_arrival)
