"""Queries, stories and the timeline export."""

import io
import json
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise

import pandas as pd
import pytest
from click.testing import CliRunner

import vecsim
from vecsim import Decline, InputError, Part
from vecsim.cli.commands import main
from vecsim.trace import exports, query
from worlds import LATENCY_PARTS, deciding, exactly, prefer, run

# The edge leaves half a second into computing, so the task starts again on the car and ends at 5.5 s.
LEAVING = {"nodes.edge.present": [["0 s", "1.5 s"]], "duration": "2 s", "tasks.job.every": "10 s"}
CHURN = {
    "duration": "30 s",
    "radio.rate": "20 Mbit/s",
    "nodes.car.count": 3,
    "tasks.job.every": {"exponential": "1 s"},
    "tasks.job.cycles": {"uniform": [2e8, 2e9]},
    "tasks.job.deadline": "1 s",
    "nodes.edge.present": [["0 s", "7 s"], ["9 s", "15 s"], ["16 s", "22 s"]],
    "nodes.far": {"kind": "rsu", "cpu": "1 GHz", "backhaul": "0.1 s", "present": [["5 s", "25 s"]]},
    "nodes.car.present": [["0 s", "28 s"]],
}


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn") / "out"
    return run(["random", "ucb"], CHURN, runs=2, out=folder, report=False)


def trace(results, *arguments):
    return CliRunner().invoke(main, ["trace", str(results.path), *map(str, arguments)])


@pytest.mark.parametrize(
    ("filters", "expression"),
    [
        ({}, "time_s >= 0"),
        ({"from_s": 7, "until_s": 16}, "7 <= time_s < 16"),
        ({"node": "edge"}, "node == 'edge' or server == 'edge'"),
        ({"node": ["car-2"], "event": "created"}, "node == 'car-2' and event == 'created'"),
        ({"event": ["lost", "late"]}, "event in ['lost', 'late']"),
        ({"event": "leave"}, "event == 'leave'"),
        ({"task": [3, 40]}, "task in [3, 40]"),
        ({"status": "late"}, "task in @late"),
    ],
)
def test_a_query_in_small_pieces_equals_filtering_the_whole_table(churn, monkeypatch, filters, expression):
    monkeypatch.setattr(query, "ROW_GROUP", 50)
    monkeypatch.setattr(query, "_PIECE", 30)
    one = churn.select(["random"], [1])
    late = one.tasks.query("status == 'late'")["task"].tolist()  # noqa: F841
    expected = one.events.query(expression).reset_index(drop=True)
    assert len(expected)
    pd.testing.assert_frame_equal(one.find_events(**filters), expected, check_dtype=False)


def test_the_three_formats_hold_the_same_events(churn):
    expected = churn.events.query("policy == 'ucb' and event == 'done'")
    options = ["--policy", "ucb", "--event", "done", "--format"]
    csv = pd.read_csv(io.StringIO(trace(churn, *options, "csv").stdout))
    lines = [json.loads(line) for line in trace(churn, *options, "jsonl").stdout.splitlines()]
    table = [line.split() for line in trace(churn, *options, "table").stdout.splitlines()[1:]]
    assert (
        exactly(csv["time_s"].tolist()) == [line["time_s"] for line in lines] == expected["time_s"].tolist()
    )
    assert [int(row[5]) for row in table] == expected["task"].tolist()
    assert len(trace(churn, "--limit", 3).stdout.splitlines()) == 4


