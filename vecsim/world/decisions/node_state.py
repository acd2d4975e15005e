"""A node as a process or a policy sees it."""

from __future__ import annotations

from vecsim.errors import PolicyError
from vecsim.world.decisions.actions import NodeActions
from vecsim.world.decisions.candidate import CandidateView, TasklessContext, Visibility
from vecsim.world.decisions.fleet import Fleet
from vecsim.world.nodes.node import Node


class Viewpoint:
    """What someone can know: the policy of one `vehicle`, or else a central policy or a process."""

    def __init__(
        self, fleet: Fleet, actions: NodeActions, visibility: Visibility, vehicle: Node | None
    ) -> None:
        self.fleet, self._actions, self._visibility, self._vehicle = fleet, actions, visibility, vehicle
        self.calendar = actions.calendar
        self._states: dict[Node, NodeState] = {}

    def state_of(self, node: Node) -> NodeState:
        if (state := self._states.get(node)) is None:
            state = self._states[node] = NodeState(node, self)
        return state

    def vehicles(self) -> dict[str, NodeState]:
        present, seen = self.fleet.present, self.in_sight()
        nodes = list(present) if seen is None else [node for node in seen if node in present]
        return {node.name: self.state_of(node) for node in nodes}

    def in_sight(self) -> list[Node] | None:
        """A vehicle's policy sees the vehicle and the servers that are its candidates. None is all nodes."""
        if self._vehicle is None or self._visibility.oracle:
            return None
        servers = [view._allocation.route.server for view in self._in_reach(self._vehicle)]
        return list(dict.fromkeys([self._vehicle, *servers]))

    def sees(self, node: Node) -> bool:
        return node is self._vehicle or (seen := self.in_sight()) is None or node in seen

    def knows_all_of(self, node: Node) -> bool:
        return self._visibility.oracle or node is self._vehicle

    def require(self, secret: str, attribute: str, node: Node) -> None:
        if not (node is self._vehicle or (self._vehicle is None and not node.serves)):
            self._visibility.require(secret, attribute)

    def require_insight(self, attribute: str, node: Node) -> None:
        if not (self._vehicle is None or self.knows_all_of(node)):
            raise PolicyError(f"a vehicle's policy cannot see the {attribute} of {node.name}.")

    def actions_on(self, node: Node) -> NodeActions:
        if self._vehicle is not None and node is not self._vehicle:
            raise PolicyError(
                f"a vehicle's policy acts only on {self._vehicle.name}, and not on {node.name}."
            )
        return self._actions

    def candidates(self, node: Node) -> list[CandidateView]:
        context = TasklessContext(self._visibility, None, self.calendar.now)
        return [CandidateView(view._allocation, context) for view in self._in_reach(node)]

    def _in_reach(self, node: Node) -> list[CandidateView]:
        if (agent := self.fleet.agents.get(node)) is None:
            raise PolicyError(f"{node.name} makes no tasks, so it has no servers.")
        return agent.finder.in_reach(self.calendar.now) if node.online else agent.finder.own


class NodeState:
    """The engine's `NodeView`."""

    def __init__(self, node: Node, viewpoint: Viewpoint) -> None:
        self._node, self._viewpoint = node, viewpoint
        self.name, self.kind = node.name, node.kind

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    @property
    def present(self) -> bool:
        return self._seen.present

    @property
    def x_m(self) -> float:
        return self._seen.track.position(self._now)[0]

    @property
    def y_m(self) -> float:
        return self._seen.track.position(self._now)[1]

    @property
    def queued_cycles(self) -> float:
        node = self._seen
        if node.broadcast is None or self._viewpoint.knows_all_of(node):
            return node.cpu.queued_cycles(self._now)
        return node.broadcast[0]

    @property
    def battery_j(self) -> float:
        return self._seen.charge_j(self._now)

    @property
    def cpu_hz(self) -> float:
        self._viewpoint.require("cpu", "cpu_hz", self._node)
        return self._seen.cpu.cpu_hz

    @property
    def max_cpu_hz(self) -> float:
        self._viewpoint.require("cpu", "max_cpu_hz", self._node)
        return self._seen.cpu_hz

    @property
    def capacitance(self) -> float:
        return self._seen.capacitance

    @property
    def power_w(self) -> float:
        return self._seen.power_w

    @property
    def unsent_bits(self) -> float:
        self._viewpoint.require_insight("unsent_bits", self._node)
        agent = self._viewpoint.fleet.agents.get(self._node)
        return 0.0 if agent is None else agent.unsent_bits(self._now)

    @property
    def servers(self) -> list[CandidateView]:
        self._viewpoint.require_insight("servers", self._node)
        return self._viewpoint.candidates(self._node)

    def set_clock(self, hz: object) -> None:
        actions = self._viewpoint.actions_on(self._node)
        self._viewpoint.require("cpu", "the speed that set_clock is limited to", self._node)
        actions.set_clock(self._node, hz)

    def set_power(self, w: object) -> None:
        self._viewpoint.actions_on(self._node).set_power(self._node, w)

    def set_band_share(self, share: object) -> None:
        self._viewpoint.actions_on(self._node).set_band_share(self._node, share)

    @property
    def _now(self) -> float:
        return self._viewpoint.calendar.now

    @property
    def _seen(self) -> Node:
        if not self._viewpoint.sees(self._node):
            raise PolicyError(
                f"{self.name} is out of the vehicle's reach. Ask `'{self.name}' in world.nodes` first."
            )
        return self._node
