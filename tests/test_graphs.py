"""Task graphs against hand calculations, and HEFT against its paper."""

import weakref

import networkx as nx
import pytest

import vecsim
from vecsim import CentralPolicy, Decline, InputError, Part
from vecsim.plug_ins.loading import installed
from vecsim_policies.heft import list_schedule
from worlds import LATENCY_PARTS, check_invariants, deciding, exactly, run

# At 1 Mbit/s, a megabit takes a second. On the car, on x and on y, a gigacycle takes 1, 0.5 and 0.25 s.
DIAMOND = {
    "duration": "1 s",
    "reveal": ["rate", "cpu"],
    "radio": {"rate": "1 Mbit/s"},
    "tasks": {
        "job": {
            "from": "car",
            "every": "1 s",
            "steps": {
                "a": {"cycles": 2e9, "input": "1 Mbit"},
                "b": {"cycles": 4e9, "after": {"a": "3 Mbit"}},
                "c": {"cycles": 8e9, "after": {"a": "2 Mbit"}},
                "d": {"cycles": 1e9, "after": {"b": "4 Mbit", "c": "1 Mbit"}, "output": "0.5 Mbit"},
            },
        }
    },
    "nodes": {
        "car": {"kind": "vehicle", "cpu": "1 GHz"},
        "x": {"kind": "rsu", "cpu": "2 GHz"},
        "y": {"kind": "rsu", "cpu": "4 GHz"},
    },
}
WIRED = {"backhaul.wire": {"between": ["x", "y"], "rate": "10 Mbit/s", "delay": "0.1 s"}}
ENERGY = {"kinds.rsu.energy_per_bit": "1 uJ", "kinds.rsu.energy_per_cycle": "1 nJ"}


def placing(places):
    """Steps a to d go to these places, or else to the first candidate."""
    plan = dict(zip("abcd", places.split(), strict=True))
    return deciding(lambda task, servers: min(servers, key=lambda each: each.name != plan[task.step.name]))


def diamond(policy, changes=None):
    results = run(placing(policy) if isinstance(policy, str) else policy, changes, base=DIAMOND)
    return results.tasks.iloc[0], results.parts


@pytest.mark.parametrize(
    ("places", "changes", "ends_s", "stages_s", "joules"),
    [
        # a: 1 up, 1 run. b: 2 run. c: 2 down, 2 up, 2 run. d: 1 down, 1 up, 0.5 run, 0.5 down.
        ("x x y x", {}, [2, 4, 8, 11], [4, 0, 0, 3.5, 3.5, 0], 15 + 4),
        # c: 0.2 + 0.1 on the wire, 2 run. d: 0.1 + 0.1 on the wire, 0.5 run, 0.5 down.
        ("x x y x", WIRED, [2, 4, 4.3, 5.5], [1, 0.5, 0, 3.5, 0.5, 0], 15 + 1),
        # c waits 1 for b, and nothing moves between steps.
        ("y y y y", {}, [1.5, 2.5, 4.5, 5.25], [1, 0, 1, 2.75, 0.5, 0], 15 + 1),
        # b: 3 up, 2 run. c: 3 for the radio, 2 up, 2 run. d: 4 and 1 down at once, 1 run.
        ("car x y car", {}, [2, 7, 9, 14], [5, 0, 0, 5, 4, 0], 12 + 5),
        # Half of y's backhaul is passed on the way to c, and half on the way from it.
        ("x x y x", {"nodes.y.backhaul": "2 s"}, [2, 4, 9, 13], [4, 2, 0, 3.5, 3.5, 0], 15 + 4),
    ],
)
def test_diamond(places, changes, ends_s, stages_s, joules):
    task, parts = diamond(places, {**ENERGY, **changes})
    assert parts["step"].tolist() == list("abcd")
    assert parts["server"].tolist() == places.split()
    assert parts["ended_s"].tolist() == exactly(ends_s)
    assert parts[LATENCY_PARTS[:-1]].sum(axis=1).tolist() == exactly(parts["latency_s"].tolist())
    assert task[LATENCY_PARTS].tolist() == exactly(stages_s)
    assert (task.latency_s, task.energy_j) == exactly((ends_s[-1], joules))
    assert (task.input_bits, task.cycles, task.output_bits) == (1e6, 15e9, 5e5)


@pytest.mark.parametrize("changes", [{}, WIRED, {"nodes.y.backhaul": "2 s"}, {"nodes.car.idle_power": "1 W"}])
@pytest.mark.parametrize("places", ["x x y x", "x car y y"])
def test_estimates_come_true(places, changes):
    estimates = []

    class Oracle(placing(places)):
        oracle = True

        def decide(self, task, servers):
            estimates.append((chosen := super().decide(task, servers)).estimate())
            return chosen

    _, parts = diamond(Oracle, {**ENERGY, **changes})
    assert [each.latency_s for each in estimates] == exactly(parts["latency_s"].tolist())
    assert [each.energy_j for each in estimates] == exactly(parts["energy_j"].tolist())


