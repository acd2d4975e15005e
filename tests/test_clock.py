"""The clock writes to SimPy's queue directly. These tests fail if SimPy changes what it relies on."""

import simpy
from simpy.events import NORMAL

from vecsim.world.clock import ENTER, LEAVE, WORK, Alarm, Clock


def test_simpy_queues_time_priority_order_and_event():
    env = simpy.Environment(0.0)
    later, sooner = env.timeout(2.0), env.timeout(1.0)
    assert env._queue == [(1.0, NORMAL, 1, sooner), (2.0, NORMAL, 0, later)]
    assert WORK == NORMAL


def test_alarms_fire_at_their_exact_time_by_priority_and_then_in_order():
    clock, fired = Clock(), []
    clock.run_until(0.2)
    assert 0.2 + (0.9 - 0.2) != 0.9  # as a delay, it would miss
    for name, priority in [("third", ENTER), ("first", LEAVE), ("second", LEAVE)]:
        clock.at(0.9, priority, lambda _, name=name: fired.append((name, clock.now)))
    clock.at(0.9, WORK, fired.append).silence()
    assert clock.next_s == 0.9
    clock.run_until(1.0)
    assert fired == [("first", 0.9), ("second", 0.9), ("third", 0.9)]


def test_a_process_can_wait_for_an_alarm_and_an_alarm_can_set_itself_again():
    clock, fired = Clock(), []

    def again(alarm):
        fired.append(clock.now)
        clock.set(alarm, clock.now + 2, WORK, [again])

    def process():
        yield (alarm := clock.at(2.0, WORK))
        fired.append(alarm.callbacks is None)

    clock.set(Alarm(), 1.0, WORK, [again])
    clock.process(process())
    clock.run_until(4.0)
    assert fired == [1.0, True, 3.0]
