"""What the environments share whose step is one task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from vecsim.errors import InputError
from vecsim.policy.observer import Observer
from vecsim.policy.slots import Filled, SlotPolicy, Slots, fitting_slots
from vecsim.policy.types import Task
from vecsim.rl.base import BaseEnv
from vecsim.rl.episode import Ended
from vecsim.rl.rewards import negative_cost
from vecsim.rl.task_episode import TaskEpisode
from vecsim.world.world import World


class TaskEnv(BaseEnv[TaskEpisode], ABC):
    _episode_class = TaskEpisode

    def __init__(
        self,
        scenario: str | PathLike[str] = "volatility",
        overrides: Mapping[str, Any] | None = None,
        slots: int | None = None,
        observer: type[Observer] = Observer,
        reward: Callable[[Ended], float] = negative_cost,
        render_mode: None = None,
    ) -> None:
        super().__init__(scenario, overrides, render_mode)
        sample, self._reward = self._sample(), reward
        self.slots = Slots(fitting_slots(sample.candidate_names()) if slots is None else slots).count
        self._decide_as(SlotPolicy, slots=self.slots, observer=observer)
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

    @abstractmethod
    def _declare(self, sample: World) -> None:
        """Sets the spaces, and whatever else must be known before the first reset."""

    def _check_start(self, episode: TaskEpisode) -> None:
        if episode.done:
            raise InputError(
                f"run {self._run} has no decision to make. Lengthen the duration, or put a server in reach."
            )
        if (shape := np.shape(episode.observation)) != self._observations.shape:
            size = self._observations.shape[0]
            raise InputError(f"the observer's size() is {size}, but it observed an array of shape {shape}.")
