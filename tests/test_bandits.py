"""contextual-ucb, and the textbook baselines that it is compared with."""

import numpy as np
import pytest

import vecsim
from vecsim import InputError
from vecsim_policies.contextual.congestion import Congestion
from vecsim_policies.contextual.service import KindFit, ServerFit
from vecsim_policies.contextual.ucb import ContextualUcb
from vecsim_policies.contextual.waiting import WaitFit
from vecsim_policies.linear import Line
from worlds import run

OURS = "contextual-ucb"
LEARNERS = [OURS, "linear", "discounted-ucb", "thompson", "lyapunov"]

# A task takes 0.9 s locally, 0.5 s at `slow` and 0.2 s at `fast`, with 0.1 s of that in the air.
TWO = {
    "duration": "300 s",
    "radio": {"rate": "10 Mbit/s"},
    "tasks": {"job": {"from": "car", "every": "1 s", "input": "1 Mbit", "cycles": 9e8}},
    "nodes": {
        "car": {"kind": "vehicle", "cpu": "1 GHz"},
        "slow": {"kind": "rsu", "cpu": "2.25 GHz"},
        "fast": {"kind": "rsu", "cpu": "9 GHz"},
    },
}


def tasks_of(policy, changes=None):
    return run(policy, changes, TWO).tasks


def share(tasks, server, start_s, end_s=np.inf):
    return (tasks["server"][tasks["created_s"].between(start_s, end_s)] == server).mean()


def test_the_service_fit_is_the_posterior_of_the_joint_model():
    rng = np.random.default_rng(1)
    kind = KindFit((1.0, 1.0, 1.0), 1.0)
    fits = [ServerFit(kind) for _ in range(3)]
    # Bayesian regression in one piece: three weights, and three deviations in time per cycle.
    precision = np.diag(1 / np.array([*np.diag(kind.covariance), *[kind.spread] * 3]))
    information = precision @ [*kind.weights, 0, 0, 0]
    for server in [0, 1, 0, 0, 1, 1, 0, 1]:
        x = tuple(rng.uniform(0.5, 1.5, 3))
        seconds = x[0] * (0.7 + 0.2 * server) + 0.2
        noise = (0.05 * min(seconds, fits[server].predict(x)[0])) ** 2
        assert fits[server].learn(x, seconds) == 0
        row = np.array([*x, *x[0] * np.eye(3)[server]])
        precision += np.outer(row, row) / noise
        information += row * seconds / noise
    for server, fit in enumerate(fits):
        row = np.array([*x, *x[0] * np.eye(3)[server]])
        mean, _, own, shared = fit.predict(x)
        assert mean == pytest.approx(row @ np.linalg.solve(precision, information))
        assert own + shared == pytest.approx(row @ np.linalg.solve(precision, row))


def test_the_wait_fit_finds_a_line(monkeypatch):
    monkeypatch.setattr("vecsim_policies.contextual.waiting._MEMORY", 1)
    fit = WaitFit()
    for queue_s in [0, 1, 4] * 300:
        fit.learn(queue_s, 2, 0.25 * queue_s + 0.5 * 2)
    assert (fit.slope, fit.base) == pytest.approx((0.25, 0.5), abs=0.005)


def test_the_line_of_the_linear_baseline():
    line = Line()
    line.learn(2e9, 0.5)
    assert (line.a, line.b * 2e9) == pytest.approx((0, 0.5))
    for cycles in [1e9, 2e9, 4e9] * 100:
        line.learn(cycles, 0.3 + cycles / 1e10)
    assert (line.a, line.b * 1e10) == pytest.approx((0.3, 1), rel=0.005)


def test_congestion_is_the_delay_for_each_metre_and_fades():
    congestion = Congestion()
    for late_s, distance_m in [(0, 50), (2, 150), (0, 100)]:
        congestion.learn(late_s, distance_m)
    assert congestion.delay_s_per_m() == pytest.approx(2 * 2 / 400)  # with a fourth result, at the mean
    for _ in range(200):
        congestion.age()
    assert congestion.delay_s_per_m() < 1e-5


