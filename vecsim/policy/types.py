"""What a policy is shown, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from networkx import DiGraph
    from simpy import Event


@dataclass(frozen=True, slots=True, eq=False)  # hashed by identity, so that a task can be a key
class Step:
    """Where a step stands in its task graph."""

    name: str
    graph: DiGraph[str]  # nodes have cycles, input_bits and output_bits, and edges have bits
    placed: Mapping[str, str]  # the candidate that each step so far went to; of a split, its largest part
    # The time to move bits from one of this decision's candidates to another. None is the vehicle.
    transfer_s: Callable[[float, Candidate | None, Candidate | None], float]


class Task(NamedTuple):
    """A task to place. When only a share of one was lost, the sizes are that share's."""

    id: int
    task_class: str
    vehicle: str
    created_s: float
    input_bits: float
    output_bits: float
    cycles: float
    deadline_s: float  # the longest latency that is on time; inf if there is no deadline
    budget: float  # the most that may be paid for it; inf if there is no limit
    attempt: int  # 1, and one more each time that it is placed again
    priority: int = 0
    step: Step | None = None  # for a step of a task graph; the sizes are then the step's


class Estimate(NamedTuple):
    """What the task would take at a candidate if the true state stayed as it is now."""

    latency_s: float
    energy_j: float
    payment: float
    cost: float


class Candidate(Protocol):
    """A place where the task can run. Read it while deciding: its values follow the world."""

    @property
    def name(self) -> str:
        """The server's name, or "SERVER via STATION" if the way there is over the backhaul."""

    @property
    def node(self) -> str:
        """The server's name alone, which is the same for every route to it."""

    @property
    def station(self) -> str:
        """The node at the other end of the radio link: the server, or else where the backhaul begins."""

    @property
    def kind(self) -> str: ...

    @property
    def local(self) -> bool:
        """Whether this is the vehicle itself."""

    @property
    def distance_m(self) -> float: ...

    @property
    def x_m(self) -> float:
        """Where it is; over the backhaul, where its station is. `y_m` is the other coordinate."""

    @property
    def y_m(self) -> float: ...

    @property
    def queued_cycles(self) -> float:
        """Work waiting or left to run there, at the last broadcast."""

    @property
    def energy_j(self) -> float:
        """The energy that the whole task would take there."""

    @property
    def energy_backlog_j(self) -> float:
        """How far the place is over its power budget, at the last broadcast."""

    @property
    def price_per_bit(self) -> float: ...

    @property
    def price_per_hz(self) -> float: ...

    @property
    def free_cpu_hz(self) -> float:
        """What a server that sells slices has left to sell. It is 0 at any other place."""

    @property
    def free_cpu(self) -> float:
        """That as a share of all that it sells; 1 at any other place."""

    @property
    def payment(self) -> float:
        """What the whole task would pay there, with the largest slice that is free and within budget."""

    @property
    def affordable(self) -> bool:
        """Whether the budget and the battery allow the whole task to run there."""

    @property
    def battery_j(self) -> float:
        """The charge of the task's own vehicle, the same at every candidate; inf if it has no battery."""

    @property
    def power_w(self) -> float:
        """The vehicle's greatest transmit power."""

    @property
    def power_control(self) -> bool:
        """Whether an upload's power can be set. It cannot where the rate is fixed."""

    @property
    def subchannels(self) -> int:
        """How many its station has, or 1. `snr`, `bandwidth_hz` and the rates are those of one."""

    @property
    def free_band(self) -> float:
        """The share of a reserved band that is left; 1 for any other."""

    @property
    def gain(self) -> float:
        """The link's power gain, with fading. Needs `reveal = ["gain"]`, as do `snr` and `bandwidth_hz`."""

    @property
    def snr(self) -> float:
        """Of the uplink at full power over the whole band, as a plain ratio."""

    @property
    def bandwidth_hz(self) -> float: ...

    @property
    def time_in_range_s(self) -> float:
        """Until either end leaves or they move out of range. Needs `reveal = ["time_in_range"]`."""

    @property
    def backhaul_s(self) -> float:
        """The round trip behind the radio. Needs `reveal = ["rate"]`."""

    @property
    def downlink_bps(self) -> float:
        """Needs `reveal = ["rate"]`."""

    @property
    def rate_bps(self) -> float:
        """The uplink's rate, inf for the vehicle itself. Needs `reveal = ["rate"]`."""

    @property
    def cpu_hz(self) -> float:
        """The speed of one core. Needs `reveal = ["cpu"]`, except for the vehicle itself."""

    def estimate(self) -> Estimate:
        """The truth. Only a policy that sets `oracle = True` may ask."""


