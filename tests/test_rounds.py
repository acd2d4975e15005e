"""The environments whose step is one round, and the policy that runs what they train."""

import copy
import json
import pickle
from math import log2

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import vecsim
from vecsim.rl import ParallelFleetEnv, Reward, RoundEnv
from vecsim.workbench.checks import CASES, WORLD
from worlds import SIMPLE, exactly

SHORT = {"duration": "3 s"}
ROUNDS = {"decision_interval": "0.5 s"}
WORLDS = {
    "joint": ("joint", SHORT),
    "retries": (WORLD, CASES["servers leave with work, and return"] | ROUNDS),
    "vehicles leave": (
        WORLD,
        CASES["vehicles leave with work"] | ROUNDS | {"tasks.job.from": ["car", "sensor"]},
    ),
    "budgets": ("priced-road", {"tasks.job.budget": 9, "decision_interval": "1 s"}),
    "graphs": ("pipeline", {"duration": "3 s", "warmup": "0 s", "decision_interval": "0.1 s"}),
    "traffic": ("highway", {"duration": "8 s", "warmup": "0 s", "nodes.truck": None, **ROUNDS}),
}
# The model of a common DDPG study, held still: 1 MHz at an SNR of 1,000, and CPUs of 0.2 and 1.2 GHz.
ONE_SPLIT = {
    "duration": "60 s",
    "decision_interval": "20 s",
    "radio": {
        **{"bandwidth": "1 MHz", "power": "0.1 W", "noise": "1e-13 W"},
        "path_loss": {"model": "power-law", "gain": "-50 dB", "exponent": 2},
    },
    "radio.rate": None,
    "tasks.job": {"every": "20 s", "input": "2883584 bit", "output": "0 bit", "cycles": 2883584e3},
    "nodes.car.cpu": "0.2 GHz",
    "nodes.edge": {"kind": "rsu", "cpu": "1.2 GHz", "position": ["100 m", "0 m"]},
}
RESERVED = {
    **ONE_SPLIT,
    "nodes.car.count": 2,
    "radio.channel": "reserved",
    "nodes.edge.scheduler": "reserved",
}


@pytest.fixture
def simple(tmp_path):
    file = tmp_path / "world.json"
    file.write_text(json.dumps({"scenario": SIMPLE}))
    return lambda changes, kind=RoundEnv, **options: kind(file, changes, **options)


def first_step(env, action):
    env.reset(seed=1)
    return env.step(action)


def finish(env, action):
    env.reset(seed=1)
    while not env.step(action)[2]:
        pass
    return env


def pretend_model(observation, size):
    return np.sin(1e3 * (observation.sum() + np.arange(size))).astype(np.float32)


@pytest.mark.parametrize("options", [{}, {"mixed": True}, {"mixed": True, "controls": ["server"]}])
def test_gymnasium_accepts_it(options):
    check_env(gymnasium.make("vecsim/Round-v0", scenario="joint", overrides=SHORT, **options))


@pytest.mark.parametrize("agents", ["vehicles", "servers", "centre"])
def test_pettingzoo_accepts_it(agents):
    parallel_api_test(env := ParallelFleetEnv("joint", SHORT, agents=agents))
    parallel_seed_test(lambda: ParallelFleetEnv("joint", SHORT, agents=agents))
    assert env.state() in env.state_space


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_stable_baselines_and_vector_environments_accept_it():
    from stable_baselines3.common.env_checker import check_env as check_for_sb3
    from stable_baselines3.common.env_util import make_vec_env

    check_for_sb3(RoundEnv("joint", SHORT))
    assert make_vec_env("vecsim/Round-v0", 2, env_kwargs={"overrides": SHORT}).reset().shape == (2, 139)
    for mode in "sync", "async":
        envs = gymnasium.make_vec("vecsim/Round-v0", 2, mode, overrides=SHORT)
        first, second = envs.reset(seed=1)[0]
        assert (first != second).any()
        ends = [envs.step(envs.action_space.sample())[2].all() for _ in range(13)]
        assert np.flatnonzero(ends).tolist() == [5, 12]  # six rounds, and a step to reset
        envs.close()


