"""The examples in the docs run, and the reference pages name every key and column."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

import vecsim
from vecsim.cli.commands import main
from vecsim.plug_ins.loading import installed
from vecsim.scenario import files, settings
from vecsim.trace.traces import TABLES
from worlds import ROOT, SIMPLE, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S))
        if not code.startswith("scripts/")
    ]


def unmentioned(names, page):
    code = " ".join(re.findall("`([^`\n]+)`", (ROOT / "docs" / page).read_text("utf-8")))
    return set(names) - set(re.findall(r"[\w-]+", code))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "policies/examples", tmp_path / "policies/examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code):
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("code", blocks("sh"))
def test_command_examples(code):
    for line in code.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        result = CliRunner().invoke(main, arguments)
        assert (program, result.exit_code) == ("vecsim", 0), result.output


@pytest.mark.parametrize("code", blocks("toml"))
def test_scenario_examples(code, tmp_path):
    (tmp_path / "example.toml").write_text(code, "utf-8")
    assert len(vecsim.run("example.toml").tasks)


def test_the_example_of_adding_a_resource_works(tmp_path):
    shutil.copytree(ROOT / "vecsim", tmp_path / "vecsim")
    [diff] = blocks("diff")
    for name, lines in re.findall(r"--- (.*)\n((?:[ +].*\n)+)", diff.values[0]):
        file, context = tmp_path / name, "".join(re.findall(r"(?m)^ (.*\n)", lines))
        before = file.read_text("utf-8") if context else ""
        assert before.count(context) == 1
        file.write_text(before.replace(context, re.sub(r"(?m)^.", "", lines)), "utf-8")
    (tmp_path / "world.json").write_text(json.dumps({"scenario": SIMPLE}))
    command = 'world.json --policy optimal --set "nodes.edge.inspection_rate=4 Mbit/s" --out out --no-report'
    subprocess.run([sys.executable, "-m", "vecsim", *shlex.split(command)], check=True)
    [task] = vecsim.open_results("out").tasks.itertuples()
    assert (task.backhaul_s, task.latency_s) == (0.25, 2.75)


def test_every_key_is_documented():
    def tables(base):
        return [each for cls in base.__subclasses__() for each in (cls, *tables(cls))]

    assert not unmentioned(
        [key for table in tables(settings.Table) for key in table.known_keys()], "scenarios.md"
    )


def test_every_column_is_documented():
    results = run("random")
    frames = [results.summary(), results.events, *(getattr(results, name) for name in TABLES)]
    assert not unmentioned([name for frame in frames for name in frame if "_ci95" not in name], "results.md")


def test_every_shipped_policy_and_scenario_is_documented():
    assert not unmentioned(installed(), "policies.md")
    assert not unmentioned(files.shipped(), "running.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
