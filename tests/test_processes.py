"""Users' own SimPy processes: a policy's `control`, and those that are part of the world."""

from math import factorial
from pathlib import Path

import pytest
import simpy

import vecsim
from vecsim import InputError, PolicyError
from worlds import ROOT, exactly, run

ON_DEMAND = {"tasks.job.every": None, "duration": "10 s"}
seen = []


@pytest.fixture(autouse=True)
def _fresh():
    seen.clear()


class Scripted(vecsim.Process):
    body = None

    def run(self, env, world):
        return Scripted.body(env, world)


def with_process(body, changes=ON_DEMAND, policy="nearest", **options):
    Scripted.body = staticmethod(body)
    return run(policy, {**changes, "processes.mine.use": "test_processes:Scripted"}, **options)


def controlled(body, base=vecsim.Policy, **attributes):
    methods = {
        "decide": lambda self, task, servers: servers[-1],
        "decide_batch": lambda self, requests: [servers[-1] for _, servers in requests],
        "control": lambda self, env, world: body(env, world),
    }
    return type("Controlled", (base,), methods | attributes)


def test_a_closed_loop_agrees_with_the_machine_repair_formula():
    """Five cars think for 1 s on average, and then wait for one server that takes 0.25 s on average."""
    changes = {
        **ON_DEMAND,
        "duration": "3000 s",
        "regret": False,
        "radio.rate": "inf",
        "nodes.car": {"count": 5, "cpu": None},
        "tasks.job.cycles": {"exponential": 1e9},
        "processes.think": {"use": str(ROOT / "policies/examples/think_time.py"), "mean_s": 1},
    }
    idle = 1 / sum(factorial(5) / factorial(5 - busy) * 0.25**busy for busy in range(6))
    throughput = (1 - idle) / 0.25
    summary = run("nearest", changes, runs=3).summary().iloc[0]
    assert summary["tasks"] / 3000 == pytest.approx(throughput, rel=0.015)
    assert summary["latency_s"] == pytest.approx(5 / throughput - 1, rel=0.03)


def test_a_process_hears_how_its_task_ended_and_stops_at_the_duration():
    def loop(env, world):
        while True:
            ended = yield world.submit("car", "job")
            seen.append((env.now, ended.task.id, ended.latency_s, ended.cost, ended.reason))

    tasks = with_process(loop).tasks
    assert seen == [(2.5 * (number + 1), number, 2.5, 2.5, None) for number in range(3)]
    assert tasks["created_s"].tolist() == [0, 2.5, 5, 7.5]  # the last ends at 10 s, too late to be heard


def test_a_process_may_use_all_of_simpy():
    def camera(env, world, bus):
        with bus.request() as turn:
            yield turn
            yield world.submit("car", "job") | env.timeout(2)

    def two_cameras(env, world):
        bus = simpy.Resource(env)
        yield env.all_of([env.process(camera(env, world, bus)) for _ in range(2)])
        seen.append(env.now)

    assert with_process(two_cameras).tasks["created_s"].tolist() == [0, 2]
    assert seen == [4]


def test_a_process_draws_the_same_numbers_beside_every_policy():
    think = {"processes.think": {"use": str(ROOT / "policies/examples/think_time.py"), "mean_s": 2}}
    tasks = run(["nearest", "all-local"], {**ON_DEMAND, **think, "duration": "60 s"}).tasks
    pauses = [
        (rows["created_s"] - rows["ended_s"].shift(fill_value=0)).tolist()[:4]
        for _, rows in tasks.groupby("policy")
    ]
    assert pauses[0] == exactly(pauses[1])


@pytest.mark.parametrize("slots", [{"slot": "0.1 s"}, {"decision_interval": "0.1 s"}])
def test_next_round_comes_exactly_on_each_slot_after_its_decisions(slots):
    def watch(env, world):
        while True:
            yield world.next_round()
            seen.append((env.now, world.nodes["car"].queued_cycles))

    policy = controlled(watch, decide=lambda self, task, servers: servers[0])
    run(policy, {**slots, "tasks.job.every": "0.1 s", "tasks.job.cycles": 1e7})
    assert seen == [(number / 10, pytest.approx(1e7)) for number in range(10)]


def test_a_process_reads_the_true_state_of_every_node():
    def read(env, world):
        yield env.timeout(1.5)
        edge, car = world.nodes["edge"], world.nodes["car"]
        seen.extend([list(world.nodes), edge.kind, edge.present, edge.queued_cycles, edge.cpu_hz])
        seen.extend([car.x_m, car.y_m, car.battery_j])

    car = {"mobility": {"model": "line", "velocity": ["10 m/s", "2 m/s"]}, "battery": {"capacity": "5 J"}}
    with_process(read, {"duration": "2 s", "nodes.car": car, "radio.broadcast_interval": "10 s"})
    assert seen == [["car", "edge"], "rsu", True, 2e9, 4e9, 15, 3, 5]


