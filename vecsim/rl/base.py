"""What both environments share: a scenario that is read once, and its runs as episodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.utils import seeding

from vecsim.errors import InputError, check_known
from vecsim.plug_ins.specs import PolicySpec
from vecsim.policy.observer import Observer
from vecsim.policy.slots import Filled, SlotPolicy, Slots
from vecsim.policy.types import Task
from vecsim.recording.recorder import Tables
from vecsim.rl.episode import Ended, Episode
from vecsim.study.plan import plan
from vecsim.world.progress import ProgressReporter
from vecsim.world.world import World

if TYPE_CHECKING:
    import pandas as pd

USUAL_SLOTS = 16


def negative_cost(ended: Ended) -> float:
    return -ended.cost


class BaseEnv(ABC):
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
            # On a TypeError, Stable-Baselines3's make_vec_env tries again without it.
            raise TypeError("the environment does not render. Leave render_mode out.")
        self.render_mode: str | None = None
        study = plan(scenario, ["all-local"], overrides, runs=1, sweep={})
        self._scenario, self._inputs, self._reward = study.scenario, study.inputs, reward
        sample = World(self._scenario, self._inputs, study.policies[0], 0, ProgressReporter())
        fitting = min(max(2, 1 + len(sample.candidate_names())), USUAL_SLOTS)
        self.slots = Slots(fitting if slots is None else slots).count
        self._spec = PolicySpec("agent", SlotPolicy, {"slots": self.slots, "observer": observer}, False)
        self._seed: int | None = None
        self._run = -1
        self._episode: Episode | None = None
        self._tables: Tables = {}
        seeing = observer(sample.cost)
        self._observations = Box(seeing.low, seeing.high, (seeing.size(self.slots),), np.float32)
        self._declare(sample)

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
            self._tables = self._play(self._scenario.regret, self._episode.actions).world.finish()
        check_known("table", name, list(self._tables))
        frame: pd.DataFrame = self._tables[name].to_pandas()
        return frame

    @abstractmethod
    def _declare(self, sample: World) -> None:
        """Sets the spaces, and whatever else must be known before the first reset."""

    def _begin(self, seed: int | None, options: Mapping[str, Any] | None) -> Episode:
        """Starts the first run of a new seed, or the next run of the last. With neither, it draws a seed."""
        self._episode, self._tables = None, {}
        if seed is not None or self._seed is None:
            self._seed, self._run = seeding.np_random(seed)[1], -1
        run = (options or {}).get("run", self._run + 1)
        if not (isinstance(run, int | np.integer) and run >= 0):
            raise InputError(f"the option 'run' must be a whole number from 0, not {run!r}.")
        self._run = int(run)
        episode = self._play(regret=False)
        if episode.done:
            raise InputError(
                f"run {self._run} has no decision to make. Lengthen the duration, or put a server in reach."
            )
        if (shape := np.shape(episode.observation)) != self._observations.shape:
            size = self._observations.shape[0]
            raise InputError(f"the observer's size() is {size}, but it observed an array of shape {shape}.")
        self._episode = episode
        return episode

    def _play(self, regret: bool, actions: Iterable[int] = ()) -> Episode:
        scenario = self._scenario.model_copy(update={"seed": self._seed, "regret": regret})
        return Episode(
            partial(World, scenario, self._inputs, self._spec, self._run, ProgressReporter()), actions
        )

    def _running(self) -> Episode:
        if self._episode is None or self._episode.done:
            raise ResetNeeded("no episode is running. Call reset().")
        return self._episode
