"""Which candidate goes in which slot. It is compiled with the engine."""

from math import inf
from operator import attrgetter
from typing import Final

from vecsim.policy.types import Candidate, Task

_distance_m: Final = attrgetter("distance_m")


def fill_slots(
    task: Task, servers: list[Candidate], count: int, own: dict[str, int]
) -> list[Candidate | None] | None:
    """`own` is each server's slot, or empty if they do not keep one."""
    if task.budget < inf or servers[0].battery_j < inf:
        servers = [server for server in servers if server.affordable]
        if not servers:
            return None
    filled: list[Candidate | None] = [None] * count
    if own:
        for server in servers:
            filled[0 if server.local else own[server.name]] = server
        return filled
    if servers[0].local:
        filled[0], servers = servers[0], servers[1:]
    kept = _nearest_of_each_kind(servers)[: count - 1]
    filled[1 : 1 + len(kept)] = kept
    return filled


def _nearest_of_each_kind(servers: list[Candidate]) -> list[Candidate]:
    """The kinds take turns, so that a crowd of near helpers does not hide a distant base station."""
    seen: dict[str, int] = {}
    turns: list[list[Candidate]] = []
    for server in sorted(servers, key=_distance_m):
        kind = server.kind
        turn = seen[kind] = seen.get(kind, -1) + 1
        if turn == len(turns):
            turns.append([])
        turns[turn].append(server)
    return [server for each in turns for server in each]
