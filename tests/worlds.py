"""Small worlds for tests, and the invariants that every run must keep."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

import vecsim
from vecsim import Policy

ROOT = Path(__file__).parents[1]
LATENCY_PARTS = ["uplink_s", "backhaul_s", "wait_s", "compute_s", "downlink_s", "wasted_s"]

# One task at time 0. It takes 4 s locally; offloaded, 1 s up, 1 s to compute and 0.5 s down.
SIMPLE = {
    "duration": "1 s",
    "radio": {"rate": "1 Mbit/s"},
    "tasks": {"job": {"from": "car", "every": "1 s", "input": "1 Mbit", "output": "0.5 Mbit", "cycles": 4e9}},
    "nodes": {"car": {"kind": "vehicle", "cpu": "1 GHz"}, "edge": {"kind": "rsu", "cpu": "4 GHz"}},
}


def run(policy, changes=None, base=SIMPLE, **options):
    """Runs `base` with these dotted keys changed, and checks the invariants."""
    policies = policy if isinstance(policy, list) else [policy]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.json")
        path.write_text(json.dumps({"scenario": base}))
        results = vecsim.run(path, policies=policies, overrides=changes, **{"jobs": 1, **options})
    check_invariants(results)
    return results


def only_task(policy, changes=None, **options):
    [task] = run(policy, changes, **options).tasks.itertuples()
    return task


def prefer(*names):
    """A policy that takes the first of these servers that is in reach, or else the first candidate."""

    class Prefer(Policy):
        def decide(self, task, servers):
            by_name = {server.name: server for server in servers}
            return next((by_name[name] for name in names if name in by_name), servers[0])

    return Prefer


def deciding(function):
    """A policy whose decision is function(task, servers)."""

    class Custom(Policy):
        def decide(self, task, servers):
            return function(task, servers)

    return Custom


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9)


def check_invariants(results):
    tasks, parts = results.tasks, results.parts
    for _, ids in tasks.groupby(["policy", "run"])["task"]:
        assert ids.tolist() == list(range(len(ids))), "each task ends exactly once"
    amounts = tasks[[*LATENCY_PARTS, "latency_s", "energy_j", "payment", "cost"]].to_numpy()
    assert np.isfinite(amounts).all()
    assert (amounts >= 0).all()
    np.testing.assert_allclose(tasks[LATENCY_PARTS].sum(axis=1), tasks["latency_s"], rtol=0, atol=1e-9)
    assert ((tasks["status"] == "failed") == tasks["reason"].notna()).all()
    assert not (tasks["regret"] < 0).any()
    assert (tasks["payment"] <= tasks["budget"]).all()
    check_capacity(results)

    key = ["policy", "run", "task"]
    of_parts = parts.groupby(key)[["energy_j", "payment"]].sum()
    np.testing.assert_allclose(
        tasks.set_index(key).loc[of_parts.index, of_parts.columns], of_parts, atol=1e-9
    )
    by_run = tasks.groupby(key[:2])["energy_j"].sum()
    of_nodes = results.nodes.groupby(key[:2])["energy_j"].sum()
    np.testing.assert_allclose(of_nodes.loc[by_run.index], by_run, atol=1e-6)


def check_capacity(results):
    capacity = results.nodes.set_index(["policy", "run", "node"])["cpu_hz"]
    for server, slices in results.parts.query("reserved_hz > 0").groupby(["policy", "run", "server"]):
        start, end = slices["decided_s"].to_numpy(), slices["computed_s"].fillna(slices["ended_s"]).to_numpy()
        held = (start <= start[:, None]) & (start[:, None] < end)
        assert (held @ slices["reserved_hz"].to_numpy()).max() <= capacity[server] * (1 + 1e-12)
