"""The joint optimum of each round, as far as a search finds it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from math import prod
from typing import Any

from vecsim import CentralPolicy, Controls, Decision, Request
from vecsim_policies.joint.plans import (
    USUAL_CONTROLS,
    Control,
    Costed,
    Plan,
    Planner,
    is_better,
    is_offloaded,
    replaced,
)
from vecsim_policies.parameters import Count

_FACTORS = (2.0, 1.25)  # by which a power, a clock or a weight is moved, coarse and then fine
_SHARE_STEPS = (0.1, 0.02)


class JointSearch(CentralPolicy):
    """Takes the servers with the least total cost for the round, and then refines the other controls.

    It weighs this round alone, so under load it is no lower bound.
    """

    def __init__(
        self,
        controls: tuple[Control, ...] = USUAL_CONTROLS,
        exhaustive_up_to: Count = 4096,
        most_sweeps: Count = 8,
    ) -> None:
        self._controls, self._exhaustive_up_to, self._most_sweeps = controls, exhaustive_up_to, most_sweeps

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        planner = Planner(self, requests, self._controls)
        search = _Search(planner, self._most_sweeps)
        if prod(map(len, planner.options)) <= self._exhaustive_up_to:
            search.try_all()
        search.refine()
        return planner.decisions(search.best.plan)


class _Search:
    def __init__(self, planner: Planner, most_sweeps: int) -> None:
        self._planner, self._most_sweeps, self._may_split = planner, most_sweeps, "share" in planner.controls
        self.best: Costed = planner.costed([options[0] for options in planner.options])

    def try_all(self) -> None:
        """Each assignment to servers, with whole tasks and with balanced splits."""
        for assignment in product(*self._planner.options):
            plan = list(assignment)
            self._offer(plan)
            if self._may_split:
                self._offer(self._planner.balanced(plan, [*map(is_offloaded, plan)]))

    def refine(self) -> None:
        """Changes one task at a time, for as long as that helps."""
        self._descend(self._placings)
        for factor in _FACTORS:
            self._descend(partial(self._tunings, factor=factor))
        self._descend(self._placings)
        for step in _SHARE_STEPS if self._may_split else ():
            self._descend(partial(self._shares, step=step))

    def _descend(self, moves: Callable[[int], Iterator[Plan]]) -> None:
        for _ in range(self._most_sweeps):
            improved = [self._offer(plan) for number in range(len(self.best.plan)) for plan in moves(number)]
            if not any(improved):
                return

    def _offer(self, plan: Plan) -> bool:
        if is_best := is_better((costed := self._planner.costed(plan)).cost, self.best.cost):
            self.best = costed
        return is_best

    def _placings(self, number: int) -> Iterator[Plan]:
        for option in self._planner.options[number]:
            for split in (False, True) if self._may_split and is_offloaded(option) else (False,):
                present = self.best.plan[number]
                yield self._with(number, present if option.server is present.server else option, split)

    def _tunings(self, number: int, factor: float) -> Iterator[Plan]:
        for name, by in product(self._planner.controls, (1 / factor, factor)):
            present = self.best.plan[number]
            if name in _levels(present) and (by < 1 or getattr(present, name) < 1):
                change: Any = {name: min(1.0, getattr(present, name) * by)}
                yield self._with(number, present._replace(**change), present.share < 1)

    def _shares(self, number: int, step: float) -> Iterator[Plan]:
        """Balanced parts are best only where nothing queues and energy is cheap."""
        for change in (-step, step) if is_offloaded(self.best.plan[number]) else ():
            present = self.best.plan[number]
            if (share := min(1.0, max(0.0, present.share + change))) != present.share:
                yield replaced(self.best.plan, number, present._replace(share=share))

    def _with(self, number: int, controls: Controls, split: bool) -> Plan:
        splits = [split if each == number else own.share < 1 for each, own in enumerate(self.best.plan)]
        return self._planner.balanced(replaced(self.best.plan, number, controls), splits)


def _levels(controls: Controls) -> list[str]:
    """Those that have an effect on this task."""
    own = ["clock"] if controls.share < 1 or not is_offloaded(controls) else []
    server = controls.server
    if server is None or server.local:
        return own
    return [*own, "band", *["power"] * server.power_control, *["cpu"] * (server.free_cpu_hz > 0)]
