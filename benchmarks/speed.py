"""Each workload's rate as a ratio to T, and its peak memory, at a small and a tenfold size.

Usage: python benchmarks/speed.py [--seed N] [--sizes 1,10] [--repeats 3] [PATTERN]    on Linux or macOS

Every figure comes from a process of its own, which measures T just before and after the work.
The peers need: pip install ciw mobile-env
"""

import argparse
import gc
import json
import random
import re
import resource
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import textbook
from workloads import WORKLOADS, command

WHO = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def cpu_s():
    return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, WHO))


def rate(work):
    start = cpu_s()
    return work() / (cpu_s() - start)


def unit():
    gc.collect()  # or T would pay for searching what the work left behind
    return rate(lambda: len(textbook.simulate(200)))


def measure(name, size, seed, repeats):
    WORKLOADS[name](0.3, seed)()  # imports are no part of a rate
    work, units, speeds = WORKLOADS[name](size, seed), [unit()], []
    for _ in range(repeats):
        speeds.append(rate(work))
        if len(speeds) == 1:
            peak = max(resource.getrusage(who).ru_maxrss for who in WHO) / MEGABYTE
        units.append(unit())
    ratios = [
        speed * 2 / (before + after) for speed, (before, after) in zip(speeds, pairwise(units), strict=True)
    ]
    print(json.dumps([median(speeds), median(ratios), peak]))


def cell(name, size, seed, repeats):
    with TemporaryDirectory() as folder:
        arguments = [
            sys.executable,
            Path(__file__).absolute(),
            "--one",
            json.dumps([name, size, seed, repeats]),
        ]
        done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        return f"{done.stderr.splitlines()[-1]:.60}"
    speed, ratio, peak = json.loads(done.stdout.splitlines()[-1])
    return f"{speed:9,.0f}/s {ratio:7.3g} T {peak:5.0f} MB"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the generated scenarios"
    )
    parser.add_argument("--sizes", default="1,10")
    parser.add_argument("--repeats", type=int, default=3, help="of each figure, which is their median")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return measure(*json.loads(options.one))
    print(f"T is {unit():,.0f} tasks per CPU-second. Seed {options.seed}, sizes {options.sizes}.")
    for name in filter(re.compile(options.pattern).search, WORKLOADS):
        cells = [cell(name, float(size), options.seed, options.repeats) for size in options.sizes.split(",")]
        print(f"{name:28}", " | ".join(cells), flush=True)
    for arguments in (["--help"], ["check", "volatility"]) if re.search(options.pattern, "start-up") else ():
        print(f"start-up: vecsim {arguments[0]:11} {1 / rate(lambda: command(*arguments)):.2f} CPU-s")  # noqa: B023


if __name__ == "__main__":
    main()
