"""Checking a decision against the world's limits, and turning it into orders that the engine carries out."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from math import fsum, inf
from numbers import Real
from typing import TYPE_CHECKING, Any, Final

from vecsim.errors import PolicyError
from vecsim.policy.types import Part, Task

if TYPE_CHECKING:
    from vecsim.world.link import Link
    from vecsim.world.view import View

# A setting or payment over its limit by less than this share is trimmed to it, and shares are scaled to 1.
_ROUNDING: Final = 1e-6  # room for single precision from a neural network
_SETTINGS: Final = ("cpu_hz", "power_w", "band_share")


@dataclass(slots=True, eq=False)
class Order:
    """A setting of 0 is one that was not made."""

    share: float = 1.0
    cpu_hz: float = 0.0  # the reserved slice, or the vehicle's own clock
    payment: float = 0.0
    allowance: float = inf  # what placing this share again may cost
    power_w: float = 0.0
    band_share: float = 0.0
    # Whether it named no slice or share of the band, and so waits for its round to divide them.
    open_cpu: bool = False
    open_band: bool = False

    @property
    def sets_nothing(self) -> bool:
        return (
            (self.open_cpu or not self.cpu_hz)
            and (self.open_band or not self.band_share)
            and not self.power_w
        )


PLAIN: Final = Order()


def orders_for(task: Task, views: list[View], decision: object) -> list[tuple[Link, Order]]:
    """Raises a PolicyError if the decision is malformed, or breaks a limit or the budget."""
    parts = _parts(views, decision)
    total = fsum([float(part.share) for _, part in parts])
    if abs(total - 1) > _ROUNDING:
        raise PolicyError(f"the shares must add up to 1, not {total:g}.")
    taken: defaultdict[object, float] = defaultdict(float)  # of each CPU and band, by the earlier parts
    orders, left = [], task.budget
    for link, part in parts:
        if part.share:
            order = _named(link, part, float(part.share) / total, taken)
            payment = link.payment(task.input_bits * order.share, order.cpu_hz)
            if payment > left + _ROUNDING * task.budget:
                raise _over_budget(link, payment, left)
            order.payment, left = min(payment, left), max(0.0, left - payment)
            orders.append((link, order))
    for link, order in orders:
        _check_left(link, order, taken)
    _offer_slices([each for each in orders if each[1].open_cpu], left)
    return orders


def allow_for_retries(task: Task, orders: list[tuple[Link, Order]]) -> None:
    left = max(0.0, task.budget - sum([order.payment for _, order in orders]))
    for _, order in orders:
        order.allowance = order.payment + left * order.share


def _named(link: Link, part: Any, share: float, taken: defaultdict[object, float]) -> Order:
    """The settings that a part makes itself."""
    order, asked_hz, asked_band = Order(share), _plain(part.cpu_hz), _plain(part.band_share)
    order.open_cpu = link.reserved and asked_hz is None
    order.open_band = link.band.reserved and not link.local and asked_band is None
    if asked_hz is not None:
        order.cpu_hz = _slice(link, asked_hz, taken[link.server]) if link.reserved else _clock(link, asked_hz)
    if asked_band is not None and not link.local:
        order.band_share = _band_share(link, asked_band, taken[link.band])
    order.power_w = _power(link, _plain(part.power_w))
    taken[link.server] += order.cpu_hz
    taken[link.band] += order.band_share
    return order


def _check_left(link: Link, order: Order, taken: defaultdict[object, float]) -> None:
    if order.open_cpu and taken[link.server] and link.server.cpu.for_sale.used_up_by(taken[link.server]):
        raise PolicyError(f"its other parts leave no CPU at {link.server.name} for one that names none.")
    if order.open_band and taken[link.band] and link.band.shares.used_up_by(taken[link.band]):
        raise PolicyError(f"its other parts leave no band at {link.station.name} for one that names none.")


def _offer_slices(orders: list[tuple[Link, Order]], budget: float) -> None:
    """The parts that name no slice divide what is left of the budget by their shares."""
    shares = sum([order.share for _, order in orders])
    for link, order in orders:
        server = link.server
        order.cpu_hz = min(server.cpu_hz, link.affordable_hz(0.0, budget * (order.share / shares)))
        if order.cpu_hz <= 0:
            raise _over_budget(link, order.payment + link.payment(0.0, server.cpu_hz), order.payment)


def _parts(views: list[View], decision: object) -> list[tuple[Link, Any]]:
    """With their links. Their numbers may be of any real type, such as numpy's."""
    view_type = type(views[0])
    given = list(decision) if isinstance(decision, list | tuple) else [decision]
    parts = []
    for part in [Part(decision)] if isinstance(decision, view_type) else given:
        if not isinstance(part, Part) or not isinstance(part.server, view_type):
            forms = "one of the servers it was given, a list of Part(server, share), or Decline()"
            raise PolicyError(f"it must return {forms}, not {decision!r:.200}.")
        if part.server not in views:
            raise PolicyError(f"{part.server!r} is not one of this task's candidates, {views}.")
        _check_numbers(part)
        parts.append((part.server._link, part))
    return parts


