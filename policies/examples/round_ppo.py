"""Trains one agent for all vehicles with Stable-Baselines3's PPO, and runs it as a policy.

pip install ".[rl]" stable-baselines3
python policies/examples/round_ppo.py joint
vecsim joint --policy policies/examples/round_ppo.py --policy nearest
"""

from pathlib import Path

from round_learning import Trained, copies, main, ppo
from stable_baselines3 import PPO

from vecsim.rl import RoundEnv

MODEL = Path("round_ppo.zip")


def train(env: RoundEnv, steps: int, seed: int) -> PPO:
    return ppo(copies(env), seed, batch_size=128).learn(steps)


class RoundPpo(Trained):
    def __init__(self, model: Path = MODEL) -> None:
        super().__init__(PPO, model, __file__)


if __name__ == "__main__":
    main(RoundEnv, train, 200_000, MODEL, __file__)
