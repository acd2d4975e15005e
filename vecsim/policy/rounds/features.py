"""The arithmetic of a round's default observation, which is compiled with the engine."""

from array import array
from math import inf
from typing import Any, Final

from mypy_extensions import mypyc_attr

from vecsim.formulas.scalar import compute_time, shannon_rate
from vecsim.policy.context import Outline
from vecsim.policy.types import Candidate, Request

VEHICLE = ("present", "tasks", "cycles", "input", "urgency", "local", "queue", "unsent", "battery")
SLOT = ("allowed", "distance", "rate", "compute", "queue", "band", "cpu")
_HALF_DISTANCE_M: Final = 300.0


def _against(value: float, usual: float) -> float:
    """From 0 to 1, and a half for the usual value."""
    if value <= 0:
        return 0.0
    return 1.0 if value == inf else value / (value + usual)


@mypyc_attr(serializable=True)
class _Usual:
    """The mean of the finite values so far."""

    def __init__(self) -> None:
        self._count, self.mean = 0.0, 0.0

    def add(self, value: float) -> float:
        if value < inf:
            self._count += 1
            self.mean += (value - self.mean) / self._count
        return value


@mypyc_attr(serializable=True)
class RoundFeatures:
    """What one agent has found to be usual, and its rounds on that scale."""

    def __init__(self, outline: Outline, slots: int) -> None:
        self._interval_s, self._fades_by_task = outline.interval_s, outline.fades_by_task
        self._sees_gain, self._sees_rate = "gain" in outline.revealed, "rate" in outline.revealed
        self._sees_cpu = "cpu" in outline.revealed
        self._cycles, self._bits, self._rate = _Usual(), _Usual(), _Usual()
        self._fullest_j: dict[str, float] = {}
        self._no_server = [0.0] * len(SLOT)
        self._no_vehicle = [0.0] * (len(VEHICLE) + (slots - 1) * len(SLOT))

    def packed(self, rows: list[Any], time_left: float) -> Any:
        """For each row, the numbers of `VEHICLE`, and of `SLOT` for each server's slot. Then the time."""
        # The whole round is added to what is usual first, so that all its rows are on one scale.
        rates = [[] if row is None else self._note(row[1], row[2]) for row in rows]
        numbers: list[float] = []
        for place, row in enumerate(rows):
            if row is None:
                numbers += self._no_vehicle
            else:
                self._describe(numbers, row[0], row[1], row[2], rates[place])
        numbers.append(time_left)
        return array("f", numbers)

    def _note(self, requests: list[Request], slots: list[Candidate | None]) -> list[float]:
        for task, _ in requests:
            self._cycles.add(task.cycles)
            self._bits.add(task.input_bits)
        has_task = bool(requests)
        return [0.0 if each is None or each.local else self._rate_bps(each, has_task) for each in slots]

    def _rate_bps(self, server: Candidate, has_task: bool) -> float:
        if not has_task and self._fades_by_task:
            return 0.0
        if self._sees_gain and server.power_control:
            return self._rate.add(shannon_rate(server.bandwidth_hz, server.snr))
        return self._rate.add(server.rate_bps) if self._sees_rate else 0.0

    def _describe(
        self,
        numbers: list[float],
        node: Any,
        requests: list[Request],
        slots: list[Candidate | None],
        rates: list[float],
    ) -> None:
        cycles, bits, deadline_s = 0.0, 0.0, inf
        for task, _ in requests:
            cycles, bits, deadline_s = (
                cycles + task.cycles,
                bits + task.input_bits,
                min(deadline_s, task.deadline_s),
            )
        own, interval_s, usual_cycles = slots[0], self._interval_s, self._cycles.mean
        numbers += [
            1.0,
            _against(float(len(requests)), 1.0),
            _against(cycles, usual_cycles),
            _against(bits, self._bits.mean),
            1 - _against(deadline_s, interval_s),
            1.0 if own is None else _against(compute_time(cycles, own.cpu_hz), interval_s),
            _against(node.queued_cycles, usual_cycles),
            _against(node.unsent_bits, self._bits.mean),
            self._battery(node.name, node.battery_j),
        ]
        for slot in range(1, len(slots)):
            if (server := slots[slot]) is None:
                numbers += self._no_server
                continue
            numbers += [
                1.0,
                _against(server.distance_m, _HALF_DISTANCE_M),
                _against(rates[slot], self._rate.mean),
                _against(compute_time(cycles, server.cpu_hz), interval_s) if self._sees_cpu else 0.0,
                _against(server.queued_cycles, usual_cycles),
                min(1.0, max(0.0, server.free_band)),
                _against(server.free_cpu_hz * interval_s, usual_cycles),
            ]

    def _battery(self, name: str, charge_j: float) -> float:
        if charge_j == inf:
            return 1.0
        fullest_j = self._fullest_j[name] = max(charge_j, self._fullest_j.get(name, 0.0))
        return charge_j / fullest_j if fullest_j else 0.0
