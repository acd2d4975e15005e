"""Each overloaded queue is found and named, and stable ones are left alone."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

import vecsim
from vecsim import Part
from vecsim.cli.printing import print_summary
from vecsim_analysis.overload import overloaded_queues
from worlds import ROOT, SIMPLE, deciding, prefer, run

# A task every second, which takes 0.1 s at each stage of the way to the edge and back.
LIGHT = {"duration": "200 s", "regret": False, "radio.rate": "10 Mbit/s", "tasks.job.output": "1 Mbit"}
LIGHT |= {"nodes.edge.cpu": "40 GHz"}
CROWD = LIGHT | {"nodes.car.count": 15, "nodes.edge.cpu": "400 GHz", "radio.channel": "shared"}


def queues(policy, changes):
    return set(run(policy, changes).per_run()["overloaded_queues"].item())


def test_one_overloaded_queue_among_many_is_named_everywhere(tmp_path, capsys):
    changes = {"duration": "200 s", "regret": False, "tasks.job.every": {"exponential": "1 s"}}
    changes |= {"nodes.car.count": 30, "nodes.car.cpu": "12 GHz", "tasks.job.from": ["car", "van"]}
    changes |= {"nodes.van": {"kind": "vehicle", "cpu": f"{4 / 1.5} GHz"}}
    results = run("all-local", changes, runs=5, out=tmp_path, report=False)
    assert results.per_run()["overloaded"].all()
    assert results.summary().loc[0, ["overloaded_runs", "overloaded_queues"]].tolist() == [5, "CPU of van"]
    print_summary(results)
    printed = capsys.readouterr().out
    assert "in 5 of 5 runs" in printed
    files = [tmp_path / "summary.csv", tmp_path / "summary.tex", results.report()]
    footnote = results.figures()["comparison"].get_supxlabel().replace("\n", " ")
    for text in (printed, footnote, *(file.read_text("utf-8") for file in files)):
        assert "CPU of van" in text


@pytest.mark.parametrize(("every", "overloaded"), [("3.5 s", 3), ("6 s", 0)])
def test_a_queue_is_overloaded_when_tasks_come_faster_than_its_4_seconds(every, overloaded):
    changes = {"duration": "6000 s", "tasks.job.every": {"exponential": every}, "regret": False}
    assert run("all-local", changes, runs=3).summary()["overloaded_runs"].item() == overloaded


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (LIGHT, set()),
        (LIGHT | {"nodes.edge.cpu": "3 GHz"}, {"CPU of edge"}),
        (LIGHT | {"nodes.edge.cpu": "3 GHz", "nodes.edge.scheduler": "shared"}, {"CPU of edge"}),
        (LIGHT | {"nodes.edge.cpu": "3 GHz", "nodes.edge.queue_limit": 30}, set()),
        (LIGHT | {"tasks.job.input": "15 Mbit"}, {"radio of car", "uploads to edge"}),
        (LIGHT | {"nodes.edge.backhaul": "40 s"}, set()),
        (CROWD | {"tasks.job.input": "1 kbit"}, {"downloads from edge"}),
        (CROWD | {"tasks.job.output": "0 bit"}, {"radio of group car", "uploads to edge"}),
    ],
)
def test_the_stage_that_cannot_keep_up_is_named(changes, named):
    assert queues(prefer("edge"), changes) == named


def test_a_wire_that_cannot_keep_up():
    wired = {"nodes.cloud": {"kind": "cloud", "cpu": "40 GHz", "remote": True}}
    wired |= {"backhaul": {"wire": {"between": ["edge", "cloud"], "rate": "0.7 Mbit/s"}}}
    assert queues(prefer("cloud via edge"), LIGHT | wired) == {"backhaul of cloud"}


def test_each_row_of_a_sweep_names_its_own_queues(tmp_path):
    (scenario := tmp_path / "world.json").write_text(json.dumps({"scenario": SIMPLE}))
    sweep = {"tasks.job.cycles": [4e9, 8e10, 3e9]}
    results = vecsim.run(
        scenario, policies=["nearest", "all-local"], overrides=LIGHT, sweep=sweep, runs=2, jobs=1
    )
    named = (
        results.summary().fillna({"overloaded_queues": ""}).groupby("policy")["overloaded_queues"].agg(list)
    )
    assert named.to_dict() == {"nearest": ["", "CPU of edge", ""], "all-local": ["CPU of car"] * 3}


def test_each_part_of_a_split_counts_at_its_own_server():
    """The car needs 2 s for its half, and the edge 1.6 s, so the edge's part never ends a task."""
    halves = deciding(lambda task, servers: [Part(server, 0.5) for server in servers])
    assert queues(halves, LIGHT | {"nodes.edge.cpu": "1.25 GHz"}) == {"CPU of car", "CPU of edge"}


