"""Random small scenarios that mix every feature, and the invariants that need to know the scenario.

`python tests/random_worlds.py FIRST LAST` checks the scenarios of those seeds.
"""

import random
import sys
import traceback

import pandas as pd

from vecsim import Buffered, CentralPolicy, Controls, Decline, Part, Policy, RoundPolicy
from vecsim.plug_ins.loading import installed
from worlds import run

TOLERANCE = 1e-7
SPECIAL = {"dqn-lagrange", "optimal-split", "all-cap"}  # they need a server that sells slices
SPECIAL |= {"local-first", "offload-first"}  # they need slots, and tasks that are no graphs


class Erratic(Policy):
    """Splits, declines, and uses every setting that it may."""

    def __init__(self, clock=False, power=False):
        self.clock, self.power = clock, power

    def decide(self, task, servers):
        servers = [server for server in servers if server.affordable]
        if not servers or self.rng.random() < 0.05:
            return Decline()
        sells = any(server.price_per_bit or server.free_cpu_hz or server.free_band < 1 for server in servers)
        chosen = self.rng.permutation(len(servers))[: 1 if sells or not self.power else 3]
        parts = []
        for position, share in zip(chosen, self.rng.dirichlet([1] * len(chosen)), strict=True):
            server, level = servers[position], self.rng.uniform(0.5, 1)
            cpu_hz = level * server.cpu_hz if server.local and self.clock else None
            parts.append(Part(server, share, cpu_hz, level * server.power_w if self.power else None))
        return parts


class Restless(CentralPolicy):
    """Buffers tasks, tries decisions before it makes them, and keeps changing clocks, powers and shares."""

    def __init__(self, power=False, band=False):
        self.power, self.band = power, band

    def decide_batch(self, requests):
        decisions = [
            Controls(
                each.servers[self.rng.integers(len(each.servers))], *self.rng.uniform(0.2, 1, 4)
            ).decision(each)
            for each in requests
        ]
        assert self.evaluate(requests, decisions) >= 0
        return [
            Buffered(servers[-1])
            if not task.step and servers[-1].affordable and self.rng.random() < 0.6
            else decision
            for (task, servers), decision in zip(requests, decisions, strict=True)
        ]

    def control(self, env, world):
        vehicles = set()
        while True:
            vehicles |= set(world.vehicles)
            for name in sorted(vehicles):
                node, (clock, power, share) = world.nodes[name], self.rng.choice([0, 0.3, 1, 1], 3)
                if node.max_cpu_hz:
                    node.set_clock(clock * node.max_cpu_hz)
                if self.power:
                    node.set_power(power * node.power_w)
                if self.band:
                    node.set_band_share(share / 8)
            yield env.timeout(self.rng.choice([0.25, 0.5, self.rng.exponential(0.3)]))


class Untrained(RoundPolicy):
    def act(self, observation):
        assert ((observation >= 0) & (observation <= 1)).all()
        rows = len(self._agents.rounds[self.agent].rows)
        return self.rng.choice([-1, 1, *self.rng.uniform(-1, 1, 6)], rows * len(self._agents.controls))


class Dice(random.Random):
    def maybe(self, chance, **settings):
        return settings if self.random() < chance else {}

    def amount(self, low, high, unit):
        """A constant or a distribution."""
        a, b = sorted(round(self.uniform(low, high), 2) for _ in range(2))
        forms = [
            f"{b} {unit}",
            {"uniform": [f"{a} {unit}", f"{b} {unit}"]},
            {"choice": [f"{a} {unit}", f"{b} {unit}"]},
        ]
        return self.choice(forms)

    def intervals(self):
        """On a coarse grid, so that things often happen at the same moment."""
        times = sorted(self.sample(range(24), 2 * self.randint(1, 3)))
        return [[f"{a / 2} s", f"{b / 2} s"] for a, b in zip(times[::2], times[1::2], strict=True)]

    def spells(self):
        return self.choice(
            [{"during": self.intervals()}, {"every": {"exponential": "3 s"}, "lasting": "1 s"}]
        )


