"""What a process or a policy can do to a node, within the node's limits."""

from __future__ import annotations

from math import inf
from typing import Any, Final

from vecsim.errors import PolicyError
from vecsim.formulas.scalar import STOPPED
from vecsim.scenario.settings import Scenario
from vecsim.world.decisions.checks import ROUNDING, is_within
from vecsim.world.decisions.fleet import Fleet
from vecsim.world.kernel.calendar import SAMPLE, SLOT, Calendar
from vecsim.world.network.upload_control import UploadControl, control_of
from vecsim.world.nodes.node import Node

_PRUNINGS: Final = 100  # in a run. Work on a stopped CPU leaves entries on the calendar that never come up.


class NodeActions:
    """After the scenario's duration, actions are checked and have no effect."""

    def __init__(self, calendar: Calendar, scenario: Scenario, fleet: Fleet) -> None:
        self.calendar, self._fleet = calendar, fleet
        self._radio, self._end_s = scenario.radio, scenario.duration
        self._reserves_band = "reserved" in scenario.channels.values()
        self._touched: dict[Node, None] = {}

    def set_clock(self, node: Node, hz: object) -> None:
        if not 0 < node.cpu_hz < inf or node.group.scheduler == "reserved":
            raise PolicyError(f"set_clock needs a finite cpu that sells no slices, which {node.name} lacks.")
        if level := self._level("set_clock", hz, node, node.cpu_hz):
            node.cpu.set_clock(level, self.calendar.now)

    def set_power(self, node: Node, w: object) -> None:
        if not (self._radio and self._radio.bandwidth):
            raise PolicyError("set_power has no effect on a fixed rate. Give [radio] a bandwidth instead.")
        self._check_vehicle("set_power", node)
        if level := self._level("set_power", w, node, node.power_w):
            self._uploads(node).set_power(level, self.calendar.now)

    def set_band_share(self, node: Node, share: object) -> None:
        if not self._reserves_band:
            raise PolicyError('set_band_share needs channel = "reserved" in [radio].')
        self._check_vehicle("set_band_share", node)
        if level := self._level("set_band_share", share, node, 1.0):
            self._uploads(node).set_band_share(level, self.calendar.now)

    def _check_vehicle(self, action: str, node: Node) -> None:
        if node not in self._fleet.agents:
            raise PolicyError(f"{action} is for the uploads of a vehicle, and {node.name} makes no tasks.")

    def _uploads(self, node: Node) -> UploadControl:
        return control_of(node.transmitter, self.calendar)

    def _level(self, action: str, asked: Any, node: Node, most: float) -> float:
        """What to set, or 0 if it is too late."""
        if not is_within(asked, most * (1 + ROUNDING)):
            raise PolicyError(f"{action} takes a number from 0 to {most:.10g} at {node.name}, not {asked!r}.")
        if self.calendar.now >= self._end_s:
            return 0.0
        if not self._touched:
            self._begin()
        self._touched[node] = None
        return max(STOPPED, min(float(asked), most))

    def _begin(self) -> None:
        # Estimates take the present settings to last, so they no longer tell the best choice.
        for agent in self._fleet.agents.values():
            agent.wants_regret = False
        self.calendar.call(self._end_s, SLOT, self._restart)
        self._prune(self.calendar.now)

    def _restart(self, now: float) -> None:
        """Nobody acts from now on, so whatever is stopped would never end."""
        for node in self._touched:
            if node.cpu.clock_hz == STOPPED:
                node.cpu.set_clock(inf, now)
            if node.transmitter.power_w == STOPPED:
                self._uploads(node).set_power(node.power_w, now)
        sharing = [node for node in self._touched if node.transmitter.band_share]
        if any(node.transmitter.band_share == STOPPED for node in sharing):
            for node in sharing:
                self._uploads(node).set_band_share(1 / len(sharing), now)

    def _prune(self, now: float) -> None:
        self.calendar.prune()
        if (next_s := now + self._end_s / _PRUNINGS) < self._end_s:
            self.calendar.call(next_s, SAMPLE, self._prune)
