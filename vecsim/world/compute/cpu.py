"""What every scheduler does."""

from math import inf

from vecsim.world.kernel.calendar import Calendar
from vecsim.world.kernel.pool import Pool
from vecsim.world.kernel.resource import Resource, Work


class Cpu(Resource[Work]):
    """It sets `work.started_s` when work first runs."""

    def __init__(self, calendar: Calendar, cpu_hz: float, cores: int) -> None:
        super().__init__(calendar)
        self.cpu_hz, self.cores = cpu_hz, cores
        self.limit = 0  # the most work that it holds, if there is a most
        self.slices = Pool(0.0)  # the hertz that it sells

    def is_full(self) -> bool:
        return self.length() >= self.limit > 0

    def estimate_s(self, work: Work, start_s: float, now: float) -> float:
        return inf if self.limit and self.is_full() else self.time_s(work, now)

    def length(self) -> int:
        """Pieces of work waiting or running."""
        raise NotImplementedError

    def time_s(self, work: Work, now: float) -> float:
        """How long it would wait and compute if it were taken now, and nothing else changed."""
        raise NotImplementedError

    def queued_cycles(self, now: float) -> float:
        raise NotImplementedError

    def busy_s(self, now: float) -> float:
        """Time spent computing so far, averaged over the whole capacity."""
        raise NotImplementedError

    def set_speed(self, cpu_hz: float, now: float) -> None:
        """It acts on running work too."""
        raise NotImplementedError
