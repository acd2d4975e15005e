"""Valid scenarios and data files with a few faults put in. For a longer search: python fuzzing.py EXAMPLES

Each must be refused or run. The limits are scaled down, so that any run within them is short.
"""

import json
import signal
import sys
import tempfile
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from unittest.mock import patch

import numpy as np
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

import vecsim
from random_worlds import random_scenario
from test_layouts import points
from test_roads import UTM, osmnx_graph, sumo_net
from test_traffic import NS2, SUMO_CSV, fcd
from vecsim.cli.commands import main
from vecsim.inputs.plane import Plane
from vecsim.inputs.roads import generate
from vecsim.inputs.roads.files import read_network
from vecsim.inputs.sites import read_sites
from vecsim.inputs.traffic.load import load_traffic
from vecsim.inputs.workloads import read_tasks
from vecsim.scenario import limits
from worlds import ROOT, check_invariants

HANG_CPU_S = 30

SIZES = st.sampled_from([1e-30, 1e-12, 1e-6, 1e-3, 0, 1e3, 1e6, 1e12, 1e30, -1, float("inf"), float("nan")])
ODD = st.sampled_from(
    ["", " ", "inf", "1", "roads", "\0", "a.b", "é\n", "x" * 300, "~no-one", 2**63, 10**400]
)
ANYTHING = st.recursive(
    ODD | SIZES | st.booleans() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["model", "choice", "uniform", "sites", "along", "use", ""]), inner)
    ),
    max_leaves=4,
)


class Hang(BaseException):
    """No handler in the product catches it."""


@contextmanager
def small_limits():
    def stop(*_):
        raise Hang

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, HANG_CPU_S)
    small = {"MAX_THINGS": 100, "MAX_EVENTS": 3000, "FREE_OVERTIME_EVENTS": 3000, "MAX_OVERTIME": 3}
    try:
        with patch.multiple(limits, **small), patch.object(generate, "MOST_PIECES", 100):
            yield
    except Hang as hang:
        raise AssertionError("it hangs") from hang
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [each for key, item in inner for each in [(*path, key), *places(item, (*path, key))]]


def unit_of(value):
    """None unless it is a number or a quantity."""
    if isinstance(value, str):
        return value.partition(" ")[2] if value[:1] in set("-0123456789") else None
    return "" if type(value) in (int, float) else None


@st.composite
def resized(draw, value):
    """Another size in the same unit, alone or in a distribution, which is often legal."""
    unit, sizes = unit_of(value), (draw(SIZES), draw(SIZES))
    if type(value) is int and 1 <= sizes[0] < 1e40:
        return int(sizes[0])
    one, other = (f"{size} {unit}" if unit else size for size in sizes)
    spreads = [{form: [value, one]} for form in ("lognormal", "normal", "uniform")]
    spreads += [{"first": value, "step": one}, {"choice": [one, other], "weights": [1e20, 1]}]
    return draw(st.sampled_from([one] * 10 + spreads))


@st.composite
def mutants(draw):
    document = random_scenario(draw(st.integers(0, 10**6)))
    for _ in range(draw(st.integers(1, 2))):
        values = {path: reduce(getitem, path, document) for path in places(document)}
        fault = draw(st.sampled_from(["size"] * 6 + ["remove", "swap", "anything"]))
        paths = [path for path, value in values.items() if fault != "size" or unit_of(value) is not None]
        *above, key = path = draw(st.sampled_from(paths))
        parent = reduce(getitem, above, document)
        if fault == "remove":
            del parent[key]
            continue
        others = st.sampled_from(list(values.values())) if fault == "swap" else ANYTHING
        parent[key] = deepcopy(draw(resized(values[path]) if fault == "size" else others))
        note(f"{path} = {parent[key]!r}")
    return document


def scenario_is_refused_or_runs(document, policy):
    with tempfile.TemporaryDirectory() as folder, small_limits(), suppress(vecsim.InputError):
        path = Path(folder, "mutant.json")
        path.write_text(json.dumps({"scenario": document}))
        results = vecsim.run(path, policies=[policy], runs=1, jobs=1, progress=False)
        results.summary()
        if not (results.tasks["latency_s"] > limits.MAX_DURATION_S / 10).any():  # sums are exact to 1 ns
            check_invariants(results)


