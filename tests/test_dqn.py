"""The online deep Q-network."""

import numpy as np
import pytest

import vecsim
from vecsim.workbench.checks import CASES, WORLD
from vecsim_policies import q_learner
from worlds import run


def test_vehicles_share_one_network_and_find_the_fast_server(monkeypatch):
    built, build = [], q_learner.QLearner
    monkeypatch.setattr(q_learner, "QLearner", lambda *arguments: built.append(1) or build(*arguments))
    changes = {
        "duration": "4000 s",
        "tasks.job.every": {"exponential": "400 s"},
        "nodes.car.count": 40,
        "nodes.slow": {"kind": "cdv", "cpu": "0.5 GHz", "count": 3},
    }
    tasks = run("dqn", changes).tasks  # 2.5 s at the edge, 4 s locally and 9.5 s at the others
    assert (tasks["server"].tail(100) == "edge").mean() > 0.8  # by chance, 0.2
    assert len(built) == 1


def test_it_repeats_where_servers_come_and_go():
    changes = CASES["servers leave with work, and return"]
    first, second = (vecsim.run(WORLD, policies=["dqn"], overrides=changes).tasks for _ in range(2))
    assert first["parts"].max() > 1
    assert first.equals(second)


def test_values_are_discounted_over_the_slots_that_are_filled():
    # One state with one candidate and a reward of -1 is worth -1 / (1 - 0.5).
    state = np.float32([0.5] * 4 + [0] * 12 + [1] * 12)
    learner = q_learner.QLearner(28, 2, np.random.default_rng(0), 0.5, 0.01, 1, 25, q_learner.SlotNetwork)
    with q_learner.one_thread():
        for _ in range(300):
            learner.remember(state, 1, -1, state)
    assert learner.values(state).tolist() == [-np.inf, pytest.approx(-2, abs=0.1)]
