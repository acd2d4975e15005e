"""Cost functions, mobility, path loss and schedulers of the user's own."""

import shutil
from importlib.metadata import EntryPoint, EntryPoints
from math import log2

import numpy as np
import pytest
from click.testing import CliRunner

import vecsim
from vecsim import InputError, Policy
from vecsim.cli.commands import main
from vecsim.plug_ins import loading
from vecsim.study.fingerprints import plug_in_files
from vecsim.study.plan import plan
from worlds import ROOT, exactly, only_task, prefer, run

EXAMPLES = ROOT / "policies/examples"
SHANNON = {"radio.rate": None, "radio.bandwidth": "1 MHz", "radio.power": "1 W", "radio.noise": "1e-12 W"}


def use(name, **parameters):
    return {"use": str(EXAMPLES / name), **parameters}


def test_one_cost_function_serves_summaries_oracle_regret_and_outcomes():
    taught = []

    class Local(Policy):
        def decide(self, task, servers):
            return servers[0]

        def learn(self, outcome):
            taught.append(outcome.cost)

    # By the weights, 4 s locally beats 2.5 s and 4 J at the edge. The fine turns that round.
    changes = {"tasks.job.deadline": "3 s", "nodes.edge.energy_per_cycle": "1 nJ", "cost.energy_weight": 1}
    assert only_task("optimal", changes).server == "car"
    results = run([Local, "optimal"], {**changes, "cost.function": use("lateness_cost.py", per_second=5)})
    assert results.summary()["cost"].tolist() == exactly([9, 6.5])
    assert results.tasks["regret"].tolist() == exactly([2.5, 0])
    assert taught == exactly([9])


def test_a_parameter_can_be_swept():
    changes = {"duration": "1 s", "tasks.job.deadline": "1 ms", "cost.function": use("lateness_cost.py")}
    tasks = vecsim.run(
        "queueing", overrides=changes, sweep={"cost.function.per_second": [0, 2]}, jobs=1
    ).tasks
    free, fined = np.split(tasks["cost"].to_numpy(), 2)
    assert fined == exactly(free + 2 * (free - 1e-3))


def test_path_loss():
    radio = {**SHANNON, "radio.path_loss": use("two_slope.py", breakpoint_m=50)}
    task = only_task(prefer("edge"), {**radio, "nodes.edge.position": ["100 m", "0 m"]})
    assert task.uplink_s == exactly(1 / log2(1 + 1e-4 / 100**2 / 4 / 1e-12))
    # The signal meets the noise where 1e-4 × 50² / d⁴ = 1e-12, at 707.1 m.
    for distance_m, server in ((707, "edge"), (708, "car")):
        assert (
            only_task(prefer("edge"), {**radio, "nodes.edge.position": [f"{distance_m} m", "0 m"]}).server
            == server
        )


def test_scheduler():
    def job(cycles):
        return {"from": "car", "every": "1 s", "input": "1 bit", "cycles": cycles}

    changes = {
        "tasks.long": job(3e9),
        "tasks.short": job(1e9),
        "nodes.car.scheduler": use("shortest_first.py"),
    }
    assert run("all-local", changes).tasks["latency_s"].tolist() == exactly([4, 8, 5])


def test_mobility_is_each_nodes_own_and_the_same_for_every_policy():
    changes = {
        "duration": "100 s",
        "tasks.job.every": "20 s",
        "nodes.car.count": 2,
        "nodes.car.position": ["30 m", "40 m"],
        "nodes.car.mobility": use("random_waypoint.py", side_m=200, speed_mps=7),
    }
    tracks = (
        run(["random", "nearest"], changes).node_state.query("node != 'edge'").groupby(["node", "policy"])
    )
    first, first_again, second, _ = (track[["x_m", "y_m"]].to_numpy() for _, track in tracks)
    assert (first == first_again).all()
    assert (first[1:] != second[1:]).all()
    assert first[0].tolist() == [30, 40]
    steps_m = np.hypot(*np.diff(first, axis=0).T)
    assert (np.median(steps_m), steps_m.max()) == exactly((7, 7))


