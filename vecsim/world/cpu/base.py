"""What every scheduler does."""

from abc import ABC, abstractmethod

from vecsim.policy.types import Task
from vecsim.world.clock import Alarm, Clock
from vecsim.world.pool import Pool


class Work(Alarm):
    """Cycles for a CPU to run."""

    __slots__ = ("cpu_hz", "cycles", "mark", "started_s")
    cycles: float
    cpu_hz: float  # the slice or clock chosen for it, or 0
    started_s: float
    mark: float  # while it is in a `Sharing`

    @property
    def task(self) -> Task:
        raise NotImplementedError

    def computed(self, now: float) -> None:
        """Called when the last cycle has run."""


class Cpu(ABC):
    """It sets `work.started_s` when work first runs, and calls `work.computed` at its end."""

    def __init__(self, clock: Clock, cpu_hz: float, cores: int) -> None:
        self.clock, self.cpu_hz, self.cores = clock, cpu_hz, cores
        self.for_sale = Pool(0.0)  # in hertz
        self.steady = True  # False if `set_speed` will be called

    @abstractmethod
    def __len__(self) -> int:
        """Pieces of work waiting or running."""

    @abstractmethod
    def submit(self, work: Work, now: float) -> None: ...

    @abstractmethod
    def cancel(self, work: Work, now: float) -> float:
        """Takes submitted work away, and returns how many of its cycles had run."""

    @abstractmethod
    def queued_cycles(self, now: float) -> float: ...

    @abstractmethod
    def estimate_s(self, task: Task, cpu_hz: float, now: float) -> tuple[float, float]:
        """How long the task would wait and compute if it came now, and nothing else changed."""

    @abstractmethod
    def busy_s(self, now: float) -> float:
        """Time spent computing so far, averaged over the whole capacity."""

    def set_speed(self, cpu_hz: float, now: float) -> None:
        raise NotImplementedError
