"""Clocks, powers and shares of a band that are set under way, and buffers of bits."""

from math import log2

import numpy as np
import pytest

import vecsim
from vecsim import Buffered, CentralPolicy, Part, Policy
from worlds import exactly, run

# The SNR is 15 at the full 1 W, so the uplink takes 1 Mbit/s. At 0.2 W it takes half of that.
RADIO = {
    "radio.rate": None,
    "radio": {
        **{"bandwidth": "0.25 MHz", "power": "1 W", "noise": f"{1e-8 / 15} W", "min_snr": "-20 dB"},
        "path_loss": {"model": "power-law", "gain": "-40 dB", "exponent": 2},
    },
    "nodes.edge.position": ["100 m", "0 m"],
    "nodes.car.capacitance": 1e-27,
    "tasks.job.output": None,
    "tasks.job.every": "100 s",
    "duration": "50 s",
}


def steering(decide, *steps):
    """Each step is a time, a node, an action and its value."""

    class Steering(CentralPolicy):
        def decide_batch(self, requests):
            return [decide(servers) for _, servers in requests]

        def control(self, env, world):
            for time_s, node, action, value in steps:
                if time_s > env.now:
                    yield env.timeout(time_s - env.now)
                getattr(world.nodes[node], f"set_{action}")(value)
            yield env.timeout(0)

    return Steering


def local(servers):
    return servers[0]


def sent(servers):
    return servers[-1]


def buffered(servers):
    return Buffered(servers[-1])


def one_task(decide, *steps, **changes):
    [task] = run(steering(decide, *steps), RADIO | changes).tasks.itertuples()
    return task


@pytest.mark.parametrize("scheduler", ["fifo", "shared", "priority"])
def test_a_clock_acts_on_running_work_and_on_its_energy(scheduler):
    # 1 Gcycle at 1 GHz, a pause of 2 s, and 3 Gcycles at 0.5 GHz.
    task = one_task(
        local, (1, "car", "clock", 0), (3, "car", "clock", 5e8), **{"nodes.car.scheduler": scheduler}
    )
    assert (task.latency_s, task.energy_j) == exactly((1 + 2 + 6, 1 + 3 * 0.25))


def test_a_servers_clock_counts_only_while_the_work_runs():
    changes = {"reveal": ["cpu"], "nodes.edge.capacitance": 1e-28, "tasks.job.output": "1 Mbit"}
    task = one_task(sent, (1.5, "edge", "clock", 2e9), (3, "edge", "clock", 1e9), **changes)
    assert (task.latency_s, task.energy_j) == exactly((1 + 0.5 + 1 + 1, 1 + 2 * 1.6 + 2 * 0.4))


def test_a_clock_stays_under_a_speed_that_the_scenario_lowers():
    task = one_task(local, (0, "car", "clock", 5e8), **{"nodes.car.cpu_changes": [["2 s", 0.25], ["6 s", 1]]})
    assert (task.latency_s, task.energy_j) == exactly((2 + 4 + 4, 1 * 0.25 + 1 * 0.0625 + 2 * 0.25))


@pytest.mark.parametrize("radio", [{}, {"radio.channel": "shared"}, {"radio.interference": True}])
def test_a_power_acts_on_an_upload_and_on_its_energy(radio):
    # A quarter at 1 W, a pause of 1 s, and the rest at 0.2 W.
    task = one_task(sent, (0.25, "car", "power", 0), (1.25, "car", "power", 0.2), **radio)
    assert (task.uplink_s, task.energy_j) == exactly((0.25 + 1 + 1.5, 0.25 + 0.2 * 1.5))


def test_a_power_that_a_part_names_stays():
    task = one_task(lambda servers: Part(servers[-1], power_w=0.2), (0.5, "car", "power", 1))
    assert task.uplink_s == exactly(2)


def test_a_silent_vehicle_leaves_a_shared_band_to_the_others():
    changes = RADIO | {"radio.channel": "shared", "nodes.car.count": 2}
    tasks = run(steering(sent, (1, "car-1", "power", 0), (4, "car-1", "power", 1)), changes).tasks
    assert tasks["uplink_s"].tolist() == exactly([4.5, 1.5])


def test_setting_the_same_power_changes_nothing_under_fading():
    fading = {"radio.fading": {"model": "rayleigh", "coherence": "7 ms"}}
    assert one_task(sent, (0.5, "car", "power", 1), **fading).uplink_s == exactly(
        one_task(sent, **fading).uplink_s
    )


def band_bps(share):
    return share * 0.25e6 * log2(1 + 15 / share)


