"""What speed.py measures. Each workload is a function of a size and a seed that prepares the work.

It returns a function that does the work and returns the number of tasks, steps or samples.
"""

import json
import os
import random
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path

import vecsim
from vecsim.plug_ins.loading import installed
from vecsim.study.plan import plan

FOLDERS = (f"out-{number}" for number in count())
NEED_THEIR_OWN_WORLD = {
    "dqn-lagrange": "priced-split",
    "optimal-split": "priced-road",
    "all-cap": "priced-road",
    **dict.fromkeys(["joint-search", "best-response"], "joint"),
    **dict.fromkeys(["local-first", "offload-first"], "bit-queues"),
}


def simulate(scenario, policy, overrides, **options):
    results = vecsim.run(scenario, policies=[policy], overrides=overrides, jobs=1, sweep={}, **options)
    return len(results.tasks)


def shipped(scenario, policy, seconds, size, seed, **changes):
    changes = {"duration": f"{seconds * size} s", "warmup": "0 s", "runs": 1, **changes}
    plan(scenario, [policy], changes)  # reads any traffic file, which is a workload of its own
    return partial(simulate, scenario, policy, changes)


def recording_only(size, seed):
    """Without the DataFrame, which is most of the memory of a long run."""
    changes = {"duration": f"{360 * size} s", "warmup": "0 s"}
    return lambda: len(vecsim.run("ring-road", policies=["ucb"], overrides=changes).arrow("tasks"))