@pytest.mark.parametrize("present", [[[1900, 2000]], [[100, 200]], [[0, 100], [900, 1000]]])
def test_a_server_is_judged_over_each_stay(present):
    changes = {"duration": "2000 s", "nodes.car.cpu": "40 GHz", "nodes.edge.cpu": "2 GHz"}
    changes["nodes.edge.present"] = [[f"{time} s" for time in stay] for stay in present]
    assert queues(prefer("edge"), LIGHT | changes) == {"CPU of edge"}


def test_a_queue_that_begins_to_grow_late_is_overloaded_and_one_that_has_drained_is_not():
    changes = LIGHT | {"duration": "1000 s", "nodes.car.cpu": "40 GHz", "nodes.edge.cpu": "2 GHz"}
    for first, named in ((850, {"CPU of edge"}), (300, set())):
        policy = deciding(lambda task, servers, first=first: servers[first <= task.id < first + 150])
        assert queues(policy, changes) == named


def fifo_run(rng, load, stays, exponential):
    """Lindley's recursion for a car with each stay, which makes one task a second."""
    arrived, ended = [], []
    for start_s, end_s in stays:
        times = np.sort(rng.uniform(start_s, end_s, rng.poisson(end_s - start_s)))
        service = rng.exponential(load, len(times)) if exponential else np.full(len(times), load)
        arrived.append(times)
        ended.append(service.cumsum() + np.maximum.accumulate(times - service.cumsum() + service))
    cars = pa.array([f"car-{number}" for number in range(len(stays))])
    of_task = cars.take(np.repeat(range(len(stays)), list(map(len, arrived))))
    tasks = pa.table(
        {"task": np.arange(len(of_task))}
        | dict.fromkeys(["vehicle", "server", "via", "back_via"], of_task)
        | dict.fromkeys(["decided_s", "sent_s", "queued_s"], np.concatenate(arrived))
        | dict.fromkeys(["computed_s", "returned_s", "ended_s"], np.concatenate(ended))
    )
    presence = {"time_s": np.ravel(stays, "F"), "event": np.repeat(["enter", "leave"], len(stays))}
    tables = {
        "tasks": tasks,
        "parts": tasks.slice(0, 0),
        "nodes": pa.table({"node": cars, "group": ["car"] * len(cars)}),
        "presence": pa.table(presence | {"node": pa.concat_arrays([cars, cars])}),
    }
    return overloaded_queues(lambda name, _: tables[name].to_batches(20_000), len(tasks), np.max(stays))


@pytest.mark.parametrize("exponential", [True, False])
@pytest.mark.parametrize(("load", "duration_s"), [(0.6, 200), (0.8, 30), (0.8, 200)])
def test_hundreds_of_stable_queues_raise_few_false_alarms(load, duration_s, exponential):
    rng = np.random.default_rng(0)
    assert sum(bool(fifo_run(rng, load, [(0.0, duration_s)] * 300, exponential)) for _ in range(20)) <= 1


@pytest.mark.parametrize(("load", "named"), [(0.8, []), (1.5, ["CPU of group car"])])
def test_vehicles_that_each_stay_too_briefly_to_tell_are_judged_together(load, named):
    stays = [(float(start_s), start_s + 30.0) for start_s in range(0, 1500, 5)]
    assert fifo_run(np.random.default_rng(0), load, stays, True) == named


def test_runs_stored_under_the_earlier_rule_are_judged_again_and_left_as_they_are(tmp_path):
    folder = shutil.copytree(ROOT / "tests/results-format-1", tmp_path / "kept")
    for file in (folder / "runs").iterdir():
        stored = json.loads(file.read_text())
        stored["metrics"]["overloaded"] = True
        file.write_text(json.dumps(stored))
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    summary = vecsim.open_results(folder).summary()
    assert summary[["overloaded_runs", "cost", "regret"]].to_numpy().tolist() == [[0, 4, 3], [0, 4, 0]]
    assert before == {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