def test_shares_of_a_band_can_be_swapped_in_one_moment():
    steps = [(1, "car-1", "band_share", 0.8), (1, "car-2", "band_share", 0.2)]
    tasks = run(steering(sent, *steps), RADIO | {"radio.channel": "reserved", "nodes.car.count": 2}).tasks
    left = 1e6 - band_bps(0.5)
    assert tasks["uplink_s"].tolist() == exactly([1 + left / band_bps(0.8), 1 + left / band_bps(0.2)])


def test_a_share_holds_for_later_uploads_and_only_while_they_are_on_the_air():
    changes = RADIO | {"radio.channel": "reserved", "duration": "1 s", "tasks.job.every": "0.5 s"}
    tasks = run(steering(sent, (0, "car", "band_share", 1)), changes).tasks
    assert tasks["sent_s"].tolist() == exactly([1, 2])


def test_what_is_stopped_at_the_end_runs_on():
    assert one_task(local, (1, "car", "clock", 0)).latency_s == exactly(50 + 3)
    assert one_task(sent, (0.5, "car", "power", 0)).uplink_s == exactly(50 + 0.5)
    assert one_task(sent, (0.5, "car", "band_share", 0), **{"radio.channel": "reserved"}).uplink_s == exactly(
        50.5
    )


def test_a_low_clock_does_not_lower_the_penalty():
    failing = steering(lambda servers: vecsim.Decline(), (0, "car", "clock", 0))
    [cost] = run(failing, RADIO | {"cost.energy_weight": 1}).tasks["cost"]
    assert cost == exactly(2 * (4 + 4))


def test_regret_ends_with_the_first_action():
    tasks = run(steering(local, (1, "car", "clock", 5e8)), RADIO | {"tasks.job.every": "20 s"}).tasks
    assert tasks["regret"].isna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("steps", "changes", "message"),
    [
        ([("car", "clock", 1.1e9)], {}, "set_clock takes a number from 0 to 1000000000 at car"),
        ([("car", "power", -1)], {}, "set_power takes a number from 0 to 1 at car"),
        ([("car", "power", float("nan"))], {}, "not nan"),
        ([("car", "power", "1 W")], {}, "not '1 W'"),
        ([("edge", "clock", 1e9)], {}, 'Add "cpu" to `reveal`'),
        (
            [("edge", "clock", 1e9)],
            {"reveal": ["cpu"], "nodes.edge.scheduler": "reserved"},
            "sells no slices",
        ),
        ([("edge", "power", 1)], {}, "edge makes no tasks"),
        ([("car", "power", 1)], {"radio": {"rate": "1 Mbit/s"}}, "no effect on a fixed rate"),
        ([("car", "band_share", 1)], {}, 'needs channel = "reserved"'),
        (
            [("car-1", "band_share", 0.6), ("car-2", "band_share", 0.6)],
            {"radio.channel": "reserved", "nodes.car.count": 2},
            "shares at edge add up to 1.2",
        ),
    ],
)
def test_limits_are_enforced(steps, changes, message):
    with pytest.raises(vecsim.PolicyError, match=message):
        run(steering(sent, *[(0.5, *step) for step in steps]), RADIO | changes)


def test_a_vehicles_policy_acts_only_on_its_vehicle():
    class Meddling(Policy):
        def decide(self, task, servers):
            return servers[0]

        def control(self, env, world):
            [own] = world.vehicles.values()
            own.set_clock(5e8)
            yield env.timeout(1)
            world.nodes["edge"].set_clock(1e9)

    with pytest.raises(vecsim.PolicyError, match=r"1 s.*acts only on car"):
        run(Meddling, RADIO | {"reveal": ["cpu"]})


@pytest.mark.parametrize("radio", [{}, {"radio.channel": "shared"}, {"radio.interference": True}])
def test_a_buffer_drains_through_cpu_and_uplink_at_once(radio):
    # The CPU takes 0.25 Mbit/s, so they meet after 0.8 s, and the server computes 80% in 0.8 s.
    results = run(steering(buffered), RADIO | radio)
    assert results.parts["share"].tolist() == exactly([0.2, 0.8])
    assert results.tasks[["latency_s", "energy_j"]].iloc[0].tolist() == exactly([1.6, 0.8 + 0.8])


def test_a_buffer_follows_its_share_of_a_band():
    # Both drain 0.75 Mbit/s until the second, with no CPU running, has half left. Then it has the band alone.
    changes = RADIO | {"radio.channel": "shared", "nodes.car.count": 2}
    tasks = run(steering(buffered, (0, "car-2", "clock", 0)), changes).tasks
    assert tasks["sent_s"].tolist() == exactly([4 / 3, 4 / 3 + 1 / 3])


