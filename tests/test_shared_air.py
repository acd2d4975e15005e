"""Sub-channels, NOMA, contention, held rates, rates from a plug-in, and gains that move."""

from math import log2

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

import vecsim
from vecsim import Part, Policy
from worlds import deciding, exactly, only_task, prefer, run

# A sender of 1 W arrives with 1e-4 / d² W, over noise of 1e-13 W.
AIR = {
    "radio": {
        **{"rate": None, "bandwidth": "1 MHz", "power": "1 W", "noise": "1e-13 W"},
        "path_loss": {"model": "power-law", "gain": "-40 dB", "exponent": 2},
    },
    "tasks.job.output": None,
}


URBAN = {**AIR["radio"], "frequency": "5.9 GHz", "path_loss": {"model": "3gpp-urban"}}


def heard_w(distance_m):
    return 1e-4 / distance_m**2


def mbps(distance_m, interference_w=0.0):
    return log2(1 + heard_w(distance_m) / (1e-13 + interference_w))


def on_a_line(*places_m):
    return {"points": [[f"{each} m", "0 m"] for each in places_m]}


def uplinks_s(cars_m, stations_m, changes, policy="nearest"):
    places = {"nodes.car.position": on_a_line(*cars_m), "nodes.edge.position": on_a_line(*stations_m)}
    return run(policy, AIR | places | changes).tasks["uplink_s"].tolist()


class Assigned(Policy):
    """The first four users take a/0, a/1, b/1 and b/0, and the fifth stays."""

    def decide(self, task, servers):
        station, subchannel = [(1, 0), (1, 1), (2, 1), (2, 0), (0, None)][task.id]
        return Part(servers[station], subchannel=subchannel)


@pytest.mark.parametrize(
    ("interference", "latencies_s"),
    [
        ("held", [0.151351, 0.164500, 0.156251, 0.195883, 1]),
        (True, [0.151351, 0.158852, 0.156251, 0.161947, 1]),
    ],
)
def test_subchannels_give_the_reference_latencies(interference, latencies_s):
    results = vecsim.run("subchannels", policies=[Assigned], overrides={"radio.interference": interference})
    assert results.tasks["latency_s"].tolist() == pytest.approx(latencies_s, abs=1e-6)


def test_joint_search_finds_the_best_assignment_of_subchannels():
    tasks = vecsim.run("subchannels", policies=["joint-search"]).tasks
    assert tasks["latency_s"].sum() == pytest.approx(1.667985, abs=1e-6)
    assert tasks["server"].tolist() == ["a", "a", "b", "b", "user-5"]


def test_a_decision_that_names_no_subchannel_gets_the_least_used():
    alone_s = 2 / log2(1 + heard_w(100) / 0.5e-13)
    assert uplinks_s([100] * 3, [0], {"radio.subchannels": 2}) == exactly([2 * alone_s, alone_s, 2 * alone_s])


def test_a_subchannel_must_exist():
    with pytest.raises(vecsim.PolicyError, match="from 0, not 2: edge has 2"):
        run(deciding(lambda task, servers: Part(servers[1], subchannel=2)), AIR | {"radio.subchannels": 2})


def test_noma_rates_add_up_to_the_capacity_of_the_cell():
    rates_mbps = 1 / np.array(
        uplinks_s([50, 200, 100], [0], {"radio.channel": "noma", "radio.interference": "held"})
    )
    assert rates_mbps.sum() == exactly(log2(1 + sum(map(heard_w, [50, 100, 200])) / 1e-13))
    assert rates_mbps == exactly([mbps(50, heard_w(100) + heard_w(200)), mbps(200), mbps(100, heard_w(200))])


def test_a_noma_upload_speeds_up_when_a_weaker_one_ends():
    weak_s = 1 / mbps(200)
    strong_s = weak_s + (1 - weak_s * mbps(50, heard_w(200))) / mbps(50)
    assert uplinks_s([50, 200], [0], {"radio.channel": "noma"}) == exactly([strong_s, weak_s])


