"""One run of the world, paused at each decision."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, SupportsIndex

from vecsim.policy.observer import Observation
from vecsim.policy.slots import Filled, chosen
from vecsim.policy.types import Decision, Decline, Task
from vecsim.world.driver import Driver
from vecsim.world.job import Job
from vecsim.world.view import View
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
    """The world's driver. While it is not `done`, `task` waits for a decision among `filled`."""

    task: Task
    filled: Filled
    observation: Observation
    _job: Job
    _views: list[View]

    def __init__(self, build: Callable[[Driver], World], actions: Iterable[int] = ()) -> None:
        self._build = build
        self.actions: list[int] = []  # so far; a decision's number is its place here
        self.done = False
        self._waiting: deque[Job] = deque()
        self._decisions: dict[int, list[int]] = {}  # of each task that has not ended
        self._ended: list[Ended] = []
        self.world = build(self)
        self._regret = self.world.scenario.regret
        self._advance()
        for action in actions:
            self.act(action)

    def __reduce__(self) -> tuple[Any, ...]:
        """A world holds generators and cannot be copied, so a copy plays the same actions in a new one."""
        return Episode, (self._build, self.actions)

    def ask(self, job: Job, now: float) -> None:
        self._waiting.append(job)

    def ended(
        self, job: Job, now: float, energy_j: float, payment: float, cost: float, reason: str | None
    ) -> None:
        task = job.task
        decisions = self._decisions.pop(task.id, [])
        self._ended.append(Ended(task, decisions, now - task.created_s, energy_j, payment, cost, reason))

    def act(self, action: SupportsIndex) -> tuple[bool, list[Ended]]:
        """Places the task and runs on. Returns whether the action was masked, and the tasks that ended."""
        server = chosen(self.filled, action)
        masked = self.filled[action] is None
        self._decisions.setdefault(self.task.id, []).append(len(self.actions))
        self.actions.append(int(action))
        self._place(server)
        self._advance()
        ended, self._ended = self._ended, []
        return masked, ended

    def _advance(self) -> None:
        """Runs until a decision is due or the run is over."""
        world, waiting, step = self.world, self._waiting, self.world.clock.step
        while True:
            while not waiting:
                if world.over:
                    self.done = True
                    return
                step()
            if self._offer(waiting.popleft()):
                return

    def _offer(self, job: Job) -> bool:
        """Whether the job leaves the agent anything to choose."""
        agent = job.source.agent
        self._job, self._views, self.task = job, agent.offer(job, self.world.clock.now), job.task
        if not self._views:
            return False
        if (filled := agent.policy.slots.fill(job.task, self._views)) is None:
            self._place(Decline())
            return False
        self.filled, self.observation = filled, agent.policy.observer.observe(job.task, filled)
        return True

    def _place(self, decision: Decision) -> None:
        job, now = self._job, self.world.clock.now
        if self._regret:
            job.source.agent.judge(job, self._views, decision, now)
        job.source.agent.place(job, self._views, decision, now)
