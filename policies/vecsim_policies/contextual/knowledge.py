"""What one vehicle has learnt of each server and each kind of server, and the latency that it expects."""

from math import inf, sqrt
from typing import Final

from mypy_extensions import mypyc_attr

from vecsim import Outcome
from vecsim_policies.contextual.service import Features, KindFit, ServerFit
from vecsim_policies.contextual.waiting import WaitFit

_MEMORY: Final = 0.98  # of losses, for each decision
_STEP: Final = 0.05  # of a kind's running means
_QUEUE_STEP: Final = 0.2  # of a server's usual queue
_FORGET: Final = 500  # decisions without a result, after which a server counts as new
_KIND_STAY: Final = 30  # decisions without a result, after which the doubt about a kind counts double
_SHARED: Final = 9  # the weight of doubt about a kind, which pays off at all its servers


@mypyc_attr(serializable=True)
class Kind:
    def __init__(self) -> None:
        self.service: KindFit | None = None
        self.wait = WaitFit()
        self.results = self.out = 0  # attempts learnt from, and those that have not ended
        self.learnt = 0  # the decision at its last result
        self.stale_s = 0.0  # the longest that a broadcast has been seen to stand
        self.service_s = 0.0  # a running mean
        self.wait_error = 0.0  # and one of the wait's squared relative error
        self.most_cycles = 0.0  # of any task that it has run

    def learn_wait(self, service_s: float, queue_s: float, wait_s: float) -> None:
        self.results += 1
        step = max(1 / self.results, _STEP)
        self.service_s += step * (service_s - self.service_s)
        self.wait.learn(queue_s, self.service_s, wait_s)
        error_s = wait_s - self.wait.slope * queue_s - self.wait.base * self.service_s
        self.wait_error += step * ((error_s / (queue_s + self.service_s)) ** 2 - self.wait_error)


@mypyc_attr(serializable=True)
class Server:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.service: ServerFit | None = None
        self.out = 0
        self._usual_cycles = self._heard_cycles = self._heard_s = 0.0
        self._learnt = 0  # the decision at its last result
        self._forget_at = 0
        self._ended = self._loss = 0.0  # discounted attempts, and the cost per cycle of those lost

    def listen(self, queued_cycles: float, now_s: float) -> float:
        """Notes a broadcast, and gives the queue to expect: the staler it is, the nearer to the usual one."""
        kind = self.kind
        if queued_cycles != self._heard_cycles:
            self._heard_cycles, self._heard_s = queued_cycles, now_s
        elif queued_cycles:  # a live queue would have drained
            kind.stale_s = max(kind.stale_s, now_s - self._heard_s)
        self._usual_cycles += _QUEUE_STEP * (queued_cycles - self._usual_cycles)
        if not kind.stale_s:
            return queued_cycles
        trust = kind.service_s / (kind.service_s + kind.stale_s)
        return trust * queued_cycles + (1 - trust) * self._usual_cycles

    def latency_s(
        self, features: Features, queued_cycles: float, decision: int, exploration: float, jitter: float
    ) -> float:
        """An optimistic latency. `exploration` and `jitter` are in standard deviations."""
        kind = self.kind
        if kind.service is None:
            return inf if kind.out else 0.0
        if self.service is None or decision >= self._forget_at:
            self.service, self._forget_at = ServerFit(kind.service), decision + _FORGET
        service_s, per_cycle_s, own, shared = self.service.predict(features)
        wait_s = kind.wait.base * kind.service_s + kind.wait.slope * queued_cycles * max(per_cycle_s, 0.0)
        # Results of much smaller tasks do not settle the doubt about this one.
        learnt = kind.learnt if features[0] < 2 * kind.most_cycles else 0
        doubt_s = sqrt(own + shared * _SHARED * (1 + (decision - learnt) / _KIND_STAY))
        jitter_s = jitter * sqrt(kind.wait_error) * kind.service_s
        return max(service_s + max(wait_s, 0.0) - exploration * doubt_s + jitter_s, 0.0)

    def loss_per_cycle(self, decision: int) -> float:
        """The cost to expect from lost attempts."""
        if not self._loss:
            return 0.0
        fresh = _MEMORY ** (decision - self._learnt)
        return fresh * self._loss / (fresh * self._ended + 2)

    def send(self) -> None:
        self.out += 1
        self.kind.out += 1

    def learn(self, outcome: Outcome, features: Features, queued_cycles: float, decision: int) -> float:
        """Gives the seconds by which the result was surprisingly late, or 0."""
        kind = self.kind
        self.out -= 1
        kind.out -= 1
        keep = _MEMORY ** (decision - self._learnt)
        self._learnt = kind.learnt = decision
        self._forget_at = decision + _FORGET
        kind.most_cycles = max(kind.most_cycles, outcome.task.cycles)
        self._ended = keep * self._ended + 1
        self._loss = keep * self._loss + outcome.lost * outcome.cost / outcome.task.cycles
        seconds = outcome.latency_s - outcome.wait_s
        # A lost attempt only shows that the work takes longer than it lasted.
        least_s = (self.service.predict(features)[0] if self.service else inf) if outcome.lost else 0.0
        if seconds <= max(least_s, 0.0):
            return 0.0
        kind.service = kind.service or KindFit(features, seconds)
        fit = self.service = self.service or ServerFit(kind.service)
        late_s = fit.learn(features, seconds)
        if not late_s:
            kind.learn_wait(seconds, queued_cycles * max(fit.predict(features)[1], 0.0), outcome.wait_s)
        return late_s
