"""Sweeps: their points, their columns, their figures, and what is refused."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import vecsim
from vecsim.cli.commands import main
from vecsim.scenario.sweep import parse_sweep
from vecsim.study.plan import plan
from vecsim.trace.traces import TABLES
from vecsim_analysis.sweeps import heat_map
from worlds import SIMPLE, exactly

RATE, CPU = "radio.rate", "nodes.edge.cpu"
GRID = {RATE: ["1 Mbit/s", "2 Mbit/s", "5 Mbit/s"], CPU: ["4 GHz", "8 GHz"]}


@pytest.fixture(autouse=True)
def scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    document = {**SIMPLE, "policies": ["optimal", "all-local"], "sweep": GRID}
    Path("world.json").write_text(json.dumps({"scenario": document}))


def labels(**options):
    return [tuple(point.labels.values()) for point in plan("world.json", **options).points]


def test_each_point_has_its_own_results_in_every_table_and_figure():
    results = vecsim.run("world.json", runs=2, jobs=1, out="out", report=False)
    # 1.5 Mbit go over the link, and 4e9 cycles are computed.
    by_hand = [1.5 / rate + 4 / cpu for rate in (1, 2, 5) for cpu in (4, 8)]
    assert results.summary().query("policy == 'optimal'")["cost"].tolist() == exactly(by_hand)
    assert results.differences().query("metric == 'cost'")["difference"].tolist() == exactly(
        [4 - each for each in by_hand]
    )
    frames = [results.events, results.rounds(), results.per_run(), results.over_time()]
    for frame in [*frames, *(getattr(results, name) for name in TABLES)]:
        assert list(frame)[:4] == ["policy", "run", RATE, CPU]
    assert results.events.groupby([RATE, CPU])["time_s"].min().tolist() == [0] * 6

    one = vecsim.open_results("out").select(["optimal"], [1], {RATE: "2 Mbit/s", CPU: "8 GHz"})
    assert one.read("tasks", ["cost", "run"], [("task", "==", 0)]).to_numpy().tolist() == [[1.25, 1]]
    assert list(one.figures()) == ["comparison"]

    figures = results.select(at={CPU: "8 GHz"}).figures()
    [axes] = figures["sweep-cost"].axes
    assert axes.get_xlabel() == "radio.rate (Mbit/s)"
    assert axes.lines[0].get_xydata().T.tolist() == [[1, 2, 5], exactly(by_hand[1::2])]
    assert "heat-cost" not in figures
    assert heat_map(results.summary(), RATE, CPU).axes[0].images[0].get_array().T.ravel().tolist() == exactly(
        by_hand
    )
    assert vecsim.run("out/manifest.json", jobs=1).tasks.equals(results.tasks)


def test_a_scenarios_sweep_is_replaced_turned_off_or_fixed_in_one_key():
    assert labels(sweep={}) == [()]
    assert labels(sweep={"retries": range(2)}) == [(0,), (1,)]
    assert labels(overrides={RATE: "3 Mbit/s"}) == [("4 GHz",), ("8 GHz",)]
    assert labels(sweep={"cost": {"latency_weight": [1, 2.5]}}) == [(1.0,), (2.5,)]
    assert list(plan("world.json", sweep={"regret": [True, False]}).points[0].labels) == ["sweep.regret"]


def test_keys_move_in_step():
    sweep = {"retries": [1, 2], "seed": [3, 4], CPU: GRID[CPU]}
    assert labels(sweep={**sweep, "in_step": True}) == [(1, 3, "4 GHz"), (2, 4, "8 GHz")]
    assert labels(sweep={**sweep, "in_step": ["retries", "seed"]}) == [
        (*pair, cpu) for pair in [(1, 3), (2, 4)] for cpu in GRID[CPU]
    ]


def test_a_policy_parameter_is_swept():
    study = plan("world.json", ["qeva-ucb"], sweep={"policy.qeva-ucb.exploration": [0.5, 2]})
    assert [point.policies[0].parameters["exploration"] for point in study.points] == [0.5, 2]


def test_values_on_the_command_line():
    assert parse_sweep(["a=1 MHz, 5 MHz", "b=[1, 2]", 'c={ uniform = [1, 2] },"x,y"']) == {
        "a": ["1 MHz", "5 MHz"],
        "b": [1, 2],
        "c": [{"uniform": [1, 2]}, "x,y"],
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sweep", f"{CPU}=1 GHz,2 m"], f"at {CPU} = 2 m"),
        (["--sweep", "radio.rat=1,2"], "Did you mean 'rate'"),
        (["--sweep", "seed"], "KEY=A,B"),
        (["--sweep", "seed=1,1"], "twice"),
        (["--sweep", "runs=1,2"], "cannot be swept"),
        (["--sweep", "seed=1,2", "--seed", "3"], "both set and swept"),
        (["--sweep", "policy.ucb.exploration=1,2"], "not run"),
        (["--sweep", f"seed={list(range(40))}", "--sweep", f"retries={list(range(40))}"], "limit of 1,000"),
        (["--in-step"], "equally many"),
        (["--no-sweep", "--in-step"], "Remove one"),
        (["--baseline", "optimum"], "Did you mean 'optimal'"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(arguments, message):
    result = CliRunner().invoke(main, ["world.json", *arguments], catch_exceptions=False)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not Path("results").exists()
