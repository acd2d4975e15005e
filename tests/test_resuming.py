"""Nothing is lost and nothing is mixed: after a kill, a full disk, a failing run or a lost worker."""

import errno
import importlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import vecsim
from processes import as_in_a_new_process
from vecsim.cli.commands import main
from vecsim.trace.traces import TABLES, RunWriter
from worlds import SIMPLE, prefer

# It notes each run that starts. Run 2 fails or hangs, once, if a file of that name is in $SIGNS.
POLICY = """
import os, time
from pathlib import Path
import vecsim
from helper import STEP

class Mine(vecsim.Policy):
    def __init__(self, table: Path):
        self.offset, self.new = int(table.read_text()), True

    def decide(self, task, servers):
        if self.new:
            self.new, signs = False, Path(os.environ["SIGNS"])
            with open(signs / "started", "a") as started:
                print(self.run, file=started)
            for sign in signs.glob("do-*") if self.run == 2 else ():
                action = sign.read_text()
                sign.unlink()
                exec(action)
        return servers[(task.id // STEP + self.offset) % 2]
"""
HANG = "(signs / 'new').write_text(str(os.getpid())); (signs / 'new').rename(signs / 'hung'); time.sleep(60)"


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNS", str(tmp_path))
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    job = {**SIMPLE["tasks"]["job"], "every": {"exponential": "4 s"}}
    document = {
        **SIMPLE,
        "duration": "60 s",
        "runs": 4,
        "tasks": {"job": job},
        "policies": ["mine", "random"],
    }
    document["policy"] = {"mine": {"use": "mine.py", "table": "table.txt"}}
    files = {"world.json": json.dumps({"scenario": document}), "mine.py": POLICY, "helper.py": "STEP = 1"}
    for name, text in {**files, "table.txt": "0"}.items():
        Path(name).write_text(text)
    with as_in_a_new_process():
        yield


def study(out="out", **options):
    return vecsim.run(
        "world.json", out=out, report=False, **{"jobs": 1, "resume": out is not None, **options}
    )


def started():
    """The runs of the policy that have started since the last call."""
    file = Path("../started")
    runs = sorted(map(int, file.read_text().split()))
    file.write_text("")
    return runs


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_as_if_left_alone():
    study("alone")
    for name in TABLES:
        pd.testing.assert_frame_equal(*(pd.read_parquet(f"{out}/{name}.parquet") for out in ("out", "alone")))
    for name in ("summary.csv", "differences.csv", "manifest.json"):
        assert Path("out", name).read_text() == Path("alone", name).read_text()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_killed_study_carries_on():
    Path("../do-hang").write_text(HANG)
    command = [sys.executable, "-m", "vecsim", "world.json", "--out", "out", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: Path("../hung").exists() and len(list(Path("out/runs").glob("*"))) >= 4)
            with pytest.raises(vecsim.InputError, match="another study is writing"):
                study()
        finally:
            process.kill()
        process.communicate(timeout=30)  # which also waits for the workers to end
    missing = [key.run for key in vecsim.open_results("out").missing if key.policy == "mine"]
    started()
    study()
    assert started() == missing
    assert 2 in missing
    assert_as_if_left_alone()


@pytest.mark.parametrize("as_json", [False, True])
def test_what_a_worker_prints_is_kept_and_stays_out_of_json(as_json, capfd, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")  # so that the progress bar is drawn
    Path("../do-print").write_text("print('a word')")
    main(["world.json", "--jobs", "2", "--no-report", *["--json"] * as_json], standalone_mode=False)
    printed = capfd.readouterr()
    assert ("a word" in printed.out, "a word" in printed.err) == (not as_json, as_json)


def test_ctrl_c_says_what_was_kept():
    Path("../do-stop").write_text("raise KeyboardInterrupt")
    result = CliRunner().invoke(main, ["world.json", "--out", "out", "--jobs", "1"])
    assert result.exit_code == 130
    assert "4 finished runs are in out. To carry on, repeat the command with --resume" in result.output
    assert len(vecsim.open_results("out").per_run()) == 4


def test_resume_finds_the_folder_of_the_study_that_was_stopped():
    def command(*more):
        return CliRunner().invoke(main, ["world.json", "--jobs", "1", "--no-report", *more]).output

    assert "Results: results/lab\n" in command("--resume")
    Path("../do-stop").write_text("raise KeyboardInterrupt")
    assert "4 finished runs are in results/lab-2" in command()
    assert "Results: results/lab-3\n" in command("--seed", "9")
    assert "Results: results/lab-4\n" in command("--policy", "random")
    started()
    assert "Results: results/lab-2\n" in command("--resume")
    assert started() == [2, 3]
    Path("table.txt").write_text("1")
    assert re.search("another version of .*table.txt", command("--resume"))
    assert len(list(Path("results").iterdir())) == 4


def test_a_full_disk_stops_the_study_and_loses_nothing(monkeypatch):
    def full(writer, tables):
        write(writer, tables)
        if tables["tasks"]["run"][0].as_py() == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    write = RunWriter.write
    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "write", full)
        with pytest.raises(OSError, match="4 finished runs are in out"):
            study()
    Path("out/tasks.parquet/0000-000-00001.parquet").write_text("cut short")
    started()
    study()
    assert started() == [1, 2, 3]
    assert_as_if_left_alone()


