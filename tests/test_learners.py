"""The example learners train briefly, and a study repeats what their environments do."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation
from pettingzoo.utils.wrappers import AgentIndicatorParallelV1
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.utils import LinearSchedule

import vecsim
from vecsim.rl import OffloadEnv, ParallelFleetEnv, RoundEnv
from worlds import ROOT, SIMPLE

EXAMPLES = ROOT / "policies/examples"
STEPS = {"round_sac": 2200, "round_ppo": 512, "fleet_ppo": 256}  # enough for each to update its networks
SHORT = {"duration": "4 s"}


def train(learner, *arguments):
    script = str(EXAMPLES / f"{learner}.py")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        patch.setattr("sys.argv", [script, *map(str, arguments)])
        runpy.run_path(script, run_name="__main__")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for learner, steps in STEPS.items():
        train(learner, "joint", "--steps", steps, "--out", folder / f"{learner}.zip")
    return folder


def study(files, changes=SHORT, scenario="joint"):
    """Each learner with its file."""
    tables = {
        f"policy.{learner}": {"use": str(EXAMPLES / f"{learner}.py"), "model": str(file)}
        for learner, file in files.items()
    }
    return vecsim.run(scenario, policies=list(files), overrides=changes | tables, seed=5, runs=1, jobs=1)


def play_centre(model, env):
    observation, done = env.reset(seed=5)[0], False
    while not done:
        observation, _, done, _, _ = env.step(model.predict(observation, deterministic=True)[0])
    return env.table()


def play_fleet(model, env):
    numbered = AgentIndicatorParallelV1(env)
    seen = numbered.reset(seed=5)[0]
    while env.agents:
        seen = numbered.step({name: model.predict(seen[name], deterministic=True)[0] for name in seen})[0]
    return env.table()


def test_a_study_of_all_three_repeats_their_environments(models):
    tasks = study({learner: models / f"{learner}.zip" for learner in STEPS}).tasks
    for learner, algorithm, play, environment in [
        ("round_sac", SAC, play_centre, RoundEnv),
        ("round_ppo", PPO, play_centre, RoundEnv),
        ("fleet_ppo", PPO, play_fleet, ParallelFleetEnv),
    ]:
        model = algorithm.load(models / f"{learner}.zip")
        assert model._n_updates > 0
        stepped = play(model, environment("joint", SHORT)).drop(columns=["policy", "run"], errors="ignore")
        studied = tasks.loc[tasks["policy"] == learner, stepped.columns].reset_index(drop=True)
        assert len(stepped) == 48
        pd.testing.assert_frame_equal(
            studied, stepped, check_exact=True, check_dtype=False, check_categorical=False
        )


def test_the_seed_decides_what_a_fleet_learns(models, tmp_path):
    """Its vector of environments is seeded by hand."""

    def weights(file):
        return PPO.load(file).policy.parameters_to_vector()

    for seed in 0, 1:
        train("fleet_ppo", "joint", "--steps", 256, "--seed", seed, "--out", tmp_path / f"{seed}.zip")
    first = weights(models / "fleet_ppo.zip")
    assert [np.array_equal(weights(tmp_path / f"{seed}.zip"), first) for seed in (0, 1)] == [True, False]


def test_a_model_keeps_its_controls(tmp_path):
    train("round_ppo", "joint", "--steps", 1, "--controls", "server", "--out", tmp_path / "new/model.zip")
    parts = study({"round_ppo": tmp_path / "new/model.zip"}).parts
    assert set(parts["share"]) == {1}


@pytest.mark.parametrize("learner", ["round_ppo", "ppo"])
def test_training_overwrites_no_model(learner, tmp_path):
    (kept := tmp_path / "model.zip").write_text("kept")
    with pytest.raises(SystemExit):
        train(learner, "joint", "--out", kept)
    train(learner, "joint", "--steps", 1, "--out", tmp_path / "model")
    assert kept.read_text() == "kept"
    assert (tmp_path / "model").is_file()


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("none.zip", {}, "there is no model"),
        ("round_sac.zip", {}, "is not a model of round_ppo.py"),
        ("round_ppo.zip", {"nodes.car.count": 7}, "other vehicles have all 6 rows"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(models, file, changes, message):
    with pytest.raises((vecsim.InputError, vecsim.PolicyError), match=message):
        study({"round_ppo": models / file}, SHORT | changes)


def without_time_left(env):
    return TransformObservation(env, lambda seen: seen[:-1], Box(0, 1, (env.observation_space.shape[0] - 1,)))


def test_a_model_of_another_observation_is_refused(tmp_path):
    env = RoundEnv("joint")
    model = PPO("MlpPolicy", without_time_left(env))
    vars(model).update(settings=env.settings, script="round_ppo.py")
    model.save(tmp_path / "round.zip")
    with pytest.raises(vecsim.PolicyError, match=r"shape \(138,\), not \(139,\)"):
        study({"round_ppo": tmp_path / "round.zip"})
    MaskablePPO("MlpPolicy", without_time_left(OffloadEnv("joint"))).save(tmp_path / "task.zip")
    with pytest.raises(vecsim.InputError, match=r"shape \(40,\), but they have 41 numbers"):
        study({"ppo": tmp_path / "task.zip"})


def test_an_agent_finds_the_best_split(tmp_path):
    """A task takes 4 s locally and 2.5 s offloaded. Both parts end together at a share of 4 / 6.5."""
    (file := tmp_path / "world.json").write_text(json.dumps({"scenario": SIMPLE}))
    changes = {"duration": "320 s", "decision_interval": "5 s", "tasks.job.every": "5 s"}
    env = RoundEnv(file, changes, controls=["share"])
    torch.set_num_threads(1)
    # Each task ends within its round, so there is nothing to discount, and little noise is needed.
    quick = {"gamma": 0, "n_steps": 64, "n_epochs": 4, "policy_kwargs": {"log_std_init": -3, "net_arch": [8]}}
    model = PPO("MlpPolicy", env, LinearSchedule(1e-2, 0, 1), seed=1, device="cpu", **quick)
    best_s = 4 * 2.5 / 6.5
    assert play_centre(model, env)["latency_s"].mean() > 1.2 * best_s
    assert best_s <= play_centre(model.learn(2048), env)["latency_s"].mean() < 1.02 * best_s
