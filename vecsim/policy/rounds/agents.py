"""The agents of one run: what each sees of a round, and how their actions decide it.

The environments and `RoundPolicy` both go through here, so that a model meets the same in both.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from vecsim.errors import InputError, PolicyError, check_known
from vecsim.policy.context import Context, Outline
from vecsim.policy.observer import Observation
from vecsim.policy.rounds.actor import Actor
from vecsim.policy.rounds.controls import CONTROLS
from vecsim.policy.rounds.feasible import decision_for, nearest_station
from vecsim.policy.rounds.features import RoundFeatures
from vecsim.policy.rounds.observer import RoundObserver
from vecsim.policy.rounds.rows import Roster
from vecsim.policy.rounds.view import Controls, Round, Row
from vecsim.policy.slots import Slots, fitting_slots
from vecsim.policy.types import Decision, Request

Who = Literal["centre", "vehicles", "servers"]

MOST_ROWS = 100_000
_UNCONTROLLED = Controls()


class Layout(NamedTuple):
    """The arguments that a model must meet again. docs/rounds.md describes them."""

    controls: Sequence[str] | None
    agents: Who
    vehicles: int | None
    slots: int | None
    mixed: bool

    def checked(self) -> "Layout":
        """As far as that can be done without a scenario."""
        check_known("kind of agents", self.agents, get_args(Who))
        controls = [self.controls] if isinstance(self.controls, str) else self.controls
        for name in controls or ():
            check_known("control", name, CONTROLS)
        if controls is not None and not 0 < len(controls) == len(set(controls)):
            raise InputError(f"controls must name one or more, each once, not {controls}.")
        if self.mixed and controls and not {"server", "subchannel"} & set(controls):
            raise InputError("mixed has no effect unless 'server' or 'subchannel' is among the controls.")
        count = self.vehicles
        if not (count is None or (isinstance(count, int | np.integer) and 0 < count <= MOST_ROWS)):
            raise InputError(f"vehicles must be a whole number from 1 to {MOST_ROWS:,}, not {count!r}.")
        return self._replace(controls=controls, slots=None if self.slots is None else Slots(self.slots).count)


class Agents:
    def __init__(
        self, layout: Layout, observer: type[RoundObserver], actor: type[Actor], context: Context
    ) -> None:
        self._context, self._world, outline = context, context.world(), context.outline()
        self._kind, self._interval_s = layout.agents, outline.interval_s
        self.controls, self.vehicles = (
            _controls(layout.controls, outline),
            _row_count(layout.vehicles, outline),
        )
        servers = context.candidate_names()
        slots = Slots(layout.slots or fitting_slots(servers), servers)
        self.slots, self.roster = slots.count, Roster(self.vehicles, outline.fleet, slots.count, slots.own)
        self.names = _names(layout.agents, self.vehicles, outline)
        self.observers = {name: self._new_observer(observer, outline) for name in self.names}
        self.actors = {name: self._new_actor(actor, layout.mixed) for name in self.names}
        self.rounds: dict[str, Round] = {}  # the latest, as each agent sees it
        self.agent_of: dict[str, str] = {}  # for each vehicle that an agent acted for in it
        self._number, self._controls = -1, dict[str, Controls]()

    def open(self, requests: list[Request]) -> bool:
        """Whether these begin a round. Work that comes back within a round follows that round's actions."""
        if (number := round(self._context.now_s() / self._interval_s)) == self._number:
            return False
        self._number, world, time_left = number, self._world, self._context.time_left()
        rows = self.roster.rows(requests, world.vehicles, world.nodes)  # type: ignore[arg-type]
        if (left_out := self.roster.left_out) and self._context.outline().fleet is not None:
            raise InputError(f"{left_out[0]} has a task, but other vehicles have all {self.vehicles} rows.")
        self.rounds = {
            name: Round(name, own, world, time_left)
            for name, own in zip(self.names, self._deal(rows), strict=True)
        }
        return True

    def observations(self) -> dict[str, Observation]:
        return {name: self.observers[name].observe(seen) for name, seen in self.rounds.items()}

    def act(self, actions: Mapping[str, Any]) -> None:
        self._controls, self.agent_of = {}, {}
        for name, seen in self.rounds.items():
            controls = self.actors[name].act(seen, actions[name])
            if not (isinstance(controls, Sequence) and len(controls) == len(seen.rows)):
                raise PolicyError(f"an actor must return a list of {len(seen.rows)}, not {controls!r:.200}.")
            if type(self.actors[name]) is not Actor:
                for given in filter(None, controls):
                    _check(given, self._context.outline().subchannels)
            for row, each in zip(seen.rows, controls, strict=True):
                if row is not None:
                    self._controls[vehicle := row.node.name] = each or _UNCONTROLLED
                    self.agent_of[vehicle] = name

    def decisions(self, requests: list[Request]) -> list[Decision]:
        controls = self._controls
        return [decision_for(each, controls.get(each.task.vehicle, _UNCONTROLLED)) for each in requests]

    def _deal(self, rows: list[Row | None]) -> list[list[Row | None]]:
        """The rows of each agent."""
        if self._kind == "centre":
            return [rows]
        if self._kind == "vehicles":
            return [[row] for row in rows]
        cells: dict[str, list[Row | None]] = {name: [None] * len(rows) for name in self.names}
        for number, row in enumerate(rows):
            if row is not None and (station := nearest_station(row.slots)) is not None:
                cells[station][number] = row
        return list(cells.values())

    def _new_observer(self, cls: type[RoundObserver], outline: Outline) -> RoundObserver:
        observer = cls()
        observer._features = RoundFeatures(outline, self.slots)
        return observer

    def _new_actor(self, cls: type[Actor], mixed: bool) -> Actor:
        actor = object.__new__(cls)
        actor.controls, actor.slots, actor.mixed = self.controls, self.slots, mixed
        actor.subchannels = self._context.outline().subchannels
        cls.__init__(actor)
        return actor


