"""Shared bands, interference and the 3GPP models, against hand calculations and reference values."""

from math import log2

import numpy as np
import pytest

from vecsim.formulas import propagation
from worlds import deciding, exactly, only_task, prefer, run

SHANNON = {"rate": None, "bandwidth": "1 MHz", "power": "1 W", "noise": "1e-9 W"}
SQUARE_LAW = {**SHANNON, "path_loss": {"model": "power-law", "gain": "0 dB", "exponent": 2}}


def test_two_equal_transfers_on_a_shared_channel_take_twice_as_long():
    tasks = run(
        prefer("edge"), {"radio.channel": "shared", "nodes.car.count": 2, "nodes.edge.cores": 2}
    ).tasks
    assert tasks[["uplink_s", "downlink_s"]].to_numpy().tolist() == [[2, 1], [2, 1]]


def test_a_shared_band_speeds_up_as_transfers_end():
    sizes = {"first": "1 Mbit", "step": "2 Mbit"}
    changes = {"radio.channel": "shared", "nodes.car.count": 2, "tasks.job": {"input": sizes, "output": None}}
    assert run(prefer("edge"), changes).tasks["uplink_s"].tolist() == exactly([2, 4])


def two_cells(**radio):
    """Two cars, each 10 m from its own RSU and 90 m from the other's."""
    changes = {
        "radio": {**SQUARE_LAW, "interference": True, **radio},
        "tasks.job": {"input": {"first": "1 Mbit", "step": "1 Mbit"}, "output": None},
        "nodes.car": {"count": 2, "position": {"points": [["10 m", "0 m"], ["90 m", "0 m"]]}},
        "nodes.edge.position": {"points": [["0 m", "0 m"], ["100 m", "0 m"]]},
    }
    return run("nearest", changes).tasks["uplink_s"].tolist()


@pytest.mark.parametrize("channel", ["own", "shared"])
def test_interference_lasts_while_both_send(channel):
    together, alone = log2(1 + 1e-2 / (1e-9 + 1 / 8100)), log2(1 + 1e7)
    assert two_cells(channel=channel) == exactly([1 / together, 1 / together + 1 / alone])
    assert two_cells(channel=channel, reuse=2) == exactly([1 / alone, 2 / alone])


def test_noise_density_and_a_stations_own_bandwidth():
    radio = {**SQUARE_LAW, "noise": None, "noise_density": "-120 dBm/Hz"}
    task = only_task(prefer("edge"), {"radio": radio, "nodes.edge.bandwidth": "4 MHz"})
    assert task.uplink_s == exactly(1 / (4 * log2(1 + 1 / 4e-9)))


# From ns-3's test suite for these models, at 5 GHz.
REFERENCE_LOSS_DB = {
    ("3gpp-urban", "cdv", "los"): {10: 68.1913, 100: 84.8913, 1000: 101.5913},
    ("3gpp-urban", "cdv", "nlos"): {10: 80.0605, 100: 110.0605, 1000: 140.0605},
    ("3gpp-highway", "cdv", "los"): {10: 66.3794, 100: 86.3794, 1000: 106.3794},
    ("3gpp-highway", "cdv", "nlos"): {10: 80.0605, 100: 110.0605, 1000: 140.0605},
    ("3gpp-urban", "bs", "los"): {10: 72.9380, 100: 86.2362, 1000: 109.7252, 5000: 137.6794},
    ("3gpp-urban", "bs", "nlos"): {10: 82.5131, 100: 106.1356, 1000: 144.7641, 5000: 172.0753},
    ("3gpp-highway", "bs", "los"): {10: 77.3784, 100: 87.2965, 1000: 108.5577},
    ("3gpp-highway", "bs", "nlos"): {10: 77.3784, 100: 95.7718, 1000: 133.5223, 5000: 160.5169},
    ("3gpp-urban", "rsu", "los"): {10: 69.8591, 100: 88.4122, 1000: 119.3114, 5000: 147.2696},
    ("3gpp-urban", "rsu", "nlos"): {10: 76.7563, 100: 107.9432, 1000: 143.1886, 5000: 167.8617},
}


