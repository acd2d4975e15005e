"""A decision as a vector of fixed length, for a neural network."""

from collections import defaultdict
from collections.abc import Sequence
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from vecsim.policy.types import Candidate, CostFunction, Outcome, Task

Observation = NDArray[np.float32]

_KINDS = ("local", "cdv", "pcrsu", "rsu", "bs")
_HALF_DISTANCE_M = 300.0
_MEMORY = 20  # a mean follows about this many of the latest samples
_TINY = 1e-300  # makes 0 / 0 come out as 0


class _Mean:
    __slots__ = ("count", "value")

    def __init__(self) -> None:
        self.count, self.value = 0, 0.0

    def add(self, sample: float) -> None:
        count = self.count = self.count + 1
        self.value += (sample - self.value) / (count if count < _MEMORY else _MEMORY)


class Observer:
    """One vehicle's view of its decisions. Extend it to observe something else.

    Each number is x / (x + what is usual), so it lies from 0 to 1 at any scale. docs/rl.md lists them.
    """

    TASK = ("cycles", "input", "urgency", "retry")
    SLOT = ("allowed", *_KINDS, "distance", "queue", "novelty", "service", "expense", "backlog")
    low, high = 0.0, 1.0

    def __init__(self, cost: CostFunction) -> None:
        self.cost = cost
        self._servers: dict[str, _Mean] = defaultdict(_Mean)  # seconds per cycle, without the wait
        self._kinds: dict[str, _Mean] = defaultdict(_Mean)
        self._results = 0
        self._cycles = self._bits = self._latency_s = self._cost = 0.0  # what is usual

    def size(self, slots: int) -> int:
        return len(self.TASK) + slots * len(self.SLOT)

    def observe(self, task: Task, slots: Sequence[Candidate | None]) -> Observation:
        cycles, bits, cost = task.cycles, task.input_bits, self.cost
        usual_s, usual_cost, servers = self._latency_s + _TINY, self._cost + _TINY, self._servers
        # Packing bytes is quicker than making an array from a list.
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
            own = servers.get(server.name, _UNKNOWN)
            service_s = cycles * (own if own.count else self._kinds.get(server.kind, _UNKNOWN)).value
            distance_m, queued = server.distance_m, server.queued_cycles
            energy_j, backlog_j = server.energy_j, server.energy_backlog_j
            expense = cost(task, 0.0, energy_j, server.payment)
            slot = _pack_slot(
                _FLAGS.get("local" if server.local else server.kind, _OTHER_KIND),
                distance_m / (distance_m + _HALF_DISTANCE_M),
                queued / (queued + cycles),
                1 / (1 + own.count),
                service_s / (service_s + usual_s),
                expense / (expense + usual_cost),
                backlog_j / (backlog_j + energy_j + _TINY),
            )
            packed.append(slot)
        return np.frombuffer(bytearray().join(packed), _FLOAT32)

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
        self._servers[outcome.server].add(sample)
        self._kinds[outcome.kind].add(sample)


def _flags(kind: str | None) -> bytes:
    return np.array([1, *(kind == each for each in _KINDS)], np.float32).tobytes()


_UNKNOWN, _FLOAT32 = _Mean(), np.dtype(np.float32)
_FLAGS, _OTHER_KIND = {kind: _flags(kind) for kind in _KINDS}, _flags(None)
_EMPTY = np.zeros(len(Observer.SLOT), np.float32).tobytes()
_pack_task, _pack_slot = Struct("4f").pack, Struct(f"{len(_OTHER_KIND)}s6f").pack
