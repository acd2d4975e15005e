"""Who is near whom, worked out for everyone at once, a second at a time.

It spares a vehicle from checking every station, and it holds the gains of the 3GPP models.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import cKDTree

if TYPE_CHECKING:
    from vecsim.world.node import Node
    from vecsim.world.shadowing import Shadowing

_SLACK_M = 1e-6


class Survey:
    def __init__(self, nodes: list[Node], shadowing: Shadowing | None) -> None:
        self._nodes, self._shadowing = nodes, shadowing
        self._is_vehicle = np.array([bool(node.sources) for node in nodes])
        self._power_w = np.array([node.power_w for node in nodes])
        self._least_signal_w = np.array([node.channel.least_signal_w for node in nodes])
        self._first_s, self._last_s = np.array([node.span for node in nodes]).T
        weakest_w = self._power_w[self._is_vehicle].min(initial=inf)
        self._far_m = np.array([node.reach_m(node.power_w) if node.is_station else -inf for node in nodes])
        self._sure_m = np.array([node.reach_m(weakest_w) if node.is_station else -inf for node in nodes])
        # Stations of like reach are searched together, so that one far-reaching one slows no others.
        self._scale = np.where(self._far_m >= 0, np.ceil(np.log2(np.maximum(self._far_m, 1))), -1)
        self._legs = np.zeros((len(nodes), 6))
        self._still = not any(node.track.bounds[2] for node in nodes)
        self.second = -1
        self._bounds: list[int] = []
        self._stations: list[int] = []
        self._gains: list[float] = []
        self._sure: list[bool] = []

    def near(self, vehicle: Node, now: float) -> Iterator[tuple[int, float, bool]]:
        """By index, each station that may be in reach; its gain; and if it is in range all this second."""
        self._update(now)
        low, high = self._bounds[vehicle.index], self._bounds[vehicle.index + 1]
        return zip(self._stations[low:high], self._gains[low:high], self._sure[low:high], strict=True)

    def gain(self, vehicle: Node, station: Node, now: float) -> float:
        """0 if the link is too weak to use in this second."""
        self._update(now)
        try:
            row = self._stations.index(
                station.index, self._bounds[vehicle.index], self._bounds[vehicle.index + 1]
            )
        except ValueError:
            return 0.0
        return self._gains[row]

    def _update(self, now: float) -> None:
        second = int(now)
        if second != self.second and not (self._still and self._bounds):
            self._take(second, inf if self._still else second + 1.0)
        self.second = second

    def _take(self, start_s: float, end_s: float) -> None:
        about = (self._first_s < end_s) & (self._last_s >= start_s)
        at, travel_m = self._locate(np.flatnonzero(about), start_s)
        vehicles, stations = self._pairs(about, at, travel_m)
        apart_m, slack_m = (
            np.hypot(*(at[vehicles] - at[stations]).T),
            travel_m[vehicles] + travel_m[stations] + _SLACK_M,
        )
        kept = (apart_m - slack_m <= self._far_m[stations]) & (vehicles != stations)
        sure = (apart_m + slack_m <= self._sure_m[stations])[kept]
        vehicles, stations, gains = vehicles[kept], stations[kept], np.ones(len(sure))
        rows = np.arange(len(sure))
        if self._shadowing:
            gains = self._shadowing.gains(vehicles, stations, at[vehicles], at[stations])
            weaker_w = np.minimum(self._power_w[vehicles], self._power_w[stations])
            rows = np.flatnonzero(gains * weaker_w >= self._least_signal_w[stations])
        rows = rows[np.argsort(vehicles[rows] * len(self._nodes) + stations[rows])]
        self._bounds = np.searchsorted(vehicles[rows], np.arange(len(self._nodes) + 1)).tolist()
        self._stations, self._gains, self._sure = (each[rows].tolist() for each in (stations, gains, sure))

    def _locate(self, about: Any, time_s: float) -> tuple[Any, Any]:
        """Positions, and how far each node goes within a second. Only legs that have ended are looked up."""
        legs, nodes = self._legs, self._nodes
        if ended := about[legs[about, 1] <= time_s].tolist():
            legs[ended] = [nodes[index].track.leg(time_s) for index in ended]
        travel_m = np.hypot(legs[:, 4], legs[:, 5])
        if turning := about[legs[about, 1] < time_s + 1].tolist():
            travel_m[turning] = [nodes[index].track.travel_m(time_s, time_s + 1) for index in turning]
        return legs[:, 2:4] + legs[:, 4:6] * (time_s - legs[:, :1]), travel_m

    def _pairs(self, about: Any, at: Any, travel_m: Any) -> tuple[Any, Any]:
        vehicles = np.flatnonzero(about & self._is_vehicle)
        pairs = [np.empty((2, 0), np.int64)]
        tree = cKDTree(at[vehicles], balanced_tree=False)
        for scale in np.unique(self._scale[about & (self._scale >= 0)]) if len(vehicles) else ():
            stations = np.flatnonzero(about & (self._scale == scale))
            radius_m = (
                (self._far_m[stations] + travel_m[stations]).max() + travel_m[vehicles].max() + _SLACK_M
            )
            found = tree.sparse_distance_matrix(cKDTree(at[stations]), radius_m, output_type="ndarray")
            pairs.append(np.array([vehicles[found["i"]], stations[found["j"]]]))
        near, far = np.concatenate(pairs, axis=1)
        return near, far
