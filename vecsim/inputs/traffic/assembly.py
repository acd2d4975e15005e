"""From raw samples to trajectories on the plane and on the simulation's clock."""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median_low

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats, Plane
from vecsim.inputs.positions import on_earth, require_metres
from vecsim.inputs.traffic.plausibility import check_units
from vecsim.inputs.traffic.recording import MAX_DEFAULT_GAP_S, Recording
from vecsim.inputs.traffic.tracks import Limits, Track, crop, find_stays, without_wild_fixes
from vecsim.inputs.traffic.types import TIME_DIGITS, Traffic, Trajectory

DEFAULT_SPEED_MPS = 70.0
_WILD = "wild fixes dropped"
_CLASHES = "samples dropped for giving a vehicle a second position at one time"


def assemble(recording: Recording, plane: Plane, max_speed_mps: float | None) -> Traffic:
    origin, end = _span(recording)
    recording.clock.refuse_clock_digits(recording.path, np.asarray(recording.times))
    tracks = _tracks(recording, plane, origin)
    step = _sampling_step(tracks)
    limits = _limits(recording, step, max_speed_mps)
    if not recording.exact and not recording.stepped:
        _check_vehicle_column(recording, step)
        check_units(recording, tracks.values(), step, limits.speed_mps)
    # Whoever's next sample was not yet due when the file ended is still there.
    overdue = round(recording.last - origin, TIME_DIGITS) - (0 if recording.exact else 0.999 * step)
    vehicles = [
        _trajectory(
            name, tracks.pop(name), _with_trips(limits, recording, name, origin), overdue, end, recording
        )
        for name in list(tracks)
    ]
    vehicles = sorted((v for v in vehicles if len(v.times)), key=lambda v: (v.times[0], v.name))
    _check_believable(recording)
    if not vehicles:
        raise _nobody(recording)
    notes = [f"{recording.path}: {what}: {count:,}." for what, count in recording.counts.items() if count]
    if (entry := min((v.stays[0][0] for v in vehicles if v.stays), default=0)) > max(end / 2, 60):
        notes.append(f"{recording.path}: nobody is present for the first {entry:g} s. `start` can skip them.")
    step_s, starts_at = 0.0 if recording.exact else step, _in_words(origin, recording)
    return Traffic(end, vehicles, notes, recording.path, step_s, starts_at, recording.columns)


def _in_words(time_s: float, recording: Recording) -> str:
    kind = recording.clock.kind
    with suppress(OverflowError):
        if kind != "number":
            since = timedelta(seconds=time_s)
            zone = " UTC" if kind == "date with a time zone" else ""
            return str(since) if kind == "clock time" else f"{datetime(1970, 1, 1) + since}{zone}"
    return f"{time_s:.15g} s"


def _span(recording: Recording) -> tuple[float, float]:
    """The file's time at simulated time 0, and the simulated time at the end."""
    if not math.isfinite(recording.first):
        raise InputError(f"{recording.path}: it is empty, or was cut off before its first step.")
    start, end = recording.window
    if not recording.times:
        raise _nobody(recording)
    if -math.inf < start < recording.first - 86400:
        raise InputError(
            f"{recording.path}: `start` is over a day before the first step. "
            f"It counts on the file's own clock, which starts at {recording.first:.15g} s."
        )
    origin = start if math.isfinite(start) else recording.first
    if origin > min(end, recording.last):
        raise _nobody(recording)
    return origin, round(min(end, recording.last) - origin, TIME_DIGITS)


def _nobody(recording: Recording) -> InputError:
    where = " between `start` and `end`" if any(map(math.isfinite, recording.window)) else ""
    span = f"{recording.first:.15g} s to {recording.last:.15g} s"
    return InputError(f"{recording.path}: there are no vehicles{where}. The steps read run from {span}.")


def _tracks(recording: Recording, plane: Plane, origin: float) -> dict[str, Track]:
    xs, ys = _on_plane(recording, plane)
    times, vehicles = (
        np.round(np.asarray(recording.times) - origin, TIME_DIGITS),
        np.asarray(recording.vehicles),
    )
    # NumPy sorts 16-bit numbers in linear time.
    order = np.argsort(vehicles.astype(np.min_scalar_type(len(recording.names))), kind="stable")
    order = order[np.isfinite(xs + ys)[order]]
    recording.counts[_WILD] += len(xs) - len(order)
    names, tracks = list(recording.names), {}
    for rows in np.split(order, np.flatnonzero(np.diff(vehicles[order])) + 1):
        if len(rows):
            rows = rows[np.argsort(times[rows], kind="stable")]
            track = np.array([times[rows], xs[rows], ys[rows]])
            tracks[names[vehicles[rows[0]]]] = _without_repeats(track, recording)
    return tracks


