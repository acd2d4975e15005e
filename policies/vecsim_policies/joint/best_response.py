"""The offloading game: each task takes what is cheapest for itself, until none wants to change."""

from collections.abc import Iterator

from vecsim import CentralPolicy, Decision, Request
from vecsim_policies.joint.plans import (
    USUAL_CONTROLS,
    Control,
    Costed,
    Planner,
    is_better,
    is_offloaded,
    replaced,
)
from vecsim_policies.parameters import Count


class BestResponse(CentralPolicy):
    """Each task in turn picks its server and share. If it settles, that is a Nash equilibrium among them.

    Bands and CPUs are divided by the square-root rule, since a selfish player would take all.
    """

    def __init__(self, controls: tuple[Control, ...] = USUAL_CONTROLS, most_sweeps: Count = 20) -> None:
        self._controls, self._most_sweeps = controls, most_sweeps

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        planner = Planner(self, requests, self._controls)
        present = planner.costed([options[0] for options in planner.options])
        for _ in range(self._most_sweeps):
            before = present
            for number in range(len(requests)):
                for reply in _replies(planner, present, number):
                    if is_better(reply.costs[number], present.costs[number]):
                        present = reply
            if present is before:
                break
        return planner.decisions(present.plan)


def _replies(planner: Planner, present: Costed, number: int) -> Iterator[Costed]:
    """At each place, whole and in a balanced split, while the others stay as they are."""
    for option in planner.options[number]:
        yield planner.costed(plan := replaced(present.plan, number, option))
        if "share" in planner.controls and is_offloaded(option):
            split = planner.balanced(plan, [each == number for each in range(len(plan))])[number]
            yield planner.costed(replaced(plan, number, split))
