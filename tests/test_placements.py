"""One task at a time, against hand calculations."""

from math import log2

import pytest

from vecsim import Decline
from worlds import deciding, exactly, only_task, prefer, run


def helper(kind, cpu, metres, **more):
    energy = {"energy_per_cycle": "10 nJ", "energy_per_bit": "0.5 uJ"}
    return {"kind": kind, "cpu": cpu, "position": [f"{metres} m", "0 m"], **energy, **more}


THREE_TIERS = {
    "duration": "1 s",
    "cost": {"latency_weight": 100, "energy_weight": 1},
    "radio": {
        "bandwidth": "10 MHz",
        "power": "0.1 W",
        "noise": "1e-13 W",
        "path_loss": {"model": "power-law", "gain": "-20 dB", "exponent": 2},
    },
    "tasks": {
        "job": {
            "from": "vu",
            "every": "1 s",
            "input": "0.6 Mbit",
            "output": "0.2 Mbit",
            "cycles_per_bit": 1000,
        }
    },
    "nodes": {
        "vu": {"kind": "vehicle", "cpu": "0.8 GHz", "energy_per_cycle": "0.3 nJ"},
        "cdv": helper("cdv", "2 GHz", 100),
        "pcrsu": helper("pcrsu", "3 GHz", 400),
        "bs": helper("bs", "inf", 1000, backhaul="0.5 s"),
    },
}
# SNR = 0.1 W · 0.01 / d² / 1e-13 W = 1e10 / d². Offloading takes 6 J to compute and 0.3 J to send.
BY_HAND = {
    "vu": (0.75, 0.18),
    "cdv": (8e5 / (1e7 * log2(1 + 1e6)) + 0.3, 6.3),
    "pcrsu": (8e5 / (1e7 * log2(1 + 62_500)) + 0.2, 6.3),
    "bs": (8e5 / (1e7 * log2(1 + 1e4)) + 0.5, 6.3),
}


@pytest.mark.parametrize("place", BY_HAND)
def test_latency_energy_cost_and_regret(place):
    task = only_task(prefer(place), base=THREE_TIERS)
    costs = {name: 100 * latency + energy for name, (latency, energy) in BY_HAND.items()}
    assert (task.server, task.status, task.best_server) == (place, "done", "pcrsu")
    assert (task.latency_s, task.energy_j) == exactly(BY_HAND[place])
    assert task.cost == exactly(costs[place])
    assert task.regret == exactly(costs[place] - costs["pcrsu"])


def test_each_direction_uses_the_senders_power_and_the_distance_at_its_start():
    moving = {"power": "1 W", "mobility": {"model": "line", "velocity": ["1000 m/s", "0 m/s"]}}
    task = only_task(prefer("cdv"), {"nodes.cdv": moving}, base=THREE_TIERS)
    uplink_s = 6e5 / (1e7 * log2(1 + 1e6))
    distance_m = 100 + 1000 * (uplink_s + 0.3)
    assert task.uplink_s == exactly(uplink_s)
    assert task.downlink_s == exactly(2e5 / (1e7 * log2(1 + 1e11 / distance_m**2)))


@pytest.mark.parametrize(
    ("changes", "reachable"),
    [
        ({}, ["vu", "cdv", "pcrsu", "bs"]),
        ({"radio.min_snr": "41 dB"}, ["vu", "cdv", "pcrsu"]),  # the BS has 40 dB
        ({"radio.min_rate": "160 Mbit/s"}, ["vu", "cdv"]),  # the PCRSU has 159.3 Mbit/s
        ({"radio.noise": "2e-9 W"}, ["vu", "cdv", "pcrsu"]),  # the BS is at -3 dB
        ({"nodes.cdv.range": "99 m", "nodes.pcrsu.range": "400 m"}, ["vu", "pcrsu", "bs"]),
        ({"nodes.vu.cpu": None, "nodes.bs.serves": False, "nodes.bs.backhaul": None,
          "nodes.bs.energy_per_bit": None}, ["cdv", "pcrsu"]),
    ],
)  # fmt: skip
def test_who_is_in_reach(changes, reachable):
    seen = []
    run(deciding(lambda task, servers: seen.extend(servers) or servers[0]), changes, base=THREE_TIERS)
    assert [server.name for server in seen] == reachable