def test_a_buffer_waits_for_other_work_on_the_cpu():
    # A local task holds the CPU for 0.5 s. The radio has sent half by then, and they meet 0.4 s later.
    first = {"from": "car", "every": "100 s", "input": "1 bit", "cycles": 5e8}

    class Mixed(Policy):
        def decide(self, task, servers):
            return servers[0] if task.task_class == "first" else Buffered(servers[1])

    changes = RADIO | {
        "tasks.job": None,
        "tasks.first": first,
        "tasks.second": first | {"input": "1 Mbit", "cycles": 4e9},
    }
    assert run(Mixed, changes).tasks["sent_s"][1] == exactly(0.9)


def test_with_one_resource_stopped_a_buffered_task_is_whole():
    stays, goes = one_task(buffered, (0, "car", "power", 0)), one_task(buffered, (0, "car", "clock", 0))
    assert (stays.server, stays.parts, stays.latency_s, stays.energy_j) == ("car", 1, exactly(4), exactly(4))
    assert (goes.server, goes.parts, goes.latency_s, goes.energy_j) == ("edge", 1, exactly(2), exactly(1))


def test_what_was_computed_stays_done_when_the_link_breaks():
    results = run(steering(buffered), RADIO | {"nodes.edge.present": [["0 s", "0.4 s"]]})
    assert results.parts[["share", "status"]].values.tolist() == [
        [exactly(0.1), "done"],
        [exactly(0.9), "lost"],
        [exactly(0.9), "done"],
    ]
    assert results.tasks[["latency_s", "energy_j"]].iloc[0].tolist() == exactly([4, 4 + 0.4])


def test_a_task_with_no_server_still_counts_in_the_buffer():
    class Watching(steering(buffered)):
        def control(self, env, world):
            for _ in range(3):
                yield env.timeout(1.5)
                self.log("bits", world.nodes["car"].unsent_bits)

    results = run(Watching, RADIO | {"nodes.edge.range": "1 m"})
    assert results.log["value"].tolist() == exactly([625e3, 250e3, 0])
    assert results.tasks[["latency_s", "energy_j"]].iloc[0].tolist() == exactly([4, 4])


def test_only_the_bits_sent_are_paid_for():
    assert one_task(buffered, **{"nodes.edge.price": {"per_mbit": 10}}).payment == exactly(8)


def test_a_step_cannot_be_buffered():
    steps = {"a": {"cycles": 1e9, "input": "1 Mbit"}, "b": {"cycles": 1e9, "after": {"a": "1 bit"}}}
    graph = {"tasks.job": None, "tasks.graph": {"from": "car", "every": "100 s", "steps": steps}}
    with pytest.raises(vecsim.PolicyError, match="cannot be Buffered"):
        run(steering(buffered), RADIO | graph)


@pytest.mark.parametrize("name", ["local-first", "offload-first"])
def test_bit_queues_follow_the_papers_recursion(name):
    """B(t + 1) = max(0, B(t) − local − sent) + arrivals, worked out here from the logged channel."""
    from vecsim.plug_ins.loading import load_class

    class Watched(load_class(name)):
        def control(self, env, world):
            env.process(super().control(env, world))
            while True:
                yield world.next_round()
                self.log("snr", 2 * self.published["snr_per_watt"]["middle"])

    results = vecsim.run("bit-queues", policies=[Watched], runs=1, overrides={"duration": "0.3 s"}, jobs=1)
    logged = results.log.groupby("name")["value"].agg(list)
    rounds = (results.tasks.query("vehicle == 'middle'")["round_s"] * 1000).round().astype(int)
    snrs, kbit, buffers, powers = logged["snr"], 0.0, [], []
    most_local = 1.259921e9 / 500 / 1e6
    for arrived, before, snr in zip(np.bincount(rounds), [snrs[0], *snrs], snrs, strict=False):
        kbit += arrived
        if name == "local-first":
            computed = min(kbit, most_local)
            planned = min(kbit - computed, log2(1 + before))
        else:
            planned = min(kbit, log2(1 + before))
            computed = min(kbit - planned, most_local)
        level = (2**planned - 1) / before
        buffers.append(kbit)
        powers.append(2 * level + 1e-27 * (computed * 5e8) ** 3)
        kbit = max(0.0, kbit - computed - log2(1 + level * snr))
    assert max(buffers) > 5
    assert logged["buffer at middle, kbit"] == pytest.approx(buffers, abs=1e-6)
    assert logged["power set at middle, W"] == pytest.approx(powers, abs=1e-5)