def _check_numbers(part: Any) -> None:
    if not _within(part.share, 1 + _ROUNDING):
        raise PolicyError(f"a share must be a number from 0 to 1, not {part.share!r}.")
    for name in _SETTINGS:
        if (value := getattr(part, name)) is not None and not _within(value, inf):
            raise PolicyError(f"{name} must be a number above zero, not {value!r}.")


def _plain(setting: Any) -> float | None:
    return None if setting is None else float(setting)


def _within(number: object, most: float) -> bool:
    return isinstance(number, float | Real) and 0 <= float(number) <= most


def _at_most(name: str, asked: float, limit: float, what: str) -> float:
    if not 0 < asked <= limit * (1 + _ROUNDING):
        raise PolicyError(f"{name} must be above zero and at most {what}, {limit:.10g}, not {asked:.10g}.")
    return min(asked, limit)


def _clock(link: Link, asked_hz: float) -> float:
    server = link.server
    if not link.local:
        raise PolicyError(f'cpu_hz is set for {server.name}, which needs scheduler = "reserved" for that.')
    if server.group.scheduler == "shared":
        raise PolicyError(
            f'cpu_hz is set for {server.name}, whose "shared" CPU has one clock for all its work.'
        )
    return _at_most("cpu_hz", asked_hz, server.cpu.cpu_hz, f"the speed of {server.name}")


def _power(link: Link, asked_w: float | None) -> float:
    if asked_w is None or link.local:
        return 0.0
    if link.channel.bandwidth_hz is None:
        raise PolicyError(f"power_w is set for the link to {link.station.name}, whose rate is fixed.")
    return _at_most("power_w", asked_w, link.vehicle.power_w, f"the power of {link.vehicle.name}")


def _band_share(link: Link, asked: float, taken: float) -> float:
    if not link.band.reserved:
        raise PolicyError('band_share is set, which needs channel = "reserved" in [radio].')
    free = max(0.0, link.band.shares.free - taken)
    return _at_most("band_share", asked, free, f"what is free at {link.station.name}")


def _slice(link: Link, asked_hz: float, taken_hz: float) -> float:
    server = link.server
    if asked_hz == 0:
        raise PolicyError(f"a share was sent to {server.name} with no CPU to run it.")
    free_hz = server.cpu.for_sale.free - taken_hz
    if free_hz <= 0 or asked_hz > free_hz + _ROUNDING * server.cpu_hz:
        state = f"{max(0, free_hz):.10g} Hz free of its capacity of {server.cpu_hz:.10g} Hz"
        raise PolicyError(f"it reserves {asked_hz:.10g} Hz at {server.name}, which has {state}.")
    return min(free_hz, asked_hz)


def _over_budget(link: Link, payment: float, left: float) -> PolicyError:
    problem = (
        f"it would pay {payment:.10g} to {link.server.name}, with {left:.10g} of the task's budget left."
    )
    return PolicyError(f"{problem} See the candidate's `affordable` and prices.")