CONTENDED = {"radio.channel": "contended"}  # senders are heard up to 5.6 km, and are noise up to 100 km


def test_saturated_neighbours_carry_one_links_rate_between_them():
    assert uplinks_s([0, 300, 600], [10, 310, 610], CONTENDED) == exactly([3 / mbps(10)] * 3)


def test_a_sender_too_weak_to_be_heard_is_noise_until_the_cut_off():
    assert uplinks_s([0, 20_000], [10, 19_990], CONTENDED) == exactly([1 / mbps(10, heard_w(19_990))] * 2)
    assert uplinks_s([0, 101_000], [10, 100_990], CONTENDED) == exactly([1 / mbps(10)] * 2)
    assert uplinks_s([0, 20_000], [10, 19_990], CONTENDED | {"radio.sensing": "-100 dBm"}) == exactly(
        [2 / mbps(10)] * 2
    )


def test_a_sender_that_only_the_receiver_hears_takes_turns_too():
    assert uplinks_s([0, 8000], [4000], CONTENDED) == exactly([2 / mbps(4000)] * 2)


def test_far_groups_are_kept_apart_however_many_there_are():
    cars_m = [group * 150_000 + offset for group in range(-15, 15) for offset in (-50, 50)]
    changes = CONTENDED | {"nodes.edge.range": "20 m"}
    assert uplinks_s(cars_m, [each + 10 for each in cars_m], changes) == exactly([2 / mbps(10)] * 60)


def test_a_sidelink_and_a_cell_exist_side_by_side():
    cell = {
        "kind": "bs",
        "cpu": "4 GHz",
        "position": ["1000 m", "0 m"],
        "channel": "shared",
        "bandwidth": "2 MHz",
    }
    in_cell_s = 2 / (2 * log2(1 + heard_w(100) / 2e-13))
    found = uplinks_s([0, 300, 900, 1100], [10, 310], CONTENDED | {"nodes.mast": cell})
    assert found == exactly([2 / mbps(10)] * 2 + [in_cell_s] * 2)


def test_only_stations_on_one_frequency_interfere():
    other = {"kind": "bs", "cpu": "4 GHz", "position": ["100 m", "0 m"]}
    changes = {"radio.interference": True, "nodes.other": other}
    assert uplinks_s([10, 90], [0], changes) == exactly([1 / mbps(10, heard_w(90))] * 2)
    assert uplinks_s([10, 90], [0], changes | {"nodes.other.frequency": "2 GHz"}) == exactly(
        [1 / mbps(10)] * 2
    )


def test_buildings_keep_senders_on_other_streets_from_being_heard():
    changes = {
        "radio": {**URBAN, "power": "23 dBm", "noise": "-70 dBm"},
        "radio.path_loss.buildings": True,
        "roads": {"model": "grid", "blocks": [2, 2], "block": "200 m", "speed": "1 m/s"},
        "nodes.edge.kind": "pcrsu",
        "tasks.job.output": None,
        "radio.max_efficiency": 1,
        **CONTENDED,
    }

    def uplinks(*second):
        points = {"points": [["100 m", "0 m"], [f"{each} m" for each in second]]}
        return run("nearest", changes | {"nodes.car.position": points, "nodes.edge.position": points}).tasks[
            "uplink_s"
        ]

    assert uplinks(300, 0).tolist() == exactly([2, 2])
    assert uplinks(100, 200).tolist() == exactly([1, 1])


def test_the_3gpp_models_cap_the_spectral_efficiency():
    near = AIR | {"radio": URBAN}
    assert only_task(prefer("edge"), near).uplink_s == exactly(1 / 7.41)
    assert only_task(prefer("edge"), near | {"radio.max_efficiency": "inf"}).uplink_s < 1 / 15
    assert only_task(prefer("edge"), AIR | {"radio.max_efficiency": 2}).uplink_s == exactly(0.5)


MODES = [
    {},
    {"radio.channel": "shared"},
    {"radio.channel": "reserved"},
    CONTENDED,
    {"radio.interference": True},
]


