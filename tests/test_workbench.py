"""Writing a policy: the start, the checks, errors that can be repeated, reasons and the tutorial."""

import re
import runpy
import shlex
from math import inf
from pathlib import Path

import pytest
from click.testing import CliRunner

import vecsim
from vecsim.cli.commands import main
from vecsim.study.plan import plan
from vecsim.workbench.checks import WORLD, check_policy
from vecsim.world.progress import ProgressReporter
from vecsim.world.world import World
from worlds import ROOT, deciding, exactly, run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*arguments):
    return CliRunner().invoke(main, arguments)


def write(decide, more=""):
    header = "import random, vecsim\nclass Mine(vecsim.Policy):\n    def decide(self, task, servers):"
    Path("mine.py").write_text(f"{header}\n        {decide}\n    {more}\n")


@pytest.mark.parametrize(
    ("file", "name"), [("a b/my-idea.py", "MyIdea"), ("policy.py", "MyPolicy"), ("2.py", "My2")]
)
def test_a_new_policy_runs_and_is_never_overwritten(file, name):
    assert cli("new-policy", file).exit_code == 0
    assert set(run(file).tasks["policy"]) == {name}
    Path(file).write_text("edited")
    assert (cli("new-policy", file).exit_code, Path(file).read_text()) == (2, "edited")


@pytest.mark.parametrize(
    ("decide", "more", "check", "message"),
    [
        ("return servers[1]", "", "the vehicle is the one candidate", "line 4: return servers[1]"),
        ("return random.choice(servers)", "", "a repeat with the same seed", "self.rng"),
        (
            "self.seen.append(1); return servers[len(self.seen) // 7 % len(servers)]",
            "seen = []",
            "a repeat with the same seed",
            "not on the class",
        ),
        (
            "return vars(self).setdefault('kept', servers[-1])",
            "",
            "servers leave with work, and return",
            "not one of this task's candidates",
        ),
        (
            "self.last = task; return servers[-1]",
            "def learn(self, outcome): assert outcome.task == self.last",
            "feedback is late and out of order",
            "AssertionError",
        ),
        ("return servers[0]", "def lern(self, outcome): pass", "the names of its methods", "learn()?"),
    ],
)
def test_the_checks_find(decide, more, check, message):
    write(decide, more)
    assert message in next(fault for name, fault in check_policy("mine.py", {}) if name == check)


def test_the_command_tells_a_broken_policy_from_bad_input():
    write("return None")
    assert cli("check-policy", "mine.py").exit_code == 1
    misspelt = cli("check-policy", "ucb", "--set", "policy.ucb.exploraton=1")
    assert (misspelt.exit_code, "Did you mean 'exploration'" in misspelt.output) == (2, True)


def test_the_command_in_an_error_repeats_it():
    write("return servers[0 if self.run < 1 or task.cycles < 2.5e9 else 9]")
    sets = ["--set", "tasks.job.cycles={ uniform = [1e9, 3e9] }", "--set", "policy.ucb.exploration=1"]
    policies = ["--policy", "ucb", "--policy", "mine.py", "--no-report"]
    first = cli(
        str(WORLD), *policies, *sets, "--set", "duration=9 s", "--seed", "8", "--runs", "2", "--jobs", "2"
    )
    assert re.search(r"'Mine' \(run 1, [\d.]+ s, task \d+ of car-\d\).*\n.*line 4", first.output)
    again = cli(*shlex.split(first.output.partition("Repeat it with: vecsim")[2].splitlines()[0]))
    assert re.search("policy 'Mine'.*\n.*", again.output)[0] in first.output


def test_the_command_repeats_the_one_point_of_a_sweep_that_failed():
    write("return servers[0 if task.cycles < 2e9 else 9]")
    Path("swept.toml").write_text(f'{WORLD.read_text()}[sweep]\n"tasks.job.cycles" = [1e9, 3e9]')
    first = cli("swept.toml", "--policy", "mine.py", "--jobs", "1", "--no-report")
    again = cli(*shlex.split(first.output.partition("Repeat it with: vecsim")[2].splitlines()[0]))
    assert re.search("policy 'Mine'.*", again.output)[0] in first.output
    assert "runs failed" not in again.output


def test_the_error_of_a_class_is_repeated_from_python():
    policy = deciding(lambda task, servers: None)
    with pytest.raises(vecsim.PolicyError) as first:
        vecsim.run("volatility", policies=[policy], overrides={"duration": "3 s"}, jobs=1)
    with pytest.raises(vecsim.PolicyError) as again:
        eval(str(first.value).partition("Repeat it with: ")[2], {"vecsim": vecsim, "Custom": policy})
    assert str(again.value).splitlines()[0] == str(first.value).splitlines()[0]


@pytest.mark.parametrize("policy", ["optimal", "ucb", "qeva-ucb"])
def test_reasons_explain_each_choice_and_change_none(policy):
    study, heard = plan("volatility", [policy], {"duration": "60 s"}), []
    quiet, listened = (
        World(
            study.scenario, study.inputs, study.policies[0], 0, ProgressReporter(), listener=listener
        ).simulate()["tasks"]
        for listener in (None, heard.append)
    )
    assert quiet["cost"] == listened["cost"]
    assert [min(each.scores, key=lambda pair: pair[1])[0] for each in heard] == quiet["server"].to_pylist()
    # 6e8 cycles at 0.8 GHz, weighted by 100, and 0.06 to 0.3 J.
    assert heard[0].scores[0] == ("vu", pytest.approx(75.18, abs=0.12) if policy == "optimal" else -inf)


def test_reasons_are_not_worked_out_unless_someone_listens():
    class Lazy(vecsim.Policy):
        def decide(self, task, servers):
            self.explain(task, servers, (1 / 0 for _ in servers))
            return servers[0]

    assert run(Lazy).tasks["cost"].tolist() == exactly([4])


def follow(name, monkeypatch, *shortened):
    """Saves a tutorial's files and runs its commands, with some of their text replaced to be quick."""
    page = (ROOT / "docs" / name).read_text("utf-8")
    for usual, short in shortened:
        assert usual in page
        page = page.replace(usual, short)
    for file, code in re.findall(r'```(?:\w+ title="(.+?)"|console)\n(.*?)```', page, re.S):
        if file:
            Path(file).write_text(code)
        elif code.startswith("$ python"):
            monkeypatch.setattr("sys.argv", arguments := code.split()[2:])
            runpy.run_path(arguments[0], run_name="__main__")
        else:
            result = cli(*shlex.split(code.removeprefix("$ vecsim")))
            assert result.exit_code == 0, result.output
    assert Path(re.search(r"draws `(.+?)`", page)[1]).is_file()
    return vecsim.open_results("comparison").summary().groupby("policy")["cost"].mean()


def test_the_tutorial(monkeypatch):
    cost = follow("tutorial.md", monkeypatch)
    assert cost["Mine"] < cost["qeva-ucb"]


def test_the_tutorial_on_rounds(monkeypatch):
    quick = ("80000", "512"), ('"20 s"', '"2 s"'), ("runs = 5", "runs = 2"), ("--out", "--jobs 1 --out")
    cost = follow("round-tutorial.md", monkeypatch, *quick)
    assert cost["joint-search"] < cost["Agent"] < inf
