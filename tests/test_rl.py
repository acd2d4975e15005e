"""The learning environments are the same world that a study runs."""

import copy
import json
import pickle
import runpy
import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import vecsim
from vecsim.rl import FleetEnv, OffloadEnv
from vecsim.workbench.checks import CASES, WORLD
from worlds import ROOT, SIMPLE, exactly, run

SHORT = {"duration": "40 s"}
CHURN = CASES["servers leave with work, and return"]
WORLDS = {
    "volatility": ("volatility", {"duration": "520 s"}),
    "retries": (WORLD, CHURN),
    "vehicles leave": (WORLD, CASES["vehicles leave with work"]),
    "rounds": (WORLD, {**CHURN, "decision_interval": "0.7 s"}),
    "no server at times": (WORLD, {**CHURN, "tasks.job.from": ["car", "sensor"]}),
    "budgets and slices": ("priced-road", {"tasks.job.budget": 9}),
}


@pytest.fixture
def simple(tmp_path):
    file = tmp_path / "world.json"
    file.write_text(json.dumps({"scenario": SIMPLE}))
    return lambda changes=None, **options: OffloadEnv(file, changes, **options)


def names(env):
    return [each and each.name for each in env.candidates]


def same_tasks(ours, theirs):
    pd.testing.assert_frame_equal(
        ours.drop(columns="policy"), theirs.drop(columns="policy").reset_index(drop=True), check_exact=True
    )


def test_gymnasium_accepts_it():
    check_env(gymnasium.make("vecsim/Offload-v0", scenario="volatility", overrides=SHORT))


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice on names, and on observations with a mask
def test_pettingzoo_accepts_it():
    api_test(FleetEnv(WORLD, CHURN), num_cycles=200)
    seed_test(lambda: FleetEnv(WORLD, CHURN), num_cycles=200)


def test_a_vector_environment_has_different_worlds_and_a_mask_at_every_step():
    changes = {"tasks.job.every": "5 s", "tasks.job.phase": "together"}
    envs = gymnasium.make_vec("vecsim/Offload-v0", 2, scenario=WORLD, overrides=changes)
    envs.reset()
    assert len({task.cycles for task in envs.call("task")}) == 2
    ends = [envs.step([mask.argmax() for mask in envs.call("action_masks")])[2].all() for _ in range(13)]
    assert np.flatnonzero(ends).tolist() == [5, 12]  # two cars with three tasks each, and a step to reset


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_stable_baselines_can_make_it_by_name():
    from stable_baselines3.common.env_util import make_vec_env

    assert make_vec_env("vecsim/Offload-v0", 2, env_kwargs={"overrides": SHORT}).reset().shape == (2, 89)


@pytest.mark.parametrize("kind", [OffloadEnv, FleetEnv])
def test_a_copy_goes_on_as_the_original_does(kind):
    def play(env, steps):
        seen = []
        for _ in range(steps):
            result = env.step(1) or env.last()
            seen.append((env.task, result[1:]))
        return seen

    env = kind(WORLD, CHURN)
    env.reset(seed=1)
    play(env, 20)
    pickled, copied = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    assert play(pickled, 20) == play(copied, 20) == play(env, 20)


def test_possible_agents_hold_for_every_run_or_are_left_out(tmp_path):
    rows = "".join(f"{name},{time},500,0\n" for name in "abcdef" for time in (0, 20))
    (tmp_path / "cars.csv").write_text(f"vehicle,time,x,y\n{rows}")
    half = {"model": "trace", "file": tmp_path / "cars.csv", "share": 0.5}
    env, fleets = FleetEnv(WORLD, {"nodes.car.count": None, "nodes.car.mobility": half}), set()
    for seed in range(3):
        env.reset(seed)
        fleets.add(tuple(env.agents))
        assert sorted(env.possible_agents) == list("abcdef")
    assert len(fleets) > 1
    assert not hasattr(FleetEnv("highway", {"duration": "5 s", "warmup": "0 s"}), "possible_agents")


