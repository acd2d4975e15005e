"""Split tasks, reserved slices, prices and fading, against hand calculations and theory."""

import numpy as np
import pytest
from scipy import stats

import vecsim
from vecsim import Part
from worlds import deciding, exactly, only_task, prefer, run

SELLS = {"nodes.edge": {"scheduler": "reserved", "price": {"per_mbit": 2, "per_ghz": 3}}}


def halves(cpu_hz=None):
    return deciding(lambda task, servers: [Part(servers[0], 0.5), Part(servers[-1], 0.5, cpu_hz)])


def test_a_split_task_ends_with_its_last_part():
    results = run(halves())
    [task] = results.tasks.itertuples()
    assert (task.server, task.latency_s, task.parts) == ("car", 2, 2)
    assert np.isnan(task.regret)
    assert results.parts[["server", "share", "latency_s"]].to_numpy().tolist() == [
        ["car", 0.5, 2],
        ["edge", 0.5, 1.25],
    ]


def test_only_the_lost_share_is_placed_again():
    results = run(halves(), {"nodes.edge.present": [["0 s", "0.75 s"]]})
    assert results.parts["share"].tolist() == [0.5, 0.5, 0.25, 0.25]
    [task] = results.tasks.itertuples()
    assert (task.wasted_s, task.wait_s, task.compute_s) == (0.75, 2.25, 1)


def test_a_slice_sets_the_speed_and_the_payment():
    task = only_task(halves(0.5e9), {**SELLS, "cost.payment_weight": 10})
    assert (task.latency_s, task.payment, task.cost) == exactly((0.5 + 4 + 0.25, 1 + 1.5, 4.75 + 25))


@pytest.mark.parametrize(("budget", "cpu_hz"), [("inf", 4e9), (5, 1e9)])
def test_the_default_slice_is_what_is_free_and_affordable(budget, cpu_hz):
    parts = run(prefer("edge"), {**SELLS, "tasks.job.budget": budget}).parts
    assert parts["reserved_hz"].tolist() == exactly([cpu_hz])


def test_a_later_round_sees_only_what_is_free():
    free = []

    def three_gigahertz(task, servers):
        free.append(servers[-1].free_cpu_hz)
        return servers[0] if servers[-1].local else Part(servers[-1], 1, min(3e9, free[-1]))

    run(deciding(three_gigahertz), {**SELLS, "duration": "4 s"})
    assert free == [4e9, 1e9, 0, 3e9]  # the first slice is free again at 2.33 s


@pytest.mark.parametrize(
    ("cpu_hz", "changes", "message"),
    [
        (5e9, SELLS, "reserves 5000000000 Hz at edge, which has 4000000000 Hz free"),
        (3e9, {**SELLS, "nodes.car.count": 2}, "which has 1000000000 Hz free"),
        (1e9, {**SELLS, "tasks.job.budget": 3.9}, "would pay 4 to edge, with 3.9"),
        (None, {"nodes.edge.price.per_mbit": 2, "tasks.job.budget": 0.9}, "would pay 1 to edge"),
        (0, SELLS, "no CPU"),
        (-1, SELLS, "above zero"),
        (1e9, {}, 'needs scheduler = "reserved"'),
    ],
)
def test_breaking_a_limit_is_an_error(cpu_hz, changes, message):
    with pytest.raises(vecsim.PolicyError, match=f"'Custom'.*{message}"):
        run(halves(cpu_hz), changes)


def test_a_lost_slice_is_freed_and_not_paid_for():
    changes = {**SELLS, "duration": "2 s", "nodes.edge.present": [["0 s", "0.5 s"], ["1 s", "inf"]]}
    results = run(prefer("edge"), changes)
    assert results.tasks[["server", "payment"]].to_numpy().tolist() == [["car", 0], ["edge", 2 + 12]]


def test_system_latency_is_each_rounds_last_finisher():
    cars = {"count": 2, "cpu": {"first": "2 GHz", "step": "2 GHz"}}
    results = run("all-local", {"duration": "2 s", "nodes.car": cars, "tasks.job.phase": "together"})
    assert results.rounds()["system_latency_s"].tolist() == [2, 3]
    assert results.summary()["system_latency_s"][0] == 2.5


@pytest.mark.parametrize(
    ("fading", "gain"),
    [
        ({"model": "rayleigh", "mean_gain": "2 linear", "coherence": "task"}, stats.expon(scale=2)),
        ({"model": "rician", "k_factor": "4 linear", "coherence": "task"}, stats.ncx2(2, 8, scale=0.1)),
    ],
)
def test_fading_has_its_distribution_and_is_what_the_policy_saw(fading, gain):
    rates = []
    radio = {
        "rate": None,
        "bandwidth": "1 MHz",
        "power": "1 W",
        "noise": "0.1 W",
        "path_loss": {"model": "none"},
    }
    changes = {"radio": {**radio, "fading": fading}, "reveal": ["rate"], "nodes.car.count": 3000}
    tasks = run(
        deciding(lambda task, servers: rates.append(servers[1].rate_bps) or servers[1]), changes
    ).tasks
    assert tasks["uplink_s"].tolist() == exactly([1e6 / rate for rate in rates])
    assert stats.kstest((2 ** (1 / tasks["uplink_s"]) - 1) / 10, gain.cdf).pvalue > 0.001


def test_a_run_that_splits_only_some_tasks_reports_no_regret():
    policy = deciding(lambda task, servers: [Part(each, 0.5) for each in servers] if task.id else servers[1])
    assert run([policy, "optimal"], {"duration": "2 s"}).summary()["regret"].isna().tolist() == [True, False]


def test_a_task_that_names_no_slice_is_asked_again_if_named_slices_leave_none():
    class Last(vecsim.CentralPolicy):
        def decide_batch(self, requests):
            return [
                Part(servers[-1], cpu_hz=servers[-1].free_cpu_hz) if task.id else servers[-1]
                for task, servers in requests
            ]

    tasks = run(Last, {**SELLS, "nodes.car.count": 2, "decision_interval": "5 s"}).tasks
    assert tasks[["server", "decided_s"]].to_numpy().tolist() == [["car-1", 0], ["edge", 0]]
