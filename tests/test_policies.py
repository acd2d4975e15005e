"""The shipped policies, and the contract with users' own."""

import sys
from math import inf, log, sqrt
from types import SimpleNamespace

import numpy as np
import pytest

import vecsim
from vecsim import CentralPolicy, Outcome, Part, Policy, Task
from vecsim.plug_ins.specs import instantiate
from vecsim.policy.context import Context
from vecsim_policies import ucb
from vecsim_policies.bandits import Thompson
from vecsim_policies.ucb_index import AltoIndex
from worlds import deciding, exactly, only_task, prefer, run

THREE_SERVERS = {
    "duration": "80 s",
    "tasks.job.every": "10 s",
    "nodes.edge.position": ["300 m", "0 m"],
    "nodes.near": {"kind": "cdv", "cpu": "2 GHz", "position": ["0 m", "50 m"]},
    "nodes.mast": {"kind": "bs", "cpu": "inf", "position": ["900 m", "0 m"]},
}


@pytest.mark.parametrize(
    ("policy", "changes", "server"),
    [
        ("all-local", {}, "car"),
        ("nearest", {}, "near"),
        ("optimal", {}, "mast"),
        ("fixed-kind", {"policy.fixed-kind.kind": "rsu"}, "edge"),
        ("fixed-kind", {"policy.fixed-kind.kind": "pcrsu"}, "car"),
    ],
)
def test_rules(policy, changes, server):
    assert set(run(policy, {**THREE_SERVERS, **changes}).tasks["server"]) == {server}


def test_round_robin_takes_turns():
    servers = run("round-robin", THREE_SERVERS).tasks["server"].tolist()
    assert servers[:4] == servers[4:]
    assert len(set(servers)) == 4


def test_shortest_queue_avoids_busy_places():
    changes = {"radio.rate": "inf", "tasks.job.every": "0.25 s", "nodes.edge.count": 3}
    assert run("shortest-queue", changes).tasks["server"].nunique() == 4


def test_a_new_server_is_tried_once_until_its_result_is_back():
    changes = {"duration": "50 s", "tasks.job.every": "5 s", "nodes.edge.cpu": "0.01 GHz"}
    assert run("ucb", changes).tasks["server"].tolist() == ["car", "edge"] + ["car"] * 8


@pytest.mark.parametrize(
    ("cls", "bits", "weight", "age", "scale"),  # the weight is ε · near · light
    [
        (ucb.Ucb, 2, 2, 4, 0.003),
        (ucb.RUcb, 2, 2 * 0.75, 4, 0.003),
        (ucb.MvUcb, 2, 2, 3, 0.003),
        (ucb.Alto, 2, 0, 3, 0.004),
        (ucb.Alto, 1, 0.5, 3, 0.004),
        (ucb.TrUcb, 2, 2 * 0.75 * 0.5, 4, 0.003),
        (ucb.QevaUcb, 2, 2 * 0.75 * 0.5, 3, 0.002),
    ],
)
def test_the_index_by_hand(cls, bits, weight, age, scale):
    """A far server is seen first. Then a near one takes two tasks, at 4 and 2 s per 1000 cycles."""
    context, latencies = Context(), []
    context.cost = lambda task, latency_s, energy_j, payment: latencies.append(latency_s) or latency_s
    policy = instantiate(cls, {}, None, context)

    def step(name, distance_m, bits, seconds_per_bit):
        task = Task(0, "job", "car", 0, bits, 0, bits * 1000, 9, inf, 1)
        server = SimpleNamespace(
            name=name, distance_m=distance_m, energy_j=0, payment=0, energy_backlog_j=0, queued_cycles=500
        )
        policy.choose(task, [server])
        policy.learn(Outcome(task, name, "cdv", 1, seconds_per_bit * bits, 0, 0, 0, 0, None))

    step("far", 400, 1, 1)
    step("near", 100, 3, 4)
    step("near", 100, 1, 2)
    step("near", 100, bits, 1)
    bonus = sqrt(weight * log(age) * scale**2 / 2)
    queue_s = 0.003 * 500 if cls is ucb.QevaUcb else 0
    assert latencies[-1] == exactly((0.003 - bonus) * 1000 * bits + queue_s)