def random_radio(dice):
    channel = dice.choice(["own", "own", "shared", "shared", "reserved"])
    common = {"channel": channel, "power": "0.2 W", **dice.maybe(0.3, transmit_energy=True)}
    common |= dice.maybe(0.3, broadcast_interval="1 s")
    if dice.random() < 0.3:
        return {**common, "rate": dice.choice(["2 Mbit/s", "20 Mbit/s", "inf"])}
    three_gpp = {"model": dice.choice(["3gpp-urban", "3gpp-highway"]), "trucks": 0.3}
    loss = dice.choice([{"model": "power-law", "gain": "-45 dB", "exponent": 2.8}, three_gpp])
    fading = {"model": "rician", "k_factor": "5 dB", "coherence": "0.1 s" if dice.random() < 0.5 else "task"}
    return {
        **common,
        **{"bandwidth": "1 MHz", "noise": "-92 dBm", "path_loss": loss},
        **({"frequency": "5.9 GHz"} if loss is three_gpp else {}),
        **dice.maybe(0.3, fading=fading),
        **dice.maybe(0.25 * (channel != "reserved"), interference=dice.choice([True, True, "held"])),
        **dice.maybe(0.3 * (channel == "own"), channel="noma"),
        **dice.maybe(0.4 * (channel == "own"), channel="contended"),
        **dice.maybe(0.2 * (channel != "reserved"), subchannels=2),
    }


def random_movement(dice):
    spot = [{"uniform": ["0 m", "200 m"]}] * 2
    line = {"model": "line", "velocity": [{"uniform": ["-30 m/s", "30 m/s"]}, "0 m/s"]}
    return dice.choice(
        [{"position": spot}, {"position": spot, "mobility": line}, {"mobility": {"model": "roads"}}]
    )


def random_cpu(dice):
    return {
        "cpu": dice.amount(0.5, 4, "GHz"),
        "cores": dice.choice([1, 1, 2, 3]),
        "scheduler": dice.choice(["fifo", "fifo", "shared", "priority", "deadline"]),
        **dice.maybe(0.2, queue_limit=dice.randint(1, 3)),
        **dice.maybe(0.2, cpu_changes=[["3 s", 0.3], ["6.5 s", 1]]),
        **dice.maybe(
            0.2, background={"utilization": 0.4, "cycles": {"exponential": 5e8}, "changes": [["5 s", 0.7]]}
        ),
        **dice.maybe(0.5, energy_per_cycle=dice.amount(0.1, 2, "nJ"), power_budget="1 W"),
        **dice.maybe(0.2, capacitance=1e-28),
    }


def random_server(dice, kind, radio):
    seller = {"cpu": "6 GHz", "scheduler": "reserved", "price": {"per_mbit": 1, "per_ghz": 2}}
    server = {
        "kind": kind,
        "count": dice.randint(0, 3) if kind == "cdv" else dice.randint(1, 3),
        **(seller if kind != "cdv" and dice.random() < 0.2 else random_cpu(dice)),
        **dice.maybe(0.3, present=dice.intervals()),
        **dice.maybe(0.2, outages=dice.spells()),
        **dice.maybe(0.3, backhaul="0.2 s"),
    }
    if kind == "cloud":
        return server
    limited = radio["channel"] == "shared" and "interference" not in radio
    return {
        **server,
        **(random_movement(dice) if kind == "cdv" else {"position": {"along": "roads"}}),
        **dice.maybe(0.7, range=dice.amount(60, 200, "m")),
        **dice.maybe(0.2, link_outages=dice.spells()),
        **dice.maybe(0.3, energy_per_bit=dice.amount(0.1, 1, "uJ")),
        **dice.maybe(0.3 * limited, transfer_limit=2),
    }


