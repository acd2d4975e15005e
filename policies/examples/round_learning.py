"""What round_sac.py, round_ppo.py and fleet_ppo.py share."""

import argparse
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

import vecsim.rl

FIRST_SEED = 1_000_000  # far from those of studies, so that a comparison meets worlds that training has not
SEEDS_PER_TRAINING = 100  # each copy of an environment takes the next
PPO_DISCOUNT = 0.7  # a slow task is paid for in a later round, so at 0 an agent gains by delaying it


def copies(env: vecsim.rl.RoundEnv) -> VecEnv:
    return DummyVecEnv([lambda: deepcopy(env)] * 8)


def ppo(environments: VecEnv, seed: int, batch_size: int) -> PPO:
    return PPO(
        "MlpPolicy",
        # Only rewards are scaled, so a saved model needs no statistics. Observations lie from 0 to 1.
        VecNormalize(environments, norm_obs=False, gamma=PPO_DISCOUNT),
        learning_rate=LinearSchedule(2e-3, 0, 1),
        n_steps=64,
        batch_size=batch_size,
        n_epochs=5,
        gamma=PPO_DISCOUNT,
        gae_lambda=0.7,
        # Wider noise often draws a weight near zero, and that one slow task swamps the round's reward.
        policy_kwargs={"log_std_init": -1.2},
        seed=seed,
        device="cpu",
    )


class Trained(vecsim.RoundPolicy):
    """Follows a model that `main` has saved."""

    def __init__(self, algorithm: type[BaseAlgorithm], file: Path, script: str) -> None:
        self.retrain = f"Train one with: python {script} SCENARIO"
        if not file.is_file():
            raise vecsim.InputError(f"there is no model {file}. {self.retrain}")
        saved = load_from_zip_file(file, device="cpu")[0] or {}
        if saved.get("script") != Path(script).name:
            raise vecsim.InputError(f"{file} is not a model of {Path(script).name}. {self.retrain}")
        super().__init__(**saved["settings"])
        torch.set_num_threads(1)
        self.model = algorithm.load(file, device="cpu", seed=None)  # a seed would reset global generators
        self.rows = saved["settings"]["vehicles"]

    def act(self, observation: Any) -> Any:
        if observation.shape != (shape := self.model.observation_space.shape):
            raise vecsim.InputError(
                f"the model takes observations of shape {shape}, not {observation.shape}. {self.retrain}"
            )
        return self.model.predict(observation, deterministic=True)[0]


def main(
    environment: type[Any],
    train: Callable[[Any, int, int], BaseAlgorithm],
    steps: int,
    out: Path,
    script: str,
) -> None:
    """The command line. `train` is given an environment, a number of rounds and a seed."""
    parser = argparse.ArgumentParser(description="Train a model, and save it for this file's policy.")
    parser.add_argument("scenario")
    parser.add_argument("--controls", nargs="+", help="default: those that the scenario gives an effect")
    parser.add_argument("--steps", type=int, default=steps, help="rounds to train on (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="0, 1, 2 and so on give independent trainings")
    parser.add_argument("--out", type=Path, default=out, help="default: %(default)s")
    options = parser.parse_args()
    if options.steps < 1 or options.seed < 0:
        parser.error("--steps must be 1 or more, and --seed 0 or more.")
    if options.out.exists():
        parser.error(f"{options.out} exists. Remove it, or name another file with --out.")
    try:
        env = environment(options.scenario, controls=options.controls)
    except vecsim.InputError as error:
        parser.error(str(error))
    options.out.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # more only slow so small a network
    model = train(env, options.steps, FIRST_SEED + SEEDS_PER_TRAINING * options.seed)
    vars(model).update(settings=env.settings, script=Path(script).name)  # a model saves all its attributes
    with options.out.open("xb") as file:
        model.save(file)
    print(f"Saved {options.out}")
