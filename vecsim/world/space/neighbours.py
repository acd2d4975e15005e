"""Who is near whom, worked out for everyone at once, for a few seconds at a time.

It spares a vehicle from checking every station, and it holds the gains of the 3GPP models.
"""

from collections.abc import Callable
from math import inf
from typing import Any, Final

import numpy as np
from scipy.spatial import cKDTree

from vecsim.world.space.tracks import Track

Array = Any
# Of vehicles and stations by index, and their positions as rows. It is 0 for a link that is too weak to use.
Gains = Callable[[Array, Array, Array, Array], Array]

_SLACK_M: Final = 1e-6
_LONGEST_S: Final = 10


class NeighbourIndex:
    """Its lists have a row for each vehicle and each station that may come in its reach, in that order.

    `spans` are the first entry and last departure of each node. `reaches_m` are how far each reaches as a
    station, for the strongest and for the weakest vehicle, or -inf.
    """

    def __init__(
        self,
        tracks: list[Track],
        spans: Array,
        is_vehicle: Array,
        reaches_m: Array,
        gains: Gains | None,
        tasks_per_s: float,
    ) -> None:
        self._tracks, self._is_vehicle, self._gains, self._tasks_per_s = (
            tracks,
            is_vehicle,
            gains,
            tasks_per_s,
        )
        self._first_s, self._last_s = spans.T
        self._far_m, self._sure_m = reaches_m.T
        # Stations of like reach are searched together, so that one far-reaching one slows no others.
        scale = np.where(self._far_m >= 0, np.ceil(np.log2(np.maximum(self._far_m, 1))), -1)
        self._alike = [np.flatnonzero(scale == each) for each in np.unique(scale[scale >= 0])]
        self._usual_reach_m = float(np.median(self._far_m[scale >= 0])) if self._alike else inf
        self._legs = np.zeros((len(tracks), 6))
        self._still = not any(track.bounds[2] for track in tracks)
        self._stations_still = not any(tracks[each].bounds[2] for each in np.flatnonzero(scale >= 0))
        self.until_s = 0.0  # the end of the time that it covers
        self._bounds: list[int] = []
        self.stations: list[int] = []  # by index
        self.gains: list[float] = []
        self.sure: list[bool] = []  # whether it is in reach for all of that time

    def rows(self, vehicle: int, now: float) -> tuple[int, int]:
        """The vehicle's first row, and the one after its last."""
        if now >= self.until_s:
            self._take(float(int(now)))
        return self._bounds[vehicle], self._bounds[vehicle + 1]

    def gain(self, vehicle: int, station: int, now: float) -> float:
        """0 if the link is too weak to use in this second."""
        first, end = self.rows(vehicle, now)
        try:
            return self.gains[self.stations.index(station, first, end)]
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
        if self._gains:
            near, far = vehicles[rows], stations[rows]
            gains[rows] = self._gains(near, far, at[near], at[far])
            rows = rows[gains[rows] > 0]
        rows = rows[np.argsort(vehicles[rows] * len(self._tracks) + stations[rows])]
        self._bounds = np.searchsorted(vehicles[rows], np.arange(len(self._tracks) + 1)).tolist()
        self.stations, self.gains, self.sure = (each[rows].tolist() for each in (stations, gains, sure))

    def _span_s(self, start_s: float) -> float:
        """Long enough to serve a task for each node, unless that blurs the ranges. It changes no result."""
        if self._still:
            return inf
        if self._gains or not self._bounds:  # gains hold for a second, and at first no speed is known
            return 1.0
        about = (self._first_s <= start_s) & (self._last_s >= start_s)
        speeds = np.hypot(self._legs[:, 4], self._legs[:, 5]) * about
        closing = sum(speeds[each].max(initial=1e-9) for each in (self._is_vehicle, self._far_m >= 0))
        spans_s = _LONGEST_S, np.count_nonzero(about) / self._tasks_per_s, self._usual_reach_m / closing / 2
        if self._stations_still:  # coverage then foresees each change, and needs only to know who is about
            return float(max(1, int(min(10 * _LONGEST_S, 2 * self._usual_reach_m / closing))))
        return float(max(1, int(min(spans_s))))

    def _locate(self, about: Any, time_s: float) -> tuple[Any, Any]:
        """Positions, and how far each node goes within the span. Only legs that have ended are looked up."""
        legs, tracks = self._legs, self._tracks
        if self._still:
            return np.array([track.position(time_s) for track in tracks]), np.zeros(len(tracks))
        if ended := about[legs[about, 1] <= time_s].tolist():
            legs[ended] = [tracks[index].find_leg(time_s) for index in ended]
        travel_m = np.hypot(legs[:, 4], legs[:, 5]) * (self.until_s - time_s)
        if turning := about[legs[about, 1] < self.until_s].tolist():
            travel_m[turning] = [tracks[index].travel_m(time_s, self.until_s) for index in turning]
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
