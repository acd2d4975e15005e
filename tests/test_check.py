"""What `check` tells of the data, its map, and cropping to an area."""

import subprocess
import sys
from math import inf
from pathlib import Path

import pytest
from click.testing import CliRunner
from matplotlib.image import imread

import vecsim
from vecsim import InputError
from vecsim.cli import mapping
from vecsim.cli.commands import main
from vecsim.study.plan import plan

# Car a drives from 0 to 1000 m in 100 s. Car b stands far off for 25 s. The masts reach 100 m each way.
SCENARIO = """
duration = "100 s"
policies = ["nearest"]
radio = { rate = "20 Mbit/s" }
tasks.job = { from = "car", every = "1 s", input = "1 Mbit", cycles_per_bit = 800 }
nodes.car = { kind = "vehicle", cpu = "1 GHz", mobility = { model = "trace", file = "cars.csv" } }
nodes.mast = { kind = "rsu", cpu = "9 GHz", range = "100 m", position = { sites = "masts.csv" } }
"""
CARS = [("a", time, 10 * time, 0) for time in range(0, 101, 5)] + [("b", t, 0, 400) for t in range(0, 26, 5)]
AREA = {"area": {"x": ["125 m", "675 m"], "y": ["-10 m", "10 m"]}}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{name},{1000 * (time + 7)},{x},{y}\n" for name, time, x, y in CARS]
    Path("cars.csv").write_text("id,time_ms,x_m,y_m\n" + "".join(rows + rows[:2]))
    Path("masts.csv").write_text("x_m,y_m\n200,0\n300,0\n900,0\n")
    Path("s.toml").write_text(SCENARIO)