def test_alto_explores_with_the_tasks_at_or_under_the_fifth_percentile():
    index, sizes = AltoIndex(None, 0.5), np.random.default_rng(1).integers(1, 200, 500).astype(float)
    light = [index.lightness(Task(0, "job", "car", 0, bits, 0, 1, inf, inf, 1)) for bits in sizes.tolist()]
    assert light == [sizes[last] <= np.percentile(sizes[: last + 1], 5) for last in range(len(sizes))]


def test_ucb_does_not_chase_congested_servers():
    changes = {"tasks.job.input": "1 Mbit", "duration": "1000 s"}
    results = vecsim.run("input-size", policies=["ucb", "random"], overrides=changes, runs=2, sweep={})
    ucb_cost, random_cost = results.summary()["cost"]
    assert ucb_cost < random_cost


def test_qeva_ucb_keeps_a_binding_budget_that_ucb_breaks():
    changes = {"kinds.cdv.power_budget": "2 W", "kinds.pcrsu.power_budget": "2 W", "duration": "500 s"}
    nodes = vecsim.run("volatility", policies=["qeva-ucb", "ucb"], overrides=changes, runs=1).nodes
    power = nodes.query("node == 'cdv1'").set_index("policy")["mean_power_w"]
    assert power["qeva-ucb"] <= 2 < power["ucb"]


def test_each_vehicle_has_its_own_instance_stream_and_parameters():
    made = []

    class Mine(Policy):
        def __init__(self, history: list[int]):
            made.append((history, self.rng.random()))

        def decide(self, task, servers):
            return servers.pop()

    run(Mine, {"nodes.car.count": 2, "duration": "3 s", "policy.Mine.history": [1]})
    (first, first_draw), (second, second_draw) = made[-2:]
    assert first == second == [1]
    assert first is not second
    assert first_draw != second_draw


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda task, servers: None, "must return one of the servers"),
        (lambda task, servers: "edge", "must return one of the servers"),
        (lambda task, servers: servers, "must return one of the servers"),
        (lambda task, servers: [Part(servers[0], 0.5)], "add up to 1"),
        (lambda task, servers: [Part(servers[0], float("nan"))], "from 0 to 1"),
        (lambda task, servers: servers[7], r"IndexError.*\n.*test_policies.py, line \d+"),
        (lambda task, servers: servers[1].cpu_hz, r"reveal.*\n.*test_policies.py, line \d+"),
        (lambda task, servers: servers[1].rate_bps, "reveal"),
        (lambda task, servers: servers[1].estimate(), "only an oracle"),
    ],
)
def test_a_faulty_policy_is_named_with_the_time_and_task(decide, message):
    with pytest.raises(vecsim.PolicyError, match=f"'Custom' .run 0, 0 s, task 0 of car.*{message}"):
        run(deciding(decide))


def test_a_server_that_has_left_cannot_be_chosen():
    kept = []
    policy = deciding(lambda task, servers: kept.append(servers[-1]) or kept[0])
    with pytest.raises(vecsim.PolicyError, match="not one of this task's candidates"):
        run(policy, {"duration": "2 s", "nodes.edge.present": [["0 s", "1 s"]]})


def test_reveal_shows_rates_and_speeds():
    seen = []
    policy = deciding(
        lambda task, servers: seen.append((servers[1].rate_bps, servers[1].cpu_hz)) or servers[0]
    )
    only_task(policy, {"reveal": ["rate", "cpu"]})
    assert seen == [(1e6, 4e9)]


