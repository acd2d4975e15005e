"""Who is near whom, worked out for everyone at once, for a few seconds at a time.

It spares a vehicle from checking every station, and it holds the gains of the 3GPP models.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, Final

import numpy as np
from scipy.spatial import cKDTree

if TYPE_CHECKING:
    from vecsim.world.node import Node
    from vecsim.world.shadowing import Shadowing

_SLACK_M: Final = 1e-6
_LONGEST_S: Final = 10


class Survey:
    """Its lists have a row for each vehicle and each station that may come in its reach, in that order."""

    def __init__(self, nodes: list[Node], shadowing: Shadowing | None, tasks_per_s: float) -> None:
        self._nodes, self._shadowing, self._tasks_per_s = nodes, shadowing, tasks_per_s
        self._is_vehicle = np.array([bool(node.sources) for node in nodes])
        self._power_w = np.array([node.power_w for node in nodes])
        self._least_signal_w = np.array([node.channel.least_signal_w for node in nodes])
        self._first_s, self._last_s = np.array([node.span for node in nodes]).T
        weakest_w = float(self._power_w[self._is_vehicle].min(initial=inf))
        self._far_m = np.array([node.reach_m(node.power_w) if node.is_station else -inf for node in nodes])
        self._sure_m = np.array([node.reach_m(weakest_w) if node.is_station else -inf for node in nodes])
        # Stations of like reach are searched together, so that one far-reaching one slows no others.
        scale = np.where(self._far_m >= 0, np.ceil(np.log2(np.maximum(self._far_m, 1))), -1)
        self._alike = [np.flatnonzero(scale == each) for each in np.unique(scale[scale >= 0])]
        self._usual_reach_m = float(np.median(self._far_m[scale >= 0])) if self._alike else inf
        self._legs = np.zeros((len(nodes), 6))
        self._still = not any(node.track.bounds[2] for node in nodes)
        self.until_s = 0.0  # the end of the time that it covers
        self._bounds: list[int] = []
        self.stations: list[int] = []  # by index
        self.gains: list[float] = []
        self.sure: list[bool] = []  # whether it is in reach for all of that time

    def rows(self, vehicle: Node, now: float) -> tuple[int, int]:
        """The vehicle's first row, and the one after its last."""
        if now >= self.until_s:
            self._take(float(int(now)))
        return self._bounds[vehicle.index], self._bounds[vehicle.index + 1]

    def gain(self, vehicle: Node, station: Node, now: float) -> float:
        """0 if the link is too weak to use in this second."""
        first, end = self.rows(vehicle, now)
        try:
            return self.gains[self.stations.index(station.index, first, end)]
        except ValueError:
            return 0.0

    def _take(self, start_s: float) -> None:
        self.until_s = start_s + self._span_s(start_s)
        about = (self._first_s < self.until_s) & (self._last_s >= start_s)
        at, travel_m = self._locate(np.flatnonzero(about), start_s)
        vehicles, stations, apart_m = self._pairs(about, at, travel_m)
        slack_m = travel_m[vehicles] + travel_m[stations] + _SLACK_M
        sure, gains = apart_m + slack_m <= self._sure_m[stations], np.ones(len(apart_m))
        rows = np.flatnonzero((apart_m - slack_m <= self._far_m[stations]) & (vehicles != stations))
        if self._shadowing:
            near, far = vehicles[rows], stations[rows]
            gains[rows] = self._shadowing.gains(near, far, at[near], at[far])
            weaker_w = np.minimum(self._power_w[near], self._power_w[far])
            rows = rows[gains[rows] * weaker_w >= self._least_signal_w[far]]
        rows = rows[np.argsort(vehicles[rows] * len(self._nodes) + stations[rows])]
        self._bounds = np.searchsorted(vehicles[rows], np.arange(len(self._nodes) + 1)).tolist()
        self.stations, self.gains, self.sure = (each[rows].tolist() for each in (stations, gains, sure))

    def _span_s(self, start_s: float) -> float:
        """Long enough to serve a task for each node, unless that blurs the ranges. It changes no result."""
        if self._still:
            return inf
        if self._shadowing or not self._bounds:  # gains hold for a second, and at first no speed is known
            return 1.0
        about = (self._first_s <= start_s) & (self._last_s >= start_s)
        speeds = np.hypot(self._legs[:, 4], self._legs[:, 5]) * about
        closing = sum(speeds[each].max(initial=1e-9) for each in (self._is_vehicle, self._far_m >= 0))
        spans_s = _LONGEST_S, np.count_nonzero(about) / self._tasks_per_s, self._usual_reach_m / closing / 2
        return float(max(1, int(min(spans_s))))

    def _locate(self, about: Any, time_s: float) -> tuple[Any, Any]:
        """Positions, and how far each node goes within the span. Only legs that have ended are looked up."""
        legs, nodes = self._legs, self._nodes
        if self._still:
            return np.array([node.track.position(time_s) for node in nodes]), np.zeros(len(nodes))
        if ended := about[legs[about, 1] <= time_s].tolist():
            legs[ended] = [nodes[index].track.leg(time_s) for index in ended]
        travel_m = np.hypot(legs[:, 4], legs[:, 5]) * (self.until_s - time_s)
        if turning := about[legs[about, 1] < self.until_s].tolist():
            travel_m[turning] = [nodes[index].track.travel_m(time_s, self.until_s) for index in turning]
        return legs[:, 2:4] + legs[:, 4:6] * (time_s - legs[:, :1]), travel_m

    def _pairs(self, about: Any, at: Any, travel_m: Any) -> tuple[Any, Any, Any]:
        """Vehicles, stations and their distances."""
        vehicles = np.flatnonzero(about & self._is_vehicle)
        tree, margin_m = _tree(at[vehicles]), travel_m[vehicles].max(initial=0) + _SLACK_M
        pairs = [(vehicles[:0], vehicles[:0], travel_m[:0])]
        for alike in self._alike:
            if len(stations := alike[about[alike]]):
                radius_m = (self._far_m[stations] + travel_m[stations]).max() + margin_m
                found = tree.sparse_distance_matrix(_tree(at[stations]), radius_m, output_type="ndarray")
                pairs.append((vehicles[found["i"]], stations[found["j"]], found["v"]))
        near, far, apart_m = map(np.concatenate, zip(*pairs, strict=True))
        return near, far, apart_m


def _tree(points: Any) -> Any:
    """Built the quickest way, as it is searched only once or twice."""
    return cKDTree(points, balanced_tree=False, compact_nodes=False)
