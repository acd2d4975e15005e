"""`evaluate` gives the cost that a joint decision then has, from what the policy may know."""

from math import inf, log2

import pandas as pd
import pytest

import vecsim
from vecsim import Buffered, CentralPolicy, Controls, Decline, Part
from worlds import exactly, run

STILL = {
    "duration": "200 s",
    "decision_interval": "100 s",
    "reveal": ["rate", "cpu"],
    "retries": 0,
    "cost": {"energy_weight": 0.5, "payment_weight": 0.01},
    "radio": {
        **{"bandwidth": "2 MHz", "power": "0.2 W", "noise": "1e-13 W"},
        "path_loss": {"model": "power-law", "gain": "-40 dB", "exponent": 2.7},
    },
    "tasks": {
        "job": {
            **{"from": "car", "every": "50 s", "output": "0.2 Mbit", "cycles_per_bit": 500},
            "input": {"uniform": ["0.2 Mbit", "1 Mbit"]},
        }
    },
    "nodes": {
        "car": {
            **{"kind": "vehicle", "count": 4, "cpu": "1 GHz", "capacitance": 1e-27, "idle_power": "0.1 W"},
            "position": [{"uniform": ["0 m", "200 m"]}, "20 m"],
        },
        "edge": {
            **{"kind": "rsu", "count": 2, "cpu": {"uniform": ["3 GHz", "6 GHz"]}, "capacitance": 1e-29},
            "position": [{"first": "50 m", "step": "100 m"}, "0 m"],
        },
    },
}
WIRED = {
    "nodes.cloud": {"kind": "cloud", "cpu": "20 GHz", "backhaul": "30 ms"},
    "backhaul.wan": {"between": ["edge", "cloud"], "rate": "2 Mbit/s", "delay": "10 ms"},
}
RESERVED = {"radio.channel": "reserved", "nodes.edge.scheduler": "reserved"}
WORLDS = {
    "queues": {},
    "cores": {"nodes.edge.cores": 2},
    "processor sharing": {"nodes.edge.scheduler": "shared"},
    "deadline order": {
        "nodes.edge.scheduler": "deadline",
        "tasks.job.deadline": {"uniform": ["60 s", "90 s"]},
    },
    "reserved": RESERVED,
    "prices": RESERVED | {"nodes.edge.price": {"per_mbit": 1, "per_ghz": 2}, "tasks.job.budget": 3},
    "a shared band": {"radio.channel": "shared"},
    "interference": {"radio.interference": True},
    "turns and interference": {"radio.interference": True, "radio.channel": "shared"},
    "a fade for each round": {"radio.fading": {"model": "rician", "k_factor": "9 dB", "coherence": "100 s"}},
    "a fade for each task": {"radio.fading": {"model": "rician", "k_factor": "9 dB", "coherence": "task"}},
    "NOMA": {"radio.channel": "noma", "radio.interference": True},
    "contention": {"radio.channel": "contended", "radio.sensing": "-70 dBm"},
    "held sub-channels": {"radio.subchannels": 3, "radio.interference": "held", "radio.channel": "shared"},
    "wires": WIRED,
    "drops": {"tasks.job.deadline": "0.25 s", "tasks.job.drop": True, "cost.failure": 3},
    "full queues": {"nodes.edge.queue_limit": 1, "cost.failure": 3},
}


class Guessing(CentralPolicy):
    """Decides at random, and logs what it expects."""

    def decide_batch(self, requests):
        decisions = [
            Controls(
                each.servers[self.rng.integers(len(each.servers))], *self.rng.uniform(0.3, 1, 5)
            ).decision(each)
            for each in requests
        ]
        self.foresee(requests, decisions)
        return decisions

    def foresee(self, requests, decisions):
        estimates = self.estimates(requests, decisions)
        assert self.evaluate(requests, decisions) == exactly(sum(each.cost for each in estimates))
        for (task, _), estimate in zip(requests, estimates, strict=True):
            self.log("cost", estimate.cost, task.id)


def expected_and_real(changes, policy=Guessing):
    results = run(policy, changes, STILL, runs=2)
    expected = results.log.set_index(["run", "step"])["value"].sort_index()
    return expected, results.tasks.set_index(["run", "task"]).loc[expected.index]


@pytest.mark.parametrize("world", WORLDS)
def test_it_equals_the_simulated_cost(world):
    expected, real = expected_and_real(WORLDS[world])
    assert len(real) > 10
    assert expected.tolist() == exactly(real["cost"].tolist())


