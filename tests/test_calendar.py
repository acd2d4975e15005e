"""The two calendars, and SimPy on top of them."""

import random
from math import inf

import pytest
import simpy

from vecsim import InputError
from vecsim.world.kernel import environment
from vecsim.world.kernel.calendar import CREATE, ENTER, LEAVE, WORK, Calendar, tick
from vecsim.world.kernel.environment import Environment
from vecsim.world.kernel.native_calendar import NativeCalendar

both = pytest.mark.parametrize("new", [Calendar, NativeCalendar])


@both
def test_timers_fire_at_their_exact_time_by_priority_and_then_in_order(new):
    calendar, fired = new(), []
    calendar.call(0.2, WORK, float)
    calendar.run(0.2)
    assert 0.2 + (0.9 - 0.2) != 0.9  # as a delay, it would miss
    for name, priority in [("third", ENTER), ("first", LEAVE), ("second", LEAVE)]:
        calendar.call(0.9, priority, lambda now, name=name: fired.append((name, now)))
    calendar.cancel(calendar.call(0.5, WORK, fired.append))
    assert calendar.next_s() == 0.9
    calendar.run(1.0)
    assert (fired, calendar.next_s()) == ([("first", 0.9), ("second", 0.9), ("third", 0.9)], inf)


@both
def test_timers_that_are_moved_and_cancelled_fire_as_a_sort_would_have_them(new):
    dice, calendar, fired, expected = random.Random(1), new(), [], {}
    timers = [calendar.call(inf, WORK, lambda now, each=each: fired.append(each)) for each in range(300)]
    for order in range(2000):
        each = dice.randrange(300) if order >= 300 else order
        expected[each] = float(dice.randrange(20)), dice.choice([-1, WORK, WORK, CREATE]), order
        calendar.set(timers[each], *expected[each][:2])
        if dice.random() < 0.1:
            calendar.cancel(timers[each])
            del expected[each]
    calendar.run(inf, only_one=True)
    assert len(fired) == 1
    calendar.call(5.5, WORK, lambda now: calendar.pause())
    calendar.run(inf)
    assert len(fired) == sum(time_s < 5.5 for time_s, _, _ in expected.values())
    calendar.run(inf)
    assert fired == sorted(expected, key=expected.get)


def test_a_periodic_series_meets_the_times_that_a_user_would_write():
    assert (tick(0.0, 0.7, 3), tick(0.5, 0.1, 7), tick(0.0, 2.0, 5)) == (2.1, 1.2, 10)


def bank(env):
    """Resources, conditions and interrupts."""
    log, counter, dice = [], simpy.PriorityResource(env), random.Random(2)

    def customer(name):
        yield env.timeout(dice.randrange(30))
        with counter.request(priority=name % 3) as turn:
            served = turn in (yield turn | env.timeout(4))
            try:
                yield env.timeout(2 * served)
            except simpy.Interrupt:
                served = "interrupted"
        log.append((name, env.now, served))

    def alarm():
        yield env.timeout(11)
        counter.users[0].proc.interrupt()

    for each in [*map(customer, range(30)), alarm()]:
        env.process(each)
    env.run(until=20)
    env.run()
    return log


def test_a_simpy_model_runs_as_on_simpys_own_environment():
    log = bank(Environment())
    assert log == bank(simpy.Environment())
    assert {served for _, _, served in log} == {True, False, "interrupted"}


def test_from_its_closing_time_only_the_engines_moments_come():
    env, came = Environment(closes_s=2), []
    for event in env.timeout(1, "before"), env.timeout(2, "at"), env.at(3, ENTER):
        event.callbacks.append(lambda event: came.append(env.now))
    env.run()
    assert came == [1, 3]


def test_a_loop_that_lets_no_time_pass_is_refused(monkeypatch):
    def spin(env):
        while True:
            yield env.timeout(0)

    monkeypatch.setattr(environment, "MOST_EVENTS_AT_ONCE", 100)
    (env := Environment()).process(spin(env))
    with pytest.raises(InputError, match="over 100 events at 0 s"):
        env.run()
