"""Trains one agent for all vehicles with Stable-Baselines3's SAC, and runs it as a policy.

pip install ".[rl]" stable-baselines3
python policies/examples/round_sac.py joint
vecsim joint --policy policies/examples/round_sac.py --policy nearest
"""

from pathlib import Path

from gymnasium.spaces import flatdim
from round_learning import Trained, copies, main
from stable_baselines3 import SAC
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from vecsim.rl import RoundEnv

MODEL = Path("round_sac.zip")
DISCOUNT = 0.8  # a slow task is paid for in a later round, so at 0 an agent gains by delaying it


def train(env: RoundEnv, steps: int, seed: int) -> SAC:
    model = SAC(
        "MlpPolicy",
        VecNormalize(copies(env), norm_obs=False, gamma=DISCOUNT),
        learning_rate=LinearSchedule(1e-3, 0, 1),
        buffer_size=100_000,
        learning_starts=2000,
        gamma=DISCOUNT,
        ent_coef="auto_0.01",
        # Below the usual, as an agent with few actions would stay too random to find a sharp optimum.
        target_entropy=-2 - flatdim(env.action_space),
        policy_kwargs={"net_arch": [128, 128]},
        seed=seed,
        device="cpu",
    )
    return model.learn(steps)


class RoundSac(Trained):
    def __init__(self, model: Path = MODEL) -> None:
        super().__init__(SAC, model, __file__)


if __name__ == "__main__":
    main(RoundEnv, train, 80_000, MODEL, __file__)