@pytest.mark.parametrize("world", WORLDS)
def test_replaying_a_policy_gives_its_tasks_table(world):
    from vecsim_policies.ucb import QevaUcb

    choices = []

    class Noted(QevaUcb):
        def choose(self, task, servers):
            server = super().choose(task, servers)
            if self.run == 1:
                choices.append(server.name)
            return server

    scenario, changes = WORLDS[world]
    tasks = vecsim.run(scenario, policies=[Noted], overrides=changes, runs=2, seed=5, jobs=1).tasks
    tasks = tasks.query("run == 1")

    env = OffloadEnv(scenario, changes)
    env.reset(seed=5)
    env.reset()
    steps = [env.step(names(env).index(name)) for name in choices]
    same_tasks(env.table(), tasks)
    assert sum(step[1] for step in steps) == exactly(-tasks["cost"].sum())
    assert all(step[0] in env.observation_space for step in steps)

    fleet, paid, remaining = FleetEnv(scenario, changes), {}, iter(choices)
    fleet.reset(seed=5, options={"run": 1})
    for agent in fleet.agent_iter():
        _, reward, done, _, info = fleet.last()
        assert reward == exactly(-sum(each.cost for each in info["ended"]))
        paid[agent] = paid.get(agent, 0) - reward
        fleet.step(None if done else names(fleet).index(next(remaining)))
    same_tasks(fleet.table(), tasks)
    assert paid == exactly(tasks.groupby("vehicle")["cost"].sum().to_dict())


def test_a_cost_is_paid_when_its_task_ends_and_names_its_decision(simple):
    # Tasks at 0, 1, 2 and 3 s. The first ends at the edge at 2.5 s, and the local ones at 5, 9 and 13 s.
    env = simple({"duration": "4 s"})
    env.reset()
    steps = [env.step(action) for action in (1, 0, 0, 0)]
    assert [step[1] for step in steps] == exactly([0, 0, -2.5, -(4 + 7 + 10)])
    assert [[each.decisions for each in step[4]["ended"]] for step in steps] == [
        [],
        [],
        [[0]],
        [[1], [2], [3]],
    ]
    assert [step[2] for step in steps] == [False, False, False, True]


def test_a_retried_task_names_both_decisions_and_a_masked_action_runs_locally(simple):
    env = simple({"nodes.edge.present": [["0 s", "1.5 s"]]}, reward=lambda ended: -2 * ended.latency_s)
    env.reset()
    assert not env.step(1)[4]["masked"]
    assert env.action_masks().tolist() == [True, False]
    _, reward, _, _, info = env.step(1)
    assert (reward, info["masked"], info["ended"][0].decisions) == (exactly(-2 * 5.5), True, [0, 1])


def test_servers_keep_their_slots_in_a_small_scenario():
    env = OffloadEnv("volatility", {"duration": "501 s"})
    env.reset(seed=1)
    assert names(env) == ["vu", "cdv1", None, None, "pcrsu1", None, "bs"]
    for _ in range(500):
        env.step(0)
    assert names(env) == ["vu", None, "cdv2", None, None, "pcrsu2", "bs"]


def test_a_crowd_of_servers_leaves_room_for_each_kind(simple):
    crowd = {"nodes.edge.count": 40, "nodes.edge.position": [{"first": "400 m", "step": "-10 m"}, "0 m"]}
    changes = {**crowd, "nodes.far": {"kind": "bs", "cpu": "9 GHz", "position": ["900 m", "0 m"]}}
    assert simple(changes).action_space.n == 16
    env = simple(changes, slots=4)
    env.reset()
    assert names(env) == ["car", "edge-40", "far", "edge-39"]


def test_the_observation_by_hand(simple):
    env = simple({"duration": "6 s", "tasks.job.every": "3 s", "nodes.edge.position": ["100 m", "0 m"]})
    env.reset()
    task, local, edge, time_left = np.split(env.step(1)[0], [4, 16, 28])
    assert time_left.tolist() == [0.5]
    assert task.tolist() == [0.5, 0.5, 0, 0]
    assert local.tolist() == [1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]
    assert edge.tolist() == [1, 0, 0, 0, 1, 0, 0.25, 0, 0.5, 0.5, 0, 0]


