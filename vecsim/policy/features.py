"""The arithmetic of the default observation, which is compiled with the engine."""

from struct import Struct
from typing import Final

from mypy_extensions import mypyc_attr

from vecsim.policy.types import Candidate, CostFunction, Outcome, Task

KINDS: Final = ("local", "cdv", "pcrsu", "rsu", "bs")
_HALF_DISTANCE_M: Final = 300.0
_MEMORY: Final = 20  # a mean follows about this many of the latest samples
_TINY: Final = 1e-300  # makes 0 / 0 come out as 0


def _flags(kind: str | None) -> bytes:
    return Struct(f"{1 + len(KINDS)}f").pack(1, *[kind == each for each in KINDS])


_FLAGS: Final = {kind: _flags(kind) for kind in KINDS}
_OTHER_KIND: Final = _flags(None)
_SLOT: Final = Struct(f"{len(_OTHER_KIND)}s6f")
_EMPTY: Final = bytes(_SLOT.size)
# Packing bytes is quicker than making an array from a list.
_pack_task: Final = Struct("4f").pack
_pack_time: Final = Struct("f").pack
_pack_slot: Final = _SLOT.pack
_join: Final = bytearray().join


@mypyc_attr(serializable=True)
class _Mean:
    def __init__(self) -> None:
        self.count, self.value = 0, 0.0

    def add(self, sample: float) -> None:
        count = self.count = self.count + 1
        self.value += (sample - self.value) / (count if count < _MEMORY else _MEMORY)


_UNKNOWN: Final = _Mean()


@mypyc_attr(serializable=True)
class Features:
    """What one vehicle has found to be usual, and its decisions on that scale."""

    def __init__(self) -> None:
        self._servers: dict[str, _Mean] = {}  # seconds per cycle, without the wait
        self._kinds: dict[str, _Mean] = {}
        self._results = 0
        self._cycles = self._bits = self._latency_s = self._cost = 0.0  # what is usual

    def packed(
        self, task: Task, slots: list[Candidate | None], cost: CostFunction, time_left: float
    ) -> bytearray:
        """Those of `Observer.TASK`, of `Observer.SLOT` for each slot, and the time, in single precision."""
        cycles, bits = task.cycles, task.input_bits
        usual_s, usual_cost = self._latency_s + _TINY, self._cost + _TINY
        packed = [
            _pack_task(
                cycles / (cycles + (self._cycles or cycles)),
                bits / (bits + (self._bits or bits) + _TINY),
                usual_s / (usual_s + task.deadline_s),
                1 - 1 / task.attempt,
            )
        ]
        for server in slots:
            if server is None:
                packed.append(_EMPTY)
                continue
            own, kind = self._servers.get(server.name, _UNKNOWN), server.kind
            service_s = cycles * (own if own.count else self._kinds.get(kind, _UNKNOWN)).value
            distance_m, queued = server.distance_m, server.queued_cycles
            energy_j, backlog_j = server.energy_j, server.energy_backlog_j
            expense = cost(task, 0.0, energy_j, server.payment)
            slot = _pack_slot(
                _FLAGS.get("local" if server.local else kind, _OTHER_KIND),
                distance_m / (distance_m + _HALF_DISTANCE_M),
                queued / (queued + cycles),
                1 / (1 + own.count),
                service_s / (service_s + usual_s),
                expense / (expense + usual_cost),
                backlog_j / (backlog_j + energy_j + _TINY),
            )
            packed.append(slot)
        packed.append(_pack_time(time_left))
        return _join(packed)

    def learn(self, outcome: Outcome) -> None:
        task = outcome.task
        if self._results < 5 * _MEMORY:
            self._results += 1
        weight = 1 / self._results
        self._cycles += weight * (task.cycles - self._cycles)
        self._bits += weight * (task.input_bits - self._bits)
        self._latency_s += weight * (outcome.latency_s - self._latency_s)
        self._cost += weight * (outcome.cost - self._cost)
        # The work of a lost attempt is still to do, so a server that drops it early must not look fast.
        spent_s = outcome.latency_s + (-outcome.wait_s if outcome.reason is None else 2 * self._latency_s)
        sample = abs(spent_s) / task.cycles  # rounding can leave it just below zero
        _mean_of(self._servers, outcome.server).add(sample)
        _mean_of(self._kinds, outcome.kind).add(sample)


def _mean_of(means: dict[str, _Mean], name: str) -> _Mean:
    return means.get(name) or means.setdefault(name, _Mean())
