"""Copying and pickling policies, holding one as a member, and extending the UCB index."""

import pickle
from copy import copy, deepcopy
from math import inf
from types import SimpleNamespace

import numpy as np
import pytest

from vecsim import CentralPolicy, InputError, Outcome, Policy, PolicyError, SlotPolicy, Task
from vecsim.plug_ins.loading import installed, load_class
from vecsim_policies import ucb
from vecsim_policies.draws import uniforms
from vecsim_policies.heft import Heft
from vecsim_policies.optimal import Optimal
from vecsim_policies.rules import Nearest, Random
from vecsim_policies.ucb_index import AltoIndex, Arm, Index, QevaIndex
from worlds import deciding, run

PARAMETERS = {"fixed-kind": {"kind": "rsu"}, "dqn-lagrange": {"episodes": 1, "steps": 60}}
BUSY = {
    "duration": "12 s",
    "reveal": ["rate", "cpu"],
    "radio.rate": "20 Mbit/s",
    "tasks.job.every": "0.25 s",
    "tasks.job.cycles": {"uniform": [1e8, 1e9]},
    "tasks.job.input": {"uniform": ["0.1 Mbit", "1 Mbit"]},
    "nodes.edge.count": 3,
    "nodes.edge.position": [{"uniform": ["10 m", "200 m"]}, "0 m"],
}
PRICED = {**BUSY, "duration": "1 s", "nodes.edge.scheduler": "reserved"}
STEPS = {"a": {"cycles": 2e9}, "b": {"cycles": 4e9, "after": {"a": "3 Mbit"}}}
GRAPHS = {
    "duration": "10 s",
    "reveal": ["rate", "cpu"],
    "tasks.job": None,
    "tasks.graph": {"from": "car", "every": "1 s", "steps": STEPS},
}


def world_for(cls, usual):
    slotted = {**usual, "reveal": ["gain"], "decision_interval": "0.25 s"}
    return PRICED if "reserved" in cls.needs else slotted if "rounds" in cls.needs else usual


def latency(task, latency_s, energy_j, payment):
    return latency_s


def unpickled(thing):
    return pickle.loads(pickle.dumps(thing))


def holding(cls, parameters, replace):
    """A policy that leaves all to a member, and swaps that for `replace(member)` at every third call."""
    central = issubclass(cls, CentralPolicy)

    class Holder(CentralPolicy if central else Policy):
        oracle, needs = cls.oracle, cls.needs

        def __init__(self):
            self.inner, self.calls = cls(**parameters), 0

        def member(self):
            self.calls += 1
            if self.calls % 3 == 0:
                self.inner = replace(self.inner)
            return self.inner

        def decide(self, task, servers):
            return self.member().decide(task, servers)

        def decide_batch(self, requests):
            return self.member().decide_batch(requests)

        def learn(self, outcome):
            self.member().learn(outcome)

    Holder.__name__ = replace.__name__
    return Holder


def kept(policy):
    return policy


def on_the_same_clock(policy):
    """Pickled and loaded. A holder's __init__ would tie it to the run again; here the test does."""
    loaded = unpickled(policy)
    loaded._context = policy._context
    return loaded


def assert_copies_decide_alike(cls, parameters, changes):
    holders = [holding(cls, parameters, how) for how in (kept, copy, deepcopy, on_the_same_clock)]
    tasks = run(holders, changes).tasks.groupby("policy")[["server", "latency_s"]]
    expected = tasks.get_group("kept").to_numpy().tolist()
    assert len(expected) > 3
    for how, found in tasks:
        assert found.to_numpy().tolist() == expected, how


@pytest.mark.parametrize("name", [name for name in installed() if name != "dqn"])
def test_a_copy_of_a_shipped_policy_goes_on_as_the_original_would(name):
    cls = load_class(name)
    assert_copies_decide_alike(cls, PARAMETERS.get(name, {}), world_for(cls, BUSY))


@pytest.mark.parametrize(
    ("name", "parameters"), [("heft", {}), ("contextual-ucb", {}), ("dqn", {"slots": 2})]
)
def test_a_policy_is_copied_in_the_middle_of_a_graph(name, parameters):
    assert_copies_decide_alike(load_class(name), parameters, GRAPHS)


class LeastService(SlotPolicy):
    def act(self, observation, mask):
        return observation[4:-1].reshape(len(mask), -1)[:, 9].argmin()


def test_a_slot_policy_is_copied_with_what_its_observer_has_learnt():
    assert_copies_decide_alike(LeastService, {"slots": 4}, BUSY)


@pytest.mark.parametrize("name", installed())
def test_every_shipped_policy_can_be_extended(name):
    class Mine(load_class(name)):
        def finish(self):
            self.log("finished", 1)

    changes = {f"policy.Mine.{key}": value for key, value in PARAMETERS.get(name, {}).items()}
    assert "finished" in run(Mine, world_for(Mine, PRICED) | changes).log["name"].tolist()