def test_a_central_policy_decides_batches_and_the_wait_counts():
    batches = []

    class Central(CentralPolicy):
        def decide_batch(self, requests):
            batches.append([(task.id, servers[0].energy_j / task.cycles) for task, servers in requests])
            return [servers[0] for _, servers in requests]

    changes = {
        "duration": "3 s",
        "decision_interval": "2 s",
        "tasks.job.cycles": {"uniform": [1e6, 2e6]},
        "nodes.car": {"cores": 9, "energy_per_cycle": "1 J"},
    }
    assert run(Central, changes).tasks["wait_s"].tolist() == [0, 1, 0]
    assert batches == [[(0, 1)], [(1, 1), (2, 1)]]


def test_a_policy_loads_from_an_installed_package(tmp_path, monkeypatch):
    (tmp_path / "lab.py").write_text("from vecsim_policies.rules import Nearest\nclass Far(Nearest): ...")
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1")
    (tmp_path / "lab-1.dist-info/entry_points.txt").write_text("[vecsim.policies]\nlab-far = lab:Far")
    monkeypatch.syspath_prepend(tmp_path)
    tasks = run(["lab-far", "lab:Far"]).tasks
    assert tasks[["policy", "server"]].to_numpy().tolist() == [["lab-far", "edge"], ["Far", "edge"]]


def test_an_edited_policy_file_is_read_again(tmp_path):
    file = tmp_path / "mine.py"
    for index, server in enumerate(["car", "edge"]):
        file.write_text(f"import vecsim\nclass P(vecsim.Policy):\n def decide(self, t, s): return s[{index}]")
        assert set(run(file, runs=2, jobs=2).tasks["server"]) == {server}


def test_a_batch_is_judged_on_the_state_that_the_policy_saw():
    class Greedy(CentralPolicy):
        oracle = True

        def decide_batch(self, requests):
            return [min(servers, key=lambda server: server.estimate().cost) for _, servers in requests]

    assert run(Greedy, {"tasks.job.every": "0.1 s", "decision_interval": "2 s"}).tasks["regret"].eq(0).all()


def test_a_policy_that_exits_is_an_error():
    with pytest.raises(vecsim.PolicyError, match="called exit"):
        run(deciding(lambda task, servers: sys.exit()))


@pytest.mark.parametrize("base", [ucb.QevaUcb, ucb.Ucb, Thompson])
def test_a_subclass_may_place_some_tasks_itself_and_pass_on_an_array(base):
    class Mine(base):
        def decide(self, task, servers):
            return servers[0] if task.id < 2 else super().decide(task, np.array(servers))

    tasks = run(Mine, {"duration": "30 s", "tasks.job.every": "10 s"}).tasks
    assert tasks["server"].tolist() == ["car", "car", "edge"]  # its own CPU counts as tried


def test_the_cost_takes_arrays():
    class Both(Policy):
        def decide(self, task, servers):
            return servers[self.cost(task, np.array([2.0, 1.0]), np.zeros(2), 0).argmin()]

    assert run(Both).tasks["server"].tolist() == ["edge"]


def test_a_setting_in_single_precision_may_be_at_its_limit():
    clock = deciding(lambda task, servers: Part(servers[0], cpu_hz=np.float32(servers[0].cpu_hz)))
    assert float(np.float32(1_000_000_040)) > 1_000_000_040
    assert run(clock, {"nodes.car.cpu": "1000000040 Hz"}).parts["clock_hz"].tolist() == [1_000_000_040]


def test_a_method_that_would_be_replaced_is_refused():
    class Mine(prefer()):
        def cost(self, task, latency_s, energy_j, payment):
            return energy_j

    with pytest.raises(vecsim.InputError, match="defines 'cost'"):
        run(Mine)


@pytest.mark.parametrize(("key", "value"), [("policy.ucb.exploration", 1), ("kinds.bs.cpu", "1 GHz")])
def test_a_change_with_no_effect_is_noted_and_its_sweep_refused(key, value, capsys):
    run("random", {key: value, "kinds.rsu.cores": 2})
    assert capsys.readouterr().err.count("has no effect") == 1
    with pytest.raises(vecsim.InputError, match=f"sweep.{key}.*has no effect"):
        run("random", sweep={key: [value]})
