"""The command line and the results folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import vecsim
from vecsim.cli.commands import main
from vecsim.scenario.overrides import with_overrides
from worlds import ROOT

QUICK = ["volatility", "--runs", "2", "--set", "duration=30 s"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else result.stdout


def test_a_run_prints_a_table_and_writes_a_folder_that_pandas_opens():
    output = call(*QUICK)
    assert "optimal (oracle)" in output
    assert "results/volatility" in output
    folder = Path("results/volatility")
    assert len(pd.read_parquet(folder / "tasks.parquet")) == 8 * 2 * 30
    assert {path.name for path in folder.glob("figures/*.png")} == {
        "comparison.png",
        "cost.png",
        "regret.png",
        "optimal_share.png",
    }
    expected = vecsim.run("volatility", runs=2, overrides={"duration": "30 s"}).summary()
    pd.testing.assert_frame_equal(pd.read_csv(folder / "summary.csv"), expected)


def test_results_are_never_overwritten():
    def folder(*more):
        return json.loads(call(*QUICK, "--no-report", "--json", *more))["results"]

    assert [folder(), folder(), Path(folder("--seed", 5)).name] == ["results/volatility"] * 2 + [
        "volatility-2"
    ]
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    for taken in ("results/volatility", "mine", "mine/notes.txt", "mine/notes.txt/below"):
        assert taken in call(*QUICK, "--seed", 9, "--out", taken, status=2)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["keep"]


def test_a_policy_file_runs_and_a_scenario_finds_it_beside_itself():
    Path("lab").mkdir()
    shutil.copy(ROOT / "policies/examples/last_fastest.py", "lab")
    shutil.copy(ROOT / "scenarios/volatility.toml", "lab")
    assert "LastFastest" in call(*QUICK, "--policy", "lab/last_fastest.py", "--no-report")
    assert "runs the Python file" in call(
        "check", "lab/volatility.toml", "--set", 'policies=["last_fastest.py"]'
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["volatilty"], "Did you mean 'volatility'"),
        (["check", "volatility", "--set", "nodes.vu.cpu=2"], "nodes.vu.cpu"),
        ([*QUICK, "--set", "seed"], "KEY=VALUE"),
        ([*QUICK, "--jobs", "0"], "jobs must be at least 1"),
        ([*QUICK, "--policy", "missing.py"], "no policy file"),
        ([*QUICK, "--policy", ROOT / "policies/vecsim_policies/rules.py"], "Name one"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message):
    assert message in call(*arguments, status=2)
    assert not list(Path().iterdir())


def test_names_stay_text():
    name = "@[bold]$\\x{$"
    output = call(*QUICK, "--policy", name, "--set", f"policy.{name}.use=ucb", "--out", "out")
    assert name in output
    assert pd.read_csv("out/summary.csv")["policy"][0] == f"'{name}"


def test_list():
    output = call("list")
    assert all(name in output for name in ("data-size-energy", "qeva-ucb", "optimal (oracle)"))


def test_a_folder_that_is_not_results_or_is_too_new_is_refused():
    with pytest.raises(vecsim.InputError, match="not a results folder"):
        vecsim.open_results(".")
    Path("manifest.json").write_text('{"format_version": 999}')
    with pytest.raises(vecsim.InputError, match="Upgrade vecsim"):
        vecsim.open_results(".")


def test_the_wheel_builds_without_a_compiler_and_runs_outside_the_checkout():
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns(".*", "results", "build", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    install = [*pip, "install", "--no-build-isolation", "--no-deps", "--target", "site", "./source"]
    subprocess.run(install, env={**os.environ, "CC": "no-such-compiler"}, check=True)
    assert not list(Path("site").rglob("*.so"))
    shutil.rmtree("source")
    command = [sys.executable, "-m", "vecsim", "check", "volatility"]
    output = subprocess.run(
        command, env={"PYTHONPATH": "site"}, capture_output=True, text=True, check=True
    ).stdout
    assert output.startswith(str(Path("site/vecsim_scenarios/volatility.toml").absolute()))


def test_prints_stay_out_of_the_json_and_an_edited_policy_does_not_pass_as_a_repeat():
    source = "import vecsim\nclass P(vecsim.Policy):\n def decide(self, t, s): return print(1) or s[0]"
    Path("p.py").write_text(source)
    folder = json.loads(call(*QUICK, "--policy", "p.py", "--json", "--no-report"))["results"]
    Path("p.py").write_text(source.replace("[0]", "[1]"))
    assert "has changed" in call(f"{folder}/manifest.json", status=2)


def test_the_baseline_is_stored_with_the_study():
    def baselines(folder):
        tables = pd.read_csv(f"{folder}/differences.csv"), vecsim.open_results(folder).differences()
        return {name for table in tables for name in table["baseline"]}

    study = [*QUICK, "--policy", "ucb", "--policy", "optimal", "--no-report", "--out", "out"]
    call(*study, "--baseline", "optimal")
    assert "minus optimal" in call(*study, "--runs", 3)
    assert "minus optimal" in call("out/manifest.json", "--no-report", "--out", "again")
    assert baselines("out") == baselines("again") == {"optimal"}
    call("report", "out")
    call("report", "out", "--out", "new/folder/page.html")
    assert "minus optimal" in Path("new/folder/page.html").read_text("utf-8")
    call(*study, "--baseline", "ucb")
    assert (baselines("out"), Path("out/report.html").exists()) == ({"ucb"}, False)


def test_output_that_is_redirected_on_windows_keeps_every_character():
    command = [
        sys.executable,
        "-m",
        "vecsim",
        "check",
        "queueing",
        "--policy",
        "ω",
        "--set",
        "policy.ω.use=ucb",
    ]
    done = subprocess.run(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "policies  ω" in done.stdout.decode()


def test_a_choice_that_is_typed_reaches_pydantic_as_plain_text():
    """Version 2.9 refuses a subclass of str."""
    changes = {"radio.channel": "own", "reveal": ["rate"], "nodes.a": {"kind": "rsu", "scheduler": "shared"}}
    changed = with_overrides({}, {**changes, "nodes.a.position": {"along": "roads"}, "roads.model": "ring"})
    node = changed["nodes"]["a"]
    words = [changed["radio"]["channel"], *changed["reveal"], changed["roads"]["model"]]
    assert set(map(type, [*words, node["kind"], node["scheduler"], node["position"]["along"]])) == {str}
