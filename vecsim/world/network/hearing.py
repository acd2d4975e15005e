"""How strongly one transfer's sender arrives at either end of another: without fading or shadowing."""

from __future__ import annotations

from math import sqrt
from typing import Any, Final

from vecsim.formulas import propagation
from vecsim.world.kernel.streams import keyed_uniform
from vecsim.world.network.air import Signal
from vecsim.world.network.terminal import Terminal

# Compiled code reads its own constants much sooner than those of a plain module.
FARTHEST_M: Final = float(propagation.FARTHEST_M)
HALF_STREET_M: Final = float(propagation.HALF_STREET_M)
STATE_CELL_M: Final = float(propagation.STATE_CELL_M)
_NEVER_CLEAR: Final = 1e-3  # a smaller chance of a line of sight is not worth a draw


class Hearing:
    """By the path-loss law of the sender's channel.

    No sender matters beyond `farthest_m`, or beyond `walled_m` unless it is on the listener's street.
    """

    def __init__(self, farthest_m: float, walled_m: float) -> None:
        self.farthest_m, self.walled_m = farthest_m, walled_m

    def may_meet(self, one: Signal, other: Signal) -> bool:
        """A quick test on the boxes round their ends, which most pairs in a large world fail."""
        east = _gap(one.from_x, one.to_x, other.from_x, other.to_x)
        north = _gap(one.from_y, one.to_y, other.from_y, other.to_y)
        most_m = self.walled_m if min(east, north) > 2 * HALF_STREET_M else self.farthest_m
        return east * east + north * north <= most_m * most_m or one.station is other.station

    def watts(self, source: Signal, signal: Signal, at_receiver: bool, least_w: float) -> float:
        """0 if it is less than `least_w`."""
        x, y = (signal.to_x, signal.to_y) if at_receiver else (signal.from_x, signal.from_y)
        power_w = source.power_w * source.channel.mean_fade
        listener = signal.receiver if at_receiver else signal.sender
        watts = power_w * self._gain(source, listener, x, y, least_w / power_w)
        return watts if watts >= least_w else 0.0

    def copy(self, hides_states: bool) -> Hearing:
        return self

    def _gain(self, source: Signal, listener: Terminal, x: float, y: float, least: float) -> float:
        east, north = source.from_x - x, source.from_y - y
        return source.channel.gain(sqrt(east * east + north * north))


class _Gains:
    """Between two kinds of antenna, for each whole metre."""

    def __init__(self, columns: Any) -> None:
        self.chance: list[float] = columns[0]  # of a line of sight
        self.clear: list[float] = columns[1]
        self.blocked: list[float] = columns[2]
        self.usual: list[float] = columns[3]  # at the mean of their losses
        self.walled: list[float] = columns[4]  # empty if no building can be in the way


class ThreeGppHearing(Hearing):
    """From tables of the 3GPP models, as a call of numpy for each pair would take longer than a task."""

    def __init__(self, shadowing: Any, frequency_hz: float, walled_m: float) -> None:
        super().__init__(FARTHEST_M, walled_m)
        self._shadowing, self._frequency_hz, self._hides_states = shadowing, frequency_hz, False
        self._block_m: float = shadowing.block_m
        self._tables: dict[int, _Gains] = {}

    def copy(self, hides_states: bool) -> Hearing:
        copy = ThreeGppHearing(self._shadowing, self._frequency_hz, self.walled_m)
        copy._tables, copy._hides_states = self._tables, hides_states
        return copy

    def _gain(self, source: Signal, listener: Terminal, x: float, y: float, least: float) -> float:
        sender, east, north = source.sender, source.from_x - x, source.from_y - y
        if (distance_m := sqrt(east * east + north * north)) > FARTHEST_M:
            return 0.0
        if (gains := self._tables.get(ends := sender.antenna << 12 | listener.antenna)) is None:
            columns = self._shadowing.gains_by_metre(sender.index, listener.index, self._frequency_hz)
            gains = self._tables[ends] = _Gains(columns)
        metre = int(distance_m + 0.5)
        if gains.walled and not (self._on_street(source.from_x, x) or self._on_street(source.from_y, y)):
            return gains.walled[metre]
        if self._hides_states:
            return gains.usual[metre]
        if gains.clear[metre] < least:
            return 0.0
        if gains.chance[metre] < _NEVER_CLEAR:
            return gains.blocked[metre]
        sign = 1.0 if sender.key < listener.key else -1.0
        cell = round(sign * east / STATE_CELL_M) * 2**32 + round(sign * north / STATE_CELL_M)
        is_clear = keyed_uniform(sender.key + listener.key, cell) < gains.chance[metre]
        return gains.clear[metre] if is_clear else gains.blocked[metre]

    def _on_street(self, one_m: float, other_m: float) -> bool:
        if abs(one_m - other_m) > 2 * HALF_STREET_M:
            return False
        street_m = round(one_m / self._block_m) * self._block_m
        return abs(one_m - street_m) <= HALF_STREET_M and abs(other_m - street_m) <= HALF_STREET_M


def _gap(one: float, two: float, other: float, another: float) -> float:
    """Between the span of the first two and that of the last two."""
    return max(0.0, max(min(one, two) - max(other, another), min(other, another) - max(one, two)))
