"""Giving a policy its place in a run, whether the run makes it, or another policy, or it is a copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import Any, NamedTuple

from vecsim.errors import InputError
from vecsim.policy.context import Context, Detached

FROM_CONTEXT = ("_context", "run", "has_battery", "explaining", "published")  # what `_attached` sets
_GIVEN = ("cost", "rng", "run", "has_battery")  # which a policy's class must not define


class _Holder(NamedTuple):
    """The policy that a run is making. It answers for its members' members too."""

    cls: type[Any]
    rng: Any
    context: Context


_holder: ContextVar[_Holder | None] = ContextVar("holder", default=None)


@contextmanager
def starting(cls: type[Any], rng: Any, context: Context) -> Iterator[Any]:
    """A policy that is ready for its `__init__`. Those made in the block are its members."""
    token = _holder.set(_Holder(cls, rng, context))
    try:
        yield _blank(cls, rng, context)
    finally:
        _holder.reset(token)


def new_member(cls: type[Any]) -> Any:
    """At any other time it has no place in a run, as in a user's own unit test."""
    if (holder := _holder.get()) is None:
        return object.__new__(cls)
    _check_member(cls, holder.cls)
    return _blank(cls, holder.rng.spawn(1)[0], holder.context)  # spawning takes none of the holder's draws


def restored(cls: type[Any], context: Context) -> Any:
    """A copy that is ready for its state. One that is unpickled in a policy's `__init__` joins that run."""
    if isinstance(context, Detached) and (holder := _holder.get()):
        _check_member(cls, holder.cls)
        context = holder.context
    return _attached(cls, context)


def hint_for(error: Exception) -> str:
    """For the error of a policy that has no place in a run."""
    if not (isinstance(error, AttributeError) and error.name in (*_GIVEN, *FROM_CONTEXT)):
        return ""
    is_policy = hasattr(error.obj, "explain")
    return ". A policy has that only if it is made in the __init__ of another. Make it there." * is_policy


def check_given_names(cls: type[Any], reference: str) -> None:
    for name in _GIVEN:
        if hasattr(cls, name):
            raise InputError(f"policy '{reference}' defines '{name}', which vecsim would replace. Rename it.")


def _check_member(cls: type[Any], holder: type[Any]) -> None:
    """Scenarios are checked, and outputs are marked, by what the holder's class declares."""
    check_given_names(cls, cls.__name__)
    member = f"its member {cls.__name__}"
    if cls.oracle and not holder.oracle:
        raise InputError(f"{member} is an oracle. Set `oracle = True` in {holder.__name__} too.")
    if lacking := [need for need in cls.needs if need not in holder.needs]:
        fix = f"Set `needs = {(*holder.needs, *lacking)}` in {holder.__name__}."
        raise InputError(f"{member} needs {' and '.join(map(repr, lacking))}. {fix}")


def _blank(cls: type[Any], rng: Any, context: Context) -> Any:
    policy = _attached(cls, context)
    policy.rng, policy.cost = rng, context.cost
    return policy


def _attached(cls: type[Any], context: Context) -> Any:
    policy = object.__new__(cls)
    policy._context, policy.run, policy.published = context, context.run, context.published
    policy.has_battery = context.battery_j() < inf
    policy.explaining = context.listener is not None
    return policy