def test_a_pickle_keeps_what_was_learnt_and_joins_the_run_of_a_holder_that_loads_it():
    saved, seen = [], []

    class Trainer(holding(ucb.Ucb, {"exploration": 0}, kept)):
        def finish(self):
            saved.append(pickle.dumps(self.inner))

    class User(Policy):
        def __init__(self):
            self.inner = pickle.loads(saved[0])

        def decide(self, task, servers):
            seen.append((self.inner.now_s, self.inner.run))
            return self.inner.decide(task, servers)

    run(Trainer, {"duration": "20 s", "tasks.job.every": "10 s"})
    alone = pickle.loads(saved[0])
    assert {name: arm.mean * 4e9 for name, arm in alone.ucb_index.arms.items()} == {"car": 4, "edge": 2.5}
    assert alone.now_s >= 12.5
    # Had it forgotten, it would try the car first.
    assert set(run(User, {"duration": "2 s"}, runs=2).tasks["server"]) == {"edge"}
    assert seen == [(0, 0), (1, 0), (0, 1), (1, 1)]


def test_draws_are_those_of_the_generator():
    draws = uniforms(np.random.default_rng(3))
    assert [draws.next() for _ in range(300)] == np.random.default_rng(3).random(300).tolist()


def test_a_member_shares_the_cost_clock_and_battery_of_its_holder():
    seen = []

    class Holder(Policy):
        def __init__(self):
            self.inner = Nearest()

        def decide(self, task, servers):
            inner = self.inner
            seen.append((inner.cost(task, 1.0, 0.0, 0.0), inner.now_s, inner.has_battery, inner.battery_j))
            return servers[0]

    car = {"battery": {"capacity": "10 J"}, "energy_per_cycle": "1 nJ"}
    run(Holder, {"duration": "10 s", "tasks.job.every": "5 s", "cost.latency_weight": 3, "nodes.car": car})
    assert seen == [(3, 0, True, 10), (3, 5, True, pytest.approx(6))]


def test_each_member_has_a_seeded_stream_that_leaves_the_holders_alone():
    def draws(members):
        drawn = []

        class Holder(Nearest):
            def __init__(self):
                drawn.append([each.rng.random() for each in [self, *(Random() for _ in range(members))]])

        run(Holder, {"nodes.car.count": 2})
        return drawn[-2:]

    assert [each[:1] for each in draws(2)] == draws(0)
    assert draws(2) == draws(2)
    assert len(np.unique(draws(2))) == 6


class Middle(Nearest):
    def __init__(self):
        self.inner = Optimal()


class OwnCost(Nearest):
    def cost(self): ...


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Optimal, "Optimal is an oracle. Set `oracle = True` in Holder"),
        (Middle, "Optimal is an oracle. Set `oracle = True` in Holder"),
        (Heft, r"Heft needs 'rate' and 'cpu'. Set `needs = \('rate', 'cpu'\)` in Holder"),
        (OwnCost, "defines 'cost'"),
        (lambda: Nearest(within_m=3), "takes no arguments"),
    ],
)
def test_a_member_is_checked_before_any_run(make, message):
    class Holder(Nearest):
        def __init__(self):
            self.inner = make()

    with pytest.raises(InputError, match=message):
        run(Holder, {"reveal": ["rate", "cpu"]})


def test_a_policy_made_at_any_other_time_is_told_what_to_do():
    assert deepcopy(Nearest()).choose(None, [here := SimpleNamespace(local=True, distance_m=0)]) is here
    with pytest.raises(PolicyError, match="only if it is made in the __init__ of another"):
        run(deciding(lambda task, servers: Nearest().decide(task, servers)))


def test_a_policy_with_no_constructor_takes_no_parameter():
    with pytest.raises(InputError, match="unknown parameter"):
        run("nearest", {"policy.nearest.within": 3})


@pytest.mark.parametrize("base", [ucb.Ucb, ucb.RUcb, ucb.MvUcb, ucb.Alto, ucb.TrUcb, ucb.QevaUcb])
def test_a_ucb_policy_takes_an_index_of_ones_own(base):
    class Slowest(base.index_class):
        def score(self, task, server, arm, bonus):
            return -super().score(task, server, arm, 0)

    class Mine(base):
        index_class = Slowest

    servers = run(Mine, {"duration": "50 s", "tasks.job.every": "10 s"}).tasks["server"]
    assert servers.tolist() == ["car", "edge", "car", "car", "car"]


class NotedArm(Arm):
    def __init__(self, first_seen):
        super().__init__(first_seen)
        self.bonuses = []


class Noting:
    """Replaces every factor of the bonus."""

    def new_arm(self):
        return NotedArm(self.decisions)

    def sample(self, outcome):
        return self.fixed

    def scale(self, arm):
        return 2 * arm.mean

    def nearness(self, arm, range_m):
        return range_m / 800

    def lightness(self, task):
        return 0.25

    def score(self, task, server, arm, bonus):
        arm.bonuses.append(bonus)
        return 0


class NotingIndex(Noting, Index): ...


class NotingAlto(Noting, AltoIndex): ...


class NotingQeva(Noting, QevaIndex): ...


@pytest.mark.parametrize("cls", [NotingIndex, NotingAlto, NotingQeva])
@pytest.mark.parametrize("how", [kept, copy, deepcopy, unpickled])
def test_an_extended_index_is_copied_with_its_own_attributes(cls, how):
    index, task = cls(latency, 8, 2, True, True), Task(0, "job", "car", 0, 1, 0, 1, inf, inf, 1)
    index.fixed, servers = 3, (SimpleNamespace(name="edge", distance_m=100),)
    index.choose(task, servers)
    index = how(index)
    index.learn(Outcome(task, "edge", "rsu", 1, 1, 0, 0, 0, 0, None))
    index.choose(task, servers)
    assert how(index).arms["edge"].bonuses == [pytest.approx(2 * 3 * (8 * 0.25 * 0.25 * np.log(2)) ** 0.5)]
