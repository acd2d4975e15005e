"""Large studies from the command line: memory, the gain from two jobs, and the cover of intervals.

Usage: python benchmarks/studies.py [long | many | jobs | cover]    on Linux
"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory


def measure(*arguments):
    """Wall seconds, CPU seconds and the peak megabytes of the largest process."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "vecsim", "queueing", "--out", folder, *map(str, arguments)]
        start = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def long():
    _, overhead, _ = measure("--set", "duration=1 s")
    for millions in (1, 10):
        _, cpu, peak = measure("--set", f"duration={millions * 10_000} s")
        rates = (
            f"{millions * 1e6 / cpu:,.0f} a CPU-s, {millions * 1e6 / (cpu - overhead):,.0f} after start-up"
        )
        print(f"{millions} million tasks: {rates}, {peak:.0f} MB")


def many():
    for runs in (100, 1000):
        wall, _, peak = measure("--set", "duration=20 s", "--runs", runs, "--jobs", 1)
        print(f"{runs} runs: {wall:.1f} s, {peak:.0f} MB")


def jobs():
    one, two = (measure("--runs", 80, "--jobs", count, "--no-report") for count in (1, 2))
    print(f"1 job {one[0]:.1f} s ({one[1]:.1f} CPU-s), 2 jobs {two[0]:.1f} s ({two[1]:.1f} CPU-s)")
    print(f"{one[0] / two[0]:.2f} times as fast")


def cover():
    """200 studies, each with its own seed, of one M/D/1 queue whose mean wait is 0.045 s."""
    import vecsim

    queue = {"nodes.car.count": 10, "nodes.edge.count": 1, "duration": "105 s", "warmup": "5 s"}
    results = vecsim.run("queueing", overrides=queue, runs=5, sweep={"seed": range(200)})
    summary = results.summary()
    print(f"{(abs(summary['wait_s'] - 0.045) <= summary['wait_s_ci95']).sum()} of 200 intervals cover it")


if __name__ == "__main__":
    for benchmark in (long, many, jobs, cover):
        if sys.argv[1:] in ([], [benchmark.__name__]):
            benchmark()