@pytest.mark.parametrize(
    "fading", [{}, {"radio.fading": {"model": "rician", "k_factor": "60 dB", "coherence": "1 ms"}}]
)
@pytest.mark.parametrize("mode", MODES)
def test_a_long_transfer_follows_its_gain(mode, fading):
    """A car drives towards the RSU while it uploads, and on past it while it downloads."""
    changes = {
        "radio": {**AIR["radio"], "noise": "1e-9 W"},
        "nodes.car.mobility": {"model": "line", "velocity": ["30 m/s", "0 m/s"]},
        "nodes.edge.position": ["300 m", "20 m"],
        "nodes.edge.cpu": "inf",
        "tasks.job": {"input": "20 Mbit", "output": "30 Mbit"},
    }

    def time_s(mbit):
        def rate(at_s):
            return log2(1 + 1e5 / ((300 - 30 * at_s) ** 2 + 400))

        return brentq(lambda end_s: quad(rate, 0, end_s)[0] - mbit, 0, 30)

    task = only_task(prefer("edge"), changes | mode | fading)
    assert (task.sent_s, task.ended_s) == pytest.approx((time_s(20), time_s(50)), rel=0.01)


def test_a_lost_upload_pays_for_all_the_bits_that_it_sent():
    changes = {
        "radio.max_efficiency": 1,
        "nodes.car.mobility": {"model": "line", "velocity": ["1 m/s", "0 m/s"]},
        "nodes.edge": {"present": [["0 s", "0.75 s"]], "energy_per_bit": "1 uJ"},
    }
    assert only_task(prefer("edge"), AIR | changes).energy_j == exactly(0.75)


RATES = """
import vecsim

class Mine(vecsim.Rates):
    def on_slot(self, number):
        self.published["slot"] = self.slot = number

    def rates(self, transfers):
        return RESULT
"""


@pytest.fixture
def own_rates(tmp_path):
    def changes(result):
        (file := tmp_path / "mine.py").write_text(RATES.replace("RESULT", result))
        return AIR | {"radio.rates": {"use": str(file)}, "slot": "1 s", "nodes.car.count": 2}

    return changes


def test_a_plug_in_is_asked_when_transfers_change_and_in_each_slot(own_rates):
    # Nothing moves in the first slot. Then they share 1 Mbit/s, and 2 Mbit/s from 2 s on.
    changes = own_rates("[self.slot * 1e6 / len(transfers)] * len(transfers)")
    sizes = {"tasks.job.input": {"first": "1 Mbit", "step": "0.5 Mbit"}}
    assert run("nearest", changes | sizes).tasks["uplink_s"].tolist() == exactly([2.5, 2.75])


def test_policies_read_what_a_plug_in_publishes_and_see_its_rates(own_rates):
    class Reading(Policy):
        def decide(self, task, servers):
            self.log("seen", self.published["slot"] + servers[1].rate_bps)
            return servers[0]

    changes = own_rates("[each.gain * 1e7 for each in transfers]") | {"reveal": ["rate"], "duration": "2 s"}
    assert run(Reading, changes).log["value"].tolist() == exactly([1000, 1000, 1001, 1001])


@pytest.mark.parametrize(
    ("result", "message"),
    [("[]", "for each of 1 transfers"), ("[-1]", "0 or more"), ("1 / 0", "mine.py, line")],
)
def test_a_plug_ins_fault_is_named(own_rates, result, message):
    with pytest.raises(vecsim.InputError, match=f"(?s)radio.rates: .*{message}"):
        run("nearest", own_rates(result))


