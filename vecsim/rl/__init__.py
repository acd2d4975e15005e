"""Gymnasium and PettingZoo views of the world. Importing this registers those of Gymnasium."""

from importlib.util import find_spec

if not (find_spec("gymnasium") and find_spec("pettingzoo")):
    raise ImportError(
        'vecsim.rl needs its extra. In vecsim\'s folder and environment, run: pip install ".[rl]"'
    )

import gymnasium

from vecsim.rl.episode import Ended
from vecsim.rl.fleet import FleetEnv
from vecsim.rl.offload import OffloadEnv
from vecsim.rl.parallel_fleet import ParallelFleetEnv
from vecsim.rl.rewards import Reward
from vecsim.rl.round import RoundEnv

__all__ = ["Ended", "FleetEnv", "OffloadEnv", "ParallelFleetEnv", "Reward", "RoundEnv"]

# With no wrappers, `action_masks` and the rest stay in reach. It checks the order of calls itself.
gymnasium.register("vecsim/Offload-v0", "vecsim.rl:OffloadEnv", order_enforce=False, disable_env_checker=True)
gymnasium.register("vecsim/Round-v0", "vecsim.rl:RoundEnv", order_enforce=False, disable_env_checker=True)
