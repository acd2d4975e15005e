"""Steps per CPU-second of the Gymnasium environment, as a ratio to T measured in turn with it.

Usage: python benchmarks/environment.py
"""

from functools import partial
from statistics import median

import gymnasium

import textbook
import vecsim.rl  # noqa: F401
from speed import REPEATS, rate

EPISODES = 5


def play(env):
    """Takes the slots in turn, resets included. Returns one item for each step."""
    steps = 0
    for _ in range(EPISODES):
        env.reset()
        done = False
        while not done:
            steps += 1
            done = env.step(steps % env.slots)[2]
    return range(steps)


def main():
    env = gymnasium.make("vecsim/Offload-v0", scenario="volatility")
    pairs = [(rate(partial(play, env))[0], rate(textbook.simulate)[0]) for _ in range(REPEATS)]
    ours, unit = map(median, zip(*pairs, strict=True))
    print(f"{ours:,.0f} steps/s where T is {unit:,.0f}: {median(a / b for a, b in pairs):.3f} T")


if __name__ == "__main__":
    main()
