"""Plans for some or all of a round's tasks, and what they would cost."""

from collections.abc import Collection, Container
from itertools import product
from math import inf
from typing import Literal

from vecsim import Candidate, CentralPolicy, Controls, Decision, Estimate, Request
from vecsim_policies.joint.sqrt_shares import band_weight, cpu_weight
from vecsim_policies.rules import nearest

Control = Literal["server", "share", "power", "band", "cpu", "clock", "subchannel"]
Plan = dict[int, Controls]  # by the task's place in the round, in that order

USUAL_CONTROLS: tuple[Control, ...] = ("server", "share", "power", "band", "cpu", "subchannel")
_HEAVIEST = 0.5  # of the first weights, which leaves room to raise them
_SHARES, _POWERS, _CLOCKS = [each / 8 for each in range(1, 9)], [1, 0.3, 0.1, 0.03], [1, 0.7, 0.4, 0.2]
_MOST_KEPT = 256  # plans whose estimates are kept, as a search often comes back to the latest


class Planner:
    def __init__(self, policy: CentralPolicy, requests: list[Request], controls: Collection[Control]) -> None:
        self._policy, self.requests, self.controls = policy, requests, controls
        self._decisions: dict[tuple[int, Controls], Decision] = {}
        self._estimates: dict[tuple[tuple[int, Controls], ...], list[Estimate]] = {}
        self.options = self._options()  # of each task, with the weights of the closed form
        stays = {
            number: Controls(each.servers[0]) for number, each in enumerate(requests) if each.servers[0].local
        }
        self._local_s = self._latencies(stays)

    def decisions(self, plan: Plan) -> list[Decision]:
        return [self._decisions.get(each) or self._decide(*each) for each in plan.items()]

    def estimates(self, plan: Plan) -> dict[int, Estimate]:
        """As if these were the round's only tasks."""
        if (key := tuple(plan.items())) not in self._estimates:
            if len(self._estimates) == _MOST_KEPT:
                self._estimates.clear()
            self._estimates[key] = self._policy.estimates(
                [self.requests[each] for each in plan], self.decisions(plan)
            )
        return dict(zip(plan, self._estimates[key], strict=True))

    def cost(self, plan: Plan) -> float:
        return sum(each.cost for each in self.estimates(plan).values())

    def balanced(self, plan: Plan, splitting: Container[int]) -> Plan:
        """Those `splitting` offload the share at which both their parts end together, and others all."""
        whole = {
            number: each._replace(share=1.0) if each.share < 1 else each for number, each in plan.items()
        }
        for number, remote_s in self._latencies(whole).items():
            local_s, each = self._local_s.get(number, inf), whole[number]
            if number in splitting and is_offloaded(each) and 0 < local_s < inf and remote_s < inf:
                whole[number] = each._replace(share=local_s / (local_s + each.clock * remote_s))
        return whole

    def cheaper(self, number: int, option: Controls) -> list[Controls]:
        """A grid of lesser shares, powers and clocks, if a budget or a battery may rule out the full."""
        task, servers = self.requests[number]
        has_battery, offloads = servers[0].battery_j < inf, is_offloaded(option)
        if not (has_battery or task.budget < inf):
            return []
        shares = _SHARES if offloads and "share" in self.controls else [1.0]
        powers = _POWERS if has_battery and offloads and "power" in self.controls else [1.0]
        clocks = _CLOCKS if has_battery and "clock" in self.controls else [1.0]
        return [option._replace(share=s, power=p, clock=c) for s, p, c in product(shares, powers, clocks)]

    def _decide(self, number: int, controls: Controls) -> Decision:
        decision = self._decisions[number, controls] = controls.decision(self.requests[number])
        return decision

    def _latencies(self, plan: Plan) -> dict[int, float]:
        """From now on, and with no task dropped."""
        requests, now_s = [self.requests[number] for number in plan], self._policy.now_s
        if any(task.deadline_s < inf for task, _ in requests):
            patient = [Request(task._replace(deadline_s=inf), servers) for task, servers in requests]
            estimates = self._policy.estimates(patient, self.decisions(plan))
        else:
            estimates = list(self.estimates(plan).values())
        return {
            number: each.latency_s - (now_s - task.created_s)
            for number, each, (task, _) in zip(plan, estimates, requests, strict=True)
        }

    def _options(self) -> list[list[Controls]]:
        weighted = [
            [each for server in self._places(request) for each in self._at(request, server)]
            for request in self.requests
        ]
        offloaded = [each for options in weighted for each in options if is_offloaded(each)]
        band = _HEAVIEST / max((each.band for each in offloaded), default=1.0)
        cpu = _HEAVIEST / max((each.cpu for each in offloaded), default=1.0)
        return [
            [each._replace(band=each.band * band, cpu=each.cpu * cpu) for each in options]
            for options in weighted
        ]

    def _at(self, request: Request, server: Candidate) -> list[Controls]:
        band = band_weight(request.task, server) if "band" in self.controls else 1.0
        cpu = cpu_weight(request.task) if "cpu" in self.controls else 1.0
        named = (
            range(server.subchannels) if "subchannel" in self.controls and server.subchannels > 1 else [None]
        )
        return [Controls(server, band=band, cpu=cpu, subchannel=each) for each in named]

    def _places(self, request: Request) -> list[Candidate]:
        if "server" in self.controls:
            return request.servers
        server = nearest(request.servers)
        may_stay = "share" in self.controls
        return [each for each in request.servers if each is server or (may_stay and each.local)]


def is_offloaded(controls: Controls) -> bool:
    return not (controls.server and controls.server.local)


def is_better(cost: float, than: float) -> bool:
    """By more than rounding, so that a search ends."""
    return cost < than - 1e-9 * abs(cost)
