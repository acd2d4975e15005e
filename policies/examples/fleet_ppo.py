"""Trains an agent for each vehicle by independent PPO with shared parameters, and runs them as a policy.

pip install ".[rl]" stable-baselines3 supersuit "pettingzoo>=1.28"
python policies/examples/fleet_ppo.py joint
vecsim joint --policy policies/examples/fleet_ppo.py --policy nearest

Each agent sees and pays for its own vehicle alone. It is also told its number: without that, all would
follow one rule, and could not agree on who takes which server.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import supersuit
from pettingzoo.utils.wrappers import AgentIndicatorParallelV1
from round_learning import Trained, main, ppo
from stable_baselines3 import PPO

from vecsim.rl import ParallelFleetEnv

MODEL = Path("fleet_ppo.zip")
FLEETS = 4


def train(env: ParallelFleetEnv, steps: int, seed: int) -> PPO:
    # To the learner, each agent of each fleet is one environment.
    fleet = supersuit.pettingzoo_env_to_vec_env_v1(AgentIndicatorParallelV1(env))
    agents = supersuit.concat_vec_envs_v1(fleet, FLEETS, base_class="stable_baselines3")
    # SuperSuit's vector lacks two things that Stable-Baselines3 asks for.
    agents.seed = lambda seed: agents.venv.reset(seed=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The `render_mode` attribute")
        model = ppo(agents, seed, batch_size=256)
    return model.learn(steps * env.vehicles)


class FleetPpo(Trained):
    def __init__(self, model: Path = MODEL) -> None:
        super().__init__(PPO, model, __file__)
        self.numbers: dict[str, int] = {}  # agents are asked in the environment's order

    def act(self, observation: Any) -> Any:
        indicator = np.zeros(self.rows, np.float32)
        indicator[self.numbers.setdefault(self.agent, len(self.numbers))] = 1
        return super().act(np.concatenate([observation, indicator]))


if __name__ == "__main__":
    main(ParallelFleetEnv, train, 100_000, MODEL, __file__)
