"""What an observer, an actor and a reward are shown of a round, and what an actor answers."""

from typing import NamedTuple

from vecsim.policy.rounds.feasible import decision_for
from vecsim.policy.types import Candidate, Decision, NodeView, Request, WorldView


class Row(NamedTuple):
    """One vehicle in a round."""

    node: NodeView
    requests: list[Request]  # its tasks that wait for a decision, if any
    slots: list[Candidate | None]  # the vehicle itself, and then its servers. None is masked.


class Round(NamedTuple):
    """A round, as one agent sees it."""

    agent: str
    rows: list[Row | None]  # always as many. None is an empty row, or a vehicle of another agent.
    world: WorldView
    time_left: float  # as a share of the scenario's duration


class Controls(NamedTuple):
    """What one vehicle does with its tasks of a round. Each float is from 0 to 1."""

    server: Candidate | None = None  # one of its slots. None is the nearest server.
    share: float = 1.0  # that is offloaded
    power: float = 1.0  # of its greatest transmit power
    band: float = 1.0  # its weight in the division of the station's band
    cpu: float = 1.0  # its weight in the division of the server's CPU
    clock: float = 1.0  # of its own CPU's speed
    subchannel: int | None = None  # from 0. None is the least used.
    buffered: bool = False  # True decides `Buffered(server)`, and leaves the numbers unused

    def decision(self, request: Request) -> Decision:
        """For one task. It keeps to the world's limits and the task's budget, whatever the numbers are."""
        decision: Decision = decision_for(request, self)
        return decision
