"""One round of the priced study as a small optimisation problem."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt

from vecsim import Candidate, CentralPolicy, Decision, Decline, Part, Request, Task, formulas


@dataclass(frozen=True, slots=True)
class Offer:
    """What one access point offers to one task. Times and costs are for the whole task."""

    server: Candidate
    free_hz: float
    price_per_bit: float
    price_per_hz: float
    delay_s: float  # time that passes whatever the share: the wait for this round, and the backhaul
    transfer_s: float
    side_cost: float  # cost other than latency: energy, and the payment for bits
    side_cost_per_hz: float


@dataclass(frozen=True, slots=True)
class User:
    """One task, its own vehicle, and the offers that it can take."""

    task: Task
    own: Candidate | None
    delay_s: float  # the wait for this round, and for its own CPU
    local_s: float
    side_cost: float
    offers: list[Offer]


Allocation = list[tuple[Offer | None, float, float]]  # for each user: where, the share sent, and the slice


class PricedPolicy(CentralPolicy):
    """Minimises the cost of a round: its system latency, plus the mean cost of its energy and payments."""

    needs = ("reserved", "rate")

    @abstractmethod
    def allocate(self, users: list[User], latency_weight: float) -> Allocation: ...

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        everyone = [self._user(*request) for request in requests]
        users = [user for user in everyone if user.own or user.offers]
        latency_weight = self._side(requests[0].task, latency_s=1.0)
        allocation = iter(self.allocate(users, latency_weight) if users else [])
        return [
            _parts(user, *next(allocation)) if user.own or user.offers else Decline() for user in everyone
        ]

    def _user(self, task: Task, servers: list[Candidate]) -> User:
        waited_s = self.now_s - task.created_s
        offers = [
            self._offer(task, server, waited_s)
            for server in servers
            if server.free_cpu_hz and server.rate_bps
        ]
        if not servers[0].local:
            return User(task, None, 0.0, inf, 0.0, [offer for offer in offers if offer.server.affordable])
        own = servers[0]
        delay_s = waited_s + formulas.compute_time(own.queued_cycles, own.cpu_hz)
        local_s = formulas.compute_time(task.cycles, own.cpu_hz)
        return User(task, own, delay_s, local_s, self._side(task, energy_j=own.energy_j), offers)

    def _offer(self, task: Task, server: Candidate, waited_s: float) -> Offer:
        transfer_s = formulas.transfer_time(task.input_bits, server.rate_bps)
        if task.output_bits:
            transfer_s += formulas.transfer_time(task.output_bits, server.downlink_bps)
        per_bit, per_hz = server.price_per_bit, server.price_per_hz
        for_bits = formulas.payment(task.input_bits, per_bit, 0.0, 0.0)
        side_costs = self._side(task, 0.0, server.energy_j, for_bits), self._side(task, payment=1.0) * per_hz
        return Offer(
            server, server.free_cpu_hz, per_bit, per_hz, waited_s + server.backhaul_s, transfer_s, *side_costs
        )

    def _side(self, task: Task, latency_s: float = 0.0, energy_j: float = 0.0, payment: float = 0.0) -> float:
        return self.cost(task, latency_s, energy_j, payment) - self.cost(task, 0.0, 0.0, 0.0)


def _parts(user: User, offer: Offer | None, share: float, cpu_hz: float) -> Decision:
    sent = [Part(offer.server, share, cpu_hz)] if offer and share else []
    return [Part(user.own, 1 - share), *sent] if user.own else sent


def quickest_offers(users: list[User]) -> list[Offer | None]:
    """Each user in turn takes the access point that is quickest when shared with its earlier takers."""
    takers: Counter[str] = Counter()
    chosen: list[Offer | None] = []
    for user in users:
        times = [
            _offloaded_s(user, offer, 1.0, offer.free_hz / (1 + takers[offer.server.node]))
            for offer in user.offers
        ]
        chosen.append(offer := user.offers[times.index(min(times))] if times else None)
        if offer:
            takers[offer.server.node] += 1
    return chosen


def lagrange_slices(
    users: list[User], offers: Sequence[Offer | None], shares: Sequence[float]
) -> list[float]:
    """Eq. 20 and 21: each access point divides its free CPU by the square root of the work sent to it."""
    roots = [sqrt(user.task.cycles * share) for user, share in zip(users, shares, strict=True)]
    totals: dict[str, float] = {}
    for offer, root in zip(offers, roots, strict=True):
        if offer:
            totals[offer.server.node] = totals.get(offer.server.node, 0.0) + root
    return [
        offer.free_hz * root / totals[offer.server.node] if offer and root else 0.0
        for offer, root in zip(offers, roots, strict=True)
    ]


def clipped(user: User, offer: Offer, share: float, cpu_hz: float) -> float:
    """Eq. 24: the slice, cut to what the budget leaves after the bits."""
    task = user.task
    most_hz = formulas.affordable_cpu(
        task.budget, task.input_bits * share, offer.price_per_bit, offer.price_per_hz
    )
    return min(cpu_hz, most_hz)


def evaluate(users: list[User], allocation: Allocation) -> tuple[float, float]:
    """The round's system latency, inf if a share has no CPU; and its mean side cost."""
    latency_s = side_cost = 0.0
    for user, (offer, share, cpu_hz) in zip(users, allocation, strict=True):
        if share < 1:
            latency_s = max(latency_s, user.delay_s + (1 - share) * user.local_s)
            side_cost += (1 - share) * user.side_cost
        if offer and share:
            latency_s = max(latency_s, _offloaded_s(user, offer, share, cpu_hz) if cpu_hz else inf)
            side_cost += share * offer.side_cost + cpu_hz * offer.side_cost_per_hz
    return latency_s, side_cost / len(users)


def round_cost(users: list[User], allocation: Allocation, latency_weight: float) -> float:
    latency_s, side_cost = evaluate(users, allocation)
    return latency_weight * latency_s + side_cost if latency_s < inf else inf


def _offloaded_s(user: User, offer: Offer, share: float, cpu_hz: float) -> float:
    return offer.delay_s + share * offer.transfer_s + formulas.compute_time(share * user.task.cycles, cpu_hz)
