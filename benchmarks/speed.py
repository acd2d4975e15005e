"""Tasks per CPU-second through `vecsim.run`, as a ratio to T measured in turn with it.

Usage: python benchmarks/speed.py [WORD]    runs the workloads whose name contains WORD
"""

import sys
import time
from functools import partial
from statistics import median

import textbook
import vecsim

REPEATS = 5
WORKLOADS = {
    "queueing": ("queueing", "random", {}),
    "queueing, 10 times as long": ("queueing", "random", {"duration": "10000 s"}),
    "queueing, 10 times the nodes": (
        "queueing",
        "random",
        {"duration": "100 s", "nodes.car.count": 1000, "nodes.edge.count": 100},
    ),
    "volatility, qeva-ucb, regret on": ("volatility", "qeva-ucb", {"runs": 10}),
    "overall, optimal, regret on": ("overall", "optimal", {"runs": 10}),
}


def rate(work):
    """Tasks per CPU-second, and the tasks."""
    start = time.process_time()
    tasks = work()
    return len(tasks) / (time.process_time() - start), tasks


def simulate(scenario, policy, overrides):
    return vecsim.run(scenario, policies=[policy], overrides=overrides, jobs=1, progress=False).tasks


def main(word=""):
    simulate("queueing", "random", {"duration": "1 s"})  # imports are not part of the rate
    print(f"{'workload':42} {'tasks/s':>9} {'T':>9} {'ratio':>6} {'mean wait s':>12}")
    for name, workload in WORKLOADS.items():
        if word in name:
            ours, units = [], []
            for _ in range(REPEATS):
                units.append(rate(textbook.simulate)[0])
                speed, tasks = rate(partial(simulate, *workload))
                ours.append(speed)
            ratio = median(a / b for a, b in zip(ours, units, strict=True))
            wait_s = tasks["wait_s"].mean()
            print(f"{name:42} {median(ours):9,.0f} {median(units):9,.0f} {ratio:6.2f} {wait_s:12.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
