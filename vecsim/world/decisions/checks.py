"""Checking a decision against the world's limits, and turning it into allocations."""

from math import fsum, inf
from numbers import Integral, Real
from typing import Any, Final

from vecsim.errors import OverLimit, PolicyError
from vecsim.policy.types import Buffered, Part, Task
from vecsim.world.decisions.candidate import CandidateView
from vecsim.world.decisions.division import Taken, shut_out
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.routes import Route

# A setting or payment over its limit by less than this share is trimmed to it, and shares are scaled to 1.
ROUNDING: Final = 1e-6  # room for single precision from a neural network
_MOST_WEIGHT: Final = 1e300  # so that their sum is finite


def allocations_for(
    task: Task, views: list[CandidateView], decision: object, taken: Taken
) -> list[Allocation]:
    """Raises a PolicyError if the decision is malformed or breaks a limit. It adds to `taken`."""
    if isinstance(decision, Buffered):
        return _buffered(task, views, decision.server, taken)
    parts = _parts(views, decision)
    total = fsum([float(part.share) for part in parts])
    if abs(total - 1) > ROUNDING:
        raise PolicyError(f"the shares must add up to 1, not {total:g}.")
    allocations, left = [], task.budget
    for part in parts:
        if part.share:
            allocations.append(each := _named(part, float(part.share) / total, taken))
            payment = each.route.payment(task.input_bits * each.share, each.cpu_hz)
            if payment > left + ROUNDING * task.budget:
                raise _over_budget(each.route, payment, left)
            each.payment, left = min(payment, left), max(0.0, left - payment)
    for each in allocations if taken else []:
        if (lacking := shut_out(each, taken)) and not shut_out(each, {}):
            raise OverLimit(f"its other parts leave no {lacking} for one that names none.")
    _limit_slices([each for each in allocations if each.open_cpu], left)
    return allocations


def _buffered(task: Task, views: list[CandidateView], server: object, taken: Taken) -> list[Allocation]:
    """It is checked as if all of it were sent. With no CPU to help, it is a plain upload."""
    if not isinstance(server, CandidateView):
        raise PolicyError(f"Buffered takes one of the servers that it was given, not {server!r:.200}.")
    if task.step is not None:
        raise PolicyError("a step of a task graph cannot be Buffered, as its data may be elsewhere.")
    allocations = allocations_for(task, views, server, taken)
    if views[0].local:
        allocations[0].buffered = views[0]._allocation.blank()
    return allocations


def _named(part: Any, share: float, taken: Taken) -> Allocation:
    """With the settings that a part makes itself."""
    view: CandidateView = part.server
    allocation, route = view._allocation.blank(), view._allocation.route
    allocation.share = share
    allocation.open_cpu = route.sells_slices and part.cpu_hz is None
    allocation.open_band = allocation.needs_band_share() and part.band_share is None
    allocation.cpu_weight, allocation.band_weight = float(part.cpu_weight), float(part.band_weight)
    if part.cpu_hz is not None:
        asked_hz = float(part.cpu_hz)
        allocation.cpu_hz = _slice(route, asked_hz, taken) if route.sells_slices else _clock(route, asked_hz)
    if part.band_share is not None and not route.local:
        allocation.band_share = _band_share(route, float(part.band_share), taken)
    if part.power_w is not None and not route.local:
        allocation.power_w = _power(allocation, float(part.power_w))
    if part.subchannel is not None and not route.local:
        allocation.subchannel = _subchannel(route, part.subchannel)
    return allocation


def _subchannel(route: Route, asked: Any) -> int:
    count = route.station.channel.subchannels
    if not (isinstance(asked, Integral) and 0 <= int(asked) < count):
        has = f"{count} of them" if count > 1 else "only one. Set `subchannels` in [radio]"
        raise PolicyError(
            f"subchannel must be a whole number from 0, not {asked!r}: {route.station.name} has {has}."
        )
    return int(asked)


def _limit_slices(allocations: list[Allocation], budget: float) -> None:
    """The parts that name no slice divide what is left of the budget by their shares."""
    shares = sum([each.share for each in allocations], 0.0)
    for each in allocations:
        route = each.route
        each.cpu_hz = min(route.server.cpu_hz, route.affordable_hz(0.0, budget * (each.share / shares)))
        if each.cpu_hz <= 0:
            raise _over_budget(route, each.payment + route.payment(0.0, route.server.cpu_hz), each.payment)


