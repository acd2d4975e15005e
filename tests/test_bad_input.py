"""Bad input is refused by name, and nothing crashes or hangs."""

import shlex

import pytest
from click.testing import CliRunner

from bad_inputs import CASES, SCENARIO, stamps, write_files
from fuzzing import CHECKS, fuzz
from vecsim.cli.commands import main
from vecsim.study.plan import plan
from worlds import prefer, run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_files(path := tmp_path_factory.mktemp("bad"))
    return path


@pytest.mark.parametrize("command", CASES, ids=lambda command: command[:100])
def test_it_exits_2_names_the_cause_and_overwrites_nothing(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    before = stamps(folder)
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 2
    assert CASES[command] in result.stderr
    assert "Traceback" not in result.output
    assert stamps(folder) == before


@pytest.mark.parametrize("check", CHECKS)
def test_mutants_are_refused_or_run(check):
    fuzz(check, 80, derandomize=True)


def test_an_overloaded_run_finishes_and_says_so():
    changes = {"duration": "100 s", "nodes.edge.cpu": "0.1 GHz", "radio.broadcast_interval": "1 s"}
    results = run(prefer("edge"), changes)
    assert results.tasks["ended_s"].max() == 1 + 100 * 40 + 0.5
    assert results.summary()["overloaded_runs"].tolist() == [1]


def test_sites_in_another_city_get_a_note(tmp_path, capsys):
    (tmp_path / "cab.csv").write_text("time,lon,lat\n0,11.34,44.49\n10,11.341,44.49\n")
    (tmp_path / "masts.csv").write_text("lon,lat\n11.34,54.49\n")
    trace, masts = {"model": "trace", "file": tmp_path / "cab.csv"}, {"sites": tmp_path / "masts.csv"}
    run("nearest", {"nodes.car.mobility": trace, "nodes.edge.position": masts})
    assert "at least 1,112." in capsys.readouterr().err


GRID = {"model": "grid", "blocks": [4, 4], "block": "200 m", "speed": "10 m/s"}


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"nodes.edge.range": "499 m"}, "'edge': they are at least 0.50 km apart"),
        ({"nodes.edge.range": "501 m"}, None),
        ({"nodes.edge.range": "99 m", "nodes.edge.position": [{"choice": ["0 m", "300 m"]}, "400 m"]}, None),
        ({"roads": GRID}, None),
        ({"roads": GRID | {"block": "250 m"}}, "0% of the traffic of 'car' lies within 20 m of a road"),
    ],
)
def test_traffic_away_from_the_stations_or_the_roads_gets_a_note(changes, note, tmp_path):
    (tmp_path / "cab.csv").write_text("time,x_m,y_m\n0,300,400\n10,400,400\n")
    (tmp_path / "s.toml").write_text(SCENARIO)
    trace = {"nodes.car.mobility": {"model": "trace", "file": tmp_path / "cab.csv"}}
    _, *notes = plan(tmp_path / "s.toml", overrides=trace | changes).notes  # the first is of the cab's name
    assert [note in each for each in notes] == ([True] if note else [])