def losses_db(path_loss, changes):
    """Of every link that the policy is offered, from the rates that it sees."""
    rates = []
    policy = deciding(lambda task, servers: rates.extend(each.rate_bps for each in servers[1:]) or servers[0])
    radio = {
        **SHANNON,
        "noise": "1e-21 W",
        "frequency": "5 GHz",
        "path_loss": path_loss,
        "max_efficiency": "inf",
    }
    run(policy, {"radio": radio, "reveal": ["rate"], "regret": False, **changes})
    return 210 - 10 * np.log10(2 ** (np.array(rates) / 1e6) - 1)


@pytest.mark.parametrize(("model", "kind", "state"), REFERENCE_LOSS_DB)
def test_path_loss_matches_the_reference(model, kind, state):
    expected = REFERENCE_LOSS_DB[model, kind, state]
    changes = {
        "nodes.car.height": "1.6 m" if kind == "cdv" else "1.5 m",
        "nodes.edge": {"kind": kind, "position": {"points": [[f"{metres} m", "0 m"] for metres in expected]}},
    }
    losses = losses_db({"model": model, "state": state, "shadowing": False}, changes)
    assert losses == pytest.approx(list(expected.values()), abs=1e-3)


def test_line_of_sight_probabilities():
    d2 = np.array([10, 100, 500])
    assert propagation.v2v_los_probability(d2, False) == pytest.approx([0.9369, 0.3358, 0.0035], abs=1e-4)
    assert propagation.v2v_los_probability(d2, True) == pytest.approx([0.9995, 0.8403, 0.5150], abs=1e-4)
    assert propagation.mast_los_probability(d2, True) == pytest.approx([1, 0.3477, 0.0363], abs=1e-4)
    assert propagation.mast_los_probability(d2, False) == pytest.approx([1, 0.2310, 0.0360], abs=1e-4)


def test_the_rural_model_beyond_its_breakpoint_and_its_line_of_sight():
    assert propagation.rural_loss(10_000, 5, 35, 1.5, False) == pytest.approx(140.3896, abs=1e-3)
    assert propagation.rural_los_probability(np.array([5, 1010])) == pytest.approx([1, np.exp(-1)])


def many_links(kind):
    return {"nodes.car.count": 60, "nodes.edge": {"kind": kind, "count": 50, "position": ["100 m", "0 m"]}}


def test_states_are_drawn_with_their_probability_and_a_truck_blocks_more():
    losses = losses_db({"model": "3gpp-urban", "shadowing": False, "trucks": 0.25}, many_links("cdv"))
    shares = [np.isclose(losses, 84.8913 + blockage, atol=1e-3).mean() for blockage in (0, 5, 9)]
    assert shares == pytest.approx([0.3358, 0.6642 * 0.75, 0.6642 * 0.25], abs=0.025)


@pytest.mark.parametrize(
    ("kind", "state", "sigma_db"), [("cdv", "los", 3), ("bs", "nlos", 6), ("rsu", "nlos", 7.82)]
)
def test_shadowing_has_its_deviation(kind, state, sigma_db):
    assert losses_db({"model": "3gpp-urban", "state": state}, many_links(kind)).std() == pytest.approx(
        sigma_db, rel=0.04
    )


def test_shadowing_decorrelates_with_distance():
    drive = {"model": "line", "velocity": ["10 m/s", "0 m/s"]}  # one decorrelation distance a second
    start = [{"uniform": ["0 m", "20 m"]}, "900 m"]
    changes = {
        "duration": "4 s",
        "nodes.car": {"count": 2000, "mobility": drive, "position": start},
        "nodes.edge.kind": "cdv",
    }
    by_second = losses_db({"model": "3gpp-urban", "state": "los"}, changes).reshape(4, -1)
    assert np.corrcoef(by_second)[0] == pytest.approx([1, 0.5, 0, 0], abs=0.07)


def test_buildings_stand_between_streets():
    changes = {
        "roads": {"model": "grid", "blocks": [2, 2], "block": "60 m", "speed": "1 m/s"},
        "nodes.edge": {"kind": "cdv", "position": {"points": [["10 m", "0 m"], ["60 m", "80 m"]]}},
    }
    losses = losses_db({"model": "3gpp-urban", "shadowing": False, "buildings": True}, changes)
    assert losses[0] < 75
    assert losses[1] == pytest.approx(110.0605, abs=1e-3)
