"""One vehicle's samples: which to believe, when it is present, and the part inside a window."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vecsim.inputs.plane import Floats

Track = Floats  # three rows: time, x and y
Stays = list[tuple[float, float]]
MAX_WILD_RUN = 3  # a vehicle seen more often than this at the far place has really moved


@dataclass(frozen=True)
class Limits:
    gap_s: float
    speed_mps: float
    trip_starts: Floats | None = None  # sorted

    def gaps(self, track: Track) -> NDArray[np.bool_]:
        gaps = np.diff(track[0]) > self.gap_s + 1e-6
        if self.trip_starts is not None:
            gaps |= np.diff(np.searchsorted(self.trip_starts, track[0], side="right")) > 0
        return np.asarray(gaps)

    def leaps(self, track: Track) -> NDArray[np.bool_]:
        """A second's travel is always allowed, or noise and lane changes would be leaps at high rates."""
        seconds, east, north = np.diff(track)
        return np.asarray(east**2 + north**2 > (self.speed_mps * np.maximum(abs(seconds), 1)) ** 2)


def leg_speeds(track: Track) -> Floats:
    seconds, east, north = np.diff(track)
    return np.asarray(np.hypot(east, north) / seconds)


def without_wild_fixes(track: Track, limits: Limits) -> Track:
    if not limits.leaps(track).any():
        return track
    kept: list[Track] = []
    for stretch in _split(track, limits.gaps(track)):
        runs = _split(stretch, limits.leaps(stretch))
        # The longest run is trusted, since the first fix can be as wild as any other.
        anchor = max(range(len(runs)), key=lambda run: runs[run].shape[1])
        earlier = _believed([run[:, ::-1] for run in runs[anchor::-1]], limits)[1:]
        kept += [run[:, ::-1] for run in reversed(earlier)] + _believed(runs[anchor:], limits)
    return np.hstack(kept)


def _believed(runs: list[Track], limits: Limits) -> list[Track]:
    kept = runs[:1]
    for run in runs[1:]:
        leg = np.column_stack([kept[-1][:, -1], run[:, 0]])
        if run.shape[1] > MAX_WILD_RUN or not limits.leaps(leg)[0]:
            kept.append(run)
    return kept


def _split(track: Track, breaks: NDArray[np.bool_]) -> list[Track]:
    return np.split(track, np.flatnonzero(breaks) + 1, axis=1)


def find_stays(track: Track, limits: Limits) -> Stays:
    """A lone sample gives a stay of no length."""
    runs = _split(track, limits.gaps(track) | limits.leaps(track))
    return [(float(run[0, 0]), float(run[0, -1])) for run in runs]


def crop(track: Track, stays: Stays, end: float) -> tuple[Track, Stays]:
    """The part from time 0 to `end`, with a sample at each edge that a stay crosses."""
    times, xs, ys = track
    edges = [edge for edge in (0.0, end) if any(enter <= edge <= leave for enter, leave in stays)]
    if times[-1] < end:  # it halts at its last sample, and needs no other
        edges = [edge for edge in edges if edge == 0]
    inside = [(max(enter, 0.0), np.inf if leave >= end else leave) for enter, leave in stays if enter <= end]
    if times[0] < 0 or times[-1] > end or not set(edges) <= {times[0], times[-1]}:
        at = np.union1d(times[(times >= 0) & (times <= end)], edges)
        track = np.array([at, np.interp(at, times, xs), np.interp(at, times, ys)])
    return track, [(enter, leave) for enter, leave in inside if enter < leave]
