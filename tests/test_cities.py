"""Scenarios on roads, traffic files and sites."""

import numpy as np
import pandas as pd
import pytest

import vecsim
from vecsim.world import build
from worlds import check_invariants, deciding, exactly, prefer, run

GRID = {"model": "grid", "blocks": [4, 4], "block": "100 m", "speed": "10 m/s"}


@pytest.fixture
def trace(tmp_path):
    """Ten cars drive east at 10 m/s. Car n is there from n s to n + 20 s, or stays when the file ends."""
    rows = [(f"v{n}", t, 1000 + 10 * (t - n), n) for n in range(10) for t in range(n, min(n + 20, 25) + 1)]
    pd.DataFrame(rows, columns=["vehicle", "time_s", "x_m", "y_m"]).to_csv(tmp_path / "cars.csv", index=False)
    return {"model": "trace", "file": tmp_path / "cars.csv"}


def test_vehicles_enter_move_and_leave_with_their_trace(trace):
    results = run("all-local", {"duration": "30 s", "sample_interval": "0.5 s", "nodes.car.mobility": trace})
    assert results.presence.query("node == 'v3'")["time_s"].tolist() == [3, 23]
    x = results.node_state.set_index(["node", "time_s"])["x_m"]
    assert (x["v3", 4.5], x["v9", 29]) == exactly((1015, 1160))
    assert results.tasks.groupby("vehicle").size()[["v3", "v9"]].tolist() == [20, 21]


def test_groups_divide_a_trace(trace):
    changes = {
        "duration": "30 s",
        "nodes.car.mobility": {**trace, "share": 0.7},
        "nodes.edge.mobility": {**trace, "share": 0.3},
    }
    nodes = run("random", changes, runs=3).nodes
    assert nodes.groupby(["run", "group"]).size().tolist() == [7, 3] * 3
    assert nodes.groupby("run")["node"].nunique().tolist() == [10] * 3
    assert nodes.query("group == 'edge'")["node"].nunique() > 3
    with pytest.raises(vecsim.InputError, match="shares over 1"):
        run("random", {**changes, "nodes.car.mobility": trace})


def test_sites_and_gps_logs_share_one_projection(tmp_path, trace):
    (tmp_path / "sites.csv").write_text("LATITUDE;LONGITUDE\n44,501;11,3\n44,51;11,3\n")
    (tmp_path / "gps.csv").write_text("id,time,lon,lat\ncab,0,11.3,44.5\ncab,10,11.3,44.5\n")
    seen = []
    policy = deciding(lambda task, servers: seen.extend(each.distance_m for each in servers) or servers[0])
    sites = {"nodes.edge.position": {"sites": tmp_path / "sites.csv"}}
    run(policy, {**sites, "nodes.car.mobility": {"model": "trace", "file": tmp_path / "gps.csv"}})
    assert seen == pytest.approx([0, 111.12, 1111.2], rel=1e-4)  # a degree of latitude is 111.12 km here
    with pytest.raises(vecsim.InputError, match="cannot be lined up"):
        run(policy, {**sites, "nodes.car.mobility": trace})


def test_highway_traffic_arrives_and_departs():
    roads = {"model": "highway", "segment": "100 m", "speeds": ["20 m/s", "10 m/s"]}
    flow = {"model": "roads", "arrivals": "4 s", "prefill": "10 s"}
    presence = run("all-local", {"duration": "40 s", "roads": roads, "nodes.car.mobility": flow}).presence
    times = presence.groupby("node")["time_s"].agg(list)
    assert times["car-1"] + times["car-4"] == exactly([0, 9, 6, 21])


@pytest.mark.parametrize("few_stations", [0, 1000])
def test_a_passing_vehicle_gains_and_loses_each_rsu_when_geometry_says(few_stations, monkeypatch):
    monkeypatch.setattr(build, "_FEW_STATIONS", few_stations)
    seen = []
    changes = {
        "duration": "30 s",
        "tasks.job.every": "0.01 s",
        "nodes.car.mobility": {"model": "line", "velocity": ["25 m/s", "0 m/s"]},
        "nodes.edge": {
            "count": 30,
            "range": "100 m",
            "position": [{"first": "205.1 m", "step": "90 m"}, "60 m"],
        },
    }
    run(
        deciding(
            lambda task, servers: seen.extend((each.name, task.created_s) for each in servers) or servers[0]
        ),
        changes,
    )
    times = pd.DataFrame(seen).groupby(0)[1].agg(["min", "max"])
    assert times.loc[["edge-1", "edge-2"]].to_numpy().ravel() == exactly([5.01, 11.4, 8.61, 15.0])


@pytest.mark.parametrize(
    ("every", "speed"), [("1 s", GRID["speed"]), ("4 s", "3 m/s")]
)  # short and long surveys
def test_the_survey_changes_no_result(every, speed, monkeypatch):
    changes = {
        "duration": "60 s",
        "tasks.job.every": every,
        "roads": {**GRID, "speed": speed},
        "nodes.car": {"count": 15, "mobility": {"model": "roads"}},
        "nodes.edge": {"count": 30, "range": {"uniform": ["20 m", "90 m"]}, "mobility": {"model": "roads"}},
    }
    surveyed = run(["random", "qeva-ucb"], changes)
    monkeypatch.setattr(build, "_FEW_STATIONS", 1000)
    pd.testing.assert_frame_equal(
        run(["random", "qeva-ucb"], changes).tasks, surveyed.tasks, check_exact=True
    )
    assert len(surveyed.parts)


def test_nodes_along_roads_stand_on_them():
    changes = {"roads": GRID, "nodes.edge": {"count": 40, "position": {"along": "roads"}}}
    places = run(prefer(), changes).node_state.query("time_s == 0")[["x_m", "y_m"]].to_numpy()
    assert np.isclose((places + 1) % 100, 1).any(axis=1).all()
    assert len(np.unique(places, axis=0)) == 41


@pytest.mark.parametrize("scenario", ["city", "highway", "ring-road"])
def test_where_a_task_goes_matters_and_no_link_jams_under_the_oracle(scenario):
    results = vecsim.run(
        scenario, policies=["optimal"], runs=1, overrides={"duration": "40 s", "warmup": "0 s"}
    )
    check_invariants(results)
    tasks = results.tasks
    shares = tasks["server_kind"].value_counts(normalize=True)
    assert set(shares.index) == set(results.nodes.query("cpu_hz > 0")["kind"])
    assert shares.max() < 0.8
    assert tasks["uplink_s"].quantile(0.999) < 0.5
