"""What all environments share: a scenario that is read once, and its runs as episodes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding

from vecsim.errors import InputError, check_known
from vecsim.plug_ins.specs import PolicySpec
from vecsim.recording.recorder import Tables
from vecsim.rl.episode import Episode
from vecsim.study.plan import plan
from vecsim.study.run import rare_collections
from vecsim.world.progress import ProgressReporter
from vecsim.world.world import World

if TYPE_CHECKING:
    import pandas as pd

E = TypeVar("E", bound=Episode)


class BaseEnv(Generic[E]):
    _episode_class: Any  # it is called with a world's maker, and actions to replay

    def __init__(
        self, scenario: str | PathLike[str], overrides: Mapping[str, Any] | None, render_mode: None
    ) -> None:
        if render_mode is not None:
            # On a TypeError, Stable-Baselines3's make_vec_env tries again without it.
            raise TypeError("the environment does not render. Leave render_mode out.")
        self.render_mode: str | None = None
        study = plan(scenario, ["all-local"], overrides, runs=1, sweep={})
        self._scenario, self._inputs, self._spec = study.scenario, study.inputs, study.policies[0]
        self._seed: int | None = None
        self._run = -1
        self._episode: E | None = None
        self._tables: Tables = {}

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

    def _sample(self) -> World:
        """A world that has not begun, to learn the scenario's sizes from."""
        return World(self._scenario, self._inputs, self._spec, 0, ProgressReporter())

    def _decide_as(self, policy: Any, **parameters: Any) -> None:
        self._spec = PolicySpec("agent", policy, parameters, False)

    def _begin(self, seed: int | None, options: Mapping[str, Any] | None) -> E:
        """Starts the first run of a new seed, or the next run of the last. With neither, it draws a seed."""
        self._episode, self._tables = None, {}
        if seed is not None or self._seed is None:
            self._seed, self._run = seeding.np_random(seed)[1], -1
        run = (options or {}).get("run", self._run + 1)
        if not (isinstance(run, int | np.integer) and run >= 0):
            raise InputError(f"the option 'run' must be a whole number from 0, not {run!r}.")
        self._run = int(run)
        episode = self._play(regret=False)
        self._check_start(episode)
        self._episode = episode
        return episode

    def _check_start(self, episode: E) -> None:
        pass

    def _play(self, regret: bool, actions: Iterable[Any] = ()) -> E:
        scenario = self._scenario.model_copy(update={"seed": self._seed, "regret": regret})
        build = partial(World, scenario, self._inputs, self._spec, self._run, ProgressReporter())
        with rare_collections():
            episode: E = self._episode_class(build, actions)
        return episode

    def _running(self) -> E:
        if self._episode is None or self._episode.done:
            raise ResetNeeded("no episode is running. Call reset().")
        return self._episode
