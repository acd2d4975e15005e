"""What one vehicle has learnt of each server and each kind of server, and the latency that it expects."""

from math import inf, sqrt

from vecsim import Outcome
from vecsim_policies.contextual.service import Features, KindFit, ServerFit
from vecsim_policies.contextual.waiting import WaitFit

_MEMORY = 0.98  # for each decision
_STEP = 0.05  # of a kind's running means
_QUEUE_STEP = 0.2  # of a server's usual queue
_PATIENCE = 400  # decisions passed over, for each result up to four, until a server looks twice as fast
_STAY = 10  # decisions passed over until the doubt about a server's own speed counts double
_KIND_STAY = 30  # the same for a kind, counted from its last result
_SHARED = 9  # the weight of doubt about a kind, which pays off at all its servers


class Kind:
    def __init__(self) -> None:
        self.service: KindFit | None = None
        self.wait = WaitFit(slope=0.7, firmness=0.02)
        self.queues = False  # whether work has ever waited at one; if not, it may share the processor
        self.results = self.out = 0  # attempts learnt from, and those that have not ended
        self.learnt = 0  # the decision at its last result
        self.farthest_m = self.most_cycles = 0.0
        self.stale_s = 0.0  # the longest that a broadcast has been seen to stand
        self.service_s = self.usual_cycles = 0.0  # running means of the service time and the queue
        self.wait_error = 0.0  # and of the wait's squared relative error


class Server:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.service: ServerFit | None = None
        self.wait = WaitFit(slope=0.0, firmness=2.0)  # of what its kind's fit leaves over
        self.out = 0
        self.passed = 0  # decisions that passed it over since it was last chosen
        self.usual_cycles = kind.usual_cycles
        self.idle_s = 0.0  # when it was last heard to have no work
        self._busy = 0  # decisions that passed it over since then, or since it was chosen
        self._free_cycles: float | None = 0.0  # the longest queue met there, until work has to wait
        self._heard_cycles = self._heard_s = 0.0
        self._learnt = 0  # the decision at its last result
        self._ended = self._loss = 0.0  # discounted attempts, and the cost per cycle of those lost

    def listen(self, queued_cycles: float, now_s: float) -> float:
        """Notes a broadcast, and gives the queue to expect: the staler it is, the nearer to the usual one."""
        kind = self.kind
        self.passed += 1
        self._busy += 1
        if not queued_cycles:
            self.idle_s, self._busy = now_s, 0
        if queued_cycles != self._heard_cycles:
            self._heard_cycles, self._heard_s = queued_cycles, now_s
        elif queued_cycles:  # a live queue would have drained
            kind.stale_s = max(kind.stale_s, now_s - self._heard_s)
        self.usual_cycles += _QUEUE_STEP * (queued_cycles - self.usual_cycles)
        kind.usual_cycles += _STEP * (queued_cycles - kind.usual_cycles)
        if not kind.stale_s:
            return queued_cycles
        trust = kind.service_s / (kind.service_s + kind.stale_s)
        return trust * queued_cycles + (1 - trust) * self.usual_cycles

    def latency_s(
        self, features: Features, queued_cycles: float, decision: int, exploration: float, jitter: float
    ) -> float:
        """An optimistic latency. `exploration` and `jitter` are in standard deviations."""
        kind = self.kind
        if kind.service is None:
            return inf if kind.out else 0.0
        fit = self.service = self.service or ServerFit(kind.service)
        latency_s, per_cycle_s, own, shared = fit.predict(features)
        fresh = _MEMORY ** (decision - self._learnt)
        wait_s = (kind.wait.base + fresh * self.wait.base) * kind.service_s
        if queued_cycles and per_cycle_s > 0:
            if self._free_cycles is not None and not kind.stale_s:
                # It may have many cores, and more likely so if it is never idle.
                queued_cycles = max(queued_cycles - self._free_cycles, 0.0) / (1 + (self._busy / _STAY) ** 2)
            wait_s += (kind.wait.slope + fresh * self.wait.slope) * queued_cycles * per_cycle_s
        if wait_s > 0:
            latency_s += wait_s
        latency_s += jitter * sqrt(kind.wait_error) * kind.service_s
        if not self.out:  # a result that is on its way will answer the same question
            # Results of much smaller tasks do not settle the doubt about this one.
            learnt = kind.learnt if features[0] < 2 * kind.most_cycles else 0
            shared *= _SHARED * (1 + (decision - learnt) / _KIND_STAY)
            latency_s -= exploration * sqrt(own * (1 + self.passed / _STAY) + shared)
        if latency_s < 0:
            return 0.0
        return latency_s / (1 + self.passed / (_PATIENCE * (min(fit.results, 4) or 1)))

    def loss_per_cycle(self, decision: int) -> float:
        """The cost to expect from lost attempts."""
        if not self._loss:
            return 0.0
        fresh = _MEMORY ** (decision - self._learnt)
        return fresh * self._loss / (fresh * self._ended + 2)

    def refund(self, per_cycle: float) -> None:
        self._loss = max(self._loss - per_cycle, 0.0)

    def send(self) -> None:
        self.passed = self._busy = 0
        self.out += 1
        self.kind.out += 1

    def learn(
        self, outcome: Outcome, features: Features, queued_cycles: float, decision: int, held_up: bool
    ) -> bool:
        """Tells whether the result was surprisingly slow."""
        kind = self.kind
        self.out -= 1
        kind.out -= 1
        kind.learnt, kind.most_cycles = decision, max(kind.most_cycles, outcome.task.cycles)
        keep, self._learnt = _MEMORY ** (decision - self._learnt), decision
        self._ended = keep * self._ended + 1
        self._loss = keep * self._loss + outcome.lost * outcome.cost / outcome.task.cycles
        if outcome.wait_s > 0:
            kind.queues, self._free_cycles, features = True, None, (*features[:4], 0.0)
        elif self._free_cycles is not None and not outcome.lost:
            self._free_cycles = max(self._free_cycles, queued_cycles)
        seconds = outcome.latency_s - outcome.wait_s
        # A lost attempt only shows that the work takes longer than it lasted.
        least_s = (self.service.predict(features)[0] if self.service else inf) if outcome.lost else 0.0
        if seconds <= max(least_s, 0.0):
            return False
        kind.service = kind.service or KindFit(features, kind.farthest_m, seconds)
        fit = self.service = self.service or ServerFit(kind.service)
        if fit.learn(features, seconds, held_up):
            return True
        kind.results += 1
        step = max(1 / kind.results, _STEP)
        kind.service_s += step * (seconds - kind.service_s)
        self._learn_wait(queued_cycles * max(fit.predict(features)[1], 0.0), outcome.wait_s, keep, step)
        return False

    def _learn_wait(self, queue_s: float, wait_s: float, keep: float, step: float) -> None:
        kind = self.kind
        kind.wait.learn(queue_s, kind.service_s, wait_s, _MEMORY)
        error_s = wait_s - kind.wait.slope * queue_s - kind.wait.base * kind.service_s
        self.wait.learn(queue_s, kind.service_s, error_s, keep)
        kind.wait_error += step * ((error_s / (queue_s + kind.service_s)) ** 2 - kind.wait_error)
