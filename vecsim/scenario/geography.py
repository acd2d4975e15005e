"""Reading a scenario's roads, traffic and sites onto one plane."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from vecsim.errors import InputError, SettingError
from vecsim.scenario.places import Along, Driving, Grid, Highway, Ring, RoadFile, Sites, Trace
from vecsim.scenario.settings import Scenario

if TYPE_CHECKING:
    from vecsim.inputs.plane import Plane
    from vecsim.inputs.roads.network import Roads
    from vecsim.inputs.traffic.types import Traffic


@dataclass
class Geography:
    """The dictionaries are by the name of the group that uses the data."""

    roads: Roads | None = None
    along: dict[str, Roads] = field(default_factory=dict)
    traffic: dict[str, Traffic] = field(default_factory=dict)  # groups that divide a trace share the object
    sites: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


_latest: tuple[object, Geography] | None = None  # the points of a sweep nearly always share their files


def load_geography(scenario: Scenario) -> Geography:
    global _latest
    along: dict[str, str | Path] = {
        name: g.position.along for name, g in scenario.nodes.items() if isinstance(g.position, Along)
    }
    sites = {name: g.position for name, g in scenario.nodes.items() if isinstance(g.position, Sites)}
    traces = {
        name: group.mobility.model_copy(update={"share": 1.0})
        for name, group in scenario.nodes.items()
        if isinstance(group.mobility, Trace)
    }
    if not (scenario.roads or along or sites or traces):
        return Geography()
    files = _files(scenario, along, sites, traces)
    runs_sumo = any(trace.file.suffix.lower() == ".sumocfg" for trace in traces.values())
    key = (
        scenario.roads,
        along,
        sites,
        traces,
        runs_sumo and scenario.duration,
        [(file, _stamp(file)) for file in files],
    )
    if _latest is None or _latest[0] != key:
        _latest = key, _read(scenario, along, sites, traces, files)
    _check_use(scenario, _latest[1])
    return _latest[1]


def _stamp(file: Path) -> tuple[int, int]:
    return file.stat().st_mtime_ns, file.stat().st_size


def _files(
    scenario: Scenario, along: dict[str, str | Path], sites: dict[str, Sites], traces: dict[str, Trace]
) -> list[Path]:
    files = [scenario.roads.file] if isinstance(scenario.roads, RoadFile) else []
    files += [path for path in along.values() if isinstance(path, Path)] + [
        each.sites for each in sites.values()
    ]
    for name, trace in traces.items():
        from vecsim.inputs.traffic.load import traffic_files

        with _at(f"nodes.{name}.mobility.file"):
            files += traffic_files(trace.file)
    return list(dict.fromkeys(files))


def _read(
    scenario: Scenario,
    along: dict[str, str | Path],
    sites: dict[str, Sites],
    traces: dict[str, Trace],
    files: list[Path],
) -> Geography:
    from vecsim.inputs.plane import Plane
    from vecsim.inputs.sites import read_sites

    geography, plane = Geography(files=files), Plane()
    # Roads come first, so that a SUMO network's own metres become the plane.
    _read_roads(scenario, along, plane, geography)
    tied = plane.fixed and not plane.projections
    in_metres = _read_traces(traces, plane, geography, scenario.duration)
    for name, each in sites.items():
        with _at(f"nodes.{name}.position.sites"):
            xs, ys = read_sites(each.sites, plane, columns=each.columns, coordinates=each.coordinates)
        geography.sites[name] = list(zip(xs.tolist(), ys.tolist(), strict=True))
    if in_metres and plane.projections and not tied:
        problem = "is in metres and another input is in degrees, so they cannot be lined up."
        fix = 'Name its SUMO network in [roads] with model = "file", or give the traffic in degrees.'
        raise SettingError(f"nodes.{in_metres[0]}.mobility.file", f"{problem} {fix}")
    return geography


def _read_roads(scenario: Scenario, along: dict[str, str | Path], plane: Plane, geography: Geography) -> None:
    if not (scenario.roads or along):
        return
    from vecsim.inputs.roads import generate
    from vecsim.inputs.roads.files import read_network

    networks: dict[str | Path, Roads] = {}
    with _at("roads"):
        match scenario.roads:
            case Grid(blocks=blocks, block=block, speed=speed):
                networks["roads"] = generate.grid(*blocks, block, speed)
            case Highway(segment=segment, speeds=speeds, two_way=two_way):
                networks["roads"] = generate.highway(segment, speeds, two_way)
            case Ring(segment=segment, speeds=speeds):
                networks["roads"] = generate.ring(segment, speeds)
            case RoadFile(file=file):
                networks["roads"] = networks[file] = read_network(file, plane)
    for name, source in along.items():
        with _at(f"nodes.{name}.position.along"):
            geography.along[name] = networks[source] = networks.get(source) or read_network(
                Path(source), plane
            )
    geography.roads = next(iter(networks.values()))


def _read_traces(traces: dict[str, Trace], plane: Plane, geography: Geography, duration: float) -> list[str]:
    """Returns the groups whose traffic is in metres."""
    in_metres = []
    for name, trace in traces.items():
        from vecsim.inputs.traffic.load import load_traffic

        if twin := next((other for other in geography.traffic if traces[other].file == trace.file), None):
            if traces[twin] != trace:
                raise SettingError(
                    f"nodes.{name}.mobility", f"must read the file with the options of '{twin}'."
                )
            geography.traffic[name] = geography.traffic[twin]
            continue
        options = trace.model_dump(include={"columns", "coordinates", "start", "end", "date_format"})
        before = plane.projections
        with _at(f"nodes.{name}.mobility"):
            traffic = load_traffic(
                trace.file,
                plane,
                max_gap_s=trace.max_gap,
                max_speed_mps=trace.max_speed,
                needed_s=duration,
                **options,
            )
        geography.traffic[name] = traffic
        geography.notes += traffic.notes
        in_metres += [name] if plane.projections == before else []
    return in_metres


def _check_use(scenario: Scenario, geography: Geography) -> None:
    shares: dict[Path, float] = {}
    for name, group in scenario.nodes.items():
        if isinstance(mobility := group.mobility, Trace):
            shares[mobility.file] = shares.get(mobility.file, 0.0) + mobility.share
            if shares[mobility.file] > 1 + 1e-9:
                raise SettingError(
                    f"nodes.{name}.mobility.share", "takes the file's shares over 1. Lower one."
                )
        elif isinstance(mobility, Driving) and geography.roads:
            from vecsim.inputs.roads.routing import Router

            router = Router(geography.roads)
            with _at(f"nodes.{name}.mobility"):  # a router refuses roads that allow no such driving
                (router.trip if mobility.arrivals else router.roam)(iter([0.5] * 10_000), 0.0, 1.0)


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise SettingError(
            key, str(error).replace("max_gap_s", "max_gap").replace("max_speed_mps", "max_speed")
        ) from None
