"""The simulator against queueing theory and Ciw. Run this file for the table in docs/validation.md."""

from dataclasses import dataclass
from functools import cache
from math import exp, factorial, log, sqrt

import ciw
import numpy as np
import pandas as pd
from scipy import stats

import vecsim
from worlds import prefer, run

SEED, RUNS, CONFIDENCE = 1, 20, 0.95
WARMUP_S = 100

# One task a second reaches a 1 GHz server at once, so 1e9 cycles are a second and a load of 1.
QUEUE = {
    "duration": "4000 s",
    "warmup": f"{WARMUP_S} s",
    "regret": False,
    "retries": 0,
    "cost": {"failure": 1},
    "radio": {"rate": "inf"},
    "tasks": {"job": {"from": "car", "every": {"exponential": "1 s"}, "input": "0 bit", "cycles": 0.6e9}},
    "nodes": {"car": {"kind": "vehicle"}, "edge": {"kind": "rsu", "cpu": "1 GHz"}},
}


@dataclass(frozen=True)
class Check:
    case: str
    measure: str
    ours: pd.Series  # one value for each run
    reference: float | pd.Series  # a formula's value, or one for each of Ciw's runs

    @property
    def expected(self):
        return np.mean(self.reference)

    def interval(self):
        """Of our mean minus the reference. By Bonferroni's rule, all hold together with CONFIDENCE."""
        level = 1 - (1 - CONFIDENCE) / len(checks())
        if np.ndim(self.reference):
            return stats.ttest_ind(self.ours, self.reference, equal_var=False).confidence_interval(level)
        return stats.ttest_1samp(self.ours - self.reference, 0).confidence_interval(level)

    @property
    def margin(self):
        return np.ptp(self.interval()) / 2

    def row(self):
        numbers = f"{self.expected:.4f} | {self.ours.mean():.4f} | {self.margin:.4f}"
        return f"| {self.case} | {self.measure} | {numbers} |"


def simulate(changes, server="edge"):
    return run(prefer(server), changes, QUEUE, runs=RUNS, seed=SEED, progress=False)


def counted(results):
    return results.tasks.query("not warmup")


def mean(rows, expression):
    return rows.eval(expression).groupby(rows["run"]).mean()


def mm1():
    results, case = simulate({"tasks.job.cycles": {"exponential": 0.6e9}, "sample_interval": "2 s"}), "M/M/1"
    tasks, latency_s = counted(results), 0.6 / (1 - 0.6)
    yield Check(case, "Latency (s)", mean(tasks, "latency_s"), latency_s)
    yield Check(case, "Share slower than 2 s", mean(tasks, "latency_s > 2"), exp(-2 / latency_s))
    held = mean(results.node_state.query("node == 'edge' and time_s >= @WARMUP_S"), "queue_length")
    arrival_rate = tasks.groupby("run").size() / (4000 - WARMUP_S)
    yield Check("Little's law", "L / λW", held / (arrival_rate * mean(tasks, "latency_s")), 1.0)


def md1():
    changes = {"duration": "60 s", "warmup": "5 s"}
    results = vecsim.run("queueing", overrides=changes, runs=RUNS, seed=SEED, jobs=1, progress=False)
    yield Check("M/D/1", "Wait (s)", mean(counted(results), "wait_s"), 0.6 * 0.06 / (2 * (1 - 0.6)))
    samples = results.node_state.merge(results.nodes.query("serves")[["run", "node"]]).query("time_s > 5")
    yield Check("M/D/1", "Busy share", mean(samples, "busy_share"), 0.6)


def mmc():
    cores, offered = 3, 2.0
    changes = {"nodes.edge.cores": cores, "tasks.job.cycles": {"exponential": offered * 1e9}}
    tasks = counted(simulate(changes))
    all_busy = offered**cores / factorial(cores) / (1 - offered / cores)
    erlang_c = all_busy / (all_busy + sum(offered**n / factorial(n) for n in range(cores)))
    yield Check("M/M/3", "Share that waits", mean(tasks, "wait_s > 0"), erlang_c)
    yield Check("M/M/3", "Wait (s)", mean(tasks, "wait_s"), erlang_c * offered / (cores - offered))


def mg1():
    tasks = counted(simulate({"tasks.job.cycles": {"lognormal": [0.5e9, 0.3e9]}}))
    yield Check("M/G/1", "Wait (s)", mean(tasks, "wait_s"), (0.5**2 + 0.3**2) / (2 * (1 - 0.5)))


def mm1k():
    tasks = counted(simulate({"tasks.job.cycles": {"exponential": 1.2e9}, "nodes.edge.queue_limit": 4}))
    held = 1.2 ** np.arange(5) / sum(1.2 ** np.arange(5))
    yield Check("M/M/1/4", "Share turned away", mean(tasks, "reason == 'rejected'"), held[-1])
    served = mean(tasks.query("status == 'done'"), "latency_s")
    yield Check("M/M/1/4", "Latency (s)", served, held @ np.arange(5) / (1 - held[-1]))


