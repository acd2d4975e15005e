"""CPU time to read traffic, against another reader measured in turn with it.

python benchmarks/readers.py FCD.xml[.gz]    SUMO's floating-car data, against sumolib's `parse`
python benchmarks/readers.py [ROWS]          made-up CSV logs of 5 million rows, against pandas' `read_csv`
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import sumolib

from vecsim.inputs.plane import Plane
from vecsim.inputs.traffic.load import load_traffic

REPEATS = 3
VEHICLES = 1000


def with_vecsim(path):
    return sum(len(vehicle.times) for vehicle in load_traffic(Path(path), Plane()).vehicles)


def with_sumolib(path):
    """Only counts the samples, so the comparison favours sumolib."""
    return sum(len(step.vehicle or ()) for step in sumolib.xml.parse(path, "timestep"))


def with_pandas(path):
    """Only splits the cells. It parses no date, projects nothing and makes no tracks."""
    return len(pd.read_csv(path))


def compare(path, other):
    seconds, samples = {with_vecsim: [], other: []}, {}
    for _ in range(REPEATS):
        for reader, taken in seconds.items():
            start = time.process_time()
            samples[reader] = reader(path)
            taken.append(time.process_time() - start)
    for reader, taken in seconds.items():
        rate = f"{samples[reader] / median(taken) / 1e6:.2f} million a CPU-second"
        print(f"{reader.__name__:13} {samples[reader]:9} samples {median(taken):6.2f} CPU-s, {rate}")
    print(f"ratio {median(seconds[other]) / median(seconds[with_vecsim]):.1f}")


def logs(rows):
    """Vehicles that wander about a town, with a row for each in every second."""
    steps, rng = rows // VEHICLES, np.random.default_rng(1)
    starts, moves = rng.uniform(0, 10_000, (2, 1, VEHICLES)), rng.normal(0, 7, (2, steps, VEHICLES))
    xs, ys = (starts + moves.cumsum(axis=1)).reshape(2, -1)
    names = pa.array([f"car{number}" for number in range(VEHICLES)]).take(np.tile(np.arange(VEHICLES), steps))
    seconds = np.arange(steps).repeat(VEHICLES)
    yield "seconds and metres", {"vehicle": names, "time": seconds, "x": xs.round(2), "y": ys.round(2)}
    degrees = {"lon": (9 + xs / 78_000).round(6), "lat": (45 + ys / 111_000).round(6)}
    yield (
        "dates and degrees",
        {"vehicle": names, "time": np.datetime64("2024-03-05T06:00:00") + seconds, **degrees},
    )


def main(argument="5000000"):
    if not argument.isdigit():
        return compare(argument, with_sumolib)
    with TemporaryDirectory() as folder:
        for title, columns in logs(int(argument)):
            print(title)
            pyarrow.csv.write_csv(pa.table(columns), path := Path(folder, "log.csv"))
            compare(path, with_pandas)


if __name__ == "__main__":
    main(*sys.argv[1:])
