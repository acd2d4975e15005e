"""Timed and random outages."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import inf
from typing import TYPE_CHECKING

from vecsim.scenario.table import Spells
from vecsim.world.clock import ENTER, LEAVE, Process

if TYPE_CHECKING:
    from vecsim.world.world import World


def suffer(
    world: World, spells: Spells, member: int, key: tuple[str, ...], switch: Callable[[bool, float], None]
) -> Process:
    """Calls `switch(False, now)` as each outage starts, and `switch(True, now)` as it ends."""
    for start, end in _intervals(world, spells, member, key):
        yield world.clock.at(start, LEAVE)
        switch(False, start)
        if end == inf:
            return
        yield world.clock.at(end, ENTER)
        switch(True, end)


def _intervals(
    world: World, spells: Spells, member: int, key: tuple[str, ...]
) -> Iterator[tuple[float, float]]:
    yield from spells.during or ()
    if spells.every and spells.lasting:
        gaps = world.streams.draws(spells.every.of_member(member), *key, "every")
        lengths, end = world.streams.draws(spells.lasting.of_member(member), *key, "lasting"), 0.0
        for gap, length in zip(gaps, lengths, strict=True):
            yield (start := end + gap), (end := start + length)