@pytest.mark.parametrize("slots", [2, 4])
def test_a_slot_policy_sees_what_the_environment_showed(slots):
    def act(observation, mask):
        return int(observation.sum() * 1e4) % len(mask)

    class Trained(vecsim.SlotPolicy):
        def __init__(self):
            super().__init__(slots)

        def act(self, observation, mask):
            return act(observation, mask)

    env, done = OffloadEnv(WORLD, CHURN, slots), False
    observation, _ = env.reset(seed=1)
    while not done:
        observation, _, done, _, _ = env.step(act(observation, env.action_masks()))
    same_tasks(env.table(), vecsim.run(WORLD, policies=[Trained], overrides=CHURN).tasks)


@pytest.mark.parametrize(
    "multiply", [np.matmul, lambda seen, weights: torch.tensor(seen) @ torch.tensor(weights)]
)
def test_a_model_from_before_the_time_left_is_refused(multiply):
    class Earlier(vecsim.SlotPolicy):
        def act(self, observation, mask):
            return multiply(observation, np.zeros((28, 2), np.float32)).argmax()

    with pytest.raises(vecsim.PolicyError, match=r"takes 28 numbers, but the observation has 29.*time left"):
        run(Earlier, {"policy.Earlier.slots": 2})


def test_misuse_is_explained_and_harmless(simple):
    env = simple()
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset()
    for action in (-1, 2, 0.5, None):
        with pytest.raises(vecsim.PolicyError, match="a whole number from 0 to 1"):
            env.step(action)
    with pytest.raises(vecsim.InputError, match="when the episode has ended"):
        env.table()
    assert env.step(np.array(1))[1] == exactly(-2.5)
    with pytest.raises(ResetNeeded):
        env.step(0)
    for number in (-1, 0.5):
        with pytest.raises(vecsim.InputError, match="'run' must be a whole number"):
            env.reset(options={"run": number})
    with pytest.raises(vecsim.InputError, match="slots must be"):
        simple(slots=1)
    with pytest.raises(vecsim.InputError, match="no decision to make"):
        simple({"tasks.job.every": {"uniform": ["2 s", "3 s"]}}).reset()


def test_the_example_trains_a_model_that_runs_as_a_policy(tmp_path, monkeypatch):
    example = str(ROOT / "policies/examples/ppo.py")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(vecsim.InputError, match="there is no model"):
        vecsim.run("volatility", policies=[example])
    monkeypatch.setattr("sys.argv", [example, "volatility", "--steps", "512"])
    runpy.run_path(example, run_name="__main__")
    tasks = vecsim.run("volatility", policies=[example], overrides=SHORT, runs=1).tasks
    assert tasks["status"].tolist() == ["done"] * 40
    with pytest.raises(SystemExit):
        runpy.run_path(example, run_name="__main__")  # it would overwrite the model


def test_episodes_go_through_the_runs_of_a_replayed_table(tmp_path):
    (tmp_path / "runs.csv").write_text("run,time\n0,1\n1,2\n1,3\n")
    changes = {"duration": "9 s", "tasks.job.replay": {"file": tmp_path / "runs.csv"}}
    env, first_times = gymnasium.make("vecsim/Offload-v0", overrides=changes), []
    for _ in range(3):
        env.reset()
        first_times.append(env.unwrapped.task.created_s)
    assert first_times == [1, 2, 1]


def test_an_abandoned_episode_can_be_collected():
    """In a process of its own, as a memory view that is in use when its world is collected crashes Python."""
    script = """
import gc, vecsim.rl
for steps in range(1, 400, 20):
    env = vecsim.rl.OffloadEnv("volatility")
    env.reset(seed=1)
    for step in range(steps):
        env.step(0)
        if step == steps // 2:
            gc.collect(steps % 3)
    del env
    gc.collect()
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