def test_one_split_follows_the_closed_form(simple):
    env = simple(ONE_SPLIT, controls=["share"])
    local_s, remote_s = 2883584e3 / 0.2e9, 2883584 / (1e6 * log2(1 + 1e3)) + 2883584e3 / 1.2e9
    best = local_s / (local_s + remote_s)
    delays = [-first_step(env, [2 * share - 1])[1] for share in (0, 1, best)]
    assert delays == exactly([local_s, remote_s, best * remote_s])
    assert [*delays, best] == pytest.approx([14.41792, 2.692293, 2.268661, 0.842650], abs=1e-6)


def test_each_control_maps_linearly(simple):
    env = simple(RESERVED, controls=["share", "power", "band", "cpu", "clock"])
    parts = finish(env, [0, 0, 0.5, -0.5, 0.6, 1, 1, -0.5, 0, 1]).table("parts").query("task < 2")
    assert parts["share"].tolist() == exactly([0.5, 0.5, 1])
    assert parts["clock_hz"].tolist() == exactly([0.16e9, 0, 0])
    assert parts["power_w"].tolist() == exactly([0, 0.05, 0])
    assert parts["band_share"].tolist() == exactly([0, 0.75, 0.25])
    assert parts["reserved_hz"].tolist() == exactly([0, 0.4e9, 0.8e9])


@pytest.mark.parametrize("weight", [-1, 0, 1, -7])
def test_equal_weights_share_equally(simple, weight):
    parts = finish(simple(RESERVED, controls=["band", "cpu"]), [weight] * 4).table("parts")
    assert (set(parts["band_share"]), set(parts["reserved_hz"])) == ({0.5}, {0.6e9})


def test_the_server_is_a_slot_or_else_the_nearest(simple):
    two = ONE_SPLIT | {
        "nodes.edge.count": 2,
        "nodes.edge.position": [{"first": "90 m", "step": "-20 m"}, "0 m"],
    }

    def server(action, changes=two, **options):
        return finish(simple(changes, **options), action).table()["server"][0]

    chosen = [server([action], controls=["server"]) for action in (-1, -0.34, -0.33, 0.33, 0.34, 1)]
    assert chosen == ["car", "car", "edge-1", "edge-1", "edge-2", "edge-2"]
    assert server([1], controls=["share"]) == "edge-2"
    assert server({"server": [1], "continuous": [1]}, controls=["share", "server"], mixed=True) == "edge-1"
    assert server([0], two | {"nodes.edge.range": "80 m"}, controls=["server"]) == "car"


def test_the_observation_by_hand(simple):
    env = simple(RESERVED | {"reveal": ["gain", "cpu"], "tasks.job.deadline": "60 s"})
    car, edge = np.split(first_step(env, np.zeros(10))[0][:16], [9])
    local_s, compute_s, free = 14.41792, 2883584e3 / 1.2e9, 1.2e9 * 20
    assert car == pytest.approx([1, 0.5, 0.5, 0.5, 0.25, local_s / (local_s + 20), 0, 0, 1])
    assert edge == pytest.approx(
        [1, 0.25, 0.5, compute_s / (compute_s + 20), 0, 1, free / (free + 2883584e3)]
    )
    assert env.step(np.zeros(10))[0][-1] == pytest.approx(1 / 3)


def test_a_round_without_tasks_is_a_step_too(simple):
    env = simple(ONE_SPLIT | {"decision_interval": "10 s"}, controls=["share"])
    env.reset()
    steps = [env.step([1]) for _ in range(6)]
    assert [len(step[4]["ended"]) for step in steps] == [1, 0, 1, 0, 1, 0]
    assert [step[2] for step in steps] == [False] * 5 + [True]


