"""CPU time to read SUMO's floating-car data, against sumolib's `parse` measured in turn with it.

Usage: python benchmarks/readers.py FCD.xml[.gz]
"""

import sys
import time
from pathlib import Path
from statistics import median

import sumolib

from vecsim.inputs.plane import Plane
from vecsim.inputs.traffic.load import load_traffic

REPEATS = 3


def with_vecsim(path):
    return sum(len(vehicle.times) for vehicle in load_traffic(Path(path), Plane()).vehicles)


def with_sumolib(path):
    """Only counts the samples, so the comparison favours sumolib."""
    return sum(len(step.vehicle or ()) for step in sumolib.xml.parse(path, "timestep"))


def main(path):
    seconds, samples = {with_vecsim: [], with_sumolib: []}, {}
    for _ in range(REPEATS):
        for reader, taken in seconds.items():
            start = time.process_time()
            samples[reader] = reader(path)
            taken.append(time.process_time() - start)
    for reader, taken in seconds.items():
        print(f"{reader.__name__:13} {samples[reader]:9} samples {median(taken):6.2f} CPU-s")
    print(f"ratio {median(seconds[with_sumolib]) / median(seconds[with_vecsim]):.1f}")


if __name__ == "__main__":
    main(sys.argv[1])
