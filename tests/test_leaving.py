"""Nodes that leave while tasks are in the air, queued or running."""

import pytest

import vecsim
from worlds import deciding, exactly, only_task, prefer, run

ENERGY = {"nodes.edge.energy_per_cycle": "1 nJ", "nodes.edge.energy_per_bit": "1 uJ"}  # 4 J and 1 J


def until(seconds):
    return [["0 s", f"{seconds} s"]]


@pytest.mark.parametrize(
    ("leaves", "wasted_j"),
    [(0.25, 0.25), (1.1, 1), (1.7, 3), (2.3, 5), (2.6, 5)],
    ids=["uplink", "backhaul", "compute", "backhaul back", "downlink"],
)
def test_a_task_whose_server_leaves_is_placed_again(leaves, wasted_j):
    results = run(
        prefer("edge"), {**ENERGY, "nodes.edge.backhaul": "0.4 s", "nodes.edge.present": until(leaves)}
    )
    [task] = results.tasks.itertuples()
    assert (task.status, task.server) == ("done", "car")
    assert (task.wasted_s, task.latency_s, task.energy_j) == exactly((leaves, leaves + 4, wasted_j))
    assert results.parts[["server", "status"]].to_numpy().tolist() == [["edge", "lost"], ["car", "done"]]
    assert results.parts["reason"][0] == "server_left"


def test_queued_tasks_are_lost_without_being_started():
    changes = {"nodes.car.count": 3, "nodes.edge.present": until(1.5)}
    lost = run(prefer("edge"), changes).parts.query("status == 'lost'")
    assert lost["started_s"].notna().tolist() == [True, False, False]
    assert lost["wait_s"].tolist() == [0, 0.5, 0.5]


def test_a_result_that_arrives_as_the_server_leaves_is_delivered():
    assert only_task(prefer("edge"), {"nodes.edge.present": until(2.5)}).server == "edge"


def test_nodes_leave_and_enter_before_tasks_are_made():
    changes = {
        "duration": "30 s",
        "tasks.job.every": "10 s",
        "nodes.edge.present": until(10),
        "nodes.late": {"kind": "cdv", "cpu": "4 GHz", "present": [["20 s", "inf"]]},
    }
    results = run(prefer("edge", "late"), changes)
    assert results.tasks["server"].tolist() == ["edge", "car", "late"]
    assert results.parts.empty


def test_a_retry_can_go_to_a_server_that_enters_at_that_moment():
    relief = {"kind": "cdv", "cpu": "4 GHz", "present": [["1.5 s", "inf"]]}
    task = only_task(prefer("edge", "relief"), {"nodes.edge.present": until(1.5), "nodes.relief": relief})
    assert (task.server, task.latency_s) == ("relief", 4)


def test_retries_run_out_and_the_loss_is_charged():
    second = {"kind": "cdv", "cpu": "4 GHz", "present": until(2)}
    changes = {"retries": 1, "nodes.edge.present": until(1), "nodes.second": second}
    task = only_task(prefer("edge", "second"), changes)
    assert (task.status, task.reason, task.wasted_s, task.cost) == ("failed", "server_left", 2, 2 + 2 * 4)


def test_when_a_vehicle_leaves_local_work_finishes_and_offloaded_work_fails():
    policy = deciding(lambda task, servers: servers[task.id])
    tasks = run(policy, {"duration": "9 s", "nodes.car.present": until(2)}).tasks
    assert tasks["status"].tolist() == ["done", "failed"]
    assert tasks["reason"][1] == "vehicle_left"
    assert tasks["cost"].tolist() == [4, 1 + 2 * (2 + 4)]  # it would wait 2 s behind the local task


def test_cancelled_work_frees_the_server():
    changes = {
        "nodes.car.present": until(1.25),
        "nodes.van": {"kind": "vehicle", "cpu": "1 GHz"},
        "tasks.job.from": ["car", "van"],
    }
    assert run(prefer("edge"), changes).tasks.set_index("vehicle").loc["van", "wait_s"] == 0.25


def test_a_periodic_source_starts_again_at_each_entry():
    changes = {"duration": "20 s", "nodes.car.present": [["0.5 s", "2 s"], ["10.25 s", "11.25 s"]]}
    assert run("all-local", changes).tasks["created_s"].tolist() == [0.5, 1.5, 10.25]


DRIVE_BY = {
    "nodes.car.position": ["-200 m", "60 m"],
    "nodes.car.mobility": {"model": "line", "velocity": ["20 m/s", "0 m/s"]},
    "nodes.edge.range": "100 m",  # so it is in range from x = -80 m to 80 m, or from 6 s to 14 s
    "duration": "20 s",
}