def test_zero_forcing_leaves_each_user_the_diversity_of_two_antennas():
    """With 4 antennas and 3 users, the SNR is its mean gain times a Gamma(2) variable."""

    class Watching(vecsim.CentralPolicy):
        def decide_batch(self, requests):
            return [servers[0] for _, servers in requests]

        def on_slot(self, number):
            self.log("snr", self.published["snr_per_watt"]["middle"])

    quiet = {f"tasks.{name}.every": "1 s" for name in ("first", "second", "third")}
    changes = quiet | {"duration": "4 s", "radio.rates.correlation": 0}
    snrs = vecsim.run("bit-queues", policies=[Watching], runs=1, overrides=changes).log["value"]
    assert (snrs.mean(), snrs.var()) == pytest.approx((2, 2), rel=0.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"radio.channel": "noma"}, '"noma" needs a bandwidth'),
        ({"nodes.edge.subchannels": 2}, "nodes.edge.subchannels: cannot divide"),
        (AIR | {"radio.subchannels": 10**6}, "radio.subchannels: "),
        (AIR | {"radio.interference": "hold"}, 'true, false or "held"'),
        (AIR | {"radio.sensing": "-80 dBm"}, "radio.sensing: has no effect"),
        (AIR | {"nodes.edge.frequency": "2 GHz"}, "nodes.edge.frequency: has no effect"),
        (AIR | {"nodes.car.channel": "shared"}, "nodes.car.channel: has no effect here"),
        (
            AIR | CONTENDED | {"nodes.wide": {"kind": "cdv", "cpu": "1 GHz", "bandwidth": "2 MHz"}},
            "shares its frequency with 'edge'",
        ),
    ],
)
def test_a_plan_that_cannot_be_is_refused(changes, message):
    with pytest.raises(vecsim.InputError, match=message):
        run("nearest", changes)


def fluid_uplinks_s(cars_m, stations_m, mbits, channel):
    """Every rate worked out afresh from all pairs, whenever an upload ends."""
    left, ended_s, now = dict(enumerate(mbits)), {}, 0.0
    aim = [min(stations_m, key=lambda station: abs(station - car)) for car in cars_m]

    def takes_turns(one, other):
        if channel == "contended":
            return any(heard_w(abs(end - cars_m[other])) >= 10**-11.5 for end in (cars_m[one], aim[one]))
        return channel == "shared" and aim[one] == aim[other]

    def noise_w(one, other):
        watts, own_w = (heard_w(abs(cars_m[each] - aim[one])) for each in (other, one))
        is_cancelled = channel == "noma" and aim[one] == aim[other] and watts > own_w
        is_ignored = watts < (1e-14 if channel == "contended" else 1e-16)
        return 0.0 if is_cancelled or is_ignored or takes_turns(one, other) else watts

    while left:
        others = {one: [other for other in left if other != one] for one in left}
        share = {one: 1 / (1 + sum(takes_turns(one, other) for other in others[one])) for one in left}
        noises_w = {one: sum(share[other] * noise_w(one, other) for other in others[one]) for one in left}
        rates = {one: share[one] * mbps(abs(cars_m[one] - aim[one]), noises_w[one]) for one in left}
        first = min(left, key=lambda one: left[one] / rates[one])
        step_s = left.pop(first) / rates[first]
        ended_s[first] = now = now + step_s
        left = {one: bits - step_s * rates[one] for one, bits in left.items()}
    return [ended_s[one] for one in range(len(cars_m))]


@pytest.mark.parametrize("channel", ["own", "shared", "noma", "contended"])
def test_a_crowd_agrees_with_a_calculation_over_all_pairs(channel):
    rng = np.random.default_rng(1)
    stations_m = np.cumsum(rng.choice([3000, 9000, 400_000], 20, p=[0.4, 0.4, 0.2])).tolist()
    cars_m = (rng.choice(stations_m, 40) + rng.permutation(900)[:40] + 10).tolist()
    changes = {"radio.channel": channel, "radio.interference": True, "nodes.edge.range": "1 km"}
    sizes = {"tasks.job.input": {"first": "1 Mbit", "step": "0.1 Mbit"}}
    expected = fluid_uplinks_s(cars_m, stations_m, 1 + 0.1 * np.arange(40), channel)
    assert uplinks_s(cars_m, stations_m, changes | sizes) == pytest.approx(expected, rel=1e-8)
