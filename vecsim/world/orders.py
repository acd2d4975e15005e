"""Checking a decision against the world's limits, and turning it into orders that the engine carries out."""

from __future__ import annotations

from math import fsum, inf
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

from vecsim.errors import PolicyError
from vecsim.policy.types import Part, Task
from vecsim.world.view import View

if TYPE_CHECKING:
    from vecsim.world.link import Link

_SHARE_ROUNDING = 1e-6  # room for single-precision shares from a neural network
_ROUNDING = 1e-9  # a slice or payment that is over its limit by less than this share is trimmed to it


class Order(NamedTuple):
    share: float
    cpu_hz: float  # the reserved slice, or 0
    payment: float
    allowance: float  # what placing this share again may cost


def orders_for(task: Task, views: list[View], decision: object) -> list[tuple[Link, Order]]:
    """Raises a PolicyError if the decision is malformed, or breaks a capacity or the budget."""
    parts = _parts(views, decision)
    total = fsum(share for _, share, _ in parts)
    if abs(total - 1) > _SHARE_ROUNDING:
        raise PolicyError(f"the shares must add up to 1, not {total:g}.")
    taken: dict[Link, float] = {}
    bought, left = [], task.budget
    for link, share, asked_hz in parts:
        if share:
            bits = task.input_bits * (share / total)
            cpu_hz = _slice(link, bits, asked_hz, taken.get(link, 0.0), left)
            taken[link] = taken.get(link, 0.0) + cpu_hz
            payment = link.payment(bits, cpu_hz)
            if payment > left + _ROUNDING * task.budget:
                raise _over_budget(link, payment, left)
            bought.append((link, share / total, cpu_hz, min(payment, left)))
            left = max(0.0, left - payment)
    return [(link, Order(share, cpu_hz, paid, paid + left * share)) for link, share, cpu_hz, paid in bought]


def _parts(views: list[View], decision: object) -> list[tuple[Link, float, float | None]]:
    given = list(decision) if isinstance(decision, list | tuple) else [decision]
    parts: list[tuple[Link, float, float | None]] = []
    for part in [Part(decision)] if isinstance(decision, View) else given:
        if not isinstance(part, Part) or not isinstance(part.server, View):
            forms = "one of the servers it was given, a list of Part(server, share), or Decline()"
            raise PolicyError(f"it must return {forms}, not {decision!r:.200}.")
        if part.server not in views:
            raise PolicyError(f"{part.server!r} is not one of this task's candidates, {views}.")
        if not _within(part.share, 1 + _SHARE_ROUNDING):
            raise PolicyError(f"a share must be a number from 0 to 1, not {part.share!r}.")
        if part.cpu_hz is not None and not _within(part.cpu_hz, inf):
            raise PolicyError(f"cpu_hz must be a speed above zero, not {part.cpu_hz!r}.")
        parts.append(
            (part.server._link, float(part.share), None if part.cpu_hz is None else float(part.cpu_hz))
        )
    return parts


def _within(number: object, most: float) -> bool:
    return isinstance(number, Real) and 0 <= float(number) <= most


def _slice(link: Link, bits: float, asked_hz: float | None, taken_hz: float, budget: float) -> float:
    server = link.server
    if not link.reserved:
        if asked_hz:
            raise PolicyError(
                f'cpu_hz is set for {server.name}, which needs scheduler = "reserved" for that.'
            )
        return 0.0
    if asked_hz == 0:
        raise PolicyError(f"a share was sent to {server.name} with no CPU to run it.")
    free_hz = server.cpu.free_hz - taken_hz
    if free_hz <= 0 or (asked_hz or 0) > free_hz + _ROUNDING * server.cpu_hz:
        asked = "a slice" if asked_hz is None else f"{asked_hz:.10g} Hz"
        state = f"{max(0, free_hz):.10g} Hz free of its capacity of {server.cpu_hz:.10g} Hz"
        raise PolicyError(f"it reserves {asked} at {server.name}, which has {state}.")
    cpu_hz = min(free_hz, link.affordable_hz(bits, budget) if asked_hz is None else asked_hz)
    if cpu_hz <= 0:
        raise _over_budget(link, link.payment(bits, free_hz), budget)
    return cpu_hz


def _over_budget(link: Link, payment: float, left: float) -> PolicyError:
    problem = (
        f"it would pay {payment:.10g} to {link.server.name}, with {left:.10g} of the task's budget left."
    )
    return PolicyError(f"{problem} See the candidate's `affordable` and prices.")
