"""A vehicle's side of a decision: who is in reach, what the policy says, and carrying that out."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any, Final

from vecsim.errors import PolicyError
from vecsim.policy.base import BasePolicy
from vecsim.policy.types import Decline, Outcome
from vecsim.world.arrears import Arrears
from vecsim.world.attempt import Attempt
from vecsim.world.link import Link
from vecsim.world.orders import PLAIN, Order, allow_for_retries, orders_for
from vecsim.world.reach import Reach
from vecsim.world.view import View

if TYPE_CHECKING:
    from vecsim.world.job import Job
    from vecsim.world.node import Node

_TIE: Final = 1e-10  # costs that differ by a smaller share differ by rounding alone
_new_tuple: Final = tuple.__new__  # skips the Python-level constructor of a NamedTuple


class Agent:
    def __init__(self, vehicle: Node, policy: Any) -> None:
        self.vehicle, self.policy = vehicle, policy
        self.world = vehicle.world
        self.reach = Reach(vehicle)
        self.arrears = Arrears(vehicle.cpu)
        self.learns = type(policy).learn is not BasePolicy.learn
        self._regret = self.world.scenario.regret
        self.ask: Callable[[Job, float], None] = self.world.driver.ask if self.world.driver else self.decide
        # Where a job goes to be decided. Whoever replaces this must later call `offer`, `judge` and `place`.
        self.submit = self.ask

    def decide(self, job: Job, now: float) -> None:
        """Asks the vehicle's own policy."""
        if views := self.reach.offer(job, now):
            try:
                decision = self.policy.decide(job.task, views[:])
            except Exception as error:
                raise self.fault(job, error) from error
            if self._regret:
                self.judge(job, views, decision, now)
            self.place(job, views, decision, now)

    def offer(self, job: Job, now: float) -> list[View]:
        """The job's candidates. With none, the task has failed."""
        return self.reach.offer(job, now)

    def judge(self, job: Job, views: list[View], decision: object, now: float) -> None:
        """Notes the regret of a task's first choice. It comes before `place`, which changes the state."""
        if job.avoid or isinstance(decision, Decline):
            return
        if job.has_rivals and any(view._link.divided for view in views):
            return  # what it would get at each candidate depends on what the others choose
        if type(decision) is View and decision in views:
            chosen = decision._link
        elif len(orders := self._orders(job, views, decision)) == 1 and orders[0][1].sets_nothing:
            chosen = orders[0][0]
        else:
            return  # it was chosen from more than the candidates
        best, least, own_cost = chosen, inf, inf
        for view in views:
            cost = (link := view._link).estimate(job, now)[3]
            if cost < least and (not link.limited or view.affordable):
                best, least = link, cost
            if link is chosen:
                own_cost = cost
        job.regret = own_cost - least if own_cost - least > _TIE * abs(own_cost) else 0.0
        job.best = (best if job.regret else chosen).server.index

    def place(self, job: Job, views: list[View], decision: object, now: float) -> None:
        if type(decision) is View and decision in views and not (link := decision._link).limited:
            Attempt(job, link, PLAIN, now)
        elif isinstance(decision, Decline):
            self.world.ledger.fail(job, "declined", now)
        else:
            orders = self._orders(job, views, decision)
            if any(order.open_cpu or order.open_band for _, order in orders):
                self.world.division.join(job, orders, now)
            else:
                self.carry_out(job, orders, now)

    def carry_out(self, job: Job, orders: list[tuple[Link, Order]], now: float) -> None:
        if battery := self.vehicle.battery:
            needed_j = sum(link.own_j(job.at(link), order, now) for link, order in orders)
            if not battery.covers(needed_j, now):
                self.world.ledger.fail(job, "battery_empty", now)
                return
        allow_for_retries(job.task, orders)
        job.whole.open += len(orders) - 1
        self._start(job, orders, now)

    def _start(self, job: Job, orders: list[tuple[Link, Order]], now: float) -> None:
        for link, order in orders:
            Attempt(job, link, order, now)

    def teach(self, attempt: Attempt, cost: float) -> None:
        link, job = attempt.chosen, attempt.job
        latency_s = attempt.ended_s - attempt.decided_s
        fields = (
            job.task, link.name, link.server.kind, attempt.share, latency_s, attempt.wait_s, attempt.energy_j,
            attempt.payment, cost, attempt.reason,
        )  # fmt: skip
        try:
            self.policy.learn(_new_tuple(Outcome, fields))
        except Exception as error:
            raise self.fault(job, error) from error

    def fault(self, job: Job, error: Exception) -> PolicyError:
        return self.world.fault(
            f"{self.world.clock.now:g} s, task {job.task.id} of {self.vehicle.name}", error
        )

    def _orders(self, job: Job, views: list[View], decision: object) -> list[tuple[Link, Order]]:
        try:
            return orders_for(job.task, views, decision)
        except PolicyError as error:
            raise self.fault(job, error) from None
