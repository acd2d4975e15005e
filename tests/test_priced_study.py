"""The priced study's policies, against reference values and a general solver."""

import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import vecsim
from worlds import check_invariants, exactly

PLAIN = {"radio.power": "2.5 W", "radio.fading": None}


def study(policies, changes, scenario="priced-split", **options):
    results = vecsim.run(scenario, policies=policies, overrides=changes, **{"runs": 1, "jobs": 1, **options})
    check_invariants(results)
    return results


def system_latencies(*arguments, **options):
    return study(*arguments, **options).per_run()["system_latency_s"].tolist()


@pytest.mark.parametrize(
    ("users", "megahertz", "capacity", "budget", "local_s", "optimal_s"),
    [
        (3, 1, "500 MHz", 210, 23, 14.2474),
        (3, 5, "500 MHz", 210, 23, 12.5436),
        (7, 5, "500 MHz", 130, 27, 17.9079),
        (3, 5, "100 MHz", 210, 23, 18.9164),
        (3, 1, "500 MHz", 30, 23, 16.3249),
        (5, 5, "5 GHz", 70, 25, 10.1745),
    ],
)
def test_reference_rows(users, megahertz, capacity, budget, local_s, optimal_s):
    changes = {"nodes.user.count": users, "radio.bandwidth": f"{megahertz} MHz", "nodes.cap.cpu": capacity}
    latencies = system_latencies(
        ["all-local", "optimal-split"], {**PLAIN, **changes, "tasks.job.budget": budget}
    )
    assert latencies == pytest.approx([local_s, optimal_s], abs=1e-4)


def random_problem(seed, access_points=1, energy=False):
    rng = np.random.default_rng(seed)
    changes = {
        "seed": seed,
        "radio.fading": None,
        "radio.power": {"uniform": ["0.05 W", "3 W"]},
        "nodes.user": {"count": int(rng.integers(2, 5)), "cpu": {"uniform": ["100 MHz", "400 MHz"]}},
        "nodes.cap": {"count": access_points, "cpu": {"uniform": ["100 MHz", "2 GHz"]}},
        "nodes.cap.price": {"per_mbit": {"uniform": [0, 1]}, "per_ghz": {"uniform": [0, 100]}},
        "tasks.job": {"input": {"uniform": ["20 Mbit", "150 Mbit"]}, "budget": {"uniform": [5, 150]}},
    }
    if energy:
        changes["cost"] = {"energy_weight": rng.uniform(0.5, 5), "payment_weight": rng.uniform(0, 0.1)}
        changes["nodes.user.energy_per_cycle"] = f"{rng.uniform(0.2, 2)} nJ"
        changes["nodes.cap.energy_per_cycle"] = "0.6 nJ"
    return changes


def solve_with_scipy(results, choice):
    """The least round cost by SLSQP, over the target time, the shares and the slices in GHz."""
    tasks, nodes, scenario = results.tasks, results.nodes.set_index("node"), results.manifest["scenario"]
    users, caps, count = nodes.loc[tasks["vehicle"]], nodes.loc[list(choice)], len(tasks)
    bits, work = tasks["input_bits"].to_numpy(), tasks["cycles"].to_numpy() / 1e9
    local_s = work / users["cpu_hz"].to_numpy() * 1e9
    power_w = users["power_w"].to_numpy()
    send_s = bits / (1e6 * np.log2(1 + power_w / 0.01))
    own_j, sent_j = (
        work * 1e9 * float(scenario["nodes"][name].get("energy_per_cycle", "0 J").split()[0])
        for name in ("user", "cap")
    )

    def payments(x):
        return (
            x[1 : count + 1] * bits * caps["price_per_bit"].to_numpy()
            + x[-count:] * caps["price_per_hz"].to_numpy() * 1e9
        )

    def cost(x):
        share, weights = x[1 : count + 1], scenario["cost"]
        joules = (1 - share) * own_j + share * (sent_j + power_w * send_s)
        return x[0] + np.mean(weights["energy_weight"] * joules + weights["payment_weight"] * payments(x))

    def slack(x):
        target, share, ghz = x[0], x[1 : count + 1], x[-count:]
        free = [nodes.loc[name, "cpu_hz"] / 1e9 - ghz[caps.index == name].sum() for name in set(choice)]
        in_time = [target - (1 - share) * local_s, ghz * (target - share * send_s) - share * work]
        return np.concatenate([*in_time, (tasks["budget"].to_numpy() - payments(x)) / 10, free])

    bounds = [(0, None), *[(0, 1)] * count, *[(0, None)] * count]
    starts = (
        [local_s.max() * slow, *[share] * count, *[0.02] * count] for slow, share in [(1, 0.05), (2, 0.5)]
    )
    options = {"method": "SLSQP", "bounds": bounds, "options": {"ftol": 1e-11, "maxiter": 500}}
    tries = [minimize(cost, start, constraints={"type": "ineq", "fun": slack}, **options) for start in starts]
    return min((each.fun for each in tries if slack(each.x).min() > -1e-7), default=np.inf)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("access_points", "energy"), [(1, False), (1, True), (2, False)])