def test_slowest_are_the_largest_of_all_runs(churn):
    key = ["policy", "run", "task", "latency_s"]
    expected = churn.tasks.query("status == 'late'").nlargest(5, "latency_s")[key]
    assert churn.slowest(5, status="late")[key].to_numpy().tolist() == expected.to_numpy().tolist()
    assert len(trace(churn, "--slowest", 5).stdout.splitlines()) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--node", "egde"], "Did you mean 'edge'?"),
        (["--event", "lots"], "Did you mean 'lost'?"),
        (["--policy", "ubc"], "there is no policy"),
        (["--status", "lost"], "there is no status"),
        (["--run", 9], "Runs count from 0"),
        (["--task", 9999], "there is no task 9999"),
        (["--from", 5, "--until", 2], "Give an earlier start"),
        (["--slowest", 0], "at least 1"),
        (["--at", "seed=1"], "there is no swept key"),
        (["--format", "perfetto", "--slowest", 1], "cannot go with"),
        (["--out", __file__], "already exists"),
    ],
)
def test_bad_queries_are_refused(churn, arguments, message):
    result = trace(churn, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_a_closed_pipe_ends_it_quietly(churn):
    command = [sys.executable, "-m", "vecsim", "trace", churn.path, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["event"] == "enter"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_story_of_a_retry_by_hand():
    policy = prefer("edge")
    story = vecsim.task_story(run(policy, LEAVING), 0, policy=policy)
    stages = story.stages[["attempt", "stage", "node", "start_s", "duration_s"]].to_numpy().tolist()
    assert stages == [
        [1, "uplink", "car", 0, 1],
        [1, "compute", "edge", 1, 0.5],
        [2, "compute", "car", 1.5, 4],
    ]
    first, second = story.decisions
    assert (first.time_s, first.chosen, second.time_s, second.chosen) == (0, "chose edge", 1.5, "chose car")
    assert first.candidates["candidate"].tolist() == ["car", "edge"]
    assert first.candidates["true_cost"][0] == 4
    assert first.candidates["cpu_hz"].isna().tolist() == [False, True], "a server's speed is not revealed"
    assert story.losses["reason"].tolist() == ["server_left"]
    assert story.changes.to_numpy().tolist() == [[1.5, "leave", "edge"]]
    assert "Done at car, in the last of 2 parts, after 5.5 s: compute_s 4, wasted_s 1.5" in str(story)


def test_stories_agree_with_their_rows(churn):
    one = churn.select(["ucb"], [1])
    odd = pd.concat([one.tasks.groupby(["status", "parts"]).tail(1), one.tasks.nlargest(2, "regret")])
    assert odd["parts"].max() > 1
    for row in odd.itertuples():
        story = vecsim.task_story(one, row.task)
        assert not story.notes
        assert story.stages["duration_s"].sum() == exactly(sum(getattr(row, name) for name in LATENCY_PARTS))
        first, last = story.decisions[0].candidates, story.decisions[-1].candidates
        chosen = first[first["chosen"] == 1].iloc[0]
        assert chosen["true_cost"] - first["true_cost"].min() == exactly(row.regret)
        assert story.decisions[0].best == row.best_server or not row.regret
        assert chosen["policy_index"] == first["policy_index"].min()
        assert row.status == "failed" or last.query("chosen == 1")["candidate"].item() == row.server
    assert str(story) in trace(churn, "--policy", "ucb", "--run", 1, "--task", row.task).stdout


def test_stories_of_a_central_split_and_a_refusal():
    results = vecsim.run("priced-split", policies=["optimal-split"], runs=1, jobs=1)
    [choice] = vecsim.task_story(results, 1).decisions
    shares = results.parts.query("task == 1").set_index("server")["share"].to_dict()
    assert choice.candidates.set_index("candidate")["chosen"].to_dict() == shares
    policy = deciding(lambda task, servers: Decline())
    story = vecsim.task_story(run(policy), 0, policy=policy)
    assert "Failed (declined)" in str(story)
    assert story.decisions[0].chosen == "declined it"


def test_a_replay_that_differs_is_not_shown():
    picks = iter([0, 1])
    policy = deciding(lambda task, servers: servers[next(picks)])
    story = vecsim.task_story(run(policy), 0, policy=policy)
    assert story.decisions == []
    assert "ended differently" in story.notes[0]


SAVER = """
from pathlib import Path
import vecsim

class Saver(vecsim.Policy):
    writes = ("save",)

    def __init__(self, save: Path):
        self.save = save

    def decide(self, task, servers):
        self.save.write_text("trained")
        return servers[0]
"""


def test_a_replay_overwrites_nothing_and_refuses_changed_code(tmp_path):
    code, saved = tmp_path / "saver.py", tmp_path / "weights"
    code.write_text(SAVER)
    results = run(str(code), {"policy.Saver.save": str(saved)}, out=tmp_path / "out", report=False)
    saved.write_text("kept")
    untrusted = vecsim.task_story(results, 0)
    assert not untrusted.decisions
    assert "--trust" in untrusted.notes[0]
    assert len(vecsim.task_story(results, 0, trust=True).decisions) == 1
    assert saved.read_text() == "kept"
    code.write_text(SAVER + "# edited\n")
    story = vecsim.task_story(results, 0, trust=True)
    assert "has changed" in story.notes[0]
    assert story.stages["duration_s"].tolist() == [4]


def test_a_policy_that_is_named_as_a_file_needs_trust_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("ucb", out="out", report=False)
    (tmp_path / "mine.py").write_text("open('ran', 'w').close()")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text().replace('"ucb"', '"mine.py"'))
    del manifest["points"][0]["scenario"]["policy"]["mine.py"]["use"]
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest))
    assert "--trust" in vecsim.task_story(vecsim.open_results("out"), 0).notes[0]
    assert not (tmp_path / "ran").exists()