def test_a_congested_radio_is_noticed():
    one_band = {"radio.interference": True, "radio.channel": "shared", "kinds": None}
    changes = one_band | {"radio.bandwidth": "20 MHz", "duration": "40 s", "warmup": "20 s", "regret": False}
    results = vecsim.run("city", policies=[OURS, "all-local"], overrides=changes, runs=1, seed=201, jobs=1)
    ours, local = results.summary()["cost"]
    assert ours < 0.7 * local


@pytest.mark.parametrize("scenario", ["volatility", "data-size", "overall"])
def test_it_has_a_tenth_of_the_regret_of_qeva_ucb(scenario):
    results = vecsim.run(scenario, policies=[OURS, "qeva-ucb"], runs=1, seed=201, jobs=1)
    summary = results.summary().set_index("policy")
    assert summary["regret"][OURS] < summary["regret"]["qeva-ucb"] / 10
    assert summary["optimal_share"][OURS] > 0.95


def test_its_choices_do_not_depend_on_the_scale():
    def choices(time, size, weight):
        changes = {
            "duration": f"{200 * time} s",
            "cost": {"latency_weight": weight / time, "energy_weight": weight / size},
            "radio.rate": f"{10 * size / time} Mbit/s",
            "tasks.job.every": {"exponential": f"{0.3 * time} s"},
            "tasks.job.input": f"{size} Mbit",
            "tasks.job.cycles": {"uniform": [2e8 * size, 2e9 * size]},
            "nodes.fast.energy_per_cycle": "0.1 nJ",
            "nodes.fast.power_budget": f"{0.125 * size / time} W",
        }
        for node, ghz in [("car", 1), ("slow", 4), ("fast", 8)]:
            changes[f"nodes.{node}.cpu"] = f"{ghz * size / time} GHz"
        return tasks_of(OURS, changes)["server"].tolist()

    plain = choices(1, 1, 1)
    assert set(plain) == {"car", "slow", "fast"}
    assert choices(1 / 64, 1024, 4096) == plain


@pytest.mark.parametrize("policy", LEARNERS)
def test_learners_find_the_fastest_server(policy):
    assert share(tasks_of(policy), "fast", 20) > 0.95


@pytest.mark.parametrize("policy", [OURS, "discounted-ucb"])
def test_a_slow_down_and_the_recovery_are_noticed(policy):
    changes = {"duration": "900 s", "nodes.fast.cpu_changes": [["100 s", 0.125], ["400 s", 1]]}
    tasks = tasks_of(policy, changes)
    assert share(tasks, "slow", 110 if policy == OURS else 200, 400) > 0.9
    assert share(tasks, "fast", 750) > 0.9


@pytest.mark.parametrize("policy", LEARNERS)
def test_a_server_that_loses_everything_is_avoided(policy):
    changes = {"nodes.fast.kind": "bs", "nodes.fast.backhaul": "2 s", "tasks.job.deadline": "1 s"}
    tasks = tasks_of(policy, changes | {"tasks.job.drop": True})
    assert (tasks["status"] == "failed").mean() < 0.08


@pytest.mark.parametrize("policy", LEARNERS)
def test_tasks_are_spread_until_a_first_result_is_back(policy):
    changes = {"duration": "0.095 s", "tasks.job.every": "0.01 s", "nodes.car.cpu": None, "cost.failure": 9}
    assert tasks_of(policy, changes)["server"].value_counts()[["slow", "fast"]].tolist() == [5, 5]


@pytest.mark.parametrize("policy", [OURS, "lyapunov"])
def test_a_power_budget_is_used_and_kept(policy):
    changes = {"duration": "1000 s", "nodes.fast.energy_per_bit": "1 uJ", "nodes.fast.power_budget": "0.5 W"}
    nodes = run(policy, changes, TWO).nodes.set_index("node")
    assert nodes["mean_power_w"]["fast"] == pytest.approx(0.5, rel=0.08)


