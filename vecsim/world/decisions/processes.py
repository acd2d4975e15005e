"""The world as users' own SimPy processes see it: a policy's `control`, or one under `[processes]`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any

import simpy
from simpy.core import StopSimulation

from vecsim.errors import InputError, PolicyError, RunError, suggest
from vecsim.plug_ins.loading import describe
from vecsim.world.decisions.node_state import NodeState, Viewpoint
from vecsim.world.decisions.time_slots import TimeSlots
from vecsim.world.kernel.calendar import BROADCAST
from vecsim.world.kernel.environment import Environment
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.source import Source


class RunEnvironment(Environment):
    """It names the user's line where a process fails that no other waits for."""

    def process_event(self, event: simpy.Event, now: float) -> None:
        try:
            super().process_event(event, now)
        except (InputError, RunError, OSError, StopSimulation):
            raise
        except Exception as error:
            why = describe(_original(error))
            if isinstance(error, RuntimeError) and "Invalid yield" in str(error):
                why = f"it must yield events, as in `yield env.timeout(1)`.{error}"
            raise RunError(f"a SimPy process failed at {now:g} s: {why}") from error


class _Nodes(Mapping[str, NodeState]):
    def __init__(self, nodes: dict[str, Node], viewpoint: Viewpoint) -> None:
        self._nodes, self._viewpoint = nodes, viewpoint

    def __getitem__(self, name: str) -> NodeState:
        if not isinstance(name, str):
            raise TypeError(f"a node is given by its name, as in `node.name`, not as {name!r}.")
        if name not in self._nodes:
            members = [each for each, node in self._nodes.items() if node.group_name == name]
            if members:
                raise KeyError(f"{name!r} is a group. Name one of its nodes, such as {members[0]!r}.")
            raise KeyError(f"there is no node {name!r}. {suggest(str(name), self._nodes)}")
        if not self._viewpoint.sees(self._nodes[name]):
            raise KeyError(
                f"a vehicle's policy sees only the servers in its reach, and {name!r} is none of them."
            )
        return self._viewpoint.state_of(self._nodes[name])

    def __iter__(self) -> Iterator[str]:
        seen = self._viewpoint.in_sight()
        return iter(self._nodes) if seen is None else (node.name for node in seen)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class WorldAccess:
    """The engine's `WorldView`. `sources` are those with no arrivals of their own, or None for a policy."""

    def __init__(
        self,
        nodes: dict[str, Node],
        viewpoint: Viewpoint,
        env: Environment,
        slots: TimeSlots,
        sources: dict[tuple[str, str], Source] | None,
    ) -> None:
        self.nodes, self.slot_s = _Nodes(nodes, viewpoint), slots.slot_s
        self._viewpoint, self._env, self._slots, self._sources = viewpoint, env, slots, sources

    @property
    def vehicles(self) -> dict[str, NodeState]:
        return self._viewpoint.vehicles()

    def next_round(self) -> simpy.Event:
        return self._slots.next_round()

    def submit(self, vehicle: str, task_class: str) -> simpy.Event:
        if self._sources is None:
            raise PolicyError(
                "a policy cannot make tasks, as all must face the same. Use a [processes] table."
            )
        if not self.nodes[vehicle].present:
            raise InputError(
                f"'{vehicle}' is not present, so it cannot make a task. Check its `present` first."
            )
        if (vehicle, task_class) not in self._sources:
            raise InputError(
                f"'{vehicle}' has no task class '{task_class}' to submit."
                " That takes one that names it in `from`, and has no `every` or `replay`."
            )
        ended = self._env.event()
        self._sources[vehicle, task_class].fire(self._env.now, ended.succeed)
        return ended


def guarded(
    env: Environment, body: Callable[[], Any], blame: Callable[[Exception], Exception]
) -> Generator[simpy.Event, Any, None]:
    """Runs a user's generator once the nodes of time 0 have entered, and names it in any error."""
    yield env.at(0.0, BROADCAST)
    try:
        if not isinstance(generator := body(), Generator):
            raise InputError("it must be a generator that yields SimPy events, as in `yield env.timeout(1)`.")
        yield env.process(generator)
    except Exception as error:
        raise blame(_original(error)) from error


def _original(error: Exception) -> Exception:
    """SimPy passes on copies, which have lost the line that raised."""
    while isinstance(error.__cause__, type(error)):
        error = error.__cause__
    return error