def test_optimal_split_agrees_with_a_general_solver(seed, access_points, energy):
    results = study(["optimal-split"], random_problem(seed, access_points, energy))
    tasks = results.tasks
    ours = tasks["latency_s"].max() + (tasks["cost"] - tasks["latency_s"]).mean()
    choices = product(results.nodes.query("serves")["node"], repeat=len(tasks))
    assert ours == pytest.approx(min(solve_with_scipy(results, choice) for choice in choices), rel=1e-4)


EVERYONE = ["dqn-lagrange", "optimal-split", "all-cap", "all-local", "random", "qeva-ucb", "optimal"]
BRIEF = {"policy.dqn-lagrange": {"episodes": 1, "steps": 200, "step": 0.25}}


@pytest.mark.parametrize("seed", range(6))
def test_no_policy_exceeds_a_capacity_or_a_budget_over_overlapping_rounds(seed):
    changes = {
        **random_problem(seed, 1 + seed % 3, energy=seed % 2),
        **BRIEF,
        "duration": "40 s",
        "decision_interval": "5 s",
        "tasks.job.every": {"exponential": "12 s"},
        "nodes.cap.present": [["0 s", "22 s"], ["24 s", "inf"]],
    }
    results = study(EVERYONE, changes)  # which checks both limits in the trace
    assert results.tasks.query("policy == 'all-cap'")["payment"].sum() > 0


def test_a_zero_budget_gives_the_all_local_latency():
    assert system_latencies(EVERYONE, {**BRIEF, "tasks.job.budget": 0}) == exactly([23] * len(EVERYONE))


def test_all_cap_respects_the_capacity():
    bits = np.array([105e6, 110e6, 115e6])
    slices = 5e8 * bits**0.5 / sum(bits**0.5)
    assert system_latencies(["all-cap"], PLAIN) == exactly(
        [max(bits / (1e6 * np.log2(251)) + 40 * bits / slices)]
    )


def test_all_cap_sends_the_largest_share_that_it_can_pay_for():
    sent = study(["all-cap"], {**PLAIN, "tasks.job.budget": 30}).parts.query("server == 'cap'")
    assert sent["payment"].tolist() == exactly([30] * 3)
    assert sent["reserved_hz"].sum() == exactly(5e8)


def test_the_learner_comes_near_the_best_lagrange_value_where_the_untrained_one_does_not():
    results = study(["dqn-lagrange"], PLAIN, runs=5, jobs=2)
    curves = results.log.pivot(index="step", columns="run", values="value")
    latencies = results.per_run()["system_latency_s"]
    assert (latencies <= 14.64 * 1.02).sum() >= 4
    assert (curves.iloc[0] > 14.64 * 1.02).all()
    assert curves.iloc[-1].tolist() == exactly(latencies.tolist())
    assert "log-system_latency_s" in results.figures()