@dataclass(frozen=True, slots=True)
class Part:
    """A share of a task, and where it runs."""

    server: Candidate
    share: float = 1.0
    cpu_hz: float | None = None  # the slice to reserve at a server, or the vehicle's own clock
    power_w: float | None = None  # to upload with
    band_share: float | None = None  # of a reserved band
    # The parts of a round that name no slice, or no share of a band, divide what is free by these.
    cpu_weight: float = 1.0
    band_weight: float = 1.0
    subchannel: int | None = None  # of its station, from 0. None is the least used when it is sent.


@dataclass(frozen=True, slots=True)
class Decline:
    """The decision not to run a task. It fails, and is charged as any failed task is."""


@dataclass(frozen=True, slots=True)
class Buffered:
    """The task joins its vehicle's buffer, which its CPU and its uplink to this server drain together."""

    server: Candidate


Decision = Candidate | Part | Sequence[Part] | Buffered | Decline


class Request(NamedTuple):
    """One task of a central policy's batch."""

    task: Task
    servers: list[Candidate]


class Outcome(NamedTuple):
    """How one attempt at one server ended."""

    task: Task
    server: str
    kind: str
    share: float  # of `task`
    latency_s: float  # from the decision to the result, or to the loss
    wait_s: float  # the part of that spent in the server's queue
    energy_j: float
    payment: float
    cost: float  # with the penalty for a failure, if the attempt was lost
    reason: str | None  # why it was lost

    @property
    def lost(self) -> bool:
        return self.reason is not None


class Ending(NamedTuple):
    """How a task ended, with the totals of its row in the `tasks` table."""

    task: Task
    latency_s: float
    energy_j: float
    payment: float
    cost: float
    reason: str | None  # why it failed


class Transmission(NamedTuple):
    """A transfer on the air, as a `Rates` plug-in sees it."""

    vehicle: str
    station: str
    up: bool  # whether the vehicle is the sender
    power_w: float
    gain: float  # of its own link, with the scenario's path loss and fading
    bandwidth_hz: float  # of its sub-channel, as is the noise
    noise_w: float
    subchannel: int
    sender_m: tuple[float, float]  # x and y
    receiver_m: tuple[float, float]


class NodeView(Protocol):
    """A node as a process sees it. Its values follow the world."""

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...

    @property
    def present(self) -> bool: ...

    @property
    def x_m(self) -> float: ...

    @property
    def y_m(self) -> float: ...

    @property
    def queued_cycles(self) -> float:
        """Work waiting or left to run there. A policy sees that of a server's last broadcast."""

    @property
    def battery_j(self) -> float:
        """Its charge, or inf if it has no battery."""

    @property
    def cpu_hz(self) -> float:
        """The speed of one core. For a server's, a policy needs `reveal = ["cpu"]`."""

    @property
    def max_cpu_hz(self) -> float:
        """The greatest clock that can be set. It is as hidden as `cpu_hz`."""

    @property
    def capacitance(self) -> float:
        """The κ in its energy of κ · clock² for each cycle."""

    @property
    def power_w(self) -> float:
        """Its greatest transmit power."""

    @property
    def unsent_bits(self) -> float:
        """What is left of its uploads, those of its buffer included."""

    @property
    def servers(self) -> Sequence[Candidate]:
        """A vehicle's candidates now. They cannot say what depends on a task, such as its energy."""

    def set_clock(self, hz: float) -> None:
        """From 0 to `max_cpu_hz`. Like the next two it acts on work under way, and holds until set again."""

    def set_power(self, w: float) -> None:
        """Of a vehicle's uploads, from 0 to `power_w`."""

    def set_band_share(self, share: float) -> None:
        """Of a reserved band, from 0 to 1. A vehicle takes it at whichever station it is sending to."""


class WorldView(Protocol):
    """The running world, as a policy's `control` or a `Process` sees it."""

    @property
    def nodes(self) -> Mapping[str, NodeView]:
        """By name. A vehicle's policy sees only that vehicle and the servers in its reach."""

    @property
    def vehicles(self) -> Mapping[str, NodeView]:
        """Those of `nodes` that make tasks and are present, in the order in which they entered."""

    @property
    def slot_s(self) -> float:
        """The scenario's `slot`, or else its `decision_interval`; 0 if it has neither."""

    def submit(self, vehicle: str, task_class: str) -> Event:
        """Makes a task now. The event comes when it has ended, and its value is an `Ending`."""

    def next_round(self) -> Event:
        """Comes at the start of the next slot, once that moment's tasks have been made and decided."""


CostFunction = Callable[[Task, float, float, float], float]  # task, latency_s, energy_j, payment