def _on_plane(recording: Recording, plane: Plane) -> tuple[Floats, Floats]:
    """Positions in metres, and NaN for those that are not on Earth."""
    xs, ys = np.asarray(recording.xs), np.asarray(recording.ys)
    if recording.unit is None:
        require_metres(recording.path, xs, ys)
    if recording.unit != "degrees":
        return xs, ys
    real = on_earth(xs, ys)
    if not real.any() or np.mean(abs(ys) > 90) > 0.25 or np.mean(abs(xs) > 360) > 0.25:
        raise InputError(
            f"{recording.path}: positions such as ({xs[~real][0]:g}, {ys[~real][0]:g}) are no longitude and "
            "latitude. Are the two swapped, or are they metres? See the options `columns` and `coordinates`."
        )
    projected = np.full((2, len(xs)), np.nan)
    projected[:, real] = plane.project(xs[real], ys[real])
    return projected[0], projected[1]


def _without_repeats(track: Track, recording: Recording) -> Track:
    if np.diff(track[0]).all():
        return track
    distinct = np.unique(track, axis=1)  # also sorts, so that the order of rows does not matter
    single = distinct[:, np.unique(distinct[0], return_index=True)[1]]
    recording.counts["duplicate samples dropped"] += track.shape[1] - distinct.shape[1]
    recording.counts[_CLASHES] += distinct.shape[1] - single.shape[1]
    return single


def _sampling_step(tracks: dict[str, Track]) -> float:
    """Each vehicle has one vote, so that a few that report often do not set the step for all."""
    gaps = (np.diff(track[0]) for track in tracks.values() if track.shape[1] > 1)
    steps = [np.sort(each)[(len(each) - 1) // 2] for each in gaps]
    return float(median_low(steps or [0]))


def _limits(recording: Recording, step: float, max_speed_mps: float | None) -> Limits:
    if recording.exact:
        return Limits(math.inf, math.inf)
    # A simulator misses no step of a vehicle that is there, whereas a receiver does.
    gap_s = 1.5 * step if recording.stepped else min(5 * step, MAX_DEFAULT_GAP_S)
    return Limits(recording.max_gap_s or gap_s, max_speed_mps or DEFAULT_SPEED_MPS)


def _with_trips(limits: Limits, recording: Recording, name: str, origin: float) -> Limits:
    starts = recording.trips.get(recording.names[name])
    return replace(limits, trip_starts=np.round(np.sort(starts) - origin, TIME_DIGITS)) if starts else limits


def _check_vehicle_column(recording: Recording, step: float) -> None:
    if not step and recording.first < recording.last:
        raise InputError(
            f"{recording.path}: no vehicle has fixes at two times. Does the vehicle column number the rows? "
            "Name the right one with the option `columns`."
        )


def _trajectory(
    name: str, raw: Track, limits: Limits, overdue: float, end: float, recording: Recording
) -> Trajectory:
    track = without_wild_fixes(raw, limits)
    stays = find_stays(track, limits)
    if stays[-1][1] >= overdue:
        stays[-1] = stays[-1][0], math.inf
    recording.counts[_WILD] += raw.shape[1] - track.shape[1]
    breaks = f"gaps over {limits.gap_s:g} s or leaps over {limits.speed_mps:g} m/s, where a vehicle is absent"
    breaks = f"breaks between trips, {breaks}" if recording.trips else breaks
    recording.counts[breaks] += sum(0 < enter <= end for enter, _ in stays[1:])
    (times, xs, ys), stays = crop(track, stays, end)
    if len(times) and not stays:
        recording.counts["vehicles that are never present, having only lone samples"] += 1
    return Trajectory(name, times, xs, ys, tuple(stays))


def _check_believable(recording: Recording) -> None:
    wild, clashes = recording.counts[_WILD], recording.counts[_CLASHES]
    if wild + clashes > len(recording.times) / 3:
        raise InputError(
            f"{recording.path}: of {len(recording.times):,} samples, {wild:,} are wild fixes and {clashes:,} "
            "give a vehicle a second position at one time. Check the vehicle column, and the options "
            "`columns`, `units`, `coordinates` and `max_speed_mps`."
        )
