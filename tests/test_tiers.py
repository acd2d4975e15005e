"""The backhaul, handover, outages and schedulers, against hand calculations and theory."""

import pytest

from worlds import deciding, exactly, only_task, prefer, run

CLOUD = {
    "nodes.cloud": {"kind": "cloud", "cpu": "40 GHz"},
    "backhaul.wan": {"between": ["edge", "cloud"], "rate": "10 Mbit/s", "delay": "0.2 s"},
}


def test_the_cloud_is_reached_over_a_wire():
    task = only_task(prefer("cloud via edge"), CLOUD)
    assert (task.server, task.via, task.back_via) == ("cloud", "edge", "edge")
    assert (task.backhaul_s, task.latency_s) == exactly((0.3 + 0.25, 1 + 0.55 + 0.1 + 0.5))
    assert only_task(prefer("edge"), CLOUD).regret == exactly(2.5 - 2.15)


def test_a_wire_sends_one_message_at_a_time():
    tasks = run(prefer("cloud via edge"), {**CLOUD, "nodes.car.count": 2, "tasks.job.output": None}).tasks
    assert tasks["queued_s"].tolist() == exactly([1.3, 1.4])


def test_two_routes_are_two_candidates():
    seen = []
    mast = {"nodes.mast": {"kind": "bs", "serves": False}, "backhaul.core.between": ["mast", "cloud"]}
    changes = {**CLOUD, **mast, "nodes.edge.position": {"points": [["9 m", "0 m"], ["5 m", "0 m"]]}}
    run(deciding(lambda task, servers: seen.extend(each.name for each in servers) or servers[0]), changes)
    assert seen == ["car", "edge-1", "edge-2", "cloud via mast", "cloud via edge-2"]


def drive_past(leaves_first_s):
    """The car leaves the range of edge-1 at this time, as it comes into that of edge-2."""
    return {
        "nodes.car.position": [f"{100 - 10 * leaves_first_s} m", "0 m"],
        "nodes.car.mobility": {"model": "line", "velocity": ["10 m/s", "0 m/s"]},
        "nodes.edge": {"range": "100 m", "position": {"points": [["0 m", "0 m"], ["199 m", "0 m"]]}},
        "backhaul.fibre": {"between": ["edge", "edge"], "rate": "5 Mbit/s", "delay": "0.1 s"},
    }


@pytest.mark.parametrize(("leaves_s", "latency_s"), [(1.5, 2 + 0.2 + 0.5), (2.25, 2.25 + 0.2 + 0.5)])
def test_a_result_follows_its_vehicle(leaves_s, latency_s):
    task = only_task(prefer("edge-1"), drive_past(leaves_s))
    assert (task.server, task.back_via, task.parts, task.latency_s) == (
        "edge-1",
        "edge-2",
        1,
        exactly(latency_s),
    )


def test_an_upload_cannot_follow_and_nor_can_a_result_with_no_wire_or_no_station():
    assert only_task(prefer("edge-1"), drive_past(0.5)).wasted_s == exactly(0.5)
    assert only_task(prefer("edge-1"), {**drive_past(1.5), "backhaul": None}).wasted_s == exactly(1.5)
    far = {"points": [["0 m", "0 m"], ["900 m", "0 m"]]}
    assert only_task(prefer("edge-1"), {**drive_past(1.5), "nodes.edge.position": far}).wasted_s == exactly(2)


@pytest.mark.parametrize("key", ["nodes.edge.outages", "nodes.edge.link_outages", "nodes.car.link_outages"])
def test_a_timed_outage_loses_work_and_hides_the_server(key):
    results = run(
        prefer("edge"), {key: {"during": [["1.5 s", "10 s"]]}, "duration": "11 s", "tasks.job.every": "5 s"}
    )
    assert results.tasks["server"].tolist() == ["car", "car", "edge"]
    assert results.parts.loc[0, ["reason", "ended_s"]].tolist() == ["outage", 1.5]


def test_a_cut_wire_loses_what_is_on_it_and_traffic_goes_round():
    changes = {
        **CLOUD,
        "duration": "11 s",
        "tasks.job.every": "10 s",
        "backhaul.wan.outages": {"during": [["1.1 s", "inf"]]},
        "backhaul.spare": {"between": ["edge", "cloud"], "delay": "1 s"},
    }
    results = run(prefer("cloud via edge"), changes)
    assert results.parts["reason"][0] == "outage"
    assert results.tasks["backhaul_s"][1] == exactly(2)


def test_random_outages_take_their_share_of_the_time():
    outages = {"every": {"exponential": "30 s"}, "lasting": "10 s"}
    changes = {"duration": "40000 s", "tasks.job.every": "9 s", "nodes.edge.outages": outages}
    tasks = run(prefer("edge"), changes).tasks
    assert ((tasks["server"] == "car") & (tasks["parts"] == 1)).mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("scheduler", ["fifo", "shared"])
def test_a_change_of_speed_acts_on_running_work(scheduler):
    changes = {"nodes.edge": {"scheduler": scheduler, "cpu_changes": [["1.5 s", 0.25], ["2.5 s", 2]]}}
    assert only_task(prefer("edge"), changes).latency_s == exactly(1 + 0.5 + 1 + 0.125 + 0.5)


def test_a_change_of_load():
    load = {"utilization": 0, "cycles": 4e7, "changes": [["100 s", 0.6]]}
    states = run("all-local", {"duration": "200 s", "nodes.edge.background": load}).node_state.query(
        "node == 'edge'"
    )
    assert states.groupby(states["time_s"] > 100)["busy_share"].mean().tolist() == pytest.approx(
        [0, 0.6], abs=0.02
    )


def test_processor_sharing_by_hand():
    changes = {"duration": "3 s", "nodes.car": {"scheduler": "shared", "cores": 2}}
    assert run("all-local", changes).tasks["ended_s"].tolist() == exactly([5, 6, 7])


def test_a_full_queue_turns_work_away():
    results = run(prefer("edge"), {"nodes.car.count": 3, "nodes.edge.queue_limit": 2})
    assert results.tasks["server"].tolist() == ["edge", "edge", "car-3"]
    assert results.parts.loc[0, ["reason", "ended_s"]].tolist() == ["rejected", 1]


@pytest.mark.parametrize(
    ("scheduler", "order"), [("fifo", "abcd"), ("priority", "acdb"), ("deadline", "adbc")]
)
def test_the_order_of_service(scheduler, order):
    classes = {"a": (0, 9), "b": (0, 5), "c": (1, 6), "d": (1, 4)}
    job = {"from": "car", "every": "9 s", "input": "1 bit", "cycles": 1e9}
    tasks = {name: {**job, "priority": rank, "deadline": f"{due} s"} for name, (rank, due) in classes.items()}
    results = run("all-local", {"tasks.job": None, "tasks": tasks, "nodes.car.scheduler": scheduler})
    assert "".join(results.tasks.sort_values("started_s")["task_class"]) == order