@pytest.mark.parametrize("world", ["queues", "cores", "processor sharing", "a shared band", "reserved"])
def test_it_allows_for_the_work_of_earlier_rounds(world):
    busy = {
        "duration": "0.85 s",
        "decision_interval": "0.2 s",
        "tasks.job.every": "0.2 s",
        "tasks.job.output": None,
    }
    expected, real = expected_and_real(WORLDS[world] | busy)
    last = (real["created_s"] == 0.8).to_numpy()  # no later round disturbs these
    assert (real.loc[~last, "ended_s"] > 0.8).any()
    assert expected[last].tolist() == exactly(real.loc[last, "cost"].tolist())


def test_it_leaves_the_world_as_it_was():
    class Silent(Guessing):
        def foresee(self, requests, decisions):
            pass

    busy = {"decision_interval": "0.2 s", "tasks.job.every": "0.2 s", "duration": "3 s"}
    tasks = run([Guessing, Silent], WIRED | WORLDS["prices"] | busy, STILL).tasks
    asked, silent = (
        rows.drop(columns="policy").reset_index(drop=True) for _, rows in tasks.groupby("policy")
    )
    pd.testing.assert_frame_equal(asked, silent, check_exact=True)


def evaluated(decide, changes=None):
    """The cost that it expects of decide(servers) for each task of the first round."""

    class Asking(CentralPolicy):
        def decide_batch(self, requests):
            self.log("cost", self.evaluate(requests, [decide(servers) for _, servers in requests]))
            return [servers[0] for _, servers in requests]

    return run(Asking, changes).log["value"][0]


def test_what_is_hidden_is_taken_at_its_mean():
    hidden = {
        "nodes.edge.cpu": {"choice": ["2 GHz", "6 GHz"]},
        "nodes.edge.backhaul": {"choice": ["0.2 s", "0.8 s"]},
        "nodes.edge.position": ["100 m", "0 m"],
        "radio.rate": None,
        "radio": {
            **{"bandwidth": "1 MHz", "power": "1 W", "noise": "1e-9 W"},
            "path_loss": {"model": "power-law", "gain": "-20 dB", "exponent": 2},
            "fading": {"model": "rayleigh", "coherence": "task"},
        },
    }
    assert evaluated(lambda servers: servers[1], hidden) == exactly(1.5 / log2(1001) + 0.5 + 1)


def test_a_queue_is_known_only_from_its_broadcast():
    class Asking(CentralPolicy):
        def decide_batch(self, requests):
            self.log("cost", self.evaluate(requests, [requests[0].servers[1]]))
            return [requests[0].servers[1]]

    # Each takes 1 s up and 4 s to compute. At 2 s, the first has 3 s left, of which 2 s remain on arrival.
    changes = {"duration": "3 s", "tasks.job.every": "2 s", "nodes.edge.cpu": "1 GHz", "reveal": ["cpu"]}
    assert run(Asking, changes).log["value"].tolist() == exactly([5.5, 7.5])
    assert run(Asking, changes | {"radio.broadcast_interval": "9 s"}).log["value"].tolist() == exactly(
        [5.5, 5.5]
    )


def test_a_decision_over_a_limit_costs_infinitely_much():
    two = {"nodes.car.count": 2, "nodes.edge.scheduler": "reserved"}
    assert evaluated(lambda servers: Part(servers[1], cpu_hz=2e9), two) == exactly(2 * 3.5)
    assert evaluated(lambda servers: Part(servers[1], cpu_hz=2.1e9), two) == inf


def test_a_declined_task_costs_its_penalty():
    assert evaluated(lambda servers: Decline()) == exactly(2 * 4)


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda servers: "edge", "must return one of the servers"),
        (lambda servers: Part(servers[1], band_share=0.5), 'needs channel = "reserved"'),
        (lambda servers: Buffered(servers[1]), "cannot take Buffered"),
    ],
)
def test_a_malformed_decision_is_an_error(decide, message):
    with pytest.raises(vecsim.PolicyError, match=message):
        evaluated(decide)


def test_it_takes_only_the_requests_of_this_round():
    class Late(CentralPolicy):
        first = None

        def decide_batch(self, requests):
            self.first = self.first or requests
            self.evaluate(self.first, [self.first[0].servers[0]])
            return [requests[0].servers[0]]

    with pytest.raises(vecsim.PolicyError, match=r"1 s.*has just been given"):
        run(Late, {"duration": "2 s"})