@pytest.mark.parametrize("agents", ["centre", "vehicles", "servers"])
@pytest.mark.parametrize("world", WORLDS)
def test_rewards_add_up_and_a_round_policy_repeats_the_episode(world, agents):
    scenario, changes = WORLDS[world]
    env = ParallelFleetEnv(scenario, changes, agents=agents)
    size = env.action_space(env.possible_agents[0]).shape[0]
    env.reset(seed=5)
    (observations, _), total = env.reset(), 0.0
    while env.agents:
        assert all(seen in env.observation_space(agent) for agent, seen in observations.items())
        observations, rewards, *_ = env.step(
            {agent: pretend_model(seen, size) for agent, seen in observations.items()}
        )
        total += sum(rewards.values())

    class Trained(vecsim.RoundPolicy):
        def __init__(self):
            super().__init__(**env.settings)

        def act(self, observation):
            return pretend_model(observation, size)

    tasks = vecsim.run(
        scenario, policies=[Trained], overrides=changes, runs=2, seed=5, jobs=1, sweep={}
    ).tasks
    tasks = tasks.query("run == 1").drop(columns="policy").reset_index(drop=True)
    pd.testing.assert_frame_equal(env.table().drop(columns="policy"), tasks, check_exact=True)
    assert total == exactly(-tasks["cost"].sum())


def test_each_vehicle_is_paid_for_its_own_tasks(simple):
    env = simple(RESERVED, ParallelFleetEnv, controls=["share"])
    rewards = first_step(env, {"car-1": [-1], "car-2": [1]})[1]
    assert rewards == pytest.approx({"car-1": -14.41792, "car-2": -2.692293})


def test_each_server_acts_for_the_vehicles_nearest_to_it(simple):
    apart = {"nodes.edge.count": 2, "nodes.edge.position": [{"first": "100 m", "step": "1000 m"}, "0 m"]}
    apart["nodes.car.position"] = [{"first": "1000 m", "step": "-1000 m"}, "0 m"]
    env = simple(RESERVED | apart, ParallelFleetEnv, controls=["share"], agents="servers")
    rewards = first_step(env, {"edge-1": [1, -1], "edge-2": [1, -1]})[1]
    assert rewards == pytest.approx({"edge-1": -14.41792, "edge-2": -2.692293})
    assert [row and row.node.name for row in env.round("edge-1").rows] == [None, "car-2"]


def test_a_row_passes_to_the_next_vehicle(simple):
    late = {"kind": "vehicle", "cpu": "0.2 GHz", "present": [["20 s", "inf"]]}
    changes = ONE_SPLIT | {"nodes.late": late, "tasks.job.from": ["car", "late"]}
    env = simple(changes | {"nodes.car.present": [["0 s", "19 s"]]}, controls=["share"], vehicles=1)
    env.reset()
    assert [(env.round.rows[0].node.name, env.step([-1]))[0] for _ in range(3)] == ["car", "late", "late"]
    with pytest.raises(vecsim.InputError, match="late has a task, but other vehicles have all 1 rows"):
        first_step(simple(changes, controls=["share"], vehicles=1), [-1])


def test_in_traffic_a_vehicle_without_a_row_goes_to_its_nearest_server():
    scenario, changes = WORLDS["traffic"]
    env, left_out, ended = RoundEnv(scenario, changes, controls=["share"], vehicles=5), set(), False
    env.reset(seed=1)
    while not ended:
        _, _, ended, _, info = env.step([-1] * 5)
        left_out.update(info["left_out"])
    offloading = set(env.table().query("server != vehicle")["vehicle"])
    assert len(offloading) > 10
    assert offloading <= left_out


def test_an_empty_row_is_masked(simple):
    env = simple(ONE_SPLIT, vehicles=2)
    assert not env.reset()[0][16:-1].any()
    assert env.action_masks().tolist() == [[True, True], [True, False]]


