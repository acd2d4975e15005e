"""Old results and old helpers never pass as new."""

import importlib
import json
import os
import subprocess
import sys
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import pytest
from click.testing import CliRunner

import vecsim
from processes import as_in_a_new_process
from vecsim import InputError
from vecsim.cli.commands import main
from vecsim.plug_ins import loading
from vecsim.workbench.checks import check_policy
from worlds import ROOT, exactly, prefer

LOCAL, EDGE = 1e9 / 1e9, 1e6 / 8e6 + 1e9 / 10e9  # seconds, and so the cost
SCENARIO = """
duration = "5 s"
runs = 2
radio.rate = "8 Mbit/s"
tasks.job = { from = "car", every = "1 s", input = "1 Mbit", cycles = 1e9 }
nodes.car = { kind = "vehicle", cpu = "1 GHz" }
nodes.edge = { kind = "rsu", cpu = "10 GHz" }
"""
BOTH_WAYS = pytest.mark.parametrize("jobs", [1, 2])


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write("s.toml", SCENARIO)
    with as_in_a_new_process(tmp_path):
        yield


def write(name, text):
    """An edit keeps the file's time, so that cached bytecode looks current."""
    (file := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    before = file.stat() if file.exists() else None
    file.write_text(text)
    if before:
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def policy(file, pick, top="", inside="pass", name="Mine"):
    head = f"import importlib, pathlib, sys, vecsim\n{top}\nclass {name}(vecsim.Policy):\n"
    write(file, f"{head} def decide(self, task, servers):\n  {inside}\n  return servers[{pick}]\n")
    return file


def costs(*policies, jobs=1, **options):
    results = vecsim.run("s.toml", policies=policies, jobs=jobs, report=False, **options)
    return results.per_run()["cost"].tolist()


def command(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments), "--no-report", "--json"])
    assert result.exit_code == status, result.output
    return result.output if status else json.loads(result.stdout)["results"]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@BOTH_WAYS
def test_a_data_file_that_vecsim_cannot_see_takes_effect(jobs):
    mine = ["s.toml", "--policy", policy("mine.py", "int(pathlib.Path('weights.txt').read_text())")]
    write("weights.txt", "0")
    first = command(*mine, "--runs", 1)
    write("weights.txt", "1")
    assert vecsim.open_results(command(*mine, "--jobs", jobs)).per_run()["cost"].tolist() == exactly(
        [EDGE] * 2
    )
    refusal = command(*mine, "--out", first, status=2)
    assert ("--resume" in refusal, "--overwrite" in refusal) == (True, True)
    assert vecsim.open_results(first).per_run()["cost"].tolist() == exactly([LOCAL])


@pytest.mark.parametrize("kind", ["class", "module", "entry point", "plug-in", "among the scenarios"])
def test_every_kind_of_user_code_is_resumed_only_when_asked(kind, monkeypatch):
    policy("mine.py", 1)
    points = EntryPoints([EntryPoint("theirs", "mine:Mine", "vecsim.policies")])
    chosen = {"class": prefer("edge"), "module": "mine:Mine", "entry point": "theirs", "plug-in": "optimal"}
    changes = {"nodes.car.scheduler.use": ROOT / "policies/examples/shortest_first.py"}
    options = {"out": "out", "overrides": changes if kind == "plug-in" else {}}
    if kind == "entry point":
        monkeypatch.setattr(loading, "entry_points", points.select)
    if kind == "among the scenarios":
        monkeypatch.setattr("vecsim.plug_ins.user_code.files", lambda package: Path.cwd())
    costs(source := chosen.get(kind, "mine.py"), runs=1, **options)
    written = (kept := min(Path("out/runs").iterdir())).stat().st_mtime_ns
    with pytest.raises(InputError, match="resume=True or overwrite=True"):
        costs(source, **options)
    assert costs(source, resume=True, **options) == exactly([EDGE] * 2)
    assert kept.stat().st_mtime_ns == written
    loading.installed()  # forgets the entry point


def test_a_shipped_scenarios_own_policy_file_is_resumed_unasked():
    lodco = ["lodco", "--set", "duration=0.1 s", "--set", "warmup=0 s", "--jobs", 1, "--runs"]
    assert command(*lodco, 1) == command(*lodco, 2)