def _parts(views: list[CandidateView], decision: object) -> list[Any]:
    """Their numbers may be of any real type, such as numpy's."""
    given = list(decision) if isinstance(decision, list | tuple) else [decision]
    parts = [Part(decision)] if isinstance(decision, CandidateView) else given
    for part in parts:
        if not isinstance(part, Part) or not isinstance(part.server, CandidateView):
            forms = "one of the servers it was given, a list of Part(server, share), Buffered(…) or Decline()"
            raise PolicyError(f"it must return {forms}, not {decision!r:.200}.")
        if part.server not in views:
            raise PolicyError(f"{part.server!r} is not one of this task's candidates, {views}.")
        _check_numbers(part)
    return parts


def _check_numbers(part: Any) -> None:
    if not is_within(part.share, 1 + ROUNDING):
        raise PolicyError(f"a share must be a number from 0 to 1, not {part.share!r}.")
    _check_setting("cpu_hz", part.cpu_hz)
    _check_setting("power_w", part.power_w)
    _check_setting("band_share", part.band_share)
    _check_weight("cpu_weight", part.cpu_weight)
    _check_weight("band_weight", part.band_weight)


def _check_setting(name: str, value: object) -> None:
    if value is not None and not is_within(value, inf):
        raise PolicyError(f"{name} must be a number above zero, not {value!r}.")


def _check_weight(name: str, value: object) -> None:
    if not (is_within(value, _MOST_WEIGHT) and value):
        raise PolicyError(f"{name} must be a finite number above zero, not {value!r}.")


def is_within(number: object, most: float) -> bool:
    return (type(number) is float or isinstance(number, Real)) and 0 <= float(number) <= most


def _at_most(name: str, asked: float, limit: float, what: str) -> float:
    if not 0 < asked <= limit * (1 + ROUNDING):
        fault = OverLimit if asked else PolicyError
        raise fault(f"{name} must be above zero and at most {what}, {limit:.10g}, not {asked:.10g}.")
    return min(asked, limit)


def _clock(route: Route, asked_hz: float) -> float:
    server = route.server
    if not route.local:
        raise PolicyError(f'cpu_hz is set for {server.name}, which needs scheduler = "reserved" for that.')
    if server.group.scheduler == "shared":
        raise PolicyError(
            f'cpu_hz is set for {server.name}, whose "shared" CPU has one clock for all its work.'
        )
    return _at_most("cpu_hz", asked_hz, server.cpu.cpu_hz, f"the speed of {server.name}")


def _power(allocation: Allocation, asked_w: float) -> float:
    link, vehicle = allocation.link, allocation.vehicle
    if not link.channel.bandwidth_hz:
        raise PolicyError(f"power_w is set for the link to {link.station.name}, whose rate is fixed.")
    return _at_most("power_w", asked_w, vehicle.power_w, f"the power of {vehicle.name}")


def _band_share(route: Route, asked: float, taken: Taken) -> float:
    if not route.reserves_band:
        raise PolicyError('band_share is set, which needs channel = "reserved" in [radio].')
    pool = route.station.band.shares
    gone = taken.get(pool, 0.0)
    share = _at_most("band_share", asked, max(0.0, pool.free - gone), f"what is free at {route.station.name}")
    taken[pool] = gone + share
    return share


def _slice(route: Route, asked_hz: float, taken: Taken) -> float:
    server, pool = route.server, route.server.cpu.slices
    if asked_hz == 0:
        raise PolicyError(f"a share was sent to {server.name} with no CPU to run it.")
    gone_hz = taken.get(pool, 0.0)
    if (free_hz := pool.free - gone_hz) <= 0 or asked_hz > free_hz + ROUNDING * server.cpu_hz:
        state = f"{max(0, free_hz):.10g} Hz free of its capacity of {server.cpu_hz:.10g} Hz"
        raise OverLimit(f"it reserves {asked_hz:.10g} Hz at {server.name}, which has {state}.")
    taken[pool] = gone_hz + min(free_hz, asked_hz)
    return min(free_hz, asked_hz)


def _over_budget(route: Route, payment: float, left: float) -> OverLimit:
    problem = (
        f"it would pay {payment:.10g} to {route.server.name}, with {left:.10g} of the task's budget left."
    )
    return OverLimit(f"{problem} See the candidate's `affordable` and prices.")
