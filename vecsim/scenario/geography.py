"""Reading a scenario's roads, traffic and sites onto one plane.

Each reader is imported where it is needed, as most scenarios need none and networkx is slow to load.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

from vecsim.errors import InputError, SettingError
from vecsim.scenario.places import (
    Along,
    Area,
    Driving,
    Grid,
    Highway,
    Ring,
    RoadFile,
    RoadModel,
    Sites,
    Trace,
)
from vecsim.scenario.settings import Scenario

if TYPE_CHECKING:
    from vecsim.inputs.plane import Floats, Plane, Point
    from vecsim.inputs.roads.network import Roads
    from vecsim.inputs.traffic.area import Box
    from vecsim.inputs.traffic.types import Traffic

ON_ROAD_M = 20.0  # leaves room for wide roads, junctions and the error of a GPS fix
LEAST_SHARE_ON_ROADS = 0.75
_PROBES = 200
# The readers name these options as `read_traffic` does, with their units.
_IN_PYTHON = {"max_gap": "max_gap_s", "max_speed": "max_speed_mps", "interval": "interval_s"}


@dataclass
class Geography:
    """The dictionaries are by the name of the group that uses the data."""

    roads: Roads | None = None
    along: dict[str, Roads] = field(default_factory=dict)
    traffic: dict[str, Traffic] = field(default_factory=dict)  # groups that divide a trace share the object
    sites: dict[str, list[Point]] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    area: Floats | None = None  # its corners, one in each row

    @property
    def distinct_traffic(self) -> dict[Traffic, str]:
        """The traffic of each file, with a group that uses it."""
        return {traffic: name for name, traffic in self.traffic.items()}


@dataclass
class _Sources:
    """All the settings that a geography depends on. The dictionaries are by group."""

    roads: RoadModel | None
    area: Area | None = None
    along: dict[str, str | Path] = field(default_factory=dict)
    sites: dict[str, Sites] = field(default_factory=dict)
    traces: dict[str, Trace] = field(default_factory=dict)
    sumo_s: float = 0.0  # how much traffic is needed of SUMO, if it has to be run


_latest: tuple[object, Geography] | None = None  # the points of a sweep nearly always share their files


def load_geography(scenario: Scenario) -> Geography:
    global _latest
    if (sources := _sources(scenario)) == _Sources(roads=None):
        return Geography()
    files = list(dict.fromkeys(_files(sources)))
    key = sources, [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    if _latest is None or _latest[0] != key:
        _latest = key, _read(sources, files)
    geography = _latest[1]
    _check_shares(scenario)
    if geography.roads:
        _check_driving(scenario, geography.roads)
    return geography


def _sources(scenario: Scenario) -> _Sources:
    sources = _Sources(scenario.roads, scenario.area)
    for name, group in scenario.nodes.items():
        if isinstance(group.position, Along):
            sources.along[name] = group.position.along
        elif isinstance(group.position, Sites):
            sources.sites[name] = group.position
        if isinstance(group.mobility, Trace):
            sources.traces[name] = group.mobility.model_copy(update={"share": 1.0})
            if group.mobility.file.suffix.lower() == ".sumocfg":
                sources.sumo_s = scenario.duration
    if sources.area and not (sources.traces or sources.sites):
        raise SettingError("area", "has no effect, as it crops only traffic files and site lists. Remove it.")
    return sources


def _files(sources: _Sources) -> Iterator[Path]:
    if isinstance(sources.roads, RoadFile):
        yield sources.roads.file
    yield from (path for path in sources.along.values() if isinstance(path, Path))
    yield from (each.sites for each in sources.sites.values())
    for name, trace in sources.traces.items():
        from vecsim.inputs.traffic.load import traffic_files

        with _at(f"nodes.{name}.mobility.file"):
            yield from traffic_files(trace.file)


def _read(sources: _Sources, files: list[Path]) -> Geography:
    from vecsim.inputs.plane import Plane

    geography, plane = Geography(files=files), Plane()
    # Roads come first, so that a SUMO network's own metres become the plane.
    if sources.roads or sources.along:
        _read_roads(sources, plane, geography)
    roads_are_placed = plane.fixed
    box = _box(sources.area, plane) if sources.area else None
    in_metres = _read_traces(sources, plane, geography)
    for name, each in sources.sites.items():
        with _at(f"nodes.{name}.position.sites"):
            geography.sites[name] = _read_sites(each, plane, box, geography.notes)
    if in_metres and plane.projections and not plane.is_sumos:
        problem = "is in metres and another input is in degrees, so they cannot be lined up."
        fix = 'Name its SUMO network in [roads] with model = "file", or give the traffic in degrees.'
        raise SettingError(f"nodes.{in_metres[0]}.mobility.file", f"{problem} {fix}")
    if box:
        with _at("area"):
            cropped = {traffic: box.crop(traffic) for traffic in geography.distinct_traffic}
        geography.traffic = {name: cropped[traffic] for name, traffic in geography.traffic.items()}
        geography.area = box.outline()
    geography.notes[:0] = [note for each in geography.distinct_traffic for note in each.notes]
    if geography.roads and plane.projections and not roads_are_placed:
        geography.notes.append(
            "The roads have no place on Earth, so the positions in degrees are not lined up with them."
        )
    geography.notes += _off_the_roads(geography)
    return geography


def _box(area: Area, plane: Plane) -> Box:
    from vecsim.inputs.traffic.area import Box

    with _at("area"):
        return Box.on(plane, {axis: sides for axis, sides in area if sides})


def _read_sites(sites: Sites, plane: Plane, box: Box | None, notes: list[str]) -> list[Point]:
    from vecsim.inputs.plane import corners_of
    from vecsim.inputs.sites import read_sites

    projections = plane.projections
    xs, ys = read_sites(sites.sites, plane, **sites.model_dump(exclude={"sites"}))
    if box:
        if box.in_degrees and plane.projections == projections and not plane.is_sumos:
            raise InputError(f"{sites.sites}: the sites are in metres, so give `area` as x and y.")
        if not (inside := box.holds(xs, ys)).any():
            raise InputError(f"{sites.sites}: no site lies in the `area`.{box.hint(*corners_of(xs, ys))}")
        if not inside.all():
            notes.append(f"{sites.sites}: sites dropped for lying outside the area: {(~inside).sum():,}.")
        xs, ys = xs[inside], ys[inside]
    if not isfinite(abs(xs).max() + abs(ys).max()):
        raise InputError(
            f"{sites.sites}: the sites are too far from the scenario's other inputs to share a map."
        )
    return list(zip(xs.tolist(), ys.tolist(), strict=True))


def _read_roads(sources: _Sources, plane: Plane, geography: Geography) -> None:
    from vecsim.inputs.roads import generate
    from vecsim.inputs.roads.files import read_network

    networks: dict[str | Path, Roads] = {}
    with _at("roads"):
        match sources.roads:
            case Grid(blocks=blocks, block=block, speed=speed):
                networks["roads"] = generate.grid(*blocks, block, speed)
            case Highway(segment=segment, speeds=speeds, two_way=two_way):
                networks["roads"] = generate.highway(segment, speeds, two_way)
            case Ring(segment=segment, speeds=speeds):
                networks["roads"] = generate.ring(segment, speeds)
            case RoadFile(file=file):
                networks["roads"] = networks[file] = read_network(file, plane)
    for name, source in sources.along.items():
        if source not in networks:
            with _at(f"nodes.{name}.position.along"):
                networks[source] = read_network(Path(source), plane)
        geography.along[name] = networks[source]
    geography.roads = next(iter(networks.values()))


def _read_traces(sources: _Sources, plane: Plane, geography: Geography) -> list[str]:
    """Returns the groups whose traffic is in metres."""
    in_metres = []
    first_users: dict[Path, str] = {}
    for name, trace in sources.traces.items():
        first, projections = first_users.setdefault(trace.file, name), plane.projections
        with _at(f"nodes.{name}.mobility"):
            if sources.traces[first] != trace:
                raise InputError(f"must read the file with the options of '{first}'.")
            if name == first:
                geography.traffic[name] = _read_trace(trace, plane, sources.sumo_s)
                in_metres += [name] if plane.projections == projections else []
        geography.traffic[name] = geography.traffic[first]
    return in_metres


def _read_trace(trace: Trace, plane: Plane, needed_s: float) -> Traffic:
    from vecsim.inputs.traffic.load import load_traffic

    options = {
        _IN_PYTHON.get(key, key): value for key, value in trace if key not in ("model", "file", "share")
    }
    return load_traffic(trace.file, plane, needed_s=needed_s, **options)


def _off_the_roads(geography: Geography) -> Iterator[str]:
    """Every SUMO network starts at its own origin, so another city's traffic lies over it, but not on it."""
    networks = {geography.roads, *geography.along.values()} if geography.roads else set()
    for traffic, name in geography.distinct_traffic.items() if networks else ():
        from vecsim.inputs.roads.placement import distances_m

        distances = distances_m([road for each in networks for road in each.all], traffic.probes(_PROBES))
        if (share := (distances <= ON_ROAD_M).mean()) < LEAST_SHARE_ON_ROADS:
            yield (
                f"Only about {share:.0%} of the traffic of '{name}' lies within {ON_ROAD_M:g} m of a road. "
                "Are the traffic and the roads of one place, and in the same coordinates?"
            )


def _check_shares(scenario: Scenario) -> None:
    taken: dict[Path, float] = defaultdict(float)
    for name, group in scenario.nodes.items():
        if isinstance(trace := group.mobility, Trace):
            taken[trace.file] += trace.share
            if taken[trace.file] > 1 + 1e-9:
                raise SettingError(
                    f"nodes.{name}.mobility.share", "takes its file's shares over 1. Lower one."
                )


def _check_driving(scenario: Scenario, roads: Roads) -> None:
    """A router refuses roads that allow no such driving, so one route of each group is tried."""
    from vecsim.inputs.roads.routing import shared_router

    for name, group in scenario.nodes.items():
        if isinstance(group.mobility, Driving):
            assert scenario.roads
            router = shared_router(roads, scenario.roads.trip)
            drive = router.trip if group.mobility.arrivals else router.roam
            with _at(f"nodes.{name}.mobility"):
                drive(repeat(0.5), 0.0, 1.0)


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise SettingError(key, _as_in_scenario(str(error))) from None


def _as_in_scenario(message: str) -> str:
    for key, in_python in _IN_PYTHON.items():
        message = message.replace(f"`{in_python}`", f"`{key}`")
    return message