def test_a_server_that_is_all_but_sold_out_is_masked(simple):
    # The large task holds 99% of the CPU for 24 s, and the small one ends at once.
    sizes = {"tasks.job.cycles": {"first": 1e6, "step": 2.9e10}}
    env = simple(RESERVED | sizes, controls=["cpu"])
    first_step(env, [-1, 1])
    assert env.action_masks().tolist() == [[True, False]] * 2
    assert [each.task.vehicle for each in env.step([1, 1])[4]["ended"]] == ["car-1", "car-2"]


class Buffers(vecsim.RoundObserver):
    low, high = 0, np.inf

    def observe(self, round):
        return np.float32([row.node.unsent_bits for row in round.rows])


class Clocks(vecsim.Actor):
    def space(self, rows):
        return gymnasium.spaces.Box(0, 1, (rows,))

    def act(self, round, action):
        for row, level in zip(round.rows, action, strict=True):
            row.node.set_clock(level * row.node.max_cpu_hz)
            row.node.set_power(0)
        return [vecsim.Controls(buffered=True)] * len(round.rows)


class Backlog(Reward):
    def reward(self, round, ended):
        return -round.rows[0].node.unsent_bits


def test_the_observation_the_action_and_the_reward_can_be_replaced(simple):
    env = simple(ONE_SPLIT, observer=Buffers, actor=Clocks, reward=Backlog)
    observation, reward, *_ = first_step(env, [0.5])
    left = 2883584 - 20 * 0.1e9 / 1000
    assert (observation[0], reward) == pytest.approx((left, -left))
    assert first_step(simple(ONE_SPLIT, controls=["share"], reward=lambda ended: 7), [1])[1] == 7


@pytest.mark.parametrize("kind", [RoundEnv, ParallelFleetEnv])
def test_a_copy_goes_on_as_the_original_does(kind):
    def play(env):
        action = np.linspace(-1, 1, 30) if kind is RoundEnv else dict.fromkeys(env.agents, np.ones(5))
        return [env.step(action)[1] for _ in range(3)]

    env = kind("joint")
    env.reset(seed=1)
    play(env)
    pickled, copied = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    assert play(pickled) == play(copied) == play(env)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {}, "a step is one decision_interval"),
        (ONE_SPLIT, {"controls": ["bands"]}, "Did you mean 'band'"),
        (ONE_SPLIT, {"controls": ["band"]}, "the control 'band' needs channel"),
        (ONE_SPLIT, {"controls": []}, "one or more"),
        (ONE_SPLIT, {"vehicles": 0}, "vehicles must be a whole number"),
        (ONE_SPLIT, {"agents": "vehicles"}, "use vecsim.rl.ParallelFleetEnv"),
        (ONE_SPLIT, {"observer": vecsim.Observer}, "extends vecsim.RoundObserver"),
    ],
)
def test_bad_arguments_are_explained(simple, changes, options, message):
    with pytest.raises(vecsim.InputError, match=message):
        simple(changes, **options)


def test_a_bad_action_is_explained_and_harmless(simple):
    env = simple(ONE_SPLIT, controls=["share"])
    env.reset()
    for action, message in ([1, 1], "must have 1 numbers"), ([np.nan], "nan"), ("all", "array of numbers"):
        with pytest.raises(vecsim.PolicyError, match=message):
            env.step(action)
    assert env.step([1])[1] == pytest.approx(-2.692293)


def test_an_observer_or_an_actor_that_leaves_its_range_is_refused(simple):
    class InHertz(Clocks):
        def act(self, round, action):
            return [vecsim.Controls(clock=5e8)]

    class Undefined(Buffers):
        def observe(self, round):
            return np.float32([np.nan])

    with pytest.raises(vecsim.PolicyError, match="'clock' goes from 0 to 1"):
        first_step(simple(ONE_SPLIT, actor=InHertz), [1])
    with pytest.raises(vecsim.InputError, match="must be a float32 array in Box"):
        simple(ONE_SPLIT, observer=Undefined).reset()