def command(*arguments):
    subprocess.run(
        [sys.executable, "-m", "vecsim", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return 1


def town(size, seed, seconds=20, vehicles=None, **changes):
    """A street grid that nothing was tuned on. Its area and servers grow with `size`, at equal density."""
    dice, side = random.Random(seed), max(1, round(6 * size**0.5))
    vehicles = vehicles or side**2 * 8

    def server(kind, share, reach_m, **more):
        group = {"kind": kind, "count": max(1, round(side**2 * 8 * share)), **more}
        return group | {"cpu": f"{dice.uniform(4, 9):.1f} GHz", "range": f"{reach_m:.0f} m"}

    scenario = {
        "duration": f"{seconds} s",
        "seed": seed,
        "regret": False,
        "roads": {
            "model": "grid",
            "blocks": [side, side],
            "block": "250 m",
            "speed": f"{dice.randint(30, 60)} km/h",
        },
        "radio": {
            **{"bandwidth": "20 MHz", "power": "23 dBm", "noise": "-92 dBm"},
            "path_loss": {"model": "power-law", "gain": "-45 dB", "exponent": dice.uniform(2.2, 2.6)},
        },
        "tasks": {
            "job": {
                **{"from": "car", "every": {"exponential": "1 s"}, "output": "0.1 Mbit", "deadline": "1 s"},
                "input": {"uniform": ["0.2 Mbit", f"{dice.uniform(0.5, 1):.2f} Mbit"]},
                "cycles_per_bit": dice.randint(600, 1000),
            }
        },
        "nodes": {
            "car": {"kind": "vehicle", "count": vehicles, "cpu": "2 GHz", "mobility": {"model": "roads"}},
            "helper": server("cdv", 0.2, dice.uniform(120, 160), mobility={"model": "roads"}),
            "rsu": server("rsu", 0.15, dice.uniform(220, 280), position={"along": "roads"}),
        },
    }
    path = Path(f"{next(FOLDERS)}.json")
    path.write_text(json.dumps({"scenario": scenario, "sweep": []}))
    return path, changes


def in_town(policy, size, seed, **changes):
    path, overrides = town(size, seed, **changes)
    return partial(simulate, path, policy, overrides)


def with_policy(name, size, seed):
    if name in NEED_THEIR_OWN_WORLD:
        return partial(
            simulate, NEED_THEIR_OWN_WORLD[name], name, {"runs": max(1, round(size)), "seed": seed}
        )
    if name == "heft":
        return shipped("pipeline", name, 20, size, seed)
    return in_town(name, size, seed, **({"policy.fixed-kind.kind": "rsu"} if name == "fixed-kind" else {}))


def from_the_command_line(size, seed):
    def work():
        command("queueing", "--set", f"duration={1000 * size} s", "--out", folder := next(FOLDERS))
        return round(vecsim.open_results(folder).summary()["tasks"].sum())

    return work


def gymnasium_steps(name, size, seed, **arguments):
    import gymnasium

    import vecsim.rl  # noqa: F401

    env = gymnasium.make(name, **arguments)
    env.action_space.seed(seed)
    actions = [env.action_space.sample() for _ in range(100)]

    def work():
        env.reset(seed=seed)
        for step in range(steps := round(size * (10_000 if "vecsim" in name else 1000))):
            if any(env.step(actions[step % 100])[2:4]):
                env.reset()
        return steps

    return work


def pettingzoo_steps(size, seed):
    from vecsim.rl import FleetEnv

    env = FleetEnv(town(size, seed)[0])

    def work():
        env.reset(seed=seed)
        for step, _ in enumerate(env.agent_iter()):
            env.step(None if env.last()[2] else step % env.slots)
        return step

    return work


def fleet_of(vehicles):
    """`joint` with more cars, and one RSU and stretch of road for each three of them."""
    rsus = max(2, round(vehicles / 3))
    ring = {"roads.speeds": ["60 km/h"] * 2 * rsus, "nodes.rsu.count": rsus, "nodes.rsu.range": "400 m"}
    return {"nodes.car.count": vehicles, **(ring if vehicles > 6 else {})}


def round_steps(vehicles, size, seed):
    """It counts a step of five vehicles as one, and a larger step in proportion. Resets are included."""
    from vecsim.rl import RoundEnv

    env = RoundEnv("joint", fleet_of(vehicles), slots=3)
    env.action_space.seed(seed)
    actions = [env.action_space.sample() for _ in range(100)]

    def work():
        env.reset(seed=seed)
        for step in range(steps := max(40, round(size * 10_000 / vehicles))):
            if env.step(actions[step % 100])[2]:
                env.reset()
        return steps * vehicles / 5

    return work


def parallel_steps(size, seed):
    from vecsim.rl import ParallelFleetEnv

    env = ParallelFleetEnv("joint", fleet_of(5))
    actions = [{agent: env.action_space(agent).sample() for agent in env.possible_agents} for _ in range(100)]

    def work():
        env.reset(seed=seed)
        for step in range(steps := round(size * 2000)):
            env.step(actions[step % 100])
            if not env.agents:
                env.reset()
        return steps

    return work


def city(size, seed, policy):
    """The shipped city on `size` times the area, with as many times the nodes. Only the RSUs are moved."""
    blocks = [5 * (wide := 2 if size > 3 else 1), max(1, round(5 * size / wide))]
    scale, across = blocks[0] * blocks[1] / 25, [{"uniform": ["0 m", f"{200 * each} m"]} for each in blocks]
    counts = {"car": 150, "helper": 40, "parked": 25, "rsu": 4, "bs": 1}
    changes = {f"nodes.{name}.count": max(1, round(scale * count)) for name, count in counts.items()}
    changes |= {"roads.blocks": blocks, "nodes.rsu.position": across, "nodes.bs.position": across}
    changes |= {"backhaul.fibre.layout": "nearest", "nodes.cloud.cores": round(64 * scale) or 1}
    return shipped("city", policy, 100, 1, seed, regret=False, **changes)


def ciw_queueing(size, seed):
    import ciw

    # Each queue gets a tenth of the Poisson arrivals, which spares Ciw the uplink and the choice.
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(10)] * 10,
        service_distributions=[ciw.dists.Deterministic(0.06)] * 10,
        number_of_servers=[1] * 10,
        routing=[[0.0] * 10] * 10,
    )

    def work():
        (simulation := ciw.Simulation(network)).simulate_until_max_time(200 * size)
        return len(simulation.get_all_records())

    return work


def reading(form, size, seed):
    import pandas as pd

    dice = random.Random(seed)
    starts = [(dice.uniform(500, 3000), dice.uniform(500, 3000)) for _ in range(200)]
    rows = [
        (f"v{n}", t, round(x + 9 * t, 2), round(y, 2))
        for t in range(round(250 * size))
        for n, (x, y) in enumerate(starts)
    ]
    table, path = pd.DataFrame(rows, columns=["vehicle", "time", "x", "y"]), Path(f"{next(FOLDERS)}.{form}")
    if form == "xml":
        step = '<timestep time="{}">\n{}</timestep>\n'
        line = '<vehicle id="{0.vehicle}" x="{0.x}" y="{0.y}" angle="90" type="car" speed="9" lane="a"/>\n'
        steps = (
            step.format(t, "".join(map(line.format, each.itertuples()))) for t, each in table.groupby("time")
        )
        path.write_text(f"<fcd-export>\n{''.join(steps)}</fcd-export>\n")
    elif form == "tcl":
        lines = [
            f"$node_({n}) set {axis}_ {at:.2f}"
            for n, xy in enumerate(starts)
            for axis, at in zip("XY", xy, strict=True)
        ]
        path.write_text(
            "\n".join(lines + [f'$ns_ at {t} "$node_({v[1:]}) setdest {x} {y} 9"' for v, t, x, y in rows])
            + "\n"
        )
    else:
        table.to_csv(path, index=False) if form == "csv" else table.to_parquet(path)
    return lambda: len(vecsim.read_traffic(path))