def random_tasks(dice, sources):
    deadline = {"deadline": dice.choice(["0.5 s", "2 s"]), "drop": dice.random() < 0.5}
    bits, cycles = dice.amount(0.1, 1, "Mbit"), dice.amount(0.1, 2, "Gcycles")
    whole = {"input": bits, "cycles": cycles, **dice.maybe(0.7, output=dice.amount(0.1, 1, "Mbit"))}
    step = {"cycles": 2e8, "after": {"first": bits}}
    last = {"cycles": 1e8, "after": {"left": "0.1 Mbit", "right": "0.2 Mbit"}, "output": "0.1 Mbit"}
    diamond = {"first": {"cycles": cycles, "input": bits}, "left": step, "right": step, "last": last}
    return {
        "from": sources,
        **({"steps": diamond} if dice.random() < 0.15 else whole),
        "every": dice.choice(["0.5 s", "1 s", {"exponential": "0.7 s"}]),
        "priority": dice.randint(0, 1),
        **dice.maybe(0.4, **deadline),
        **dice.maybe(0.3, budget=dice.amount(0.1, 8, "")),
        **dice.maybe(0.2, probability=0.7),
    }


def random_scenario(seed):
    dice = Dice(seed)
    radio = random_radio(dice)
    car = {
        "kind": "vehicle",
        "count": dice.randint(1, 4),
        **random_movement(dice),
        **(random_cpu(dice) if dice.random() < 0.8 else {}),
        **dice.maybe(0.3, present=[["0 s", "4 s"], ["4.5 s", "8 s"]]),
        **dice.maybe(0.2, link_outages=dice.spells()),
        **dice.maybe(0.2, idle_power="0.3 W"),
        **dice.maybe(0.2, battery={"capacity": "3 J", "harvest": "0.5 J", "every": "0.5 s"}),
    }
    nodes = {"car": car, **{kind: random_server(dice, kind, radio) for kind in ("cdv", "rsu")}}
    wire = {"rate": "5 Mbit/s", "delay": "0.05 s", **dice.maybe(0.3, outages=dice.spells())}
    backhaul = dice.maybe(
        0.5, fibre={"between": ["rsu", "rsu"], "layout": dice.choice(["all", "chain"]), **wire}
    )
    if dice.random() < 0.5:
        nodes["cloud"] = random_server(dice, "cloud", radio)
        backhaul["wan"] = {"between": ["rsu", "cloud"], **wire}
    cost = {
        "latency_weight": 10,
        "energy_weight": 1,
        "payment_weight": 0.1,
        "energy_of": dice.choice(["all", "vehicle"]),
    }
    scenario = {
        "duration": "10 s",
        "seed": seed,
        "retries": dice.randint(0, 3),
        "reveal": ["rate", "cpu"],
        **dice.maybe(0.25, decision_interval="0.5 s"),
        "cost": {**cost, **dice.maybe(0.2 if "cpu" in car else 1, failure=40)},
        "roads": {"model": "grid", "blocks": [2, 2], "block": "100 m", "speed": "25 m/s"},
        "radio": radio,
        "backhaul": backhaul,
        "tasks": {"a": random_tasks(dice, "car"), **dice.maybe(0.5, b=random_tasks(dice, ["car", "cdv"]))},
        "nodes": nodes,
    }
    for task_class in scenario["tasks"].values():
        # Mostly together, so that things often happen at the same moment.
        task_class |= dice.maybe(0.7 * isinstance(task_class["every"], str), phase="together")
    return scenario


