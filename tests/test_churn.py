"""Invariants and repeatability in a crowded world where everyone comes and goes."""

import pandas as pd
import pytest

import vecsim
from vecsim import Part, Policy
from worlds import ROOT, run

CHURN = {
    "duration": "40 s",
    "cost": {"latency_weight": 10, "energy_weight": 1},
    "radio": {
        "bandwidth": "1 MHz",
        "power": {"uniform": ["0.1 W", "0.2 W"]},
        "noise": "-90 dBm",
        "path_loss": {"model": "power-law", "gain": "-30 dB", "exponent": 3},
    },
    "tasks": {
        "job": {
            "from": ["car", "van", "helper"],
            "every": {"exponential": "1 s"},
            "input": {"uniform": ["0.5 Mbit", "2 Mbit"]},
            "output_ratio": 0.5,
            "cycles_per_bit": 1000,
            "deadline": "2 s",
        }
    },
    "kinds": {
        "vehicle": {"cpu": "1 GHz", "energy_per_cycle": {"uniform": ["0.1 nJ", "0.5 nJ"]}},
        "cdv": {"energy_per_bit": {"exponential": "1 uJ"}, "background": {"utilization": 0.3, "cycles": 5e8}},
    },
    "nodes": {
        "car": {
            "kind": "vehicle",
            "count": 4,
            "position": [{"uniform": ["-300 m", "0 m"]}, "5 m"],
            "mobility": {"model": "line", "velocity": [{"uniform": ["5 m/s", "15 m/s"]}, "0 m/s"]},
        },
        "van": {"kind": "vehicle", "count": 2, "present": [["3 s", "11 s"], ["12 s", "30 s"]]},
        "helper": {
            "kind": "cdv",
            "count": 3,
            "cpu": {"uniform": ["1 GHz", "3 GHz"]},
            "range": "60 m",
            "mobility": {"model": "drift", "around": "car", "between": ["10 m", "90 m"], "speed": "30 m/s"},
            "present": [["0 s", "15 s"], ["16 s", "35 s"]],
        },
        "rsu": {
            "kind": "rsu",
            "cpu": "2 GHz",
            "cores": 2,
            "range": "150 m",
            "backhaul": "0.2 s",
            "broadcast_interval": "1 s",
            "energy_per_cycle": "1 nJ",
            "power_budget": "1 W",
            "present": [["0 s", "10 s"], ["10.5 s", "20 s"], ["25 s", "41 s"]],
        },
    },
}
POLICIES = [
    "qeva-ucb",
    "ucb",
    "alto",
    "tr-ucb",
    "optimal",
    "random",
    "round-robin",
    "nearest",
    "shortest-queue",
]


class Scatter(Policy):
    def decide(self, task, servers):
        return list(map(Part, servers, self.rng.dirichlet([1] * len(servers))))


@pytest.mark.parametrize("interval", ["0 s", "0.7 s"])
def test_every_task_ends_once_and_nobody_serves_while_away(interval):
    results = run([*POLICIES, Scatter], {"decision_interval": interval}, base=CHURN, runs=2)
    assert set(results.parts["reason"].dropna()) == {
        "server_left",
        "vehicle_left",
        "out_of_range",
        "cancelled",
    }
    assert set(results.tasks["status"]) == {"done", "late", "failed"}
    assert results.tasks.groupby(["run", "policy"]).size().groupby("run").nunique().eq(1).all()

    served = pd.concat([results.tasks, results.parts]).query("server == 'rsu' and started_s == started_s")
    stays = [
        (served["started_s"] >= a) & (served["ended_s"] <= b) for a, b in [(0, 10), (10.5, 20), (25, 41)]
    ]
    assert (stays[0] | stays[1] | stays[2]).all()
    assert results.tasks.query("policy == 'optimal'")["regret"].max() == 0


def test_one_and_two_jobs_give_identical_tables():
    policies = ["qeva-ucb", "random", Scatter, ROOT / "policies/examples/last_fastest.py"]
    one, two = (run(policies, base=CHURN, runs=2, jobs=jobs) for jobs in (1, 2))
    for table in ("tasks", "parts", "nodes", "node_state", "events"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(two, table), check_exact=True)


@pytest.mark.parametrize("policy", ["qeva-ucb", "random", "optimal"])
def test_nothing_unrelated_changes_what_happens_to_a_task(policy):
    def fate(policies, changes):
        tasks = run(policies, changes, base=CHURN).tasks
        return tasks[tasks["policy"] == policy].drop(columns=["regret", "best_server"]).reset_index(drop=True)

    far_away = {"kind": "cdv", "cpu": "1 GHz", "range": "1 m", "position": ["9 km", "0 m"]}
    alone = fate([policy], {})
    for policies, changes in [
        (["nearest", policy], {}),
        ([policy], {"regret": False}),
        ([policy], {"nodes.far": far_away}),
        ([policy], {"sample_interval": "0.13 s"}),
    ]:
        pd.testing.assert_frame_equal(fate(policies, changes), alone, check_exact=True)


def test_policies_meet_the_same_tasks_and_seeds_differ():
    tasks = run(["random", "nearest"], base=CHURN, runs=2).tasks.set_index(["policy", "run"]).sort_index()
    arrivals = tasks[["vehicle", "created_s", "input_bits"]]
    assert arrivals.loc["random"].equals(arrivals.loc["nearest"])
    other_seed = run("random", base=CHURN, seed=2).tasks
    firsts = {*arrivals.loc["random"].groupby("run")["created_s"].first(), other_seed["created_s"][0]}
    assert len(firsts) == 3


def test_results_repeat_from_their_manifest(tmp_path):
    first = run(["qeva-ucb"], {"policy.qeva-ucb.exploration": 0.5}, base=CHURN, out=tmp_path, report=False)
    again = vecsim.run(tmp_path / "manifest.json")
    pd.testing.assert_frame_equal(again.tasks, first.tasks, check_exact=True)
    pd.testing.assert_frame_equal(vecsim.open_results(tmp_path).events, first.events, check_exact=True)