def test_a_saved_network_gives_the_same_decisions_without_training(tmp_path):
    trained = study(["dqn-lagrange"], {"policy.dqn-lagrange": {"episodes": 6, "save": tmp_path}})
    again = study(["dqn-lagrange"], {"policy.dqn-lagrange.episodes": 6})
    loaded = study(["dqn-lagrange"], {"policy.dqn-lagrange.load": tmp_path})
    assert trained.tasks["payment"].sum() > 0
    pd.testing.assert_frame_equal(again.log, trained.log)
    pd.testing.assert_frame_equal(loaded.parts, trained.parts)
    with pytest.raises(vecsim.PolicyError, match="would be overwritten"):
        study(["dqn-lagrange"], {"policy.dqn-lagrange.save": tmp_path})
    with pytest.raises(vecsim.PolicyError, match="has no network with 4 inputs"):
        study(["dqn-lagrange"], {"policy.dqn-lagrange.load": tmp_path, "nodes.user.count": 4})


def test_each_round_follows_the_network_that_was_saved_for_it(tmp_path):
    brief = {"duration": "13 s", "policy.dqn-lagrange.steps": 100}
    trained, loaded = (
        study(["dqn-lagrange"], {**brief, f"policy.dqn-lagrange.{key}": tmp_path, **more}, "priced-road")
        for key, more in [("save", {}), ("load", {"policy.dqn-lagrange.episodes": 0})]
    )
    pd.testing.assert_frame_equal(loaded.parts, trained.parts)


def test_a_study_that_saves_can_be_resumed_and_its_points_cannot_share_a_folder(tmp_path):
    brief = {"policy.dqn-lagrange": {"episodes": 0, "save": tmp_path / "networks"}}
    options = {"policies": ["dqn-lagrange"], "overrides": brief, "jobs": 1, "report": False}
    for runs in (1, 2):
        vecsim.run("priced-split", runs=runs, out=tmp_path / "results", **options)
    assert sorted(file.name for file in (tmp_path / "networks").iterdir()) == ["run-0.pt", "run-1.pt"]
    with pytest.raises(vecsim.InputError, match=r"dqn-lagrange\.save: .* two points of the sweep"):
        vecsim.run("priced-split", sweep={"nodes.user.count": [2, 3]}, **options)


def test_without_torch_only_the_learner_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert system_latencies(["all-local"], {}) == [23]
    with pytest.raises(vecsim.InputError, match=r'pip install "\.\[dqn\]"'):
        vecsim.run("priced-split")


def test_on_the_road_rounds_change_in_size_and_both_access_points_sell():
    results = study(["optimal-split", "all-cap", "all-local"], {}, "priced-road")
    assert set(results.rounds()["tasks"]) == {2, 3, 5}
    assert set(results.parts.query("policy == 'optimal-split' and payment > 0")["server"]) == {"east", "west"}
    assert results.summary()["system_latency_s"].idxmin() == 0


NO_RADIO_LIMIT = {
    "radio": {"rate": "inf", **dict.fromkeys(["bandwidth", "power", "noise", "path_loss", "fading"])}
}


def test_spare_capacity_goes_to_saving_energy():
    """A task with no budget holds the round at 20 s, in which the server runs 1e10 of 1.32e10 cycles."""
    changes = {
        **NO_RADIO_LIMIT,
        "cost.energy_weight": 0.1,
        "nodes.user.energy_per_cycle": "5 nJ",
        "nodes.slow": {"kind": "vehicle", "cpu": "200 MHz"},
        "tasks.pin": {"from": "slow", "every": "100 s", "input": "1 Mbit", "cycles": 4e9, "budget": 0},
    }
    assert study(["optimal-split"], changes).tasks["energy_j"].sum() == pytest.approx(3.2e9 * 5e-9, rel=1e-4)


def test_waiting_is_worth_it_when_time_is_cheap():
    user = {"count": 1, "cpu": "inf", "energy_per_cycle": "5 nJ"}
    changes = {**NO_RADIO_LIMIT, "nodes.user": user, "cost": {"latency_weight": 0.01, "energy_weight": 1}}
    assert study(["optimal-split"], changes).tasks["cost"][0] == pytest.approx(0.01 * 8.4, rel=1e-3)


def test_all_cap_has_no_spike_where_the_budget_just_covers_the_bits():
    below, above = (
        study(["all-cap"], {**PLAIN, "tasks.job.budget": each}).tasks["latency_s"][0] for each in (84, 84.01)
    )
    assert above == pytest.approx(below, rel=0.01)
