"""Errors that name the policy, the run and the moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from vecsim.errors import PolicyError
from vecsim.plug_ins.loading import describe
from vecsim.policy.types import Task


class PolicyFaults:
    def __init__(self, policy: str, run: int) -> None:
        self._policy, self._run = policy, run

    def at(self, when: str, error: Exception) -> PolicyError:
        return PolicyError(f"policy '{self._policy}' (run {self._run}, {when}): {describe(error)}")

    def about(self, task: Task, now: float, error: Exception) -> PolicyError:
        return self.at(f"{now:g} s, task {task.id} of {task.vehicle}", error)

    @contextmanager
    def caught(self, when: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self.at(when, error) from error
