"""Plans for one round, and what they would cost."""

from collections.abc import Collection, Sequence
from math import inf
from typing import Literal, NamedTuple

from vecsim import Candidate, CentralPolicy, Controls, Decision, Estimate, Request
from vecsim_policies.joint.sqrt_shares import band_weight, cpu_weight

Control = Literal["server", "share", "power", "band", "cpu", "clock"]
Plan = list[Controls]  # one for each request

USUAL_CONTROLS: tuple[Control, ...] = ("server", "share", "power", "band", "cpu")
_HEAVIEST = 0.5  # of the first weights, which leaves room to raise them


class Costed(NamedTuple):
    cost: float
    plan: Plan
    costs: list[float]  # of each task


class Planner:
    def __init__(self, policy: CentralPolicy, requests: list[Request], controls: Collection[Control]) -> None:
        self._policy, self._requests, self.controls = policy, requests, controls
        self._decisions: dict[tuple[int, Controls], Decision] = {}
        self._latest: tuple[Plan, list[Estimate]] = [], []  # a whole plan is often costed and then balanced
        self.options = self._options()  # of each task, with the weights of the closed form
        stays = [Controls(servers[0]) for _, servers in requests]
        self._local_s = [
            latency_s if servers[0].local else inf
            for latency_s, (_, servers) in zip(self._latencies(stays), requests, strict=True)
        ]

    def decisions(self, plan: Plan) -> list[Decision]:
        return [self._decisions.get(each) or self._decide(*each) for each in enumerate(plan)]

    def costed(self, plan: Plan) -> Costed:
        costs = [each.cost for each in self._estimates(plan)]
        return Costed(sum(costs), plan, costs)

    def balanced(self, plan: Plan, splits: Sequence[bool]) -> Plan:
        """Those that split offload the share at which both of their parts end together."""
        whole = [each._replace(share=1.0) if each.share < 1 else each for each in plan]
        if not any(splits):
            return whole
        return [
            each._replace(share=local_s / (local_s + each.clock * remote_s))
            if split and 0 < local_s < inf and remote_s < inf
            else each
            for each, split, local_s, remote_s in zip(
                whole, splits, self._local_s, self._latencies(whole), strict=True
            )
        ]

    def _decide(self, number: int, controls: Controls) -> Decision:
        decision = self._decisions[number, controls] = controls.decision(self._requests[number])
        return decision

    def _estimates(self, plan: Plan) -> list[Estimate]:
        if plan != self._latest[0]:
            self._latest = plan, self._policy.estimates(self._requests, self.decisions(plan))
        return self._latest[1]

    def _latencies(self, plan: Plan) -> list[float]:
        """From now on."""
        now_s, pairs = self._policy.now_s, zip(self._estimates(plan), self._requests, strict=True)
        return [each.latency_s - (now_s - task.created_s) for each, (task, _) in pairs]

    def _options(self) -> list[list[Controls]]:
        requests = self._requests
        cpus = [cpu_weight(task) if "cpu" in self.controls else 1.0 for task, _ in requests]
        bands = [
            {
                each: band_weight(task, each) if "band" in self.controls else 1.0
                for each in servers
                if not each.local
            }
            for task, servers in requests
        ]
        most_cpu, most_band = (
            max(cpus),
            max([weight for own in bands for weight in own.values()], default=1.0),
        )
        return [
            [
                Controls(
                    each, band=_HEAVIEST * own.get(each, 0.0) / most_band, cpu=_HEAVIEST * cpu / most_cpu
                )
                for each in self._places(request)
            ]
            for request, cpu, own in zip(requests, cpus, bands, strict=True)
        ]

    def _places(self, request: Request) -> list[Candidate]:
        if "server" in self.controls:
            return request.servers
        nearest = min(request.servers, key=lambda server: (server.local, server.distance_m))
        may_stay = "share" in self.controls
        return [each for each in request.servers if each is nearest or (may_stay and each.local)]


def replaced(plan: Plan, number: int, controls: Controls) -> Plan:
    return [*plan[:number], controls, *plan[number + 1 :]]


def is_offloaded(controls: Controls) -> bool:
    return not (controls.server and controls.server.local)


def is_better(cost: float, than: float) -> bool:
    """By more than rounding, so that a search ends."""
    return cost < than - 1e-9 * abs(cost)
