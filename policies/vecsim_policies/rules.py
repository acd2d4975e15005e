"""Baselines that follow a fixed rule."""

from collections.abc import Iterable
from typing import Literal

from vecsim import Candidate, Decision, Decline, Policy, Task
from vecsim_policies.draws import uniforms
from vecsim_policies.whole import WholeTask


class AllLocal(Policy):
    """Computes every task on the vehicle, and declines it if the vehicle has no CPU."""

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        return servers[0] if servers[0].local else Decline()


class Random(WholeTask):
    """Picks any candidate with equal chance."""

    def __init__(self) -> None:
        self._uniforms = uniforms(self.rng)

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        return servers[int(self._uniforms.next() * len(servers))]


class RoundRobin(WholeTask):
    """Takes the candidates in turn."""

    def __init__(self) -> None:
        # Vehicles that all started at the first server would move round together.
        self._turn = int(self.rng.integers(2**31))

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        self._turn += 1
        return servers[self._turn % len(servers)]


def nearest(servers: Iterable[Candidate]) -> Candidate:
    """The nearest server, or the vehicle itself if there is none."""
    return min(servers, key=lambda server: (server.local, server.distance_m))


class Nearest(WholeTask):
    """Offloads to the nearest server, and computes locally only if there is none."""

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        return nearest(servers)


class ShortestQueue(WholeTask):
    """Picks the candidate with the fewest queued cycles, and breaks ties at random."""

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        queues = [server.queued_cycles for server in servers]
        least = min(queues)
        tied = [server for server, queue in zip(servers, queues, strict=True) if queue == least]
        return tied[int(self.rng.random() * len(tied))]


class FixedKind(WholeTask):
    """Picks the nearest candidate of one `kind`, or else the vehicle, or else the nearest of any kind."""

    def __init__(self, kind: Literal["vehicle", "cdv", "pcrsu", "rsu", "bs", "cloud"]) -> None:
        self._kind = kind

    def choose(self, task: Task, servers: list[Candidate]) -> Candidate:
        return min(servers, key=lambda server: (server.kind != self._kind, server.distance_m))
