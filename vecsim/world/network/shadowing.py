"""The 3GPP gain of many links at once, with their line-of-sight states and shadowing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from vecsim.formulas import propagation
from vecsim.formulas.propagation import (
    CAR_HEIGHT_M,
    FARTHEST_M,
    HALF_STREET_M,
    STATE_CELL_M,
    TRUCK_HEIGHT_M,
    Values,
)
from vecsim.scenario.radio import ThreeGpp
from vecsim.world.kernel.streams import keyed_uniform
from vecsim.world.network.terminal import Terminal

_VEHICLE, _MICRO, _MACRO, _RURAL = range(4)
_ANTENNAS = {  # and their usual heights
    "3gpp-urban": {"rsu": (_MICRO, 10.0), "bs": (_MACRO, 25.0)},
    "3gpp-highway": {"rsu": (_RURAL, 10.0), "bs": (_RURAL, 35.0)},
}
# Shadowing's deviation in dB and its decorrelation distance, with and without line of sight.
_MAST_SHADOWING = {
    _MICRO: ((4.0, 10.0), (7.82, 13.0)),
    _MACRO: ((4.0, 37.0), (6.0, 50.0)),
    _RURAL: ((4.0, 37.0), (8.0, 120.0)),
}
_RURAL_FAR_DB = 6.0  # with line of sight, beyond the breakpoint


class Shadowing:
    """Each draw is keyed by the link and by the cell in which one end lies as seen from the other.

    So a link keeps its state while its ends keep their places, and draws anew as they move apart.
    """

    def __init__(
        self,
        nodes: Sequence[Terminal],
        heights_m: list[float | None],
        makes_tasks: list[bool],
        settings: ThreeGpp,
        block_m: float,
    ) -> None:
        """`block_m` is the size of a grid's buildings, or 0."""
        self._settings, self.block_m = settings, block_m
        self._ghz = np.array([node.channel.frequency_hz / 1e9 for node in nodes])
        usual = [_ANTENNAS[settings.model].get(node.kind, (_VEHICLE, CAR_HEIGHT_M)) for node in nodes]
        self._ends = [
            (antenna, own or height) for own, (antenna, height) in zip(heights_m, usual, strict=True)
        ]
        alike = {ends: number for number, ends in enumerate(dict.fromkeys(self._ends))}
        for node, ends in zip(nodes, self._ends, strict=True):
            node.antenna = alike[ends]
        self._antenna, self._height = map(np.array, zip(*self._ends, strict=True))
        self._makes_tasks = makes_tasks
        self._key = np.array([node.key for node in nodes], np.uint64)
        self._power_w = np.array([node.power_w for node in nodes])
        self._least_signal_w = np.array([node.channel.least_signal_w for node in nodes])
        self._usual_gains: dict[tuple[Any, ...], list[float]] = {}

    def usable_gains(self, vehicles: Any, stations: Any, at_vehicles: Values, at_stations: Values) -> Values:
        """0 for a link that is too weak in either direction."""
        gains = self.gains(vehicles, stations, at_vehicles, at_stations)
        weaker_w = np.minimum(self._power_w[vehicles], self._power_w[stations])
        return np.where(gains * weaker_w >= self._least_signal_w[stations], gains, 0.0)

    def gains(self, a: Any, b: Any, at_a: Values, at_b: Values) -> Values:
        """For nodes by index, and their positions as rows. It is at the frequency of `b`, the station."""
        offset = (at_a - at_b) * np.where(self._key[a] < self._key[b], 1.0, -1.0)[:, None]
        keys, antenna = self._key[a] + self._key[b], np.maximum(self._antenna[a], self._antenna[b])
        high, low = np.maximum(self._height[a], self._height[b]), np.minimum(self._height[a], self._height[b])
        loss = np.empty(len(keys))
        for each in (_VEHICLE, *_MAST_SHADOWING):
            if len(rows := np.flatnonzero(antenna == each)):
                links = keys[rows], offset[rows], self._ghz[b[rows]], high[rows], low[rows]
                loss[rows] = (
                    self._mast(*links, each)
                    if each
                    else self._v2v(*links, self._walled(at_a[rows], at_b[rows]))
                )
        return 10 ** (-loss / 10)

    def usual_gain(self, a: int, b: int, distance_m: float) -> float:
        """At the mean loss in dB for that distance, to the nearest metre. It tells nothing of the draws."""
        if (ends := (self._ends[a], self._ends[b], self._ghz[b])) not in self._usual_gains:
            self._usual_gains[ends] = self.gains_by_metre(a, b, self._ghz[b] * 1e9)[3]
        return self._usual_gains[ends][round(min(distance_m, FARTHEST_M))]

    def walled_reach_m(self, station: int, least_gain: float) -> float:
        """How far a sender on its links has that gain from another street. Buildings do not block a mast."""
        walled = self.gains_by_metre(station, station, self._ghz[station] * 1e9)[4]
        is_walled = walled and not self._antenna[self._makes_tasks].any()
        return float(np.count_nonzero(np.array(walled) >= least_gain)) if is_walled else FARTHEST_M

    def gains_by_metre(self, a: int, b: int, frequency_hz: float) -> list[list[float]]:
        """The chance of a line of sight; the gain with one, without one, and at their mean loss in dB; and
        the gain behind a building, if one can be in the way.
        """
        (antenna_a, height_a), (antenna_b, height_b) = self._ends[a], self._ends[b]
        antenna, high, low = max(antenna_a, antenna_b), max(height_a, height_b), min(height_a, height_b)
        d2, state, ghz, walled = (
            np.arange(FARTHEST_M + 1),
            self._settings.state,
            frequency_hz / 1e9,
            np.empty(0),
        )
        if antenna:
            chance = _mast_los_probability(d2, antenna)
            clear, blocked = (_mast_loss(d2, ghz, high, low, nlos, antenna) for nlos in (False, True))
        else:
            highway = self._settings.model == "3gpp-highway"
            chance = propagation.v2v_los_probability(d2, highway)
            clear = propagation.v2v_loss(d2, ghz, high, low, state == "nlos", highway)
            blockage = propagation.blockage_loss(d2, high, low, CAR_HEIGHT_M, 0.0)
            blocked = clear if state == "nlos" else clear + blockage
            if self.block_m and not state:
                walled = propagation.v2v_loss(d2, ghz, high, low, True, highway)
        chance = np.full(len(d2), float(state == "los")) if state else chance
        losses = clear, blocked, blocked + chance * (clear - blocked), walled
        return [chance.tolist(), *((10 ** (-loss / 10)).tolist() for loss in losses)]

    def _v2v(
        self, keys: Any, offset: Values, ghz: Values, high: Values, low: Values, walled: Values
    ) -> Values:
        settings, highway = self._settings, self._settings.model == "3gpp-highway"
        d2, cell = np.hypot(*offset.T), _cells(offset, STATE_CELL_M)
        nlos = walled if settings.state is None else np.full(len(d2), settings.state == "nlos")
        clear = self._clear(keys, cell, propagation.v2v_los_probability(d2, highway)) & ~nlos
        loss = propagation.v2v_loss(d2, ghz, high, low, nlos, highway)
        truck = keyed_uniform(keys + np.uint64(1), cell) < settings.trucks if settings.trucks else False
        spread = ndtri(keyed_uniform(keys + np.uint64(2), cell)) if settings.shadowing else 0.0
        blockage = propagation.blockage_loss(
            d2, high, low, np.where(truck, TRUCK_HEIGHT_M, CAR_HEIGHT_M), spread
        )
        shadow = self._shadow(keys, offset, clear, np.where(nlos, 4.0, 3.0), np.where(clear, 10.0, 13.0))
        return loss + np.where(clear | nlos, 0.0, blockage) + shadow

    def _mast(
        self, keys: Any, offset: Values, ghz: Values, high: Values, low: Values, antenna: int
    ) -> Values:
        d2 = np.hypot(*offset.T)
        clear = self._clear(keys, _cells(offset, STATE_CELL_M), _mast_los_probability(d2, antenna))
        sigma_db, decorrelation_m = np.where(clear[:, None], *_MAST_SHADOWING[antenna]).T
        if antenna == _RURAL:
            sigma_db = np.where(
                clear & (d2 > propagation.rural_breakpoint(ghz, high, low)), _RURAL_FAR_DB, sigma_db
            )
        loss = _mast_loss(d2, ghz, high, low, ~clear, antenna)
        return loss + self._shadow(keys, offset, clear, sigma_db, decorrelation_m)

    def _clear(self, keys: Any, cell: Any, probability: Values) -> Values:
        if self._settings.state:
            return np.full(len(keys), self._settings.state == "los")
        return keyed_uniform(keys, cell) < probability

    def _shadow(
        self, keys: Any, offset: Values, clear: Values, sigma_db: Values, decorrelation_m: Values
    ) -> Values:
        if not self._settings.shadowing:
            return 0.0
        # With cells twice as wide, the correlation over one decorrelation distance is near 1/e.
        cell = _cells(offset, 2 * decorrelation_m[:, None])
        return sigma_db * ndtri(keyed_uniform(keys + np.uint64(3) + clear, cell))

    def _walled(self, at_a: Values, at_b: Values) -> Values:
        """On a grid, a building stands between any two that are not on one street."""
        if not self.block_m:
            return np.zeros(len(at_a), bool)
        street = np.round(at_a / self.block_m) * self.block_m
        return ~((abs(at_a - street) <= HALF_STREET_M) & (abs(at_b - street) <= HALF_STREET_M)).any(axis=1)


def _mast_los_probability(d2: Values, antenna: int) -> Values:
    if antenna == _RURAL:
        return propagation.rural_los_probability(d2)
    return propagation.mast_los_probability(d2, antenna == _MACRO)


def _mast_loss(d2: Values, ghz: Values, high: Values, low: Values, nlos: Values, antenna: int) -> Values:
    if antenna == _RURAL:
        return propagation.rural_loss(d2, ghz, high, low, nlos)
    return propagation.mast_loss(d2, ghz, high, low, nlos, antenna == _MACRO)


def _cells(offset: Values, size_m: Values) -> Any:
    east, north = np.rint(offset / size_m).astype(np.int64).T
    return (east * 2**32 + north).view(np.uint64)
