"""The what-if of eq. 22 as printed. It hands out more CPU than there is, so the engine cannot run it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import bisect

from vecsim import Results, formulas
from vecsim_analysis.metrics import Floats
from vecsim_reproduction.experiments import ALL_CAP

_MBIT = 1e6  # the printed rule depends on the unit of size, and the paper's is this


@dataclass(frozen=True)
class Problem:
    """One round, with an entry for each vehicle."""

    bits: Floats
    cycles: Floats
    budgets: Floats
    local_s: Floats
    upload_s: Floats  # of the whole task
    capacity_hz: float
    price_per_bit: float
    price_per_hz: float

    def best_split(self) -> tuple[float, float]:
        """The least latency that any shares reach under eq. 22 and 24, and the CPU handed out over F.

        Every offloaded time grows with every share, so the least shares that finish locally by T are best.
        """

        def overrun_s(target_s: float) -> float:
            return self._printed(np.maximum(0, 1 - target_s / self.local_s))[0] - target_s

        latency_s = float(bisect(overrun_s, 0, self.local_s.max()))
        return latency_s, self._printed(np.maximum(0, 1 - latency_s / self.local_s))[1]

    def all_cap(self) -> tuple[float, float]:
        """The paper's ALL-CAP sends everything, and buys all the CPU that the budget allows."""
        shares = np.ones(len(self.bits))
        return self._offloaded(shares, self._affordable_hz(shares))

    def _printed(self, shares: Floats) -> tuple[float, float]:
        sent = self.bits * shares / _MBIT
        slices_hz = self.capacity_hz * sent / (np.sqrt(sent).sum() or 1)
        return self._offloaded(shares, np.minimum(slices_hz, self._affordable_hz(shares)))

    def _affordable_hz(self, shares: Floats) -> Floats:
        affordable: Any = formulas.affordable_cpu  # it takes arrays, but is typed for numbers
        return np.asarray(affordable(self.budgets, self.bits * shares, self.price_per_bit, self.price_per_hz))

    def _offloaded(self, shares: Floats, slices_hz: Floats) -> tuple[float, float]:
        with np.errstate(divide="ignore", invalid="ignore"):
            times_s = shares * (self.upload_s + self.cycles / slices_hz)
        return float(times_s[shares > 0].max(initial=0)), float(slices_hz.sum() / self.capacity_hz)


def problems(results: Results) -> Iterator[tuple[Any, Problem]]:
    """Each run's problem at one point, from the trace of `all-cap`, which uses every link."""
    results = results.select(policies=[ALL_CAP])
    sent = results.parts.query("reserved_hz > 0")[["run", "task", "share", "uplink_s"]]
    tasks = results.read("tasks", ["run", "task", "vehicle", "input_bits", "cycles", "budget"])
    nodes = results.nodes.set_index(["run", "node"])
    for run, rows in tasks.merge(sent, validate="1:1").groupby("run"):
        own: Any = nodes.loc[run]
        bits, cycles, budgets = (rows[name].to_numpy() for name in ("input_bits", "cycles", "budget"))
        local_s = (rows["cycles"] / rows["vehicle"].map(own["cpu_hz"])).to_numpy()
        upload_s = (rows["uplink_s"] / rows["share"]).to_numpy()
        offer = own.loc["cap", ["cpu_hz", "price_per_bit", "price_per_hz"]]
        yield run, Problem(bits, cycles, budgets, local_s, upload_s, *offer)
