"""From a vehicle's controls to a decision that is always feasible. It is compiled with the engine."""

from math import inf
from typing import Any, Final

from vecsim.errors import PolicyError
from vecsim.formulas.scalar import affordable_cpu, payment
from vecsim.policy.types import Buffered, Candidate, Decline, Part, Request, Task

# With no power, clock or weight at all, a task would never end.
LEAST_LEVEL: Final = 0.01
# Of a reserved CPU or band. Rounds that divided what slow tasks leave would make ever thinner slices.
_LEAST_FREE: Final = 0.05
_LEAST_SHARE: Final = 1e-6


def decision_for(request: Request, controls: Any) -> Any:
    """Whatever the controls are, it keeps to the world's limits and the task's budget."""
    task, servers = request
    wanted, share, power, band, cpu, clock, subchannel, buffered = controls
    own = servers[0] if servers[0].local else None
    if task.budget < inf:
        servers = [
            each for each in servers if _most_share(task, each) >= (1.0 if own is None else _LEAST_SHARE)
        ]
    if not (servers := with_room(servers)):
        return Decline()
    server = _nearest(servers) if wanted is None else _same_as(wanted, servers)
    most = _most_share(task, server) if task.budget < inf else 1.0
    if buffered:
        return Buffered(server if most == 1 else servers[0])
    offloaded = 0.0 if server.local else 1.0 if own is None else min(most, clipped(share, 0.0))
    parts = []
    if own is not None and offloaded < 1:
        slower = clipped(clock, LEAST_LEVEL)
        parts.append(Part(own, 1 - offloaded, own.cpu_hz * slower if slower < 1 else None))
    if offloaded:
        weaker = clipped(power, LEAST_LEVEL)
        power_w = server.power_w * weaker if weaker < 1 and server.power_control else None
        named = (
            None if subchannel is None or server.subchannels == 1 else int(subchannel) % server.subchannels
        )
        cpu_weight, band_weight = clipped(cpu, LEAST_LEVEL), clipped(band, LEAST_LEVEL)
        parts.append(Part(server, offloaded, None, power_w, None, cpu_weight, band_weight, named))
    return parts


def with_room(servers: list[Candidate]) -> list[Candidate]:
    """Without those that are all but sold out. If that leaves none, it takes less room."""
    return _with_free(servers, _LEAST_FREE) or _with_free(servers, _LEAST_FREE**2)


def _with_free(servers: list[Candidate], least: float) -> list[Candidate]:
    return [each for each in servers if each.local or min(each.free_cpu, each.free_band) >= least]


def nearest_station(slots: list[Candidate | None]) -> str | None:
    servers = [each for each in slots if each is not None and not each.local]
    return _nearest(servers).station if servers else None


def clipped(given: Any, least: float) -> float:
    level = float(given)
    if level != level:
        raise PolicyError("an action must be made of numbers, and this has nan.")
    return least if level < least else 1.0 if level > 1 else level


def _most_share(task: Task, server: Candidate) -> float:
    """That the budget pays for. If it cannot pay for all, half of it is kept for a slice that has a price."""
    per_bit, per_hz = server.price_per_bit, server.price_per_hz
    if server.local or affordable_cpu(task.budget, task.input_bits, per_bit, per_hz) > 0:
        return 1.0
    if not task.budget:
        return 0.0
    return task.budget / (2 if per_hz else 1) / payment(task.input_bits, per_bit, 0.0, 0.0)


def _nearest(servers: list[Candidate]) -> Candidate:
    """The vehicle itself only if there is no other."""
    nearest, least_m = servers[0], inf
    for server in servers:
        if not server.local and (distance_m := server.distance_m) < least_m:
            nearest, least_m = server, distance_m
    return nearest


def _same_as(wanted: Candidate, servers: list[Candidate]) -> Candidate:
    """Among the candidates of this task. It takes the first if that server is closed to it."""
    name = wanted.name
    for server in servers:
        if server.name == name:
            return server
    return servers[0]
