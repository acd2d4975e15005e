"""Cuts work off at the moment when its radio link breaks."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import TYPE_CHECKING

from vecsim.world.clock import PART, Alarm, Clock

if TYPE_CHECKING:
    from vecsim.world.link import Link


class Lookout:
    """Most work is over before its link needs another look, so the looks of one moment share an event."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._due: dict[float, list[Link]] = {}

    def watch(self, link: Link, now: float) -> None:
        """For a link that is in reach now, and for as long as there is work on it."""
        if link.watched:
            return
        link.watched = True
        until_s, parts = (link.sure_until_s, False) if now < link.sure_until_s else link.parting(now)
        if link.channel.shadowed and until_s > int(now) + 1:
            until_s, parts = int(now) + 1.0, False
        link.sure_until_s = until_s
        if parts:
            self._clock.at(until_s, PART, partial(_break, link))
        elif until_s in self._due:
            self._due[until_s].append(link)
        elif until_s < inf:
            self._due[until_s] = [link]
            self._clock.at(until_s, PART, self._look_again)

    def _look_again(self, alarm: Alarm) -> None:
        for link in self._due.pop(alarm.due_s):
            link.watched = False
            if not _in_use(link):
                continue
            if link.channel.shadowed and not link.surveyed(alarm.due_s):
                _break(link, alarm)
            else:
                self.watch(link, alarm.due_s)


def _in_use(link: Link) -> bool:
    attempts = link.vehicle.attempts
    return bool(attempts) and any(attempt.link is link for attempt in attempts)


def _break(link: Link, alarm: Alarm) -> None:
    """With every route over its station, so that it does not matter which was watched first."""
    link.watched = False
    if attempts := [attempt for attempt in link.vehicle.attempts if attempt.link.station is link.station]:
        link.world.ledger.cut_off(attempts, "out_of_range", alarm.due_s)
