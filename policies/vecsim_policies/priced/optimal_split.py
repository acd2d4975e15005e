"""The exact solution of a round, as the yardstick for learners."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product
from math import inf, prod
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from vecsim_policies.priced.round import Allocation, Offer, PricedPolicy, User, quickest_offers, round_cost

Floats = NDArray[np.float64]
Choice = Sequence[Offer | None]

_EXHAUSTIVE = 64  # ways to choose access points that are all tried
_MOST_MOVES = 128  # tried beyond that, each moving one vehicle
_NEGLIGIBLE = 1e-12  # a share this small is rounding
_GRIDS, _TARGETS = 5, 25  # each grid of target times spans two steps of the one before


class OptimalSplit(PricedPolicy):
    """Solves each round exactly: shares, slices and, in small rounds, the choice of access points."""

    def allocate(self, users: list[User], latency_weight: float) -> Allocation:
        cost = partial(round_cost, users, latency_weight=latency_weight)

        def best_of(*choices: Choice) -> Allocation:
            return min(_Problem(users, choices).solve(latency_weight), key=cost)

        options: list[Choice] = [[*user.offers] or [None] for user in users]
        if prod(map(len, options)) <= _EXHAUSTIVE:
            return best_of(*product(*options))
        best = best_of(quickest_offers(users))
        for position, offer in islice(_moves(options, best), _MOST_MOVES):
            choice = [taken for taken, _, _ in best]
            if offer is not choice[position]:
                choice[position] = offer
                best = min(best, best_of(choice), key=cost)
        return best


def _moves(options: list[Choice], allocation: Allocation) -> Iterator[tuple[int, Offer | None]]:
    """Two passes over the users who have a choice, those with the largest slices first."""
    movable = [position for position, offers in enumerate(options) if len(offers) > 1]
    for position in 2 * sorted(movable, key=lambda position: -allocation[position][2]):
        for offer in options[position]:
            yield position, offer


class _Problem:
    """A round under several choices of access points at once. Arrays go by choice, user and target time.

    To finish by a target time, a user must send at least the share that it cannot compute itself, and
    then needs the slice that runs this share in the time that the transfer leaves.
    """

    def __init__(self, users: list[User], choices: Sequence[Choice]) -> None:
        def own(name: str) -> Floats:
            return np.array(list(map(attrgetter(name), users)), float)[:, None]

        def offered(name: str, default: float | str = 0.0) -> Floats:
            read = attrgetter(name)
            return np.array([[read(each) if each else default for each in row] for row in choices])[..., None]

        self._choices = choices
        self._cycles, self._budget = own("task.cycles"), own("task.budget")
        self._local_delay_s, self._local_s = own("delay_s"), own("local_s")
        self._delay_s, self._transfer_s = offered("delay_s", inf), offered("transfer_s")
        self._bit_payment = own("task.input_bits") * offered("price_per_bit")
        self._hz_price, self._hz_cost = offered("price_per_hz"), offered("side_cost_per_hz")
        self._saving, self._free_hz = own("side_cost") - offered("side_cost"), offered("free_hz")
        nodes = offered("server.node", "")
        names, first = np.unique(nodes, return_index=True)
        self._capacity_hz = self._free_hz.ravel()[first, None]
        self._uses = (nodes == names).astype(float)  # by choice, user and access point

    def solve(self, latency_weight: float) -> Iterator[Allocation]:
        """The best allocation under each choice."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            targets = self._earliest()
            shares = self._least_shares(targets)
            if self._saving.any() or self._hz_cost.any():
                targets, shares = self._cheapest(targets, latency_weight)
            slices = self._slices(shares, targets)
        for columns in zip(self._choices, shares[..., 0].tolist(), slices[..., 0].tolist(), strict=True):
            yield list(zip(*columns, strict=True))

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
        """By choice, access point and target."""
        return np.asarray(self._uses.mT @ np.minimum(slices, 1e300) <= self._capacity_hz)

    def _feasible(self, targets: Floats) -> NDArray[np.bool_]:
        slices = self._slices(shares := self._least_shares(targets), targets)
        limits = np.concatenate([self._within_budget(shares, slices), self._within_capacity(slices)], axis=1)
        return np.asarray(limits.all(axis=1, keepdims=True))

    def _earliest(self) -> Floats:
        """The least feasible target of each choice, by bisection: a later target never needs more."""
        early: Floats = np.zeros((len(self._choices), 1, 1))
        late = early + 1
        while (too_early := (late < inf) & ~self._feasible(late)).any():
            early, late = np.where(too_early, late, early), np.where(too_early, 4 * late, late)
        while (wide := late - early > 1e-12 * np.maximum(late, 1e-6)).any():
            middle = np.where(wide, (early + late) / 2, late)
            feasible = self._feasible(middle)
            early, late = np.where(feasible, early, middle), np.where(feasible, middle, late)
        return late

    def _cheapest(self, earliest: Floats, latency_weight: float) -> tuple[Floats, Floats]:
        """The target with the least cost, and its shares. The cost is not convex, so a grid closes in."""
        low, high = earliest, earliest + self._longest_wait_s(earliest, latency_weight)
        for _ in range(_GRIDS):
            targets = np.geomspace(low[..., 0], high[..., 0], _TARGETS, axis=2)
            shares = self._thriftiest_shares(targets)
            side = self._hz_cost * self._slices(shares, targets) - self._saving * shares
            best = (latency_weight * targets + side.mean(axis=1, keepdims=True)).argmin(axis=2, keepdims=True)
            low, high = (np.take_along_axis(targets, (best + by).clip(0, _TARGETS - 1), 2) for by in (-1, 1))
        return np.take_along_axis(targets, best, 2), np.take_along_axis(shares, best, 2)

    def _longest_wait_s(self, earliest: Floats, latency_weight: float) -> Floats:
        """No wait can win back more than all the side cost that there is to save."""
        at_stake = (np.abs(self._saving) + self._hz_cost * self._free_hz).mean(axis=1, keepdims=True)
        # If time costs nothing, the search ends far beyond the time it takes to offload everything.
        everything_s = self._delay_s + self._transfer_s + self._cycles.sum() / self._free_hz
        slowest_s = everything_s.max(axis=1, keepdims=True, where=everything_s < inf, initial=0)
        return np.asarray(np.fmin(at_stake / latency_weight, 1000 * np.maximum(slowest_s, earliest)))

    def _thriftiest_shares(self, targets: Floats) -> Floats:
        """The shares with the least side cost. The problem is convex, so a shadow price on CPU solves it."""
        least = self._least_shares(targets)
        most = np.where(self._saving > 0, np.maximum(least, self._most_shares(targets)), least)
        span_s = np.maximum(targets - self._delay_s, 0)
        # With instant transfers shares would leap from least to most, and no price would fill the capacity.
        transfer_s = np.maximum(self._transfer_s, 1e-6 * span_s)
        cycle_seconds = self._cycles * span_s

        def shares_at(log_price: Floats) -> Floats:
            price = self._hz_cost + self._uses @ np.exp(log_price)
            wanted = (span_s - np.sqrt(cycle_seconds * price / self._saving)) / transfer_s
            shares = np.fmin(np.fmax(wanted, least), most)
            return np.where(shares < _NEGLIGIBLE, 0.0, shares)

        def fits(log_price: Floats) -> NDArray[np.bool_]:
            return self._within_capacity(self._slices(shares_at(log_price), targets))

        log_price = np.full((len(targets), len(self._capacity_hz), targets.shape[2]), -100.0)
        if not fits(log_price).all():
            log_price[:] = 100.0
            for step in 200.0 / 2.0 ** np.arange(1, 45):
                log_price -= step * fits(log_price - step)
        return shares_at(log_price)

    def _most_shares(self, targets: Floats) -> Floats:
        """The largest share that the budget pays for with its slice: the lesser root of a quadratic."""
        span_s, bits, budget = np.maximum(targets - self._delay_s, 0), self._bit_payment, self._budget
        linear = bits * span_s + self._hz_price * self._cycles + budget * self._transfer_s
        root = np.sqrt(np.maximum(linear**2 - 4 * bits * self._transfer_s * budget * span_s, 0))
        # NaN, which fmin passes over, where the budget or the prices set no limit.
        return np.asarray(np.fmin(2 * budget * span_s / (linear + root) * (1 - _NEGLIGIBLE), span_s > 0))