@pytest.mark.parametrize(
    ("action", "jobs", "message"), [("1 / 0", 1, "ZeroDivisionError"), ("os._exit(1)", 2, "process died")]
)
def test_a_failing_run_is_reported_and_the_others_are_kept(action, jobs, message):
    Path("../do-fail").write_text(action)
    with pytest.raises(vecsim.RunError, match=f"(?s)run 2.*{message}.*1 of 8 runs failed") as failure:
        study(jobs=jobs)
    assert failure.value.results.summary()["runs"].tolist() == [3, 4]
    started()
    study()
    assert started() == [2]
    assert_as_if_left_alone()


def test_more_runs_and_another_policy_are_added():
    study(runs=2, policies=["mine"])
    assert study(policies=["random"]).summary()["policy"].tolist() == ["random"]
    assert vecsim.open_results("out").summary()["runs"].tolist() == [2, 4]
    study()
    assert len(study(runs=1).per_run()) == 2
    assert started() == [0, 1, 2, 3]
    assert_as_if_left_alone()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("mine.py", "+ self", "+ 1 + self"), ("helper.py", "1", "2"), ("table.txt", "0", "1")],
)
def test_an_edited_file_takes_effect_and_is_never_mixed_in(file, old, new):
    before = study(runs=1).tasks
    Path(file).write_text(Path(file).read_text().replace(old, new))
    importlib.reload(sys.modules["helper"])
    with pytest.raises(vecsim.InputError, match=f"another version of .*{file}"):
        study()
    assert vecsim.open_results("out").tasks.equals(before)
    assert not study(None, runs=1).tasks.equals(before)


@pytest.mark.parametrize(
    ("parameter", "given"),
    [
        ("table: Path = Path('lab/table.txt')", None),
        ("table=Path('lab/table.txt')", None),
        ("table: list[Path]", ["table.txt"]),
    ],
)
def test_a_default_path_and_a_list_of_paths_are_inputs_too(parameter, given, tmp_path, monkeypatch):
    code = POLICY.replace("table: Path", parameter)
    Path("mine.py").write_text(code.replace("table.read", "table[0].read") if given else code)
    document = json.loads(Path("world.json").read_text())
    document["scenario"]["policy"]["mine"] = {"use": "mine.py", **({"table": given} if given else {})}
    Path("world.json").write_text(json.dumps(document))
    monkeypatch.chdir(tmp_path)
    options = {"runs": 1, "jobs": 1, "report": False}
    first = vecsim.run("lab/world.json", out="out", **options)
    assert vecsim.run("out/manifest.json", **options).tasks.equals(first.tasks)
    Path("lab/table.txt").write_text("1")
    with pytest.raises(vecsim.InputError, match=r"another version of .*table\.txt"):
        vecsim.run("lab/world.json", out="out", resume=True, **options)


def test_other_settings_a_class_and_an_edit_during_the_study_are_never_mixed_in():
    study(runs=1, policies=["mine", prefer("edge")])
    study(runs=1, policies=["mine", prefer("edge")])
    assert started() == [0]
    for options, message in [
        ({"overrides": {"nodes.edge.cpu": "5 GHz"}}, "another value of nodes.edge.cpu"),
        ({"sweep": {"retries": [1, 2]}}, "another sweep"),
        ({"policies": ["mine", prefer("car")]}, "another version of class Prefer"),
    ]:
        with pytest.raises(vecsim.InputError, match=message):
            study(**options)
    Path("../do-edit").write_text("Path('helper.py').write_text('STEP = 22')")
    with pytest.raises(vecsim.RunError, match="changed during the study") as failure:
        study()
    assert failure.value.results.summary()["runs"].tolist() == [2, 4]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_cluster_gets_the_files_and_outlives_a_worker(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", *arguments]
        process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    contact = tmp_path / "scheduler.json"
    worker = ["dask", "worker", *local, "--scheduler-file", contact, "--nthreads", "1", "--no-nanny"]
    Path("../do-hang").write_text(HANG)
    with ExitStack() as stack:
        start("dask", "scheduler", *local, "--port", "0", "--scheduler-file", contact)
        start(*worker)
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        client = start("vecsim", "lab/world.json", "--cluster", address, "--out", "lab/out", "--no-report")
        wait_for(Path("../hung").exists)
        start(*worker)
        Path("../hidden").mkdir()
        own = ["mine.py", "helper.py", "table.txt"]
        for name in own:  # from here on, only the copies can be read
            Path(name).rename(f"../hidden/{name}")
        # The late worker does all the rest. A run that waited at the first would be blamed for its death.
        wait_for(lambda: len(list(Path("out/runs").glob("*.json"))) == 7)
        os.kill(int(Path("../hung").read_text()), signal.SIGKILL)
        assert client.wait(60) == 0
        for name in own:
            Path(f"../hidden/{name}").rename(name)
        in_memory = vecsim.run("world.json", policies=["mine", prefer("edge")], runs=1, cluster=address)
        # The worker still holds the helper of those studies.
        Path("../elsewhere").mkdir()
        Path("helper.py").rename("../hidden/helper.py")
        Path("../elsewhere/helper.py").write_text("STEP = 2")
        with as_in_a_new_process("../elsewhere"):
            options = {"policies": ["mine"], "runs": 1}
            tasks = vecsim.run("world.json", cluster=address, **options).tasks
            assert tasks["server"][:4].tolist() == ["car", "car", "edge", "edge"]
            sys.modules["helper"].STEP = 3
            tasks = vecsim.run("world.json", cluster=address, **options).tasks
            assert tasks["server"][:4].tolist() == ["car", "car", "car", "edge"]
        Path("../hidden/helper.py").rename("helper.py")
    assert set(in_memory.select("Prefer").tasks["server"]) == {"edge"}
    assert_as_if_left_alone()