def sharing():
    """Work of one size tells sharing from FIFO, which would give 1.05 s."""
    cpu = simulate({"nodes.edge.scheduler": "shared"})
    yield Check("Shared processor", "Latency (s)", mean(counted(cpu), "latency_s"), 0.6 / (1 - 0.6))
    radio = {"rate": "1 Mbit/s", "channel": "shared"}
    band = simulate({"radio": radio, "nodes.edge.cpu": "inf", "tasks.job.output": "0.6 Mbit"})
    yield Check("Shared channel", "Download (s)", mean(counted(band), "downlink_s"), 0.6 / (1 - 0.6))


def priorities():
    job = {**QUEUE["tasks"]["job"], "every": {"exponential": "2 s"}}
    changes = {"tasks": {"job": job, "urgent": {**job, "priority": 1}}, "nodes.edge.scheduler": "priority"}
    tasks, residual_s = counted(simulate(changes)), 0.6**2 / 2
    high, low = (mean(tasks[tasks["task_class"] == name], "wait_s") for name in ("urgent", "job"))
    yield Check("Priorities", "Wait of the higher (s)", high, residual_s / (1 - 0.3))
    yield Check("Priorities", "Wait of the lower (s)", low, residual_s / ((1 - 0.3) * (1 - 0.6)))


def background():
    load = {"utilization": 0.3, "cycles": 1e9}
    tasks = counted(simulate({"tasks.job": {"every": "2 s", "cycles": 1}, "nodes.edge.background": load}))
    yield Check("Other users' load", "Wait (s)", mean(tasks, "wait_s"), 0.3 / (2 * (1 - 0.3)))


def rayleigh():
    """At 100 m the mean SNR is 10. To send 1 Mbit over 1 MHz within 0.5 s, it must be 2² - 1."""
    loss = {"model": "power-law", "gain": "-40 dB", "exponent": 3}
    radio = {"rate": None, "bandwidth": "1 MHz", "power": "20 dBm", "noise": "-90 dBm", "path_loss": loss}
    changes = {
        "duration": "1500 s",
        "radio": {**radio, "fading": {"model": "rayleigh", "coherence": "task"}},
        "nodes.edge": {"cpu": "inf", "position": ["100 m", "0 m"]},
        "tasks.job": {"every": "1 s", "input": "1 Mbit", "deadline": "0.5 s", "drop": True},
    }
    dropped = mean(counted(simulate(changes)), "reason == 'dropped'")
    yield Check("Rayleigh fading", "Outage probability", dropped, 1 - exp(-(2**2 - 1) / 10))


def ciw_latencies(seed, duration_s):
    """Two radios, then the wire, then the server. Each stage has a queue of its own."""
    ciw.seed(seed)
    spread = log(1 + (0.5 / 1.0) ** 2)
    radio, wire, server = (
        ciw.dists.Deterministic(0.8),
        ciw.dists.Deterministic(0.5),
        ciw.dists.Lognormal(-spread / 2, sqrt(spread)),
    )
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(0.5), ciw.dists.Exponential(0.5), None, None],
        service_distributions=[radio, radio, wire, server],
        number_of_servers=[1, 1, 1, 2],
        routing=[[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0], [0.0] * 4],
    )
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_time(duration_s + 50)
    visits = [each.data_records for each in simulation.nodes[-1].all_individuals]
    spans = [(stages[0].arrival_date, stages[-1].exit_date) for stages in visits]
    return pd.Series(end - start for start, end in spans if WARMUP_S <= start < duration_s)


def network():
    changes = {
        "duration": "1500 s",
        "radio.rate": "1.25 Mbit/s",
        "nodes.car.count": 2,
        "nodes.edge": {"serves": False, "cpu": None},
        "nodes.cloud": {"kind": "cloud", "cpu": "1 GHz", "cores": 2},
        "backhaul.wan": {"between": ["edge", "cloud"], "rate": "2 Mbit/s"},
        "tasks.job": {
            "every": {"exponential": "2 s"},
            "input": "1 Mbit",
            "cycles": {"lognormal": [1e9, 5e8]},
        },
    }
    ours = counted(simulate(changes, "cloud via edge")).groupby("run")["latency_s"]
    theirs = pd.concat({n: ciw_latencies(SEED + n, 1500) for n in range(RUNS)}).groupby(level=0)
    yield Check("Ciw", "Latency (s)", ours.mean(), theirs.mean())
    for share in (0.1, 0.5, 0.9, 0.99):
        yield Check("Ciw", f"Its {share * 100:g}th percentile", ours.quantile(share), theirs.quantile(share))


@cache
def checks():
    cases = mm1, md1, mmc, mg1, mm1k, sharing, priorities, background, rayleigh, network
    return [check for case in cases for check in case()]


if __name__ == "__main__":
    print("| Case | Measure | Reference | vecsim | Margin |\n|---|---|--:|--:|--:|")
    print(*(check.row() for check in checks()), sep="\n")