def _controls(named: Sequence[str] | None, outline: Outline) -> tuple[str, ...]:
    """By default, all that the scenario gives an effect, but for the clock."""
    if named is None:
        return tuple(name for name in CONTROLS if name not in {"clock", *outline.unavailable})
    for name in named:
        if name in outline.unavailable:
            raise InputError(f"the control '{name}' needs {outline.unavailable[name]}.")
    return tuple(named)


def _row_count(vehicles: int | None, outline: Outline) -> int:
    if vehicles is not None:
        return int(vehicles)
    if outline.fleet is None:
        raise InputError("vehicles come and go here. Give the number of rows, as in vehicles=env.vehicles.")
    return max(1, len(outline.fleet))


def _names(kind: Who, rows: int, outline: Outline) -> list[str]:
    if kind == "centre":
        return [kind]
    if kind == "vehicles":
        fleet = outline.fleet
        return fleet if fleet and len(fleet) == rows else [f"row-{number + 1}" for number in range(rows)]
    if not outline.stations:
        raise InputError(
            'agents="servers" needs one or more servers, and none that traffic brings and takes.'
        )
    return outline.stations


def _check(controls: object, subchannels: int) -> None:
    """What an actor of the user's has made. Watts or hertz would otherwise be clipped without a word."""
    if not isinstance(controls, Controls) or not (
        controls.server is None or hasattr(controls.server, "node")
    ):
        raise PolicyError(
            f"each row needs None, or Controls whose server is one of its slots, not {controls!r:.200}."
        )
    for name in "share", "power", "band", "cpu", "clock":
        if not -1e-6 <= getattr(controls, name) <= 1 + 1e-6:
            raise PolicyError(
                f"the control '{name}' goes from 0 to 1, and cannot be {getattr(controls, name)!r}."
            )
    if controls.subchannel is not None and controls.subchannel not in range(subchannels):
        raise PolicyError(f"a subchannel is a whole number below {subchannels}, not {controls.subchannel!r}.")