@pytest.mark.parametrize("policy", [OURS, "linear"])
def test_helpers_that_stay_for_seconds_are_judged_by_their_kind(policy):
    changes = {
        f"nodes.helper{n}": {"kind": "cdv", "cpu": "0.5 GHz", "present": [[f"{5 * n} s", f"{5 * n + 5} s"]]}
        for n in range(60)
    }
    assert share(tasks_of(policy, changes), "fast", 0) > 0.95  # trying each helper once would leave 80%


def test_a_busy_kind_with_free_cores_is_used():
    changes = {"nodes.fast.cores": 64, "nodes.fast.background": {"utilization": 0.3, "cycles": 9e8}}
    changes |= {"nodes.fast.kind": "bs", "duration": "150 s"}
    assert share(tasks_of(OURS, changes), "fast", 75) > 0.9


def test_light_and_heavy_tasks_go_to_different_places():
    # The BS takes 0.6 s for either; the RSU takes 0.2 s for a light task and 1.1 s for a heavy one.
    changes = {
        "nodes.slow": {"kind": "bs", "cpu": "inf", "backhaul": "0.5 s"},
        "tasks.heavy": {"from": "car", "every": {"exponential": "5 s"}, "input": "1 Mbit", "cycles": 9e9},
    }
    by_class = dict(list(tasks_of(OURS, changes).groupby("task_class", observed=True)))
    assert share(by_class["job"], "fast", 50) > 0.9
    assert share(by_class["heavy"], "slow", 150) > 0.9


def test_a_crowd_with_stale_broadcasts_does_not_herd():
    changes = {
        "duration": "80 s",
        "warmup": "20 s",
        "radio.broadcast_interval": "1 s",
        "nodes.car.count": 30,
        "nodes.slow.count": 4,
        "nodes.slow.cpu": "6 GHz",
        "tasks.job.every": {"exponential": "1.5 s"},
        "policy.qeva-ucb.exploration": 0,
    }
    cost = run([OURS, "qeva-ucb", "shortest-queue"], changes, TWO).summary().set_index("policy")["cost"]
    assert cost[OURS] < 0.8 * cost.drop(OURS).min()


def test_each_step_of_a_task_graph_is_learnt_from():
    class Checked(ContextualUcb):
        def finish(self):
            assert [kind.out for kind in self._kinds.values() if kind.out] == []

    changes = {"duration": "10 s", "warmup": "0 s"}
    summary = vecsim.run(
        "pipeline", policies=[Checked, "random"], overrides=changes, runs=1, jobs=1
    ).summary()
    assert summary.set_index("policy")["cost"].idxmin() == "Checked"


def test_lyapunov_weighs_the_queue_against_the_cost():
    # Local work costs nothing, and 0.9 s of it comes every 0.5 s. Offloading costs 1, so it starts
    # when queue · 0.9 s exceeds V = 9 s², at a queue of 10 s.
    changes = {
        "cost": {"latency_weight": 0, "energy_weight": 1},
        "tasks.job.every": "0.5 s",
        "kinds.rsu.energy_per_bit": "1 uJ",
        "policy.lyapunov.penalty_weight": 9,
    }
    assert 9.5 < tasks_of("lyapunov", changes)["wait_s"].max() < 10.001


@pytest.mark.parametrize(
    "key",
    [
        f"{OURS}.jitter",
        "linear.exploration",
        "discounted-ucb.discount",
        "thompson.noise",
        "lyapunov.penalty_weight",
    ],
)
def test_a_negative_parameter_is_refused(key):
    policy, parameter = key.split(".")
    with pytest.raises(InputError, match=f"{parameter} must be"):
        tasks_of(policy, {f"policy.{key}": -1})
