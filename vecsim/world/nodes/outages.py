"""Timed and random outages."""

from collections.abc import Callable, Iterator
from math import inf

from vecsim.scenario.table import Outages
from vecsim.world.kernel.calendar import ENTER, LEAVE
from vecsim.world.kernel.environment import Environment, Process
from vecsim.world.kernel.streams import MemberDraws


def outage_process(
    env: Environment, outages: Outages, draws: MemberDraws, switch: Callable[[bool, float], None]
) -> Process:
    """Calls `switch(False, now)` as each outage starts, and `switch(True, now)` as it ends."""
    for start, end in _intervals(outages, draws):
        yield env.at(start, LEAVE)
        switch(False, start)
        if end == inf:
            return
        yield env.at(end, ENTER)
        switch(True, end)


def _intervals(outages: Outages, draws: MemberDraws) -> Iterator[tuple[float, float]]:
    yield from outages.during or ()
    if outages.every and outages.lasting:
        gaps, lengths, end = (
            draws.series(outages.every, "every"),
            draws.series(outages.lasting, "lasting"),
            0.0,
        )
        for gap, length in zip(gaps, lengths, strict=True):
            yield (start := end + gap), (end := start + length)
