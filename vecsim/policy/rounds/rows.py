"""Which vehicle is in which row, while vehicles come and go. It is compiled with the engine."""

from collections.abc import Mapping
from typing import Any, Final

from vecsim.policy.rounds.feasible import with_room
from vecsim.policy.rounds.view import Row
from vecsim.policy.slot_filling import in_slots
from vecsim.policy.types import Request

_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


class Roster:
    """If all of a `fleet` fit, each keeps a row. Else a vehicle has the first free one until it leaves."""

    def __init__(self, count: int, fleet: list[str] | None, slots: int, own_slots: dict[str, int]) -> None:
        self._slots, self._own_slots = slots, own_slots
        self._is_fixed = fleet is not None and len(fleet) <= count
        self._names: list[str | None] = [*fleet] if fleet is not None and self._is_fixed else []
        self._names += [None] * (count - len(self._names))
        self.left_out: list[str] = []  # the vehicles with a task for which no row was free

    def rows(self, requests: list[Request], present: dict[str, Any], nodes: Mapping[str, Any]) -> list[Any]:
        by_vehicle: dict[str, list[Request]] = {}
        for request in requests:
            name = request.task.vehicle
            by_vehicle.setdefault(name, []).append(request)
            if name not in present:  # it has left while its task waited
                present[name] = nodes[name]
        if not self._is_fixed:
            self._seat(present, by_vehicle)
        return [
            None if name is None or name not in present else self._row(present[name], by_vehicle.get(name))
            for name in self._names
        ]

    def _seat(self, present: dict[str, Any], by_vehicle: dict[str, list[Request]]) -> None:
        seated = set(self._names)
        waiting = [name for name in reversed(present) if name not in seated]
        for number, name in enumerate(self._names):
            if name is None or name not in present:
                self._names[number] = waiting.pop() if waiting else None
        self.left_out = [name for name in reversed(waiting) if name in by_vehicle]

    def _row(self, node: Any, requests: list[Request] | None) -> Any:
        # A budget or a battery masks none, as a smaller share or a lower power may be within it.
        servers = node.servers if requests is None else requests[0].servers
        return _new_tuple(
            Row, (node, requests or [], in_slots(with_room(servers), self._slots, self._own_slots))
        )
