"""Trains an agent with Stable-Baselines3, and runs it as a policy.

pip install ".[rl]" sb3-contrib
python policies/examples/ppo.py volatility
vecsim volatility --policy policies/examples/ppo.py --policy ucb --policy qeva-ucb
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import vecsim.rl

MODEL = Path("ppo.zip")
ENVIRONMENTS = 8
FIRST_SEED = 1000  # far from the scenario's own, so that a comparison meets worlds that training has not


def train(scenario: str, steps: int) -> MaskablePPO:
    def make() -> gymnasium.Env[Any, Any]:
        return gymnasium.make("vecsim/Offload-v0", scenario=scenario)

    # A task's cost arrives within a few steps of its decision, so the discount can be steep.
    environments = VecNormalize(DummyVecEnv([make] * ENVIRONMENTS), norm_obs=False, gamma=0.5)
    model = MaskablePPO(
        "MlpPolicy", environments, 2e-3, n_steps=64, batch_size=256, gamma=0.5, seed=FIRST_SEED, device="cpu"
    )
    return model.learn(steps)


@cache
def load(file: Path) -> MaskablePPO:
    """Once for all the vehicles of a run."""
    torch.set_num_threads(1)
    return MaskablePPO.load(file, device="cpu")


class Ppo(vecsim.SlotPolicy):
    """Follows a model that this file has trained."""

    def __init__(self, model: Path = MODEL) -> None:
        if not model.is_file():
            raise vecsim.InputError(f"there is no model {model}. Train one with: python {__file__} SCENARIO")
        self.model = load(model)
        assert isinstance(self.model.action_space, gymnasium.spaces.Discrete)
        slots = int(self.model.action_space.n)
        size = vecsim.Observer(self.cost).size(slots)
        if (shape := self.model.observation_space.shape) != (size,):
            raise vecsim.InputError(
                f"{model} takes observations of shape {shape}, but they have {size} numbers, of which the"
                f" last is the time left. Train a new model with: python {__file__} SCENARIO"
            )
        super().__init__(slots=slots)

    def act(self, observation: Any, mask: Any) -> int:
        return int(self.model.predict(observation, action_masks=mask, deterministic=True)[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train an agent with MaskablePPO.")
    parser.add_argument("scenario")
    parser.add_argument("--steps", type=int, default=24_000)
    parser.add_argument("--out", type=Path, default=MODEL)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Remove it, or name another file with --out.")
    torch.set_num_threads(1)  # more only slow so small a network
    trained = train(options.scenario, options.steps)
    with options.out.open("xb") as saved:  # given a name, it might add ".zip" and overwrite that file
        trained.save(saved)
    print(f"Saved {options.out}")
