"""Which tasks of a round affect each other, so that a search need not weigh them all at each move."""

from collections import defaultdict
from math import isclose

from vecsim import Controls
from vecsim_policies.joint.plans import Plan, Planner, is_offloaded


class Rivals:
    """Tasks meet at a vehicle, a station or a server. Where stations interfere, all of them do.

    It holds the `plan` that a search has come to, which starts with each task's first option.
    """

    def __init__(self, planner: Planner) -> None:
        self._planner, self._all_meet = planner, False
        self._all_meet = not all(map(self._adds_up, range(3)))
        self.plan: Plan = {number: options[0] for number, options in enumerate(planner.options)}
        self._users: dict[str, set[int]] = defaultdict(set)
        self.adopt(self.plan)

    def adopt(self, changes: Plan) -> None:
        for number, controls in changes.items():
            for node in self._nodes(number, self.plan[number]):
                self._users[node].discard(number)
            for node in self._nodes(number, controls):
                self._users[node].add(number)
            self.plan[number] = controls

    def around(self, number: int, option: Controls) -> Plan:
        """The part of the plan that it touches to move this task there."""
        nodes = self._nodes(number, self.plan[number]) | self._nodes(number, option)
        return {
            each: self.plan[each] for each in sorted({user for node in nodes for user in self._users[node]})
        }

    def groups(self, plan: Plan) -> list[Plan]:
        """Its parts that do not affect each other."""
        groups: list[tuple[set[str], list[int]]] = []
        for number, controls in plan.items():
            nodes, members = self._nodes(number, controls), [number]
            for met in [group for group in groups if group[0] & nodes]:
                groups.remove(met)
                nodes, members = nodes | met[0], members + met[1]
            groups.append((nodes, members))
        return [{number: plan[number] for number in sorted(members)} for _, members in groups]

    def _nodes(self, number: int, controls: Controls) -> set[str]:
        if self._all_meet or controls.server is None:
            return {""}
        return {self._planner.requests[number].task.vehicle, controls.server.station, controls.server.node}

    def _adds_up(self, turn: int) -> bool:
        """Whether the cost of a plan that spreads the tasks over their servers is the sum over its groups."""
        planner, plan = self._planner, {}
        for number, options in enumerate(planner.options):
            if servers := [*filter(is_offloaded, options)]:
                plan[number] = servers[(number * turn + turn // 2) % len(servers)]
        return isclose(planner.cost(plan), sum(map(planner.cost, self.groups(plan))))