def test_a_policy_sees_the_step_and_its_graph():
    seen = {}

    def decide(task, servers):
        car, x, y = servers
        ways = [(x, y), (x, x), (None, x), (y, car), (car, None)]
        seen[task.step.name] = task, [task.step.transfer_s(1e6, *ends) for ends in ways]
        return x

    diamond(deciding(decide), WIRED)
    task, transfers_s = seen["d"]
    assert (task.input_bits, task.cycles, task.step.placed) == (5e6, 1e9, dict.fromkeys("abc", "x"))
    assert task.step.graph.edges["a", "c"]["bits"] == 2e6
    assert transfers_s == exactly([0.2, 0, 1, 1, 0])


def test_a_split_step_divides_its_data():
    def decide(task, servers):
        _, x, y = servers
        return [Part(x, 0.5), Part(y, 0.5)] if task.step.name == "c" else x

    task, parts = diamond(deciding(decide))
    # The half at y: 1 down, 1 up and 1 run. The half at x waits for b. d moves 0.5 Mbit down and up.
    assert parts["ended_s"].tolist() == exactly([2, 4, 6, 5, 8])
    assert task.latency_s == exactly(8)


@pytest.mark.parametrize(
    ("leaves_s", "tries", "latency_s"),
    [
        # c is lost while it runs. The car fetches a's 2 Mbit by 9 and runs it by 17. d: 1 up, 0.5 and 0.5.
        (7, "a:x b:x c:y c:car d:x", 19),
        # c's result is lost on its way down, so d waits for c to run again from 8.5.
        (8.5, "a:x b:x c:y d:x c:car d:x", 20.5),
    ],
)
def test_lost_work_runs_again(leaves_s, tries, latency_s):
    task, parts = diamond("x x y x", {"nodes.y.present": [["0 s", f"{leaves_s} s"]]})
    assert " ".join(parts["step"] + ":" + parts["server"]) == tries
    assert (task.status, task.latency_s) == ("done", exactly(latency_s))
    assert task.wasted_s == exactly(5 if leaves_s == 7 else 10.5)


def test_data_goes_through_the_vehicle_when_its_wire_fails():
    task, parts = diamond("x x y x", {**WIRED, "backhaul.wire.outages": {"during": [["2.1 s", "inf"]]}})
    assert parts["server"].tolist() == list("xxyyx")
    assert (task.latency_s, task.wasted_s) == exactly((11.1, 0.1))


@pytest.mark.parametrize(
    ("changes", "reason", "at_s"),
    [
        ({"nodes.y.present": [["0 s", "8.5 s"]], "retries": 0}, "server_left", 8.5),
        ({"nodes.car.present": [["0 s", "3 s"]]}, "vehicle_left", 3),
        ({"tasks.job.deadline": "3 s", "tasks.job.drop": True}, "dropped", 3),
    ],
)
def test_failures(changes, reason, at_s):
    task, parts = diamond("x x y x", changes)
    assert (task.reason, task.latency_s, parts["ended_s"].max()) == (reason, at_s, at_s)


def test_declining_a_step_fails_the_task():
    task, parts = diamond(deciding(lambda task, servers: Decline() if task.step.name == "c" else servers[1]))
    assert (task.reason, task.cost) == ("declined", exactly(2 + 2 * 15))
    assert parts["status"].tolist() == ["done", "lost"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("steps.a.after", {"d": "1 bit"}, "d.output: is a result for the vehicle"),
        ("steps.a.after", {"b": "1 bit"}, "(a -> b -> a|b -> a -> b) is a cycle"),
        ("steps.b.after", {"aa": "1 bit"}, "steps.b.after: there is no step 'aa'. Did you mean 'a'"),
        ("steps.b.after", ["a"], "expected a table.*For example"),
        ("input", "1 Mbit", "input: has no effect beside steps"),
    ],
)
def test_bad_graphs(key, value, message):
    with pytest.raises(InputError, match=message):
        diamond("x x x x", {f"tasks.job.{key}": value})


class Scatter(CentralPolicy):
    def decide_batch(self, requests):
        pairs = [self.rng.choice(len(servers), 2) for _, servers in requests]
        return [
            [Part(each.servers[number], 0.5) for number in set(pair)]
            if len(set(pair)) > 1
            else each.servers[0]
            for each, pair in zip(requests, pairs, strict=True)
        ]


