"""The offloading game: each task takes what is cheapest for itself, until none wants to change."""

from vecsim import CentralPolicy, Decision, Request
from vecsim_policies.joint.plans import USUAL_CONTROLS, Control, Planner, is_better, is_offloaded
from vecsim_policies.joint.rivals import Rivals
from vecsim_policies.parameters import Count


class BestResponse(CentralPolicy):
    """Each task in turn picks its server and share. If it settles, that is a Nash equilibrium among them.

    Bands and CPUs are divided by the square-root rule, since a selfish player would take all.
    """

    def __init__(self, controls: tuple[Control, ...] = USUAL_CONTROLS, most_sweeps: Count = 20) -> None:
        self._controls, self._most_sweeps = controls, most_sweeps

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        planner = Planner(self, requests, self._controls)
        rivals = Rivals(planner)
        play(planner, rivals, self._most_sweeps)
        return planner.decisions(rivals.plan)


def play(planner: Planner, rivals: Rivals, most_sweeps: int) -> None:
    for _ in range(most_sweeps):
        if not sum(_respond(planner, rivals, number) for number in rivals.plan):
            return


def _respond(planner: Planner, rivals: Rivals, number: int) -> bool:
    """It weighs each place, whole and in a balanced split. Returns whether the task changed its choice."""
    changed = False
    for option in planner.options[number]:
        others, replies = rivals.around(number, option), [option, *planner.cheaper(number, option)]
        if "share" in planner.controls and is_offloaded(option):
            replies.append(planner.balanced(others | {number: option}, [number])[number])
        for reply in replies:
            cost, present = (
                planner.estimates(others | {number: each})[number].cost
                for each in (reply, rivals.plan[number])
            )
            if is_better(cost, present):
                rivals.adopt({number: reply})
                changed = True
    return changed
