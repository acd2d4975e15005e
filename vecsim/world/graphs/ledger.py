"""How steps end, and with the last of them their task."""

from vecsim.world.attempt import Attempt
from vecsim.world.clock import Alarm
from vecsim.world.graphs.attempts import Fetch, StepAttempt
from vecsim.world.job import Job, Retry
from vecsim.world.ledger import Ledger


class GraphLedger(Ledger):
    def delivered(self, attempt: Attempt) -> None:
        if isinstance(attempt, Fetch):
            attempt.consumer.fetched(attempt)
        elif isinstance(attempt, StepAttempt):
            attempt.add_fetches()
            job, whole = attempt.step, attempt.step.whole
            if job.source.agent.learns:
                self._teach(attempt)
            whole.open -= 1
            if whole.open:
                job.progress.ran(attempt)
            else:
                self._world.recorder.paths[whole.task.id] = attempt.path()
                self._close(whole, attempt)
        else:
            super().delivered(attempt)

    def lose(self, attempts: list[Attempt], reason: str, now: float) -> None:
        """A step is lost with any of the data that it waits for."""
        lost = dict.fromkeys(each for each in attempts if not isinstance(each, Fetch))
        for fetch in attempts:
            if isinstance(fetch, Fetch) and fetch.consumer not in lost:
                fetch.consumer.starved, lost[fetch.consumer] = True, None
        super().lose(list(lost), reason, now)

    def _resubmit(self, retry: Retry, alarm: Alarm) -> None:
        if not isinstance(lost := retry.avoid[-1], StepAttempt):
            super()._resubmit(retry, alarm)
        elif retry.whole.open:
            lost.step.progress.again(lost, lost.reason or "", alarm.due_s)

    def _record_parts(self, job: Job) -> tuple[float, float]:
        for number, each in enumerate(job.attempts):
            if isinstance(each, StepAttempt):
                self._world.recorder.steps[job.task.id, number] = each.step.name, each.stages()
        return super()._record_parts(job)
