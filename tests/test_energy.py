"""Each form of energy, batteries, and the settings that a decision may make, against hand calculations."""

from math import log2

import numpy as np
import pytest

import vecsim
from vecsim import Decline, Part
from worlds import check_invariants, deciding, exactly, only_task, prefer, run

SENDING = {"radio": {"power": "2 W", "transmit_energy": True}}
SHANNON = {
    "rate": None,
    "bandwidth": "1 MHz",
    "power": "3 W",
    "noise": "0.2 W",
    "path_loss": {"model": "none"},
}
EVERY_FORM = {
    **SENDING,
    "nodes.car.idle_power": "0.1 W",
    "nodes.edge": {"capacitance": 1e-28, "energy_per_cycle": "1 nJ", "energy_per_bit": "0.5 uJ"},
}


@pytest.mark.parametrize(
    ("place", "changes", "energy_j"),
    [
        ("car", {"nodes.car.capacitance": 1e-27}, 4e9 * 1e-27 * 1e18),
        ("edge", SENDING, 2 * 1),
        ("edge", {"nodes.car.idle_power": "0.1 W"}, 0.1 * 1.5),
        ("edge", EVERY_FORM, 2 + 0.15 + 0.5 + 6.4 + 4),
        ("edge", {**EVERY_FORM, "cost.energy_of": "vehicle"}, 2 + 0.15 + 0.5),
    ],
)
def test_each_form_of_energy_and_its_estimate(place, changes, energy_j):
    estimates = []

    class Oracle(prefer(place)):
        oracle = True

        def decide(self, task, servers):
            estimates.append((chosen := super().decide(task, servers)).estimate().energy_j)
            return chosen

    assert [only_task(Oracle, changes).energy_j, *estimates] == exactly([energy_j] * 2)


def test_transmit_energy_is_for_the_time_really_on_the_air():
    shared = {**SENDING, "radio.channel": "shared", "nodes.car.count": 2}
    assert run(prefer("edge"), shared).tasks["energy_j"].tolist() == exactly([4, 4])
    queued = {**SENDING, "tasks.job.every": "0.5 s"}
    assert run(prefer("edge"), queued).tasks["energy_j"].tolist() == exactly([2, 2])


def test_a_lower_clock_is_slower_and_cheaper():
    results = run(
        deciding(lambda task, servers: Part(servers[0], cpu_hz=5e8)), {"nodes.car.capacitance": 1e-27}
    )
    assert results.parts.loc[0, ["clock_hz", "latency_s", "energy_j"]].tolist() == exactly([5e8, 8, 1])


def test_a_lower_power_slows_the_upload_alone():
    policy = deciding(lambda task, servers: Part(servers[1], power_w=0.6))
    task = only_task(policy, {"radio": {**SHANNON, "transmit_energy": True}})
    assert (task.uplink_s, task.downlink_s, task.energy_j) == exactly((1 / 2, 0.5 / 4, 0.6 / 2))


def test_shares_of_a_reserved_band():
    free = []
    policy = deciding(
        lambda task, servers: free.append(servers[-1].free_band) or Part(servers[-1], band_share=0.5)
    )
    changes = {"radio": {**SHANNON, "channel": "reserved"}, "nodes.car.count": 3, "duration": "2 s"}
    tasks = run(policy, changes).tasks
    assert tasks["server"].tolist() == ["edge", "edge", "car-3"] * 2
    assert tasks["uplink_s"][0] == exactly(1 / (0.5 * log2(1 + 30)))
    assert free[:2] == [1, 0.5]


@pytest.mark.parametrize(
    ("setting", "changes", "message"),
    [
        (lambda s: Part(s[0], cpu_hz=2e9), {}, "at most the speed of car"),
        (lambda s: Part(s[0], cpu_hz=1e8), {"nodes.car.scheduler": "shared"}, "one clock"),
        (lambda s: Part(s[1], power_w=4), {"radio": SHANNON}, "at most the power of car"),
        (lambda s: Part(s[1], power_w=1), {}, "rate is fixed"),
        (lambda s: Part(s[1], band_share=0.5), {}, 'needs channel = "reserved"'),
        (
            lambda s: Part(s[1], band_share=0.6),
            {"radio.channel": "reserved", "nodes.car.count": 2},
            "free at edge, 0.4",
        ),
    ],
)
def test_a_setting_past_its_limit_is_an_error(setting, changes, message):
    with pytest.raises(vecsim.PolicyError, match=message):
        run(deciding(lambda task, servers: setting(servers)), changes)


def test_a_battery_pays_harvests_and_runs_out():
    charges = []
    policy = deciding(lambda task, servers: charges.append(servers[0].battery_j) or servers[0])
    battery = {"capacity": "6 J", "harvest": "1 J", "every": "1 s"}
    tasks = run(
        policy, {"duration": "4 s", "nodes.car": {"energy_per_cycle": "1 nJ", "battery": battery}}
    ).tasks
    assert charges == exactly([6, 3, 4, 1])
    assert tasks["reason"].fillna("").tolist() == ["", "battery_empty", "", "battery_empty"]


def test_a_battery_that_empties_while_waiting_fails_the_task_and_stays_at_zero():
    car = {"idle_power": "1 W", "battery": {"capacity": "3 J"}}
    results = run(prefer("edge"), {**SENDING, "duration": "9 s", "tasks.job.every": "9 s", "nodes.car": car})
    assert results.tasks.loc[0, ["reason", "energy_j"]].tolist() == ["battery_empty", 3]
    assert results.node_state.query("node == 'car'")["battery_j"].min() == 0


def test_shipped_policies_keep_within_the_battery():
    car = {"energy_per_cycle": "1 nJ", "battery": {"capacity": "3 J"}}
    assert set(run(["random", "ucb", "optimal"], {"duration": "9 s", "nodes.car": car}).tasks["server"]) == {
        "edge"
    }


def test_reveal_shows_the_gain_and_the_time_in_range():
    seen = []
    policy = deciding(lambda task, s: seen.append((s[1].gain, s[1].snr, s[1].time_in_range_s)) or Decline())
    points = [["0 s", "10 m", "0 m"], ["5 s", "60 m", "0 m"], ["9 s", "140 m", "0 m"]]
    changes = {
        "radio": {
            **SHANNON,
            "noise": "1e-6 W",
            "path_loss": {"model": "power-law", "gain": "0 dB", "exponent": 2},
        },
        "reveal": ["gain", "time_in_range"],
        "nodes.car.mobility": {"model": "waypoints", "points": points},
        "nodes.edge.range": "100 m",
    }
    run(policy, changes)
    run(policy, {**changes, "nodes.edge.present": [["0 s", "6 s"]]})
    assert np.ravel(seen) == exactly([0.01, 3e4, 7, 0.01, 3e4, 6])


def test_lodco_keeps_its_battery_in_bounds_and_beats_the_greedy_rule():
    results = vecsim.run("lodco", runs=1, overrides={"duration": "12 s", "warmup": "6 s"})
    check_invariants(results)
    charge = results.node_state.query("node == 'device'")["battery_j"]
    assert 0 <= charge.min() < charge.max() <= 0.018
    assert "battery_empty" not in set(
        results.tasks["reason"]
    )  # its theorem: it never asks for more than there is
    lodco, greedy = results.summary()["cost"]
    assert lodco < greedy
