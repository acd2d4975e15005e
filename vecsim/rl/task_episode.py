"""An episode that pauses at each task."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import SupportsIndex

from vecsim.policy.observer import Observation
from vecsim.policy.slots import Filled, chosen
from vecsim.policy.types import Decline, Task
from vecsim.rl.episode import Ended, Episode
from vecsim.world.decisions.agent import Agent
from vecsim.world.decisions.candidate import CandidateView
from vecsim.world.tasks.job import Job
from vecsim.world.world import World


class TaskEpisode(Episode):
    """While it is not `done`, `task` waits for a decision among `filled`."""

    task: Task
    filled: Filled
    observation: Observation
    _agent: Agent
    _job: Job
    _views: list[CandidateView]

    def __init__(self, build: Callable[..., World], actions: Iterable[int] = ()) -> None:
        super().__init__(build)
        self._waiting: deque[tuple[Agent, Job]] = deque()
        self.world = build(self._ask, self._note_ending)
        self._advance()
        for action in actions:
            self.act(action)

    def _ask(self, agent: Agent, job: Job, now: float) -> None:
        self._waiting.append((agent, job))
        self.world.calendar.pause()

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
