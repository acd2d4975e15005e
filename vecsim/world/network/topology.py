"""What all links of a run have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from vecsim.world.kernel.calendar import Calendar
from vecsim.world.network.terminal import Terminal

if TYPE_CHECKING:  # they need scipy or networkx, which a scenario that does without them should not wait for
    from vecsim.world.network.backhaul import Backhaul
    from vecsim.world.network.shadowing import Shadowing
    from vecsim.world.space.neighbours import NeighbourIndex


class Topology:
    def __init__(
        self, calendar: Calendar, horizon_s: float, on_break: Callable[[Any, str, float], None]
    ) -> None:
        self.calendar, self.horizon_s = calendar, horizon_s
        self.on_break = on_break  # is given the work on a link that has broken, the reason and the time
        self.terminals: list[Terminal] = []
        self.stations: list[Terminal] = []
        self.version = 0  # rises whenever a station or a wire comes or goes
        self.backhaul: Backhaul | None = None
        self.shadowing: Shadowing | None = None
        # In a policy's trial of a decision, nodes stay where they are at this time, and gains may be hidden.
        self.frozen_s: float | None = None
        self.hides_shadowing = self.hides_rates = False
        self.neighbours: NeighbourIndex | None = None

    def changed(self, terminal: Terminal) -> None:
        if terminal.is_station or terminal.wired:
            self.version += 1
        if terminal.wired and self.backhaul is not None:
            self.backhaul.forget_paths()

    def wires_s(self, source: Terminal, target: Terminal, bits: float, now: float) -> float:
        """How long a message would take over the wires as they are now."""
        total_s = 0.0
        if source is not target and self.backhaul is not None:
            for wire in self.backhaul.path(source, target) or []:
                total_s += wire.time_s(bits, now)
        return total_s

    def wired_together(self, a: Terminal, b: Terminal) -> bool:
        return a is b or (self.backhaul is not None and self.backhaul.path(a, b) is not None)
