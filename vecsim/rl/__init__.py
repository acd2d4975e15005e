"""Gymnasium and PettingZoo views of the world. Importing this registers `vecsim/Offload-v0`."""

from importlib.util import find_spec

if not (find_spec("gymnasium") and find_spec("pettingzoo")):
    raise ImportError(
        'vecsim.rl needs its extra. In vecsim\'s folder and environment, run: pip install ".[rl]"'
    )

import gymnasium

from vecsim.rl.episode import Ended
from vecsim.rl.fleet import FleetEnv
from vecsim.rl.offload import OffloadEnv

__all__ = ["Ended", "FleetEnv", "OffloadEnv"]

# With no wrappers, `action_masks` and the rest stay in reach. It checks the order of calls itself.
gymnasium.register("vecsim/Offload-v0", "vecsim.rl:OffloadEnv", order_enforce=False, disable_env_checker=True)