def test_runs_of_user_code_and_of_shipped_policies_meet_only_when_asked():
    mine, shipped = (["s.toml", "--jobs", 1, "--policy", each] for each in (policy("mine.py", 1), "random"))
    assert [command(*mine), command(*shipped), command(*shipped)] == ["results/s", *["results/s-2"] * 2]
    assert "--resume" in command(*shipped, "--out", "results/s", status=2)
    assert "--resume" in command(*mine, "--out", "results/s-2", status=2)
    command(*shipped, "--out", "results/s", "--resume")
    assert vecsim.open_results("results/s").summary()["policy"].tolist() == ["Mine", "random"]


def test_overwrite_removes_only_what_vecsim_wrote():
    def held(folder):
        return {str(file.relative_to(folder)) for file in Path(folder).rglob("*") if file.is_file()}

    roads = {"roads": {"model": "ring", "segment": "1 km", "speeds": ["10 m/s"] * 4}}
    vecsim.run("s.toml", policies=["all-local", "random"], overrides=roads, runs=3, jobs=1, out="out")
    for name in (own := {"notes.txt", "figures/mine.png", "runs/log.json"}):
        write(f"out/{name}", "mine")
    assert costs("optimal", out="out", overwrite=True) == costs("optimal", out="new") == exactly([EDGE] * 2)
    assert held("out") == held("new") | own
    assert Path("out/manifest.json").read_text() == Path("new/manifest.json").read_text()


def test_overwrite_spares_other_folders_and_the_studys_own_input():
    costs("random", out="out")
    write("theirs/summary.csv", "mine")
    replay = {"tasks.job": {"every": None, "replay": {"file": min(Path("out/tasks.parquet").iterdir())}}}
    replay["tasks.job"] |= {"input": None, "cycles": None}
    for options, message in [
        ({"out": "theirs"}, "already holds other files"),
        ({"out": "out", "overrides": replay}, "this study reads"),
        ({"out": "out", "resume": True}, "Choose one"),
        ({}, "needs the folder"),
    ]:
        with pytest.raises(InputError, match=message):
            costs("random", overwrite=True, **options)
    assert (Path("theirs/summary.csv").read_text(), len(vecsim.open_results("out").tasks)) == ("mine", 10)


@pytest.mark.parametrize(
    ("how", "jobs"),
    [
        ({"top": "import common"}, 1),
        ({"top": "import common"}, 2),
        ({"inside": "import common"}, 1),
        ({"top": "common = importlib.import_module('common')"}, 1),
    ],
)
def test_an_edited_helper_is_refused_until_it_is_reloaded(how, jobs):
    mine = policy("policies/mine.py", "common.PICK", **how)
    write("common.py", "PICK = 0")
    assert costs(mine, jobs=jobs) == exactly([LOCAL] * 2)
    write("common.py", "PICK = 1")
    with pytest.raises(InputError, match=r"common\.py has changed since Python imported it"):
        costs(mine, jobs=jobs, out="out")
    assert not Path("out").exists()
    importlib.reload(sys.modules["common"])
    assert costs(mine, jobs=jobs) == exactly([EDGE] * 2)


@pytest.mark.parametrize("as_class", [False, True])
def test_an_edited_module_is_refused(as_class):
    policy("mine.py", 0)
    source = importlib.import_module("mine").Mine if as_class else "mine:Mine"
    costs(source)
    policy("mine.py", 1)
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        costs(source)


def test_a_script_repeats_the_manifest_of_its_own_class():
    policy("script.py", 1)
    run = "vecsim.run('s.toml', policies=[Mine], jobs=1, out='out', report=False)"
    again = "print(vecsim.run('out/manifest.json', jobs=1).tasks['cost'].max())"
    write("script.py", f"{Path('script.py').read_text()}{run}\n{again}")
    assert float(subprocess.check_output([sys.executable, "script.py"])) == exactly(EDGE)


def test_an_edit_to_a_module_that_the_policy_does_not_use_is_no_obstacle():
    write("plots.py", "SIZE = 1")
    importlib.import_module("plots")
    write("plots.py", "SIZE = 2")
    assert costs(policy("mine.py", 1)) == exactly([EDGE] * 2)


@BOTH_WAYS
def test_stale_bytecode_hides_no_edit(jobs):
    write("common.py", "PICK = 0")
    python("import common")
    assert list(Path("__pycache__").glob("common.*"))
    write("common.py", "PICK = 1")
    assert costs(policy("policies/mine.py", "common.PICK", inside="import common"), jobs=jobs) == exactly(
        [EDGE] * 2
    )


