"""What both environments share: a scenario that is read once, and its runs as episodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Space

from vecsim.errors import InputError, suggest
from vecsim.policy.observer import Observer
from vecsim.policy.slots import Filled, SlotPolicy, Slots
from vecsim.policy.specs import PolicySpec
from vecsim.policy.types import Task
from vecsim.rl.episode import Ended, Episode
from vecsim.study.plan import plan
from vecsim.trace.recorder import Tables
from vecsim.world.gauge import Gauge
from vecsim.world.world import World

if TYPE_CHECKING:
    import pandas as pd

USUAL_SLOTS = 16


def negative_cost(ended: Ended) -> float:
    return -ended.cost


class BaseEnv:
    def __init__(
        self,
        scenario: str | PathLike[str] = "volatility",
        overrides: Mapping[str, Any] | None = None,
        slots: int | None = None,
        observer: type[Observer] = Observer,
        reward: Callable[[Ended], float] = negative_cost,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError("the environment does not render. Leave render_mode out.")
        self.render_mode: str | None = None
        study = plan(scenario, ["all-local"], overrides, runs=1, sweep={})
        self._scenario, self._inputs, self._reward = study.scenario, study.inputs, reward
        sample = World(self._scenario, self._inputs, study.policies[0], 0, Gauge())
        fitting = min(max(2, 1 + len(sample.candidate_names)), USUAL_SLOTS)
        self.slots = Slots(fitting if slots is None else slots).count
        self._vehicles = _vehicles(sample)
        self._spec = PolicySpec("agent", SlotPolicy, {"slots": self.slots, "observer": observer}, False)
        self._observer = observer(sample.cost)
        self._run = -1
        self._episode: Episode | None = None
        self._tables: Tables = {}

    @property
    def task(self) -> Task:
        """The task that waits for a decision."""
        return self._running().task

    @property
    def candidates(self) -> Filled:
        """Who is in each slot now, or None."""
        return self._running().filled.copy()

    def table(self, name: str = "tasks") -> pd.DataFrame:
        """One of the results' tables, for the episode that has just ended."""
        if self._episode is None or not self._episode.done:
            raise InputError("the tables are ready when the episode has ended, until the next reset().")
        if not self._tables:
            # Regret would slow every step of training, so only this replay works it out.
            replay = self._new_episode(self._scenario.regret)
            for action in self._episode.actions:
                replay.act(action)
            self._tables = replay.world.finish()
        if name not in self._tables:
            raise InputError(f"there is no table '{name}'. {suggest(name, self._tables)}")
        frame: pd.DataFrame = self._tables[name].to_pandas()
        return frame

    def _box(self) -> Space[Any]:
        observer = self._observer
        return Box(observer.low, observer.high, (observer.size(self.slots),), np.float32)

    def _begin(self, seed: int | None, options: Mapping[str, Any] | None) -> Episode:
        """Starts the first run of a new seed, or the next run of the last."""
        if seed is not None:
            self._scenario, self._run = self._scenario.model_copy(update={"seed": int(seed)}), -1
        self._run = int((options or {}).get("run", self._run + 1))
        self._episode, self._tables = None, {}
        episode = self._new_episode(regret=False)
        if episode.done:
            raise InputError(
                f"run {self._run} has no decision to make. Lengthen the duration, or put a server in reach."
            )
        if (shape := np.shape(episode.observation)) != (size := self._observer.size(self.slots),):
            raise InputError(f"the observer's size() is {size}, but it observed an array of shape {shape}.")
        self._episode, self._vehicles = episode, _vehicles(episode.world)
        return episode

    def _new_episode(self, regret: bool) -> Episode:
        scenario = self._scenario.model_copy(update={"regret": regret})
        return Episode(partial(World, scenario, self._inputs, self._spec, self._run, Gauge()))

    def _running(self) -> Episode:
        if self._episode is None or self._episode.done:
            raise ResetNeeded("no episode is running. Call reset().")
        return self._episode


def _vehicles(world: World) -> list[str]:
    return list(dict.fromkeys(vehicle for vehicle, _ in world.recorder.sources))
