"""Time slots: the policies' hook at the start of each, and the event at the end of its round."""

from collections.abc import Callable
from itertools import count

import simpy

from vecsim.errors import InputError
from vecsim.policy.base import BasePolicy
from vecsim.scenario.settings import Scenario
from vecsim.world.decisions.faults import PolicyFaults
from vecsim.world.decisions.rounds import first_tick
from vecsim.world.kernel.calendar import BROADCAST, ROUND_END, SLOT, tick
from vecsim.world.kernel.environment import Environment, Process
from vecsim.world.nodes.node import Node


class TimeSlots:
    def __init__(self, env: Environment, scenario: Scenario) -> None:
        self._env, self._end_s = env, scenario.duration
        self.slot_s = scenario.slot or scenario.decision_interval
        self._number = -1  # of the latest slot that was waited for
        self._round: simpy.Event | None = None

    def announce(self, owners: list[tuple[BasePolicy, Node | None]], faults: PolicyFaults) -> Process:
        """To a central policy, which no vehicle owns, and to those of the vehicles that are present."""
        listeners = [each for each in owners if type(each[0]).on_slot is not BasePolicy.on_slot]
        for number in count() if self.slot_s and listeners else ():
            if (now := tick(0.0, self.slot_s, number)) >= self._end_s:
                return
            yield self._env.at(now, SLOT)
            with faults.caught(f"slot {number}"):
                for policy, owner in listeners:
                    if owner is None or owner.present:
                        policy.on_slot(number)

    def drive(self, on_slot: Callable[[int], None], then: Callable[[float], None]) -> Process:
        """For a part of the world, whose slots last as long as any task does. With none set, it has one."""
        for number in count() if self.slot_s else [0]:
            yield self._env.at(now := tick(0.0, self.slot_s, number), BROADCAST)
            on_slot(number)
            then(now)

    def next_round(self) -> simpy.Event:
        if not self.slot_s:
            raise InputError("next_round() needs slots. Set `slot` or `decision_interval` in the scenario.")
        if self._round is None or self._round.processed:
            self._number = max(self._number + 1, first_tick(self.slot_s, self._env.now))
            time_s = max(self._env.now, tick(0.0, self.slot_s, self._number))
            self._round = self._env.at(time_s, ROUND_END) if time_s < self._end_s else self._env.event()
        return self._round
