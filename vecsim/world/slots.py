"""The policies' hook at the start of each slot."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING

from vecsim.policy.base import BasePolicy
from vecsim.world.clock import SLOT, Process, tick

if TYPE_CHECKING:
    from vecsim.world.node import Node
    from vecsim.world.world import World


def announce_slots(world: World, owners: list[tuple[BasePolicy, Node | None]]) -> Process:
    """To a central policy, which no vehicle owns, and to those of the vehicles that are present."""
    slot_s = world.scenario.slot or world.scenario.decision_interval
    listeners = [each for each in owners if type(each[0]).on_slot is not BasePolicy.on_slot]
    for number in count() if slot_s and listeners else ():
        if (now := tick(0.0, slot_s, number)) >= world.scenario.duration:
            return
        yield world.clock.at(now, SLOT)
        try:
            for policy, owner in listeners:
                if owner is None or owner.present:
                    policy.on_slot(number)
        except Exception as error:
            raise world.fault(f"slot {number}", error) from error