SPELLS = {"every": {"exponential": "0.8 s"}, "lasting": {"exponential": "0.1 s"}}
ROUGH = {
    "duration": "3 s",
    "kinds.rsu.outages": SPELLS,
    "kinds.rsu.queue_limit": 4,
    "nodes.bs.link_outages": SPELLS,
    "nodes.bs.backhaul": "4 ms",
    "nodes.car.link_outages": SPELLS,
    "nodes.car.mobility.velocity": ["100 m/s", "0 m/s"],
    "nodes.car.present": [["0 s", "1.5 s"], ["1.7 s", "2.9 s"]],
    "nodes.car.idle_power": "0.1 W",
    "radio.transmit_energy": True,
}


@pytest.mark.parametrize(
    "changes",
    [
        {"backhaul.fibre.outages": SPELLS, "nodes.rsu.remote": True, "backhaul.fibre.rate": "50 Mbit/s"},
        {
            "backhaul.fibre": None,
            "radio.channel": "shared",
            "nodes.rsu.transfer_limit": 1,
            "decision_interval": "10 ms",
        },
        {"radio.interference": True, "tasks.perception.deadline": "0.3 s", "tasks.perception.drop": True},
    ],
)
def test_invariants_hold_in_a_rough_world(changes):
    results = vecsim.run(
        "pipeline", policies=["heft", "ucb", Scatter], runs=1, overrides=ROUGH | changes, jobs=1
    )
    check_invariants(results)
    parts, tasks = results.parts, results.tasks.query("status != 'failed'").set_index(["policy", "task"])
    assert parts["attempt"].max() > 2
    ran = parts.query("status == 'done'").groupby(["policy", "task"])["cycles"].sum()
    assert (ran[tasks.index] >= tasks["cycles"] * (1 - 1e-9)).all()


def test_every_shipped_policy_places_a_graph():
    # The first take seconds to load, and a step cannot be buffered.
    names = [name for name in installed() if "dqn" not in name and not name.endswith("-first")]
    changes = {
        "nodes.y.scheduler": "reserved",
        "nodes.y.price": {"per_mbit": 1, "per_ghz": 1},
        "tasks.job.budget": 40,
        "policy.fixed-kind.kind": "rsu",
    }
    tasks = run(names, changes, base=DIAMOND).tasks
    assert (tasks["status"] == "done").all()
    assert (tasks["parts"] >= 4).all()


def test_heft_gives_the_schedule_of_its_paper():
    """The ten tasks and three processors of Topcuoglu, Hariri and Wu (2002), whose makespan is 80."""
    run_s = [(14, 16, 9), (13, 19, 18), (11, 13, 19), (13, 8, 17), (12, 13, 10)]
    run_s += [(13, 16, 9), (7, 15, 11), (5, 11, 14), (18, 12, 20), (21, 7, 16)]
    move_s = {(1, 2): 18, (1, 3): 12, (1, 4): 9, (1, 5): 11, (1, 6): 14, (2, 8): 19, (2, 9): 16, (3, 7): 23}
    move_s |= {(4, 8): 27, (4, 9): 23, (5, 9): 13, (6, 8): 15, (7, 10): 17, (8, 10): 11, (9, 10): 13}
    graph = nx.DiGraph(list(move_s))

    def ready_s(name, place, booked):
        earlier = graph.pred[name]
        return max(
            (booked[n].end_s + move_s[n, name] * (booked[n].place != place) for n in earlier), default=0
        )

    booked = list_schedule(
        graph, dict(enumerate(run_s, 1)), lambda *edge: move_s[edge], ready_s, lambda *_: 0
    )
    assert booked[10].end_s == 80
    assert [booked[name].place + 1 for name in range(1, 11)] == [3, 1, 3, 2, 3, 2, 3, 1, 2, 2]


def test_heft_runs_branches_side_by_side_when_wires_make_that_quicker():
    # c ranks above b and takes y until 3.5. b would end at 4.5 behind it, and at 1.5 + 0.4 + 2 on x.
    _, parts = diamond(["heft"], WIRED)
    assert parts["server"].tolist()[:3] == list("yxy")
    assert diamond(["heft"])[1]["server"].tolist() == list("yyyy")


def test_heft_beats_the_simple_rules_on_the_pipeline():
    policies = ["heft", "nearest", "random", "all-local"]
    results = vecsim.run("pipeline", policies=policies, runs=1, overrides={"duration": "3 s"}, jobs=1)
    check_invariants(results)
    assert results.tasks.groupby("policy")["latency_s"].mean().idxmin() == "heft"


def test_an_ended_graph_is_freed_while_the_run_goes_on():
    alive, counts = weakref.WeakSet(), []

    class Counting(vecsim.Policy):
        oracle = True

        def decide(self, task, servers):
            alive.add(task.step.graph)
            counts.append(len(alive))
            return min(servers, key=lambda server: server.estimate().cost)

    results = vecsim.run("pipeline", policies=[Counting], overrides={"duration": "4 s"}, runs=1, jobs=1)
    assert max(counts) < len(results.tasks) / 5
