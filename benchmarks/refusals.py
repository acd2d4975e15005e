"""Gives each bad input of the tests to the real command, in a process with 2 GB of address space (Linux)."""

import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bad_inputs import CASES, stamps, write_files

MOST_CPU_S = 5
MOST_BYTES = 2 * 10**9


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_S, MOST_CPU_S))


def refuse(command: str, folder: str) -> tuple[bool, float, float]:
    """Whether it was refused properly, and its CPU and wall time."""
    before, start_cpu_s, start_s = stamps(folder), sum(os.times()[2:4]), time.perf_counter()
    arguments = [sys.executable, "-m", "vecsim", *shlex.split(command)]
    done = subprocess.run(arguments, cwd=folder, preexec_fn=cap, capture_output=True, text=True)
    named = CASES[command] in done.stderr and "Traceback" not in done.stderr
    if not (proper := done.returncode == 2 and named and stamps(folder) == before):
        print(f"vecsim {command:.200}: exit status {done.returncode}\n{done.stderr[-500:]}")
    return proper, sum(os.times()[2:4]) - start_cpu_s, time.perf_counter() - start_s


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_files(scratch)
        proper, cpu_s, wall_s = zip(*(refuse(command, scratch) for command in CASES), strict=True)
    print(f"{sum(proper)} of {len(CASES)} were refused properly.")
    print(f"The slowest took {max(cpu_s):.1f} s of CPU time, and {max(wall_s):.1f} s by the clock.")
    sys.exit(not all(proper))