@pytest.mark.parametrize("base", [vecsim.Policy, vecsim.CentralPolicy])
def test_a_policy_sees_only_what_the_scenario_reveals(base):
    def read(env, world):
        yield env.timeout(1.5)
        seen.extend([world.nodes["edge"].queued_cycles, world.nodes["car"].cpu_hz])
        seen.append(world.nodes["edge"].cpu_hz)

    changes = {"duration": "2 s", "radio.broadcast_interval": "10 s"}
    with pytest.raises(PolicyError, match=r"1.5 s, in control.*cannot see cpu_hz"):
        run(controlled(read, base), changes)
    run(controlled(read, base), {**changes, "reveal": ["cpu"]})
    run(controlled(read, base, oracle=True), changes)
    assert seen == [0, 1e9, 0, 1e9, 4e9, 2e9, 1e9, 4e9]


def test_a_vehicles_policy_sees_only_itself_and_the_servers_in_its_reach():
    def read(env, world):
        edge = world.nodes["edge"]
        seen.append((sorted(world.nodes)[1:], edge.x_m))
        yield env.timeout(2)
        seen.append(("edge" in world.nodes, len(world.nodes)))
        return edge.queued_cycles

    car = {"count": 2, "mobility": {"model": "line", "velocity": ["100 m/s", "0 m/s"]}}
    edge = {"range": "50 m", "position": ["7 m", "0 m"]}
    with pytest.raises(PolicyError, match="edge is out of the vehicle's reach"):
        run(controlled(read), {"duration": "3 s", "nodes.car": car, "nodes.edge": edge})
    assert seen[:3] == [(["edge"], 7), (["edge"], 7), (False, 1)]


def test_a_candidate_has_a_position():
    class Looks(vecsim.Policy):
        def decide(self, task, servers):
            seen.extend((server.x_m, server.y_m) for server in servers)
            return servers[0]

    run(Looks, {"nodes.edge.position": ["3 m", "4 m"]})
    assert seen == [(0, 0), (3, 4)]


def once(action):
    def body(env, world):
        yield env.timeout(0.5)
        yield action(env, world)

    return body


@pytest.mark.parametrize(
    ("body", "changes", "message"),
    [
        (once(lambda env, world: world.submit("car", "job")), {"nodes.car.count": 2}, "group.*'car-1'"),
        (once(lambda env, world: world.submit(world.nodes["car"], "job")), {}, "given by its name"),
        (once(lambda env, world: world.submit("cra", "job")), {}, "no node 'cra'. Did you mean 'car'"),
        (once(lambda env, world: world.submit("car", "jb")), {}, "no task class 'jb' to submit"),
        (once(lambda env, world: world.submit("car", "job")), {"tasks.job.every": "1 s"}, "has no `every`"),
        (
            once(lambda env, world: world.submit("car", "job")),
            {"nodes.car.present": [["1 s", "2 s"]]},
            "not present",
        ),
        (once(lambda env, world: world.next_round()), {}, "needs slots"),
        (
            once(lambda env, world: 1 / 0),
            {},
            r"processes.mine: at 0.5 s of run 0: ZeroDivisionError.*\n.*line",
        ),
        (once(lambda env, world: env.timeout(float("nan"))), {}, "not nan"),
        (lambda env, world: None, {}, "must be a generator"),
    ],
)
def test_a_faulty_process_is_named(body, changes, message):
    with pytest.raises(InputError, match=message):
        with_process(body, {**ON_DEMAND, **changes})


def test_a_fault_in_a_process_that_a_process_started_is_named_too():
    def parent(env, world):
        env.process(once(lambda env, world: 1 / 0)(env, world))
        yield env.timeout(5)

    with pytest.raises(vecsim.RunError, match=r"0.5 s.*ZeroDivisionError.*\n.*test_processes.py, line"):
        with_process(parent)


def test_yielding_what_is_no_event_is_named():
    with pytest.raises(vecsim.RunError, match=r"(?s)at 0.5 s: it must yield events.*test_processes.py"):
        with_process(once(lambda env, world: 3))


def test_a_policy_cannot_make_tasks():
    with pytest.raises(PolicyError, match="a policy cannot make tasks"):
        run(controlled(once(lambda env, world: world.submit("car", "job"))))


def test_tasks_need_an_every_unless_there_is_a_process():
    with pytest.raises(InputError, match=r"tasks.job.every: missing"):
        run("nearest", ON_DEMAND)


def test_a_study_with_a_process_is_stored_and_repeated(tmp_path):
    think = {"processes.think": {"use": str(ROOT / "policies/examples/think_time.py")}}
    first = run("nearest", {**ON_DEMAND, **think}, out=tmp_path / "out", report=False)
    assert vecsim.run(Path(first.path, "manifest.json"), jobs=1).tasks.equals(first.tasks)
