"""The joint optimum of each round, as far as a search finds it."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from math import prod
from typing import Any

from vecsim import CentralPolicy, Controls, Decision, Request
from vecsim_policies.joint.best_response import play
from vecsim_policies.joint.plans import USUAL_CONTROLS, Control, Plan, Planner, is_better, is_offloaded
from vecsim_policies.joint.rivals import Rivals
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
        else:
            play(planner, search.rivals, self._most_sweeps)
        search.refine()
        return planner.decisions(search.rivals.plan)


class _Search:
    """Each move changes one task, and returns whether that lowered the total cost."""

    def __init__(self, planner: Planner, most_sweeps: int) -> None:
        self._planner, self._most_sweeps, self._may_split = planner, most_sweeps, "share" in planner.controls
        self.rivals = Rivals(planner)

    def try_all(self) -> None:
        """Each assignment to servers, with whole tasks and with balanced splits."""
        solve: Any = cache(self._whole_or_split)

        def solved(assignment: tuple[Controls, ...]) -> list[tuple[float, Plan]]:
            return [solve(*group.items()) for group in self.rivals.groups(dict(enumerate(assignment)))]

        best = min(
            map(solved, product(*self._planner.options)), key=lambda groups: sum(cost for cost, _ in groups)
        )
        for _, plan in best:
            self.rivals.adopt(plan)

    def refine(self) -> None:
        self._descend(self._place)
        for factor in _FACTORS:
            self._descend(partial(self._tune, factor=factor))
        self._descend(self._place)
        for step in _SHARE_STEPS if self._may_split else ():
            self._descend(partial(self._shift_share, step=step))

    def _whole_or_split(self, *group: tuple[int, Controls]) -> tuple[float, Plan]:
        plans = [whole := dict(group)]
        plans += [self._planner.balanced(whole, whole)] if self._may_split else []
        return min(((self._planner.cost(plan), plan) for plan in plans), key=lambda costed: costed[0])

    def _descend(self, move: Callable[[int], bool]) -> None:
        for _ in range(self._most_sweeps):
            if not sum(map(move, range(len(self._planner.requests)))):
                return

    def _place(self, number: int) -> bool:
        improved = False
        for option in self._planner.options[number]:
            for split in (False, True) if self._may_split and is_offloaded(option) else (False,):
                present = self.rivals.plan[number]
                stays = (option.server, option.subchannel) == (present.server, present.subchannel)
                improved |= self._try(number, present if stays else option, split)
            for cheaper in self._planner.cheaper(number, option):
                before = self.rivals.around(number, cheaper)
                improved |= self._adopt_if_better(before | {number: cheaper}, before)
        return improved

    def _tune(self, number: int, factor: float) -> bool:
        improved = False
        for name, by in product(self._planner.controls, (1 / factor, factor)):
            present = self.rivals.plan[number]
            if name in _levels(present) and (by < 1 or getattr(present, name) < 1):
                change: Any = {name: min(1.0, getattr(present, name) * by)}
                improved |= self._try(number, present._replace(**change), present.share < 1)
        return improved

    def _shift_share(self, number: int, step: float) -> bool:
        """Balanced parts are best only where nothing queues and energy is cheap."""
        present = self.rivals.plan[number]
        shares = [share for share in (present.share - step, min(1.0, present.share + step)) if share > 0]
        before = self.rivals.around(number, present)
        plans = [before | {number: present._replace(share=share)} for share in shares]
        return is_offloaded(present) and any(self._adopt_if_better(plan, before) for plan in plans)

    def _try(self, number: int, controls: Controls, split: bool) -> bool:
        """The splits around it are balanced again, as their servers' shares change."""
        before = self.rivals.around(number, controls)
        splitting = {each for each, own in before.items() if (split if each == number else own.share < 1)}
        return self._adopt_if_better(self._planner.balanced(before | {number: controls}, splitting), before)

    def _adopt_if_better(self, plan: Plan, before: Plan) -> bool:
        if improves := is_better(self._planner.cost(plan), self._planner.cost(before)):
            self.rivals.adopt(plan)
        return improves


def _levels(controls: Controls) -> list[str]:
    """Those that have an effect on this task."""
    own = ["clock"] if controls.share < 1 or not is_offloaded(controls) else []
    server = controls.server
    if server is None or server.local:
        return own
    return [*own, "band", *["power"] * server.power_control, *["cpu"] * (server.free_cpu_hz > 0)]