def run_random(seed, scenario=None, policies=3):
    """Runs the scenario with the erratic policy and the next few shipped ones."""
    scenario = scenario or random_scenario(seed)
    plain = [name for name in installed() if name not in SPECIAL]
    chosen = [plain[(seed * policies + offset) % len(plain)] for offset in range(policies)]
    nodes, radio = scenario["nodes"], scenario["radio"]
    if any(node.get("scheduler") == "reserved" for node in nodes.values()) and radio["channel"] != "reserved":
        chosen.append(["optimal-split", "all-cap"][seed % 2])
    erratic = {
        "clock": "shared" not in (nodes["car"].get("scheduler"), nodes["cdv"]["scheduler"]),
        "power": "bandwidth" in radio and radio["channel"] != "reserved",
    }
    kind = {"policy.fixed-kind.kind": "rsu"} if "fixed-kind" in chosen else {}
    restless = {"power": "bandwidth" in radio, "band": radio["channel"] == "reserved"}
    settings = {"policy.Erratic": erratic, "policy.Restless": restless, **kind}
    if "decision_interval" in scenario:
        chosen.append(Untrained)
        settings["policy.Untrained.agents"] = ["centre", "vehicles", "servers"][seed % 3]
    for task_class in scenario["tasks"].values():
        if isinstance(task_class.get("every"), str):
            task_class.setdefault("phase", "random")  # a central policy leaves it no default
    results = run([Erratic, Restless, *chosen], settings, base=scenario)
    check_servers(results, scenario)
    return results


def check_servers(results, scenario):
    tasks, parts, key = results.tasks, results.parts, ["policy", "run", "task"]
    whole = tasks[~pd.MultiIndex.from_frame(tasks[key]).isin(pd.MultiIndex.from_frame(parts[key]))]
    work = pd.concat([whole, parts]).dropna(subset="queued_s")
    nodes = results.nodes.set_index(["policy", "node"])
    assert (results.node_state["battery_j"] >= 0).all()
    for (policy, name), rows in work.groupby(["policy", "server"]):
        node = nodes.loc[policy, name]
        settings, done = scenario["nodes"][node["group"]], rows.dropna(subset="computed_s")
        events = results.presence.query("policy == @policy and node == @name")
        cycles = done.loc[within_one_stay(events, done), "cycles"].sum()
        assert cycles <= node["busy_s"] * node["cores"] * node["cpu_hz"] * (1 + TOLERANCE) + 1
        assert (done["compute_s"] >= done["cycles"] / node["cpu_hz"] - TOLERANCE).all()
        if settings["scheduler"] in ("fifo", "priority", "deadline"):
            start, end = done["started_s"].to_numpy(), done["computed_s"].to_numpy()
            assert ((start <= start[:, None]) & (start[:, None] < end)).sum(axis=1).max(initial=0) <= node[
                "cores"
            ]
        if settings["scheduler"] == "fifo":
            assert (
                rows.dropna(subset="started_s")
                .sort_values(["queued_s", "started_s"])["started_s"]
                .is_monotonic_increasing
            )
        check_presence(events, done[done["vehicle"] != name])


def within_one_stay(events, work):
    """A vehicle's own work can go on after it has left, when it no longer counts as busy."""
    changes = events.loc[events["event"].isin(["enter", "leave"]), "time_s"]
    before = changes.searchsorted(work["started_s"], "right")
    return (before % 2 == 1) & (changes.searchsorted(work["computed_s"]) <= before)


def check_presence(events, served):
    """The server was there, and not down, from when each piece of work was queued until it had run."""
    for row in served.itertuples():
        assert "enter" in set(events.loc[events["time_s"] <= row.queued_s, "event"])
        inside = events["time_s"].between(row.queued_s + TOLERANCE, row.computed_s - TOLERANCE)
        assert not events.loc[inside, "event"].isin(["leave", "down"]).any()
        stays = events[
            events["event"].isin(["enter", "leave"]) & (events["time_s"] < row.computed_s - TOLERANCE)
        ]
        assert stays.empty or stays["event"].iloc[-1] == "enter"


if __name__ == "__main__":
    first, last = map(int, sys.argv[1:3])
    faults = overloaded = 0
    for number in range(first, last + 1):
        try:
            run_random(number, policies=1)
        except Exception as error:
            # A held rate, a low clock or a sliver of a CPU can rightly leave a task without end.
            is_overloaded = "too overloaded to finish" in str(error)
            faults, overloaded = faults + (not is_overloaded), overloaded + is_overloaded
            frame = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {number}: {error!r:.300} at {frame.filename}:{frame.lineno}", flush=True)
    print(f"{last - first + 1} scenarios, {faults} broke an invariant, {overloaded} were given up")
    sys.exit(bool(faults))
