"""The raw samples that a reader finds in or near the window, and what it knows about them."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables.times import Clock
from vecsim.inputs.text import CutOffError

MAX_SAMPLES = 50_000_000
MAX_DEFAULT_GAP_S = 1800.0
STEPPED_MARGIN_S = 60.0
Moment = float | str | None


class Recording:
    def __init__(self, path: Path, clock: Clock, start: Moment, end: Moment, max_gap_s: float | None) -> None:
        self.path, self.clock, self.max_gap_s = path, clock, max_gap_s
        self._bounds = start, end
        self.unit: str | None = None
        self.columns = ""  # which were read, in words
        self.utm = False
        self.stepped = False  # a simulator wrote every vehicle at every step
        self.exact = False  # the samples are waypoints, to be joined however far apart they are
        self.in_order = True
        self.first, self.last, self._before_last = math.inf, -math.inf, -math.inf
        self.names: dict[str, int] = {}
        self.vehicles, self.times, self.xs, self.ys = array("i"), array("d"), array("d"), array("d")
        self.trips = defaultdict[int, list[float]](list)  # when each vehicle's trips start, if it has any
        self.counts = Counter[str]()  # of each thing worth a note

    @cached_property
    def window(self) -> tuple[float, float]:
        """Not to be asked for until the clock has seen how the file spells times."""
        start, end = self._bounds
        start, end = self._seconds("start", start, -math.inf), self._seconds("end", end, math.inf)
        if not start < end:
            raise InputError(f"{self.path}: `start` must be a time before `end`.")
        return start, end

    @property
    def margin_s(self) -> float:
        """Samples this near the window tell who is present at its edges, and where."""
        if self.exact:
            return math.inf
        step = self.last - self._before_last if math.isfinite(self._before_last) else 0
        return max(
            self.max_gap_s or 0, max(STEPPED_MARGIN_S, 2 * step) if self.stepped else MAX_DEFAULT_GAP_S
        )

    @property
    def past_window(self) -> bool:
        return self.stepped and self.in_order and self._before_last > self.window[1] + self.margin_s

    def add_steps(self, times: Floats) -> None:
        """Takes note of every time in the file, whether or not a vehicle is there."""
        self.in_order &= bool(times[0] >= self.last and (times[1:] >= times[:-1]).all())
        self.first = min(self.first, float(times.min()))
        last = float(times.max())
        latest = {self._before_last, self.last, float(times[times < last].max(initial=-math.inf)), last}
        self._before_last, self.last = sorted(latest)[-2:]

    def number(self, names: Sequence[str]) -> NDArray[np.int32]:
        known = self.names
        return np.array([known.setdefault(name, len(known)) for name in names], np.int32)

    def add_trips(self, vehicles: NDArray[np.int32], starts: Floats) -> None:
        for vehicle, start in zip(vehicles.tolist(), starts.tolist(), strict=True):
            self.trips[vehicle].append(start)

    def add_samples(self, vehicles: NDArray[np.int32], times: Floats, xs: Floats, ys: Floats) -> None:
        start, end = self.window
        near = (times >= start - self.margin_s) & (times <= end + self.margin_s)
        placed = np.isfinite(xs) & np.isfinite(ys)
        self.counts["samples dropped for having no position"] += int((near & ~placed).sum())
        kept = near & placed
        for store, values in (self.vehicles, vehicles), (self.times, times), (self.xs, xs), (self.ys, ys):
            store.frombytes(values[kept].tobytes())
        if len(self.times) > MAX_SAMPLES:
            raise InputError(
                f"{self.path}: there are more samples than the limit of {MAX_SAMPLES:,}. "
                "Pick a window with the options `start` and `end`."
            )

    def accept_cut(self, cut: CutOffError) -> None:
        """A cut does no harm if the window ends before the last step, which may lack vehicles."""
        if not self.in_order or self.path.is_dir() or not math.isfinite(self._before_last):
            raise cut
        if self.window[1] > self._before_last:
            raise InputError(
                f"{cut} To read its whole steps, set the option `end` to {self._before_last:.15g} or less."
            )

    def _seconds(self, option: str, moment: Moment, default: float) -> float:
        if not isinstance(moment, str):
            return default if moment is None else float(moment)
        try:
            return self.clock.moment(moment)
        except ValueError as error:
            raise InputError(f"{self.path}: `{option}` {moment!r} {error}.") from None
