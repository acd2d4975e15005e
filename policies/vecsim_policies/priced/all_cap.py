"""The baseline that offloads all it can."""

from math import inf

from vecsim import formulas
from vecsim_policies.priced.round import (
    Allocation,
    Offer,
    PricedPolicy,
    User,
    clipped,
    lagrange_slices,
    quickest_offers,
)


class AllCap(PricedPolicy):
    """Sends every task whole to an access point, and buys the CPU that budget and capacity allow."""

    def allocate(self, users: list[User], latency_weight: float) -> Allocation:
        offers = quickest_offers(users)
        slices = lagrange_slices(users, offers, [1.0] * len(users))
        return [
            (offer, *_largest_share(user, offer, cpu_hz)) if offer else (None, 0.0, 0.0)
            for user, offer, cpu_hz in zip(users, offers, slices, strict=True)
        ]


def _largest_share(user: User, offer: Offer, cpu_hz: float) -> tuple[float, float]:
    """The slice comes before the bits, up to half the budget: a whole task on a sliver would never end."""
    task = user.task
    least_hz = min(cpu_hz, task.budget / 2 / offer.price_per_hz if offer.price_per_hz else inf)
    if (whole_hz := clipped(user, offer, 1.0, cpu_hz)) and (whole_hz >= least_hz or not user.own):
        return 1.0, whole_hz
    left = task.budget - formulas.payment(0.0, 0.0, least_hz, offer.price_per_hz)
    if not left:
        return 0.0, 0.0
    return min(1.0, left / formulas.payment(task.input_bits, offer.price_per_bit, 0.0, 0.0)), least_hz