def test_a_passing_vehicle_gains_and_loses_a_server_when_geometry_says():
    results = run(prefer("edge"), DRIVE_BY)
    assert results.tasks.query("server == 'edge'")["created_s"].tolist() == [6, 7, 8, 9, 10, 11]
    lost = results.parts.query("status == 'lost'")
    assert lost["decided_s"].tolist() == [12, 13]
    assert lost["ended_s"].tolist() == exactly([14, 14])
    assert set(lost["reason"]) == {"out_of_range"}


def test_a_task_whose_link_breaks_at_its_deadline_is_dropped():
    changes = {
        "tasks.job": {"deadline": "2 s", "drop": True},
        "nodes.edge.range": "100 m",
        "nodes.car.mobility": {"model": "line", "velocity": ["50 m/s", "0 m/s"]},
    }
    [part] = run(prefer("edge"), changes).parts.itertuples()
    assert (part.reason, part.ended_s) == ("dropped", 2)


def test_a_short_trip_out_of_range_loses_the_work():
    points = [
        ["0 s", "0 m", "0 m"],
        ["1 s", "50 m", "0 m"],
        ["1.2 s", "150 m", "0 m"],
        ["1.4 s", "0 m", "0 m"],
    ]
    changes = {"nodes.edge.range": "100 m", "nodes.car.mobility": {"model": "waypoints", "points": points}}
    task = only_task(prefer("edge"), changes)
    assert (task.server, task.wasted_s) == ("car", exactly(1.1))


def test_drift_keeps_its_bounds_and_its_speed():
    drift = {"model": "drift", "around": "car", "between": ["10 m", "40 m"], "speed": "10 m/s"}
    changes = {**DRIVE_BY, "nodes.edge.mobility": drift, "duration": "500 s", "sample_interval": "1 s"}
    places = run("all-local", changes).node_state.pivot(index="time_s", columns="node", values=["x_m", "y_m"])
    apart = sum((places[axis]["edge"] - places[axis]["car"]) ** 2 for axis in ("x_m", "y_m")) ** 0.5
    assert 10 <= apart.min() < 11
    assert 39 < apart.max() <= 40
    assert 9 < apart.diff().abs().max() <= 10


def test_a_vehicle_with_no_cpu_needs_a_failure_cost():
    changes = {"nodes.car.cpu": None, "nodes.edge.present": until(1.5)}
    with pytest.raises(vecsim.InputError, match=r"cost\.failure"):
        run("random", changes)
    assert only_task("random", {**changes, "cost.failure": 50}).cost == 51.5


def test_a_task_with_nowhere_to_go_fails():
    changes = {"nodes.car.cpu": None, "nodes.edge.range": "10 m", "nodes.edge.position": ["50 m", "0 m"]}
    with pytest.raises(vecsim.InputError, match=r"cost\.failure"):
        run("random", changes)
    summary = run("random", {**changes, "cost.failure": 7}).summary()
    assert summary.loc[0, ["cost", "failed_share"]].tolist() == [7, 1]
    assert summary["latency_s"].isna().all()


def test_the_policy_learns_from_each_attempt():
    outcomes = []

    class Listener(prefer("edge")):
        def learn(self, outcome):
            outcomes.append((outcome.server, outcome.lost, outcome.latency_s, outcome.cost))

    run(Listener, {"nodes.edge.present": until(1.5)})
    assert outcomes == [("edge", True, 1.5, 1.5 + 2 * 4), ("car", False, 4, 4)]


def test_events_tell_the_story_in_order():
    events = run(prefer("edge"), {"nodes.edge.present": until(1.5)}).events
    assert events[["time_s", "event", "node"]].to_numpy().tolist() == [
        [0, "enter", "car"],
        [0, "enter", "edge"],
        [0, "created", "car"],
        [0, "decided", "car"],
        [1, "sent", "car"],
        [1, "queued", "edge"],
        [1, "started", "edge"],
        [1.5, "leave", "edge"],
        [1.5, "lost", "edge"],
        [1.5, "decided", "car"],
        [1.5, "queued", "car"],
        [1.5, "started", "car"],
        [5.5, "computed", "car"],
        [5.5, "done", "car"],
    ]


def test_rounding_does_not_lose_work_that_ends_as_the_server_leaves():
    changes = {"radio.rate": "10 Mbit/s", "tasks.job": {"cycles": 8e8, "output": None}}  # 0.1 s + 0.2 s
    assert only_task(prefer("edge"), {**changes, "nodes.edge.present": until(0.3)}).server == "edge"
