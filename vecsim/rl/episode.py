"""One run of the world, paused at each decision."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, SupportsIndex

from vecsim.policy.observer import Observation
from vecsim.policy.slots import Filled, chosen
from vecsim.policy.types import Decline, Ending, Task
from vecsim.world.decisions.agent import Agent
from vecsim.world.decisions.candidate import CandidateView
from vecsim.world.tasks.job import Job
from vecsim.world.world import World


class Ended(NamedTuple):
    """A task that has ended, with the totals of its row in the `tasks` table."""

    task: Task
    decisions: list[int]  # the numbers of those that placed it: none if it had no candidate, more if retried
    latency_s: float
    energy_j: float
    payment: float
    cost: float
    reason: str | None  # why it failed


class Episode:
    """It takes the policy's place. While it is not `done`, `task` waits for a decision among `filled`."""

    task: Task
    filled: Filled
    observation: Observation
    _agent: Agent
    _job: Job
    _views: list[CandidateView]

    def __init__(self, build: Callable[..., World], actions: Iterable[int] = ()) -> None:
        self._build = build
        self.actions: list[int] = []  # so far; a decision's number is its place here
        self.done = False
        self._waiting: deque[tuple[Agent, Job]] = deque()
        self._decisions: dict[int, list[int]] = {}  # of each task that has not ended
        self._ended: list[Ended] = []
        self.world = build(self._ask, self._note_ending)
        self._advance()
        for action in actions:
            self.act(action)

    def __reduce__(self) -> tuple[Any, ...]:
        """A world holds generators and cannot be copied, so a copy plays the same actions in a new one."""
        return Episode, (self._build, self.actions)

    def _ask(self, agent: Agent, job: Job, now: float) -> None:
        self._waiting.append((agent, job))
        self.world.calendar.pause()

    def _note_ending(self, ending: Ending) -> None:
        task, latency_s, energy_j, payment, cost, reason = ending
        self._ended.append(
            Ended(task, self._decisions.pop(task.id, []), latency_s, energy_j, payment, cost, reason)
        )

    def act(self, action: SupportsIndex) -> tuple[bool, list[Ended]]:
        """Places the task and runs on. Returns whether the action was masked, and the tasks that ended."""
        server = chosen(self.filled, action)
        masked = self.filled[action] is None
        self._decisions.setdefault(self.task.id, []).append(len(self.actions))
        self.actions.append(int(action))
        self._agent.conclude(
            self._job, self._views, server, self._agent.wants_regret, self.world.calendar.now
        )
        self._advance()
        ended, self._ended = self._ended, []
        return masked, ended

    def _advance(self) -> None:
        """Runs until a decision is due or the run is over."""
        waiting, advance = self._waiting, self.world.advance
        while True:
            while not waiting:
                if not advance():
                    self.done = True
                    return
            if self._offer(*waiting.popleft()):
                return

    def _offer(self, agent: Agent, job: Job) -> bool:
        """Whether the job leaves anything to choose."""
        now = self.world.calendar.now
        self._agent, self._job, self._views, self.task = agent, job, agent.finder.find(job, now), job.task
        if not self._views:
            return False
        if (filled := agent.policy.slots.fill(job.task, self._views)) is None:
            agent.conclude(job, self._views, Decline(), False, now)
            return False
        self.filled, self.observation = filled, agent.policy.observer.observe(job.task, filled)
        return True