def test_a_vehicle_sends_one_upload_at_a_time():
    tasks = run(prefer("edge"), {"tasks.job.every": "0.4 s"}).tasks
    assert tasks["uplink_s"].tolist() == exactly([1, 1.6, 2.2])


@pytest.mark.parametrize(("cores", "waits"), [(1, [0, 3, 6, 9]), (2, [0, 0, 2, 2]), (4, [0, 0, 0, 0])])
def test_fifo_with_cores(cores, waits):
    tasks = run("all-local", {"duration": "4 s", "nodes.car.cores": cores}).tasks
    assert tasks["wait_s"].tolist() == exactly(waits)


@pytest.mark.parametrize("cores", [1, 3])
def test_the_estimate_is_exact_where_nothing_else_moves(cores):
    estimates = []
    policy = deciding(lambda task, servers: estimates.append(servers[0].estimate().latency_s) or servers[0])
    policy.oracle = True
    changes = {"duration": "200 s", "nodes.car.cores": cores, "tasks.job.cycles": {"exponential": 3e9}}
    assert run(policy, changes).tasks["latency_s"].tolist() == exactly(estimates)


@pytest.mark.parametrize(("deadline", "status"), [("2.4 s", "late"), ("2.5 s", "done")])
def test_deadline(deadline, status):
    task = only_task(prefer("edge"), {"tasks.job.deadline": deadline})
    assert (task.status, task.latency_s) == (status, 2.5)


def test_a_declined_task_costs_twice_its_local_cost():
    task = only_task(deciding(lambda task, servers: Decline()))
    assert (task.status, task.reason, task.cost) == ("failed", "declined", 8)


def test_warmup_tasks_keep_their_rows_but_stay_out_of_the_summary():
    results = run("all-local", {"duration": "4 s", "warmup": "2 s"})
    assert results.tasks["warmup"].tolist() == [True, True, False, False]
    assert results.summary().loc[0, ["tasks", "latency_s"]].tolist() == [2, (10 + 13) / 2]


def test_periodic_times_do_not_drift():
    tasks = run("all-local", {"duration": "2.1 s", "tasks.job.every": "0.7 s"}).tasks
    assert tasks["created_s"].tolist() == [0, 0.7, 1.4]


@pytest.mark.parametrize(
    ("interval", "seen"), [("0 s", [0, 3e9, 6e9, 9e9, 12e9]), ("2 s", [0, 0, 6e9, 6e9, 12e9])]
)
def test_broadcasts_go_stale(interval, seen):
    queues = []
    policy = deciding(lambda task, servers: queues.append(servers[1].queued_cycles) or servers[1])
    changes = {"duration": "5 s", "radio.rate": "inf", "nodes.edge.cpu": "1 GHz"}
    run(policy, {**changes, "radio.broadcast_interval": interval})
    assert queues == exactly(seen)


def test_a_broadcast_leaves_out_tasks_in_the_air():
    queues = []
    policy = deciding(lambda task, servers: queues.append(servers[1].queued_cycles) or servers[1])
    run(policy, {"tasks.job.every": "0.5 s"})
    assert queues == [0, 0]


def test_the_energy_backlog_is_what_the_budget_has_not_drained():
    backlogs = []
    policy = deciding(lambda task, servers: backlogs.append(servers[1].energy_backlog_j) or servers[1])
    edge = {"energy_per_cycle": "1 nJ", "energy_per_bit": "1 uJ", "power_budget": "3 W"}  # 5 J a task
    nodes = run(policy, {"duration": "4 s", "nodes.edge": edge}).nodes.set_index("node")
    assert backlogs == exactly([0, 2, 4, 6])
    assert nodes.loc["edge", "mean_power_w"] == exactly(5)


def test_dropping_every_task_costs_twice_as_much_as_computing_them_however_overloaded():
    tasks = run(deciding(lambda task, servers: Decline()), {"duration": "4 s"}).tasks
    assert tasks["cost"].tolist() == exactly([2 * 4, 2 * 7, 2 * 10, 2 * 13])


def test_a_tie_has_no_regret():
    changes = {
        "radio.rate": "10 Mbit/s",
        "nodes.edge.cpu": "1.5 GHz",
        "tasks.job": {"cycles": 3e8, "output": None},
    }
    assert only_task(prefer("edge"), changes).regret == 0
