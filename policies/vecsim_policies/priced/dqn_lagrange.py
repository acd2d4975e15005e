"""DQN+Lagrange: a deep Q-network adjusts the shares, and Lagrange multipliers divide the CPU."""

from __future__ import annotations

from functools import lru_cache
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from vecsim import InputError
from vecsim_policies.extras import require_torch
from vecsim_policies.parameters import Count, Discount, Positive, Share
from vecsim_policies.priced.round import (
    Allocation,
    PricedPolicy,
    User,
    clipped,
    evaluate,
    lagrange_slices,
    quickest_offers,
    round_cost,
)

if TYPE_CHECKING:
    from vecsim_policies.q_learner import Features, QLearner

State = tuple[int, ...]

_STATES_KEPT = 100_000


class Walk:
    """The paper's decision process for one round.

    A state holds each user's share, in steps, and then the access point of each user who has a choice.
    An action raises or lowers one share, or moves one of those users to its next access point.
    """

    def __init__(self, users: list[User], latency_weight: float, step: float) -> None:
        self._users, self._latency_weight = users, latency_weight
        self._top = round(1 / step)
        self._offers = quickest_offers(users)
        self._movers = [position for position, user in enumerate(users) if len(user.offers) > 1]
        self._lowest = [0 if user.own else self._top for user in users]
        self._highest = [self._top if user.offers else 0 for user in users]
        self._sizes = [self._top] * len(users) + [len(users[mover].offers) - 1 for mover in self._movers]
        taken = [users[mover].offers.index(offer) for mover in self._movers if (offer := self._offers[mover])]
        self.start: State = (*self._lowest, *taken)
        self.actions = 2 * len(users) + len(self._movers)
        self.cost = lru_cache(_STATES_KEPT)(self._cost)
        self.features = lru_cache(_STATES_KEPT)(self._features)

    def after(self, state: State, action: int) -> State:
        count = len(self._users)
        if action < count:
            position, value = action, min(state[action] + 1, self._highest[action])
        elif action < 2 * count:
            position, value = action - count, max(state[action - count] - 1, self._lowest[action - count])
        else:
            position, value = action - count, (state[action - count] + 1) % (self._sizes[action - count] + 1)
        return (*state[:position], value, *state[position + 1 :])

    def allocation(self, state: State) -> Allocation:
        users, offers = self._users, self._offers.copy()
        for mover, number in zip(self._movers, state[len(users) :], strict=True):
            offers[mover] = users[mover].offers[number]
        shares = [level / self._top for level in state[: len(users)]]
        slices = lagrange_slices(users, offers, shares)
        return [
            (offer, share, clipped(user, offer, share, cpu_hz) if offer else 0.0)
            for user, offer, share, cpu_hz in zip(users, offers, shares, slices, strict=True)
        ]

    def _features(self, state: State) -> Features:
        return np.array([2 * at / size - 1 for at, size in zip(state, self._sizes, strict=True)], np.float32)

    def _cost(self, state: State) -> float:
        return round_cost(self._users, self.allocation(state), self._latency_weight)


class DqnLagrange(PricedPolicy):
    """Trains a deep Q-network on each round to choose the shares, and buys CPU by the Lagrange rule."""

    writes = ("save",)

    def __init__(
        self,
        episodes: Annotated[int, Field(ge=0)] | None = None,
        steps: Count | None = None,
        step: Annotated[float, Field(ge=0.001, le=1)] = 0.02,
        greedy: Share = 0.7,
        discount: Discount = 0.5,
        learning_rate: Positive = 3e-3,
        reward: Positive = 1.0,
        idle_penalty: Annotated[float, Field(ge=0, lt=inf)] = 0.5,
        learn_every: Count = 50,
        copy_every: Count = 100,
        save: Path | None = None,
        load: Path | None = None,
    ) -> None:
        require_torch()
        self._episodes = 0 if load and episodes is None else episodes
        self._steps, self._step, self._greedy = steps, step, greedy
        self._rewards = reward, idle_penalty
        self._learning = discount, learning_rate, learn_every, copy_every
        self._learners: dict[tuple[int, int], QLearner] = {}
        self._rounds = 0
        self._trained: dict[str, object] = {}  # as each round left it, if they are to be saved
        file = f"run-{self.run}.pt"
        self._save = save and save / file
        self._load = load / file if load and load.is_dir() else load
        if save and any(each.is_file() for each in (save, *save.parents)):
            raise InputError(f"{save} cannot be made a folder, as a file is in the way.")
        if self._load and not self._load.is_file():
            raise InputError(f"there is no saved network {self._load}.")

    def allocate(self, users: list[User], latency_weight: float) -> Allocation:
        from vecsim_policies.q_learner import one_thread

        # Not in __init__, which also checks a study that is resumed, and has saved its finished runs.
        if self._save and self._save.exists():
            raise InputError(f"{self._save} exists, and would be overwritten. Move it, or save elsewhere.")
        walk = Walk(users, latency_weight, self._step)
        if not any(user.offers for user in users):
            return walk.allocation(walk.start)
        episodes = min(max(30, 10 * len(users)), 100) if self._episodes is None else self._episodes
        with one_thread():
            learner = self._learner(walk)
            for episode in range(episodes + 1):
                if episode:
                    self._train(learner, walk, self._steps or 600 * len(users))
                    self.progress(episode / episodes)
                allocation = walk.allocation(_rollout(learner, walk))
                self.log("system_latency_s", evaluate(users, allocation)[0], step=episode)
        if self._save:
            self._trained[self._name(walk)] = learner.snapshot()
        self._rounds += 1
        return allocation

    def finish(self) -> None:
        if self._save:
            from vecsim_policies.q_learner import save_networks

            save_networks(self._trained, self._save)

    def _name(self, walk: Walk) -> str:
        return f"{len(walk.start)} inputs and {walk.actions} actions for round {self._rounds}"

    def _learner(self, walk: Walk) -> QLearner:
        """Rounds of the same shape share a network, but not the experience, which belongs to one round."""
        from vecsim_policies.q_learner import QLearner

        shape = len(walk.start), walk.actions
        if shape not in self._learners:
            self._learners[shape] = QLearner(len(walk.start), walk.actions, self.rng, *self._learning)
        if self._load:
            self._learners[shape].load(self._load, self._name(walk))
        self._learners[shape].forget()
        return self._learners[shape]

    def _train(self, learner: QLearner, walk: Walk, steps: int) -> None:
        reward, idle_penalty = self._rewards
        explores = (self.rng.random(steps) >= self._greedy).tolist()
        random_actions = self.rng.integers(walk.actions, size=steps).tolist()
        state = walk.start
        for explore, random_action in zip(explores, random_actions, strict=True):
            features = walk.features(state)
            action = random_action if explore else learner.best_action(features)
            following = walk.after(state, action)
            before, after = walk.cost(state), walk.cost(following)
            earned = reward if after < before else -reward if after > before else -idle_penalty
            learner.remember(features, action, earned, walk.features(following))
            state = following


def _rollout(learner: QLearner, walk: Walk) -> State:
    """Follows the network alone. With no action to stop, it ends in a cycle, so its best state counts."""
    path, state = {}, walk.start
    while state not in path:
        path[state] = walk.cost(state)
        state = walk.after(state, learner.best_action(walk.features(state)))
    return min(path, key=path.__getitem__)