def check(*arguments, scenario="s.toml", status=0):
    result = CliRunner().invoke(main, ["check", scenario, *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_it_shows_what_was_read():
    output = check()
    for line in [
        "columns: vehicle from 'id', time from 'time_ms', x from 'x_m', y from 'y_m'",
        "0 to 100 s, a sample every 5 s; 0 is 7 s in the file",
        "vehicles: 2 in all, at most 2 at once",
        "speed: typically 10 m/s (36 km/h) when moving, at most 10 m/s (36 km/h)",
        "1,000 m by 400 m: x from 0.0 to 1,000.0 m, y from 0.0 to 400.0 m",
        "3 for mast, 700 m by 0 m",
        "duplicate samples dropped: 2.",
        "40% of vehicle time is within reach of a server",  # 30 s and 20 s of 125 s
    ]:
        assert line in output


def test_reach_is_the_share_of_tasks_that_have_a_server():
    # With no range, the radio sets it: 1 W at a gain of 1e-4 / d² falls to the noise of 1e-8 W at 100 m.
    radio = '{ bandwidth = "1 MHz", power = "1 W", noise = "1e-8 W", min_snr = "0 dB", path_loss = PATH }'
    radio = radio.replace("PATH", '{ model = "power-law", gain = "-40 dB", exponent = 2 }')
    Path("s.toml").write_text(
        SCENARIO.replace('{ rate = "20 Mbit/s" }', radio).replace('range = "100 m", ', "")
    )
    assert "40% of vehicle time" in check()
    servers = vecsim.run("s.toml", jobs=1).tasks["server"]
    assert servers.str.startswith("mast").mean() == pytest.approx(0.4, abs=0.02)


def test_a_vehicle_that_serves_does_not_reach_itself():
    assert "(car 0%, mast 40%)" in check("--set", "nodes.car.serves=true", "--set", "nodes.car.range=50 m")


def test_it_shows_recorded_tasks():
    Path("tasks.csv").write_text("arrival_ms,size_kB\n500,100\n1500,300\n2000,200\n")
    output = check("--set", "tasks.job.replay.file=tasks.csv")
    assert "3 from 0.5 to 2 s, dealt out among 2 vehicles" in output
    assert "input_bits: 1,600,000 typically, from 800,000 to 2,400,000" in output


def test_the_map_gets_the_tracks_servers_and_ranges(monkeypatch):
    drawn = {}
    monkeypatch.setattr(
        mapping, "save_map", lambda path, title, layers, **rest: drawn.update(rest, all=layers)
    )
    check("--map", "map.png")
    cars, masts = drawn["all"]
    assert [track[[0, -1]].tolist() for track in cars.tracks] == [[[0, 0], [1000, 0]], [[0, 400], [0, 400]]]
    assert (masts.points[:, 0].tolist(), masts.reaches_m.tolist()) == ([200, 300, 900], [100] * 3)
    assert drawn["unreached"].tolist() == [[0, 400]]


@pytest.mark.parametrize("scenario", ["s.toml", "priced-road", "queueing"])
def test_a_map_is_written(scenario):
    check("--map", "new/map.png", scenario=scenario)
    red, _, blue, _ = imread("new/map.png").reshape(-1, 4).T
    assert (blue - red > 0.5).any()  # vehicles are blue


def test_a_map_overwrites_no_other_kind_of_file():
    assert ".png" in check("--map", "cars.csv", status=2)


def test_a_scenario_without_files_loads_no_reader():
    code = "import sys, vecsim.cli.commands as c; c.main(['check', 'queueing'], standalone_mode=False)"
    code += "; print([*{'pyarrow.csv', 'shapely', 'matplotlib', 'vecsim.cli.reach'} & {*sys.modules}])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[]\n")


def test_an_area_crops_traffic_and_sites():
    study = plan("s.toml", overrides=AREA)
    [car] = study.inputs.geography.traffic["car"].vehicles
    assert (car.stays, car.xs[0], car.xs[-1]) == (((12.5, 67.5),), 125, 675)
    assert study.inputs.geography.sites["mast"] == [(200, 0), (300, 0)]
    assert [note.partition(": ")[2] for note in study.notes[1:]] == [
        "vehicles dropped for never being in the area: 1.",
        "sites dropped for lying outside the area: 1.",
    ]
    assert len(vecsim.run("s.toml", overrides=AREA, jobs=1).tasks) == 55


def test_a_vehicle_is_absent_while_it_is_outside():
    # It crosses the box between two samples, comes back in, misses some samples, and stays.
    fixes = [(0, -100), (10, 200), (20, 50), (30, 50), (200, 50), (210, 60)]
    Path("cars.csv").write_text("id,time_s,x_m,y_m\n" + "".join(f"a,{t},{x},0\n" for t, x in fixes))
    area = {"x": ["-10 m", "80 m"], "y": ["0 m", "1 m"]}
    Path("masts.csv").write_text("x_m,y_m\n0,0\n")
    [car] = plan("s.toml", overrides={"area": area}).inputs.geography.traffic["car"].vehicles
    assert car.stays == ((3, 6), (18, 30), (200, inf))


def test_an_area_in_degrees():
    Path("cars.csv").write_text("id,time_s,lon,lat\n" + "".join(f"a,{10 * n},9.00{n},0\n" for n in range(9)))
    frame = vecsim.read_traffic("cars.csv", area={"lon": (9.0025, 9.0055), "lat": (-1, 1)})
    assert frame["time_s"].tolist() == pytest.approx([25, 30, 40, 50, 55])
    assert frame["x_m"].iloc[[0, -1]].tolist() == pytest.approx([-1.5 * 111.319, 1.5 * 111.319], abs=0.01)


@pytest.mark.parametrize(
    ("area", "message"),
    [
        ({"x": ["0 m", "9 m"]}, "either lon and lat, or x and y"),
        ({"x": ["9 m", "0 m"], "y": ["0 m", "9 m"]}, "smaller one first"),
        ({"lon": [37, 38], "lat": [122, 123]}, "swapped"),
        ({"lon": [9, 10], "lat": [45, 46]}, "in metres"),
        ({"x": ["0 m", "9 m"], "y": ["0 m", "9 m"]}, "no site lies in the `area`.*x 200 to 900"),
    ],
)
def test_bad_areas(area, message):
    with pytest.raises(InputError, match=message):
        plan("s.toml", overrides={"area": area})
    with pytest.raises(InputError, match="area: has no effect"):
        plan("queueing", overrides={"area": area})


@pytest.mark.parametrize(
    ("typed", "pasted", "name"),
    [
        ("duration = ", "duration =\xa0", "no-break space"),
        ('"100 s"', "“100 s”", "left double quotation mark"),
    ],
)
def test_a_pasted_character_is_named(typed, pasted, name):
    Path("s.toml").write_text(SCENARIO.replace(typed, pasted), "utf-8")
    assert name in check(status=2)