KEYS = st.sampled_from(
    [
        *("duration", "seed", "policies", "sweep", "sweep.in_step", "in_step"),
        *("roads.file", "tasks.job.from", "radio", "radio.path_loss"),
        *("nodes", "nodes.vu", "nodes.vu.cpu", "nodes.vu.count", "nodes.bs.position", "kinds.cdv.mobility"),
        *("policy.ucb", "policy.ucb.use", "policy.ucb.exploration"),
    ]
)
PIECES = [*"=.,\"'[]{}#\n\\ \0", "1", "1e999", "nan", "2 GHz", "true", "1979-05-27", "model", "9" * 5000]
TEXT = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
VALUES = TEXT | st.lists(ANYTHING.map(json.dumps), min_size=1, max_size=2).map(",".join)
OPTIONS = st.tuples(st.sampled_from(["--set", "--sweep"]), KEYS, st.just("") | TEXT, VALUES)
SOURCE = (ROOT / "scenarios/volatility.toml").read_bytes()


def edits_with(text):
    """Each has its place as a share of the file, how many bytes go, and those that come instead."""
    places = st.integers(0, 10**4).map(lambda place: place / 10**4)
    return st.tuples(
        places, st.integers(0, 2) | st.integers(0, 20), text.map(str.encode) | st.binary(max_size=3)
    )


def edited(source, edits):
    text = bytearray(source)
    for share, length, new in edits:
        start = int(share * len(source))
        text[start : start + length] = new
    return text


def command_is_refused_or_passes(options, edits):
    arguments = [f"{option}={key}{more}={value}" for option, key, more, value in options]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mutant.toml")).write_bytes(edited(SOURCE, edits))
        result = CliRunner().invoke(main, ["check", str(path), *arguments], catch_exceptions=False)
    assert result.exit_code in (0, 2)


def traffic_numbers(path):
    vehicles = load_traffic(path, Plane()).vehicles
    assert all((np.diff(each.times) > 0).all() for each in vehicles)
    return [column for each in vehicles for column in (each.times, each.xs, each.ys)]


def site_numbers(path):
    return read_sites(path, Plane())


def road_numbers(path):
    return read_network(path, Plane()).shapes()


def task_numbers(path):
    return [tasks[role] for tasks in read_tasks(path).values() for role in tasks if role != "deadline_s"]


GPS_LOG = "id;Date;Time;lon;lat\n" + "".join(f"a;17.05.2024;8:00:0{n};11,300{n};44,5\n" for n in range(3))
PLAYED_NS2 = NS2.replace("X_ 900", "X_ 100") + '$ns_ at 2.5 "$node_(1) set Y_ 7"\n'
WKT_LOG = "id;time;wkt\n" + points("45.4 122.10{}")
DATA = [
    *((traffic_numbers, text.encode()) for text in (fcd(), SUMO_CSV, NS2, PLAYED_NS2, GPS_LOG, WKT_LOG)),
    (site_numbers, b"Masts\nname,lon,lat\nA,11.34,44.49\nB,11.35,44.5\n"),
    (road_numbers, sumo_net(UTM)),
    (road_numbers, osmnx_graph(bend="LINESTRING (9.001 0, 9.002 0, 9.001 0.001)")),
    (task_numbers, b"time (ms);size;deadline_ms\n-;kB;-\n500;1,5;200\n900;2;\n"),
    (task_numbers, b"policy,run,task,time,vehicle,cycles\np,0,0,0.5,car,1e8\np,1,0,2,car,3e8\n"),
]
CELL_PIECES = [*',;:."<>-\n\r\t 09', "e308", "e-320", "nan", "9" * 400]
CELLS = st.lists(st.sampled_from(CELL_PIECES), max_size=2).map("".join)


def file_is_refused_or_read(data, edits):
    read, source = data
    with tempfile.TemporaryDirectory() as folder, small_limits(), suppress(vecsim.InputError):
        (path := Path(folder, "mutant")).write_bytes(edited(source, edits))
        assert all(np.isfinite(numbers).all() for numbers in read(path))


def fuzz(check, examples, **options):
    strategies = {
        scenario_is_refused_or_runs: (mutants(), st.sampled_from(["random", "optimal", "qeva-ucb"])),
        command_is_refused_or_passes: (st.lists(OPTIONS, max_size=2), st.lists(edits_with(TEXT), max_size=1)),
        file_is_refused_or_read: (st.sampled_from(DATA), st.lists(edits_with(CELLS), min_size=1, max_size=3)),
    }
    limit = settings(
        max_examples=examples,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking a hang would take hours
        **options,
    )
    limit(given(st.tuples(*strategies[check]))(lambda arguments: check(*arguments)))()


CHECKS = [command_is_refused_or_passes, scenario_is_refused_or_runs, file_is_refused_or_read]

if __name__ == "__main__":
    for each in CHECKS:
        fuzz(each, int(sys.argv[1]))
    print("No crash and no hang.")
