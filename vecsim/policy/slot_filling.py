"""Which candidate goes in which slot. It is compiled with the engine."""

from math import inf
from operator import attrgetter
from typing import Final

from vecsim.policy.types import Candidate, Task

_distance_m: Final = attrgetter("distance_m")


def fill_slots(
    task: Task, servers: list[Candidate], count: int, own: dict[str, int]
) -> list[Candidate | None] | None:
    """With those that the budget and the battery allow, or None if they allow none."""
    if task.budget < inf or servers[0].battery_j < inf:
        servers = [server for server in servers if server.affordable]
        if not servers:
            return None
    return in_slots(servers, count, own)


def in_slots(servers: list[Candidate], count: int, own: dict[str, int]) -> list[Candidate | None]:
    """`own` is each server's slot, or empty if they do not keep one."""
    filled: list[Candidate | None] = [None] * count
    if own:
        for server in servers:
            filled[0 if server.local else own[server.name]] = server
        return filled
    if servers and servers[0].local:
        filled[0], servers = servers[0], servers[1:]
    kept = _nearest_of_each_kind(servers)[: count - 1]
    filled[1 : 1 + len(kept)] = kept
    return filled


def in_slot(filled: list[Candidate | None], slot: int) -> Candidate | None:
    """An empty slot stands for the first that is not."""
    if filled[slot] is not None:
        return filled[slot]
    for server in filled:
        if server is not None:
            return server
    return None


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