def exported(results, path, **filters):
    results.timeline(path, **filters)
    by_phase = defaultdict(list)
    for event in json.loads(path.read_text())["traceEvents"]:
        by_phase[event["ph"]].append(event)
    return by_phase


def test_the_timeline_of_a_split_by_hand(tmp_path):
    halves = deciding(lambda task, servers: [Part(server, 0.5) for server in servers])
    events = exported(run(halves), tmp_path / "t.json")
    names = {each["pid"]: each["args"]["name"] for each in events["M"] if each["name"] == "process_name"}
    assert [(names[each["pid"]], each["name"], each["ts"], each["dur"]) for each in events["X"]] == [
        ("car", "compute", 0, 2_000_000),
        ("car", "uplink", 0, 500_000),
        ("edge", "compute", 500_000, 500_000),
        ("car", "downlink", 1_000_000, 250_000),
    ]
    flows = [(names[s["pid"]], names[f["pid"]]) for s, f in zip(events["s"], events["f"], strict=True)]
    assert flows == [("car", "edge"), ("edge", "car")]


def test_the_timeline_follows_the_trace_event_format(churn, tmp_path):
    one = churn.select(["random"], [0])
    events = exported(one, tmp_path / "t.json")
    assert set(events) == set("MXsfCi")
    threads = defaultdict(list)
    for each in sorted(events["X"], key=lambda each: each["ts"]):
        threads[each["pid"], each["tid"]].append((each["ts"], each["ts"] + each["dur"]))
    assert set(threads) == {
        (each["pid"], each["tid"]) for each in events["M"] if each["name"] == "thread_name"
    }
    assert all(a[1] <= b[0] for spans in threads.values() for a, b in pairwise(spans)), "slices never overlap"
    assert len({each["id"] for each in events["s"]}) == len(events["s"])
    for start, finish in zip(events["s"], events["f"], strict=True):
        assert [start[key] for key in ("id", "cat", "name")] == [finish[key] for key in ("id", "cat", "name")]
        assert (finish["bp"], start["ts"] <= finish["ts"]) == ("e", True)
        for end in (start, finish):
            assert any(a < end["ts"] < b for a, b in threads[end["pid"], end["tid"]]), "it binds to a slice"
    waiting = [each for each in events["C"] if [each["name"], *each["args"]] == ["tasks", "waiting"]]
    area = sum(
        a["args"]["waiting"] * (b["ts"] - a["ts"]) for a, b in pairwise(waiting) if a["pid"] == b["pid"]
    )
    wait_s = one.parts["wait_s"].sum() + one.tasks.query("task not in @one.parts.task")["wait_s"].sum()
    assert area / 1e6 == pytest.approx(wait_s, abs=1e-3)


def test_too_long_a_timeline_is_refused_and_leaves_no_file(churn, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MOST_TIMELINE_TASKS", 40)
    with pytest.raises(InputError, match="Choose one"):
        churn.timeline(tmp_path / "t.json")
    one = churn.select(["ucb"], [0])
    with pytest.raises(InputError, match="at most 40 tasks"):
        one.timeline(tmp_path / "t.json")
    assert exported(one, tmp_path / "t.json", until_s=5)["X"]


def test_names_stay_text_in_the_terminal_csv_and_notebook(tmp_path):
    name = '=1+1 <b>"x"</b> $a_1$ [red]\x1b[2J'
    changes = {"nodes": {"edge": {"cpu": "1 GHz"}, name: {"kind": "rsu", "cpu": "4 GHz"}}}
    results = run("optimal", changes, out=tmp_path / "out", report=False)
    for arguments in ([], ["--task", 0], ["--slowest", 1], ["--node", name]):
        assert name.replace("\x1b", r"\x1b") in trace(results, *arguments).stdout
    assert f"'{name}" in set(pd.read_csv(io.StringIO(trace(results, "--format", "csv").stdout))["node"])
    page = vecsim.task_story(results, 0)._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page) == (True, False)
    assert "<td>optimal (oracle)</td>" in results._repr_html_()


def test_a_graphs_story_names_its_steps_and_knows_where_their_data_is():
    steps = {"a": {"cycles": 1e8, "input": "1 Mbit"}, "b": {"cycles": 4e8, "after": {"a": "1 Mbit"}}}
    job = {"input": None, "output": None, "cycles": None, "steps": steps}
    story = vecsim.task_story(run("optimal", {"tasks.job": job}), 0)
    assert [(each.step, each.best) for each in story.decisions] == [("a", "car"), ("b", "car")]
    assert story.decisions[1].candidates["true_latency_s"].tolist() == pytest.approx([0.4, 1 + 0.1])
    assert story.stages["step"].tolist() == ["a", "b"]
