"""The exact solution of a round, as the yardstick for learners."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from math import inf, prod

import numpy as np
from numpy.typing import NDArray

from vecsim_policies.priced.round import Allocation, Offer, RoundPolicy, User, quickest_offers, round_cost

Floats = NDArray[np.float64]
Choice = Sequence[Offer | None]

_EXHAUSTIVE = 64  # ways to choose access points that are all tried
_MOST_MOVES = 128  # tried beyond that, each moving one vehicle
_NEGLIGIBLE = 1e-12  # a share this small is rounding


class OptimalSplit(RoundPolicy):
    """Solves each round exactly: shares, slices and, in small rounds, the choice of access points."""

    def allocate(self, users: list[User], latency_weight: float) -> Allocation:
        def solved(choice: Choice) -> tuple[float, Allocation]:
            allocation = _Problem(users, choice).solve(latency_weight)
            return round_cost(users, allocation, latency_weight), allocation

        options: list[Choice] = [[*user.offers] or [None] for user in users]
        if prod(map(len, options)) <= _EXHAUSTIVE:
            return min(map(solved, product(*options)), key=lambda solution: solution[0])[1]
        choice = quickest_offers(users)
        least, best = solved(choice)
        for position, offer in islice(_moves(options, best), _MOST_MOVES):
            if offer is not choice[position]:
                moved = [*choice[:position], offer, *choice[position + 1 :]]
                cost, allocation = solved(moved)
                if cost < least:
                    choice, least, best = moved, cost, allocation
        return best


def _moves(options: list[Choice], allocation: Allocation) -> Iterator[tuple[int, Offer | None]]:
    """Two passes over the users who have a choice, those with the largest slices first."""
    movable = [position for position, offers in enumerate(options) if len(offers) > 1]
    for position in 2 * sorted(movable, key=lambda position: -allocation[position][2]):
        for offer in options[position]:
            yield position, offer


class _Problem:
    """A round with each user's access point fixed. Arrays have a row per target time and a column per user.

    To finish by a target time, a user must send at least the share that it cannot compute itself, and
    then needs the slice that runs this share in the time that the transfer leaves.
    """

    def __init__(self, users: list[User], choice: Choice) -> None:
        def offered(name: str, default: float = 0.0) -> Floats:
            return np.array([getattr(offer, name) if offer else default for offer in choice])

        self._choice = choice
        self._bits, self._cycles, self._budget, self._local_delay_s, self._local_s, local_cost = np.array(
            [
                (u.task.input_bits, u.task.cycles, u.task.budget, u.delay_s, u.local_s, u.side_cost)
                for u in users
            ]
        ).T
        self._delay_s, self._transfer_s = offered("delay_s", inf), offered("transfer_s")
        self._bit_payment, self._hz_price = self._bits * offered("price_per_bit"), offered("price_per_hz")
        self._saving, self._hz_cost = local_cost - offered("side_cost"), offered("side_cost_per_hz")
        names = [offer.server.node if offer else "" for offer in choice]
        _, first, self._access_point = np.unique(names, return_index=True, return_inverse=True)
        self._free_hz = offered("free_hz")[first]
        self._members = np.eye(len(first))[self._access_point]

    def solve(self, latency_weight: float) -> Allocation:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            target = self._earliest()
            shares = self._least_shares(target)
            if self._saving.any() or self._hz_cost.any():
                target = self._cheapest(target, latency_weight)
                shares = self._thriftiest_shares(target)
            return list(
                zip(self._choice, shares[0].tolist(), self._slices(shares, target)[0].tolist(), strict=True)
            )

    def _least_shares(self, targets: Floats) -> Floats:
        spare_s = targets - self._local_delay_s
        shares = np.where(spare_s >= self._local_s, 0.0, np.clip(1 - spare_s / self._local_s, 0, 1))
        return np.where(shares < _NEGLIGIBLE, 0.0, shares)

    def _slices(self, shares: Floats, targets: Floats) -> Floats:
        left_s = targets - self._delay_s - shares * self._transfer_s
        return np.where(shares == 0, 0.0, np.where(left_s > 0, shares * self._cycles / left_s, inf))

    def _within_budget(self, shares: Floats, slices: Floats) -> NDArray[np.bool_]:
        payments = shares * self._bit_payment + slices * self._hz_price
        return np.where(slices < inf, payments <= self._budget, False)

    def _within_capacity(self, slices: Floats) -> NDArray[np.bool_]:
        """A column for each access point."""
        return np.asarray(np.minimum(slices, 1e300) @ self._members <= self._free_hz)

    def _earliest(self) -> Floats:
        """The least feasible target, by bisection: a later target never needs more."""

        def feasible(target_s: float) -> bool:
            targets = np.array([[target_s]])
            slices = self._slices(shares := self._least_shares(targets), targets)
            return bool(self._within_budget(shares, slices).all() and self._within_capacity(slices).all())

        early, late = 0.0, 1.0
        while late < inf and not feasible(late):
            early, late = late, 4 * late
        while late - early > 1e-12 * max(late, 1e-6):
            middle = (early + late) / 2
            early, late = (early, middle) if feasible(middle) else (middle, late)
        return np.array([[late]])

    def _cheapest(self, earliest: Floats, latency_weight: float) -> Floats:
        """The target with the least cost. That is not convex in the target, so a grid closes in on it."""
        low = earliest.item()
        # No wait can win back more than all the side cost that there is to save.
        at_stake = np.abs(self._saving) + self._hz_cost * self._free_hz[self._access_point]
        # If time costs nothing, the search ends far beyond the time it takes to offload everything.
        everything_s = (
            self._delay_s + self._transfer_s + self._cycles.sum() / self._free_hz[self._access_point]
        )
        horizon_s = 1000 * everything_s[everything_s < inf].max(initial=low)
        high = low + min(at_stake.mean() / np.float64(latency_weight), horizon_s)
        for _ in range(5):
            targets = np.geomspace(low, high, 25)[:, None]
            shares = self._thriftiest_shares(targets)
            side = self._hz_cost * self._slices(shares, targets) - self._saving * shares
            best = int(np.argmin(latency_weight * targets[:, 0] + side.mean(axis=1)))
            low, high = targets[max(best - 1, 0), 0], targets[min(best + 1, 24), 0]
        return targets[best : best + 1]

    def _thriftiest_shares(self, targets: Floats) -> Floats:
        """The shares with the least side cost. The problem is convex, so a shadow price on CPU solves it."""
        least = self._least_shares(targets)
        most = np.maximum(least, self._most_shares(targets))
        span_s = np.maximum(targets - self._delay_s, 0)
        # With instant transfers shares would leap from least to most, and no price would fill the capacity.
        transfer_s = np.maximum(self._transfer_s, 1e-6 * span_s)

        def shares_at(shadow_price: Floats) -> Floats:
            price = self._hz_cost + shadow_price[:, self._access_point]
            wanted = (span_s - np.sqrt(self._cycles * span_s * price / self._saving)) / transfer_s
            shares = np.fmin(np.fmax(np.where(self._saving > 0, wanted, 0.0), least), most)
            return np.where(shares < _NEGLIGIBLE, 0.0, shares)

        exponents = np.full((len(targets), len(self._free_hz)), -100.0)
        if not self._within_capacity(self._slices(shares_at(np.exp(exponents)), targets)).all():
            exponents[:] = 100.0
            for step in 200.0 / 2.0 ** np.arange(1, 45):
                fits = self._within_capacity(self._slices(shares_at(np.exp(exponents - step)), targets))
                exponents -= step * fits
        return shares_at(np.exp(exponents))

    def _most_shares(self, targets: Floats) -> Floats:
        """The largest share that the budget pays for with its slice: the lesser root of a quadratic."""
        span_s, bits, budget = np.maximum(targets - self._delay_s, 0), self._bit_payment, self._budget
        linear = bits * span_s + self._hz_price * self._cycles + budget * self._transfer_s
        root = np.sqrt(np.maximum(linear**2 - 4 * bits * self._transfer_s * budget * span_s, 0))
        # NaN, which fmin passes over, where the budget or the prices set no limit.
        return np.asarray(np.fmin(2 * budget * span_s / (linear + root) * (1 - _NEGLIGIBLE), span_s > 0))