def test_a_helper_that_the_script_imported_before_the_edit_is_refused():
    write("common.py", "PICK = 0")
    policy("mine.py", "common.PICK", "import common")
    run = "import vecsim; print(vecsim.run('s.toml', policies=['mine.py'], jobs=1).tasks['cost'].max())"
    edit = "import pathlib; pathlib.Path('common.py').write_text('PICK = 1')"
    assert "common.py has changed" in python(f"import common; {edit}; {run}").stderr
    assert float(python(f"import common; {run}").stdout) == exactly(EDGE)


@BOTH_WAYS
def test_a_script_and_a_policy_share_one_module(jobs):
    write("common.py", "PICK = 0")
    (common := importlib.import_module("common")).PICK = 1
    assert costs(policy("mine.py", "PICK", "from common import PICK"), jobs=jobs) == exactly([EDGE] * 2)
    assert sys.modules["common"] is common


def test_a_worker_does_its_own_setting_up():
    write(
        "net.py", "ready, pick = False, int\ndef load():\n global ready, pick\n ready, pick = True, lambda: 1"
    )
    mine = policy("mine.py", "net.pick()", "import net\nnet.ready or net.load()")
    assert costs(mine, jobs=2) == exactly([EDGE] * 2)


LIB = "str(pathlib.Path(__file__).parent / 'lib')"


@pytest.mark.parametrize(
    ("helper", "how"),
    [
        ("utils.py", {"top": "import utils"}),
        ("utils.py", {"inside": "import utils"}),
        ("lib/utils.py", {"top": f"sys.path.insert(0, {LIB}); import utils"}),
        ("lib/utils.py", {"top": f"sys.path.append({LIB}); import utils"}),
        ("lib/utils.py", {"top": "from lib import utils"}),
    ],
)
def test_two_helpers_of_one_name_are_refused(helper, how):
    for pick, name in enumerate("AB"):
        write(f"{name}/{helper}", f"PICK = {pick}")
        policy(f"{name}/policy.py", "utils.PICK", name=name, **how)
    for jobs in 1, 2:
        with pytest.raises(InputError, match=r"two modules are called .*/A/.*/B/"):
            costs("A/policy.py", "B/policy.py", jobs=jobs)
    assert costs("A/policy.py") == exactly([LOCAL] * 2)
    with pytest.raises(InputError, match="two modules are called"):
        costs("B/policy.py")
    with as_in_a_new_process():
        assert costs("B/policy.py", jobs=2 if "append" in str(how) else 1) == exactly([EDGE] * 2)


def test_a_policy_gets_its_own_folder_first_and_never_anothers():
    write("utils.py", "PICK = 0")
    write("A/utils.py", "PICK = 1")
    write("A/extra.py", "")
    assert costs(policy("A/a.py", "utils.PICK", "import extra", "import utils")) == exactly([EDGE] * 2)
    with pytest.raises(InputError, match="belongs to another policy's folder"):
        costs(policy("B/b.py", 0, "import extra"))
    assert costs(policy("B/b.py", 0, "sys.path.append('A'); import extra")) == exactly([LOCAL] * 2)


def test_what_a_helper_adds_to_the_path_lasts_and_what_a_policy_adds_does_not():
    write("paths.py", "import sys; sys.path.append('shared')")
    for pick, name in enumerate("AB"):
        write(f"shared/of_{name}.py", f"PICK = {pick}")
        policy(f"{name}.py", f"of_{name}.PICK", f"import paths, of_{name}", name=name)
        write(f"version_{pick}/utils.py", f"PICK = {pick}")
    assert costs("A.py", "B.py", runs=1) == exactly([LOCAL, EDGE])
    costs(policy("mine.py", "utils.PICK", "sys.path.append('version_0'); import utils"))
    with pytest.raises(InputError, match="two modules are called"):
        costs(policy("mine.py", "utils.PICK", "sys.path.append('version_1'); import utils"))


def test_a_replay_refuses_an_edited_helper():
    write("common.py", "PICK = 1")
    costs(policy("mine.py", "common.PICK", "import common"), runs=1, out="out")
    assert vecsim.task_story(vecsim.open_results("out"), 0, trust=True).decisions[0].chosen == "chose edge"
    write("common.py", "PICK = 1  # edited")
    with as_in_a_new_process():
        assert (
            "common.py has changed" in vecsim.task_story(vecsim.open_results("out"), 0, trust=True).notes[0]
        )


def test_check_policy_finds_state_that_is_kept_in_a_helper():
    write("memory.py", "seen = []")
    policy("mine.py", "len(memory.seen) // 7 % len(servers)", "import memory", "memory.seen.append(1)")
    assert "the module" in next(fault for name, fault in check_policy("mine.py", {}) if "same seed" in name)