def inspecting(arguments, size, seed):
    folder = next(FOLDERS)
    changes = {"duration": f"{1000 * size} s"}
    tasks = vecsim.run("queueing", overrides=changes, out=folder, report=False).count("tasks")
    return lambda: command(arguments[0], folder, *arguments[1:]) * tasks


THREE_GPP = {"radio.frequency": "5.9 GHz", "radio.path_loss": {"model": "3gpp-urban"}}
CHANNELS = {
    "own": {},
    "shared": {"radio.channel": "shared"},
    "reserved": {"radio.channel": "reserved"},
    "fading": {"radio.fading": {"model": "rayleigh", "coherence": "10 ms"}},
    "3gpp": THREE_GPP,
    "interference": {"radio.channel": "shared", "radio.interference": True, "radio.reuse": 8},
    "contended": {"radio.channel": "contended"},
    "noma": {"radio.channel": "noma"},
    "subchannels": {"radio.subchannels": 4},
}
WORKLOADS = {
    "target: queueing": partial(shipped, "queueing", "random", 1000),
    "target: queueing, 170 cars": partial(
        shipped, "queueing", "random", 600, **{"nodes.car.count": 170, "nodes.edge.count": 16}
    ),
    "target: ring-road": partial(shipped, "ring-road", "ucb", 360),
    "target: ring-road, unread": recording_only,
    "target: volatility": lambda size, seed: shipped(
        "volatility", "qeva-ucb", 2000, 1, seed, runs=max(1, round(10 * size))
    ),
    "target: city": partial(shipped, "city", "contextual-ucb", 24),
    "target: city, a rule": partial(shipped, "city", "shortest-queue", 24),
    "target: city, a rule, regret off": partial(shipped, "city", "shortest-queue", 24, regret=False),
    "scale: city": partial(city, policy="contextual-ucb"),
    "scale: city, a rule": partial(city, policy="shortest-queue"),  # which jams the larger sidelink
    "peer: Ciw": ciw_queueing,
    "peer: mobile-env": lambda size, seed: gymnasium_steps("mobile_env:mobile-small-central-v0", size, seed),
    "way in: command line": from_the_command_line,
    "way in: Gymnasium": partial(gymnasium_steps, "vecsim/Offload-v0", scenario="volatility"),
    "way in: PettingZoo": pettingzoo_steps,
    **{f"way in: Round-v0, {count} cars": partial(round_steps, count) for count in (5, 50, 500)},
    "way in: ParallelFleetEnv": parallel_steps,
    "scale: vehicles and servers": partial(in_town, "ucb", seconds=100),
    "scale: servers": partial(in_town, "ucb", seconds=100, vehicles=288),
    **{f"policy: {name}": partial(with_policy, name) for name in installed()},
    **{
        f"scheduler: {name}": partial(in_town, "random", **{"nodes.rsu.scheduler": name})
        for name in ("fifo", "shared", "priority", "deadline", "reserved")
    },
    **{f"channel: {name}": partial(in_town, "random", **changes) for name, changes in CHANNELS.items()},
    **{f"reader: {form}": partial(reading, form) for form in ("xml", "csv", "parquet", "tcl")},
    "results: report": partial(inspecting, ["report"]),
    "results: trace": partial(inspecting, ["trace", "--slowest", 10]),
}
if bologna := os.environ.get("BOLOGNA"):  # a scenario file, as its traffic does not ship with vecsim
    WORKLOADS["target: Bologna"] = partial(shipped, bologna, "qeva-ucb", 60, regret=False)
    WORKLOADS["target: Bologna, regret on"] = partial(shipped, bologna, "qeva-ucb", 60)