def test_a_module_or_an_entry_point_names_one(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    points = EntryPoints([EntryPoint("late", "lateness_cost:Lateness", "vecsim.costs")])
    monkeypatch.setattr(loading, "entry_points", points.select)
    for name in ("lateness_cost:Lateness", "late"):
        assert only_task(prefer("car"), {"tasks.job.deadline": "3 s", "cost.function.use": name}).cost == 14


def test_files_are_relative_listed_named_and_repeatable(tmp_path):
    (tmp_path / "factor.txt").write_text("3")
    (tmp_path / "mine.py").write_text(
        "import pathlib, vecsim\n"
        "class Mine(vecsim.Cost):\n"
        "    def __init__(self, tables: list[pathlib.Path]): self.factor = float(tables[0].read_text())\n"
        "    def cost(self, task, latency_s, energy_j, payment): return self.factor\n"
    )
    shutil.copy(EXAMPLES / "shortest_first.py", tmp_path)
    scenario = tmp_path / "own.toml"
    scenario.write_text(
        (ROOT / "scenarios/queueing.toml").read_text().replace("1000 s", "1 s")
        + '[kinds.rsu]\nscheduler = { use = "shortest_first.py" }\n'
        + '[cost]\nfunction = { use = "mine.py", tables = ["factor.txt"] }\n'
    )
    inputs = plan(scenario).inputs
    assert plug_in_files(plan(scenario).scenario) == [tmp_path / "mine.py", tmp_path / "shortest_first.py"]
    assert inputs.data_files == [tmp_path / "factor.txt"]
    printed = CliRunner().invoke(main, ["check", str(scenario)]).output
    assert f"cost.function runs the Python file {tmp_path / 'mine.py'}" in printed
    first = vecsim.run(scenario, out=tmp_path / "out", report=False)
    assert (first.tasks["cost"] == 3).all()
    assert vecsim.run(tmp_path / "out/manifest.json").tasks.equals(first.tasks)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("cost.function", use("lateness_cost.py", per_secnd=1), "per_secnd: unknown.*mean 'per_second'"),
        ("cost.function", use("lateness_cost.py", per_second="a"), "function.per_second: .*valid number"),
        ("cost.function", use("two_slope.py"), "cost.function: .* no class that extends vecsim.Cost"),
        ("cost.function", "mine.py", "cost.function: expected a table.*use = "),
        ("nodes.edge.scheduler", {"use": "nope"}, "nodes.edge.scheduler: there is no scheduler 'nope'"),
        ("nodes.edge.scheduler", {}, "nodes.edge.scheduler.use: missing"),
        ("nodes.edge.scheduler", "fifi", "nodes.edge.scheduler: 'fifi' is not known. Did you mean 'fifo'"),
        ("nodes.car.mobility", {"use": 3}, "nodes.car.mobility.use: expected a plug-in in quotes"),
    ],
)
def test_bad_settings(key, value, message):
    with pytest.raises(InputError, match=message):
        run("random", {key: value})


@pytest.mark.parametrize(
    ("key", "base", "method", "message"),
    [
        ("cost.function", "Cost", "cost(self, *_): return 1 / 0", "ZeroDivisionError.*\n.*bad.py, line 3"),
        ("cost.function", "Cost", "cost(self, *_): return float('nan')", "a finite number. It gave nan"),
        ("nodes.edge.scheduler", "Scheduler", "rank(self, task): pass", "It gave None"),
        ("radio.path_loss", "PathLoss", "gain(self, d): return -40", "from 0 to 1, not dB"),
        ("radio.path_loss", "PathLoss", "gain(self, d): return min(1, d / 9)", "rises from 1 m"),
        ("nodes.car.mobility", "Mobility", "waypoints(self, *_): return []", "no waypoint"),
        ("nodes.car.mobility", "Mobility", "waypoints(self, *_): return [(0, 0, 0)] * 2", "after the last"),
        (
            "nodes.car.mobility",
            "Mobility",
            "waypoints(self, *_): return ((n * 1e-9, 0, 0) for n in range(10**12))",
            "1000 waypoints a second",
        ),
    ],
)
def test_bad_answers(key, base, method, message, tmp_path):
    (file := tmp_path / "bad.py").write_text(f"import vecsim\nclass Bad(vecsim.{base}):\n    def {method}\n")
    changes = {"tasks.job.every": "0.5 s", **(SHANNON if base == "PathLoss" else {"radio.rate": "inf"})}
    with pytest.raises(InputError, match=f"{key}: .*{message}"):
        run(prefer("edge"), {**changes, key: {"use": file}})
