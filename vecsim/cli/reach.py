"""Where the nodes of the first run are, and for how much of their time vehicles have a server in reach."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vecsim.inputs.plane import Floats
from vecsim.plug_ins.checked import PlugIns
from vecsim.scenario.geography import Geography
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.settings import Scenario
from vecsim.world.kernel.streams import MemberDraws, Streams
from vecsim.world.network.channel import build_channel
from vecsim.world.nodes.population import Member, Population

_POSITIONS = 100_000  # about as many are looked at, over all nodes and moments
_FEWEST_MOMENTS, _MOST_MOMENTS = 10, 1000
_PAIRS_AT_ONCE = 1_000_000


@dataclass
class Group:
    name: str
    settings: NodeGroup
    members: list[Member]
    makes_tasks: bool
    reaches_m: Floats | None  # of each member, if vehicles can send to it

    def __post_init__(self) -> None:
        stays = [(number, *stay) for number, member in enumerate(self.members) for stay in member.stays]
        # A row for each: the member, and when it enters and leaves.
        self.stays = np.array(stays).reshape(-1, 3)

    def at(self, time_s: float) -> tuple[NDArray[np.int64], Floats]:
        """The numbers of the members that are present, and a row of x and y for each."""
        numbers, enter, leave = self.stays.T
        present = numbers[(enter <= time_s) & (time_s < leave)].astype(int)
        points = [self.members[number].track.position(time_s) for number in present.tolist()]
        return present, np.array(points).reshape(-1, 2)


class Shares(NamedTuple):
    """Of the vehicles' time."""

    in_all: float
    by_group: dict[str, float]


def first_run(scenario: Scenario, geography: Geography) -> list[Group]:
    streams, plug_ins = Streams(scenario.seed, 0), PlugIns(scenario)
    population, own_law = Population(scenario, geography, streams, plug_ins), plug_ins.gain()

    def power_w(name: str) -> float:
        power = scenario.nodes[name].power or (scenario.radio and scenario.radio.power)
        return power.expectation() if power else 0.0

    def reaches_m(name: str, group: NodeGroup) -> Iterator[float]:
        sent_w = min(power_w(name), max(map(power_w, filter(scenario.makes_tasks, scenario.nodes))))
        by_radio = build_channel(scenario.radio, group, own_law).reach_m(sent_w)
        for number, member in enumerate(population.members(name)):
            yield min(MemberDraws(streams, number, (member.name,)).once(group.range, "range", inf), by_radio)

    return [
        Group(
            name,
            group,
            population.members(name),
            scenario.makes_tasks(name),
            np.fromiter(reaches_m(name, group), float) if scenario.is_station(name) else None,
        )
        for name, group in scenario.nodes.items()
        if group.kind != "cloud" and population.members(name)
    ]


def moments(groups: list[Group], duration_s: float) -> Floats:
    """Times spread evenly over those at which there are vehicles."""
    stays = np.concatenate([np.empty((0, 3)), *(group.stays for group in groups if group.makes_tasks)])
    if not len(stays) or (first := stays[:, 1].min()) >= (last := min(stays[:, 2].max(), duration_s)):
        return np.empty(0)
    node_s = sum(np.diff(group.stays[:, 1:].clip(first, last)).sum() for group in groups)
    count = int(np.clip(_POSITIONS * (last - first) / max(node_s, 1e-9), _FEWEST_MOMENTS, _MOST_MOMENTS))
    return np.asarray(first + (np.arange(count) + 0.5) / count * (last - first))


def reach_shares(groups: list[Group], duration_s: float) -> Shares | None:
    """None if no vehicle was seen."""
    seen, reached, by_group = 0, 0, Counter[str]()
    for time_s in moments(groups, duration_s).tolist():
        for _, _, near in in_reach(groups, time_s):
            seen += near.shape[1]
            reached += int(near.any(axis=0).sum())
            by_group.update(
                dict(zip((group.name for group in groups), near.sum(axis=1).tolist(), strict=True))
            )
    stations = [group.name for group in groups if group.reaches_m is not None]
    return Shares(reached / seen, {name: by_group[name] / seen for name in stations}) if seen else None


def in_reach(groups: list[Group], time_s: float) -> Iterator[tuple[Group, Floats, NDArray[np.bool_]]]:
    """For each group of vehicles: where they are, and a row for each group with those that it reaches."""
    now = [(group, *group.at(time_s)) for group in groups]
    for vehicles, _, points in (each for each in now if each[0].makes_tasks):
        near = np.zeros((len(groups), len(points)), bool)
        for row, (stations, present, places) in enumerate(now):
            if stations.reaches_m is not None:
                reaches_m = stations.reaches_m[present]
                itself = stations is vehicles and reaches_m >= 0
                near[row] = _stations_near(points, places, reaches_m) > itself
        yield vehicles, points, near


def describe_reach(shares: Shares | None) -> list[str]:
    if shares is None:
        return []
    each = ", ".join(f"{name} {percent(share)}" for name, share in shares.by_group.items())
    detail = f" ({each})" if len(shares.by_group) > 1 else ""
    return [f"reach     {percent(shares.in_all)} of vehicle time is within reach of a server{detail}"]


def percent(share: float) -> str:
    """0% and 100% mean none and all."""
    if share in (0, 1) or 0.01 <= share <= 0.99:
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"


def _stations_near(points: Floats, stations: Floats, reaches_m: Floats) -> NDArray[np.int64]:
    """How many reach each point."""
    vehicles, places = points @ (1, 1j), stations @ (1, 1j)
    parts = np.array_split(vehicles, len(vehicles) * len(places) // _PAIRS_AT_ONCE + 1)
    return np.concatenate([(abs(part[:, None] - places) <= reaches_m).sum(axis=1) for part in parts])
