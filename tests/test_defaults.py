"""Settings that a user leaves alone mean what that user would take them to mean."""

import json
from math import log2

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import integrate, stats

import vecsim
from vecsim import Decline, InputError, Part
from vecsim.cli.commands import main
from vecsim.study.plan import plan
from worlds import ROOT, deciding, exactly, only_task, run

# 23 dBm over 300 m gives an SNR of 2.34, and 17.4 Mbit/s.
SHANNON = {
    "radio": {
        "rate": None,
        "bandwidth": "10 MHz",
        "power": "23 dBm",
        "noise": "-95 dBm",
        "path_loss": {"model": "power-law", "gain": "-40 dB", "exponent": 3},
    },
    "nodes.edge.position": ["300 m", "0 m"],
    "tasks.job.output": None,
}
POWER_W = 10**2.3 / 1000
SNR = POWER_W * 1e-4 * 300**-3 / (10**-9.5 / 1000)
RATE_BPS = 1e7 * log2(1 + SNR)
FLEET = {"duration": "20 s", "nodes.car.count": 50, "tasks.job.output": None, "tasks.job.cycles": 1e8}
FLEET |= {"radio.rate": "8 Mbit/s", "nodes.edge.cpu": "10 GHz"}
HIGHWAY = {"model": "highway", "segment": "100 m", "speeds": ["10 m/s"]}
RESERVED = {"nodes.edge.scheduler": "reserved", "nodes.edge.cpu": "12 GHz", "nodes.car.count": 3}


def first_times(changes):
    return run("all-local", {**FLEET, **changes}).tasks.groupby("vehicle")["created_s"].min()


def notes(capsys, changes):
    run("all-local", changes)
    return capsys.readouterr().err


def test_vehicles_with_a_constant_interval_do_not_all_send_at_once():
    """An upload takes 0.125 s and the work 0.01 s. In step, the mean wait is 24.5 times that."""
    apart = run("nearest", FLEET, runs=8).summary()["cost"].item()
    together = run("nearest", {**FLEET, "tasks.job.phase": "together"}).summary()["cost"].item()
    assert apart == pytest.approx(0.135 + 0.005, abs=0.002)  # M/D/1 at half load waits 0.005 s
    assert together == exactly(0.135 + 0.245)


def test_a_little_jitter_does_not_leave_them_in_step():
    jitter = {**FLEET, "tasks.job.every": {"normal": ["1 s", "1 ms"]}}
    assert run("nearest", jitter, runs=8).summary()["cost"].item() == pytest.approx(0.135 + 0.005, abs=0.002)


def test_check_says_which_phase_holds():
    for scenario, phase in ("pipeline", "of perception is random"), ("qeco", "of job is together"):
        assert phase in CliRunner().invoke(main, ["check", scenario]).output


def test_each_vehicle_keeps_its_interval_from_a_uniform_phase():
    tasks = run("all-local", {**FLEET, "nodes.car.count": 200, "duration": "3 s"}).tasks
    times = tasks.groupby("vehicle")["created_s"]
    assert stats.kstest(times.min(), "uniform").pvalue > 0.01
    assert times.diff().dropna().tolist() == [exactly(1)] * 400


@pytest.mark.parametrize(
    "changes",
    [
        {"slot": "1 s"},
        {"decision_interval": "1 s"},
        {"nodes.edge.scheduler": "reserved"},
        {"radio.channel": "reserved"},
        {"nodes.car.count": 1},
        {"tasks.job.every": "20 s"},
    ],
)
def test_where_vehicles_stay_together(changes):
    assert (first_times(changes) == 0).all()
    assert (first_times({**changes, "tasks.job.phase": "random"}) > 0).all()


class AllToTheEdge(vecsim.CentralPolicy):
    def decide_batch(self, requests):
        return [servers[-1] for _, servers in requests]


def test_the_phase_must_be_set_where_its_default_would_mislead():
    with pytest.raises(InputError, match=r"tasks.job.phase: must be set.*'AllToTheEdge' batches of one"):
        run(AllToTheEdge, FLEET)
    sweep = {"decision_interval": ["0 s", "1 s"]}
    with pytest.raises(InputError, match=r"tasks.job.phase: must be set.*differ between the points"):
        run("nearest", FLEET, sweep=sweep)
    assert not run(AllToTheEdge, {**FLEET, "tasks.job.phase": "random"}).missing


def test_five_vehicles_with_one_task_each_are_counted():
    assert plan("priced-split", ["all-local"], {"nodes.user.count": 5}).tasks_per_run == 5


def test_an_earlier_study_is_repeated_with_the_defaults_that_it_had(tmp_path, capsys):
    manifest = json.loads((ROOT / "tests/results-format-1/manifest.json").read_text())
    stored = vecsim.open_results(ROOT / "tests/results-format-1")
    again = vecsim.run(ROOT / "tests/results-format-1/manifest.json", jobs=1)
    for table in ("tasks", "parts", "nodes", "node_state", "presence"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(stored, table))
    assert "A rule has changed" not in capsys.readouterr().err

    scenario = manifest["scenario"]
    scenario["nodes"]["car"]["count"], scenario["tasks"]["job"]["deadline"] = 2, "9 s"
    scenario["radio"] = {**SHANNON["radio"], "fading": {"model": "rayleigh"}, "transmit_energy": False}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    tasks = vecsim.run(tmp_path / "manifest.json", policies=["ucb"], jobs=1).tasks
    assert (tasks["created_s"].tolist(), tasks["energy_j"].sum()) == ([0, 0, 10, 10], 0)
    changed = [line for line in capsys.readouterr().err.splitlines() if "A rule has changed" in line]
    assert ["UCB baselines" in changed[0], "deadline" in changed[1], len(changed)] == [True, True, 2]


@pytest.mark.parametrize("fading", [{"model": "rayleigh"}, {"model": "rician", "k_factor": "3 dB"}])
def test_fading_needs_its_coherence(fading):
    with pytest.raises(InputError, match=r'radio.fading.coherence: missing.*"2 ms", or "task"'):
        run("nearest", {**SHANNON, "radio.fading": fading})


BLOCKS = {**SHANNON, "radio.fading": {"model": "rayleigh", "coherence": "2 ms"}, "duration": "100 s"}
MODES = [{}, {"radio.channel": "shared"}, {"radio.channel": "reserved"}, {"radio.interference": True}]
MODES += [{"radio.channel": "shared", "radio.interference": True}]


@pytest.mark.parametrize("mode", MODES)
def test_short_fades_average_out_in_every_channel_mode(mode):
    ergodic_bps = 1e7 * integrate.quad(lambda gain: log2(1 + SNR * gain) * np.exp(-gain), 0, np.inf)[0]
    tasks = run("nearest", {**BLOCKS, **mode, "tasks.job.cycles": 1e9}).tasks
    assert tasks["uplink_s"].mean() == pytest.approx(1e6 / ergodic_bps, rel=0.04)
    alone = run("nearest", {**BLOCKS, "tasks.job.cycles": 1e9}).tasks
    assert tasks["uplink_s"].tolist() == exactly(alone["uplink_s"].tolist())


def test_on_a_shared_band_a_transfer_meets_the_fades_of_the_time_that_it_is_on_the_air():
    """Until the first of two ends, each gets half of the time: as if it were alone with twice the bits."""
    pair = {**BLOCKS, "duration": "1 s", "nodes.car.count": 2}
    shared = run("nearest", {**pair, "radio.channel": "shared"}).tasks["uplink_s"]
    doubled = run("nearest", {**pair, "tasks.job.input": "2 Mbit"}).tasks["uplink_s"]
    assert shared.min() == exactly(doubled.min())
    assert shared.min() < shared.max() < doubled.max()


@pytest.mark.parametrize("mode", MODES)
def test_the_oracle_does_not_take_one_short_fade_for_the_whole_transfer(mode):
    estimates = []

    class Oracle(vecsim.Policy):
        oracle = True

        def decide(self, task, servers):
            estimates.append(servers[1].estimate().latency_s)
            return servers[1]

    changes = {**BLOCKS, **mode, "duration": "10 s", "tasks.job.cycles": 1e9, "tasks.job.output": "1 Mbit"}
    assert run(Oracle, changes).tasks["latency_s"].tolist() == exactly(estimates)


@pytest.mark.parametrize(
    ("changes", "energy_j"),
    [
        ({}, POWER_W * 1e6 / RATE_BPS),
        ({"nodes.edge.energy_per_bit": "1 uJ"}, 1),
        ({"nodes.edge.energy_per_bit": "1 uJ", "radio.transmit_energy": True}, 1 + POWER_W * 1e6 / RATE_BPS),
        ({"radio.transmit_energy": False}, 0),
    ],
)
def test_sending_takes_energy(changes, energy_j):
    assert only_task("nearest", {**SHANNON, **changes}).energy_j == exactly(energy_j)


def seen(attribute, changes):
    values = []
    watcher = deciding(lambda task, servers: values.append(getattr(servers[-1], attribute)) or servers[-1])
    return values, run(watcher, {"duration": "10 s", "tasks.job.cycles": 1e9, **changes}).tasks


@pytest.mark.parametrize("channel", ["own", "shared"])
def test_energy_does_not_give_a_hidden_rate_away(channel):
    fading = {**SHANNON, "radio.fading": {"model": "rayleigh", "coherence": "task"}, "radio.channel": channel}
    shown, tasks = seen("energy_j", {**fading, "nodes.car.count": 5})
    assert shown == [exactly(POWER_W * 1e6 / RATE_BPS)] * 50
    assert tasks["energy_j"].nunique() == 50


def test_energy_follows_a_rate_that_is_revealed():
    fading = {**SHANNON, "radio.fading": {"model": "rician", "k_factor": "9 dB", "coherence": "task"}}
    shown, tasks = seen("energy_j", {**fading, "reveal": ["rate"]})
    assert shown == exactly(tasks["energy_j"].tolist())


def test_neither_does_the_battery():
    """It could pay for an upload at the mean gain, so it would show the fade by refusing some."""
    battery = {"capacity": "0.012 J", "harvest": "1 J", "every": "0.999 s"}
    fading = {**SHANNON, "radio.fading": {"model": "rayleigh", "coherence": "task"}}
    affordable, tasks = seen("affordable", {**fading, "nodes.car.battery": battery})
    assert all(affordable)
    assert (tasks["reason"] == "battery_empty").any()


def test_energy_does_not_give_shadowing_away():
    radio = {
        **SHANNON["radio"],
        "path_loss": {"model": "3gpp-urban"},
        "frequency": "5.9 GHz",
        "max_efficiency": "inf",
    }
    near = {**SHANNON, "radio": radio, "nodes.edge.position": ["15 m", "0 m"], "nodes.car.count": 5}
    shown, tasks = seen("energy_j", near)
    loss_db = 32.4 + 21 * np.log10(np.hypot(15, 8.4)) + 20 * np.log10(5.9)  # always in sight within 18 m
    assert shown == [exactly(POWER_W * 1e6 / (1e7 * log2(1 + 10 ** ((23 + 95 - loss_db) / 10))))] * 50
    assert tasks["energy_j"].round(9).nunique() == 5


def test_energy_does_not_give_a_hidden_speed_away():
    slowing = {"nodes.edge.capacitance": 1e-28, "nodes.edge.cpu_changes": [["5 s", 0.5]]}
    shown, tasks = seen("energy_j", {**slowing, "tasks.job.input": "1 kbit"})
    assert shown == [exactly(1.6)] * 10
    assert tasks["energy_j"].tolist() == exactly([1.6] * 5 + [0.4] * 5)


@pytest.mark.parametrize("policy", ["nearest", AllToTheEdge])
@pytest.mark.parametrize("rounds", [{}, {"decision_interval": "1 s"}])
def test_the_tasks_of_a_round_divide_a_cpu_and_a_band_equally(policy, rounds):
    results = run(policy, {**RESERVED, **rounds, "radio.channel": "reserved", "tasks.job.output": None})
    assert results.parts[["reserved_hz", "band_share"]].to_numpy().tolist() == [[4e9, 1 / 3]] * 3
    assert results.tasks["latency_s"].tolist() == [exactly(3 + 1)] * 3
    assert results.tasks["regret"].isna().all()


@pytest.mark.parametrize("namer", range(3))
def test_they_divide_what_named_shares_leave(namer):
    def decide(task, servers):
        return Part(servers[1], cpu_hz=2e9, band_share=0.5) if task.id == namer else servers[1]

    parts = run(deciding(decide), {**RESERVED, "radio.channel": "reserved"}).parts
    expected = [[2e9, 0.5] if task == namer else [5e9, 0.25] for task in range(3)]
    assert parts[["reserved_hz", "band_share"]].to_numpy().tolist() == expected


def test_what_a_small_budget_cannot_buy_goes_to_the_others():
    priced = {"nodes.edge.price.per_ghz": 1, "tasks.job.budget": {"first": 1, "step": 5}}
    parts = run("nearest", {**RESERVED, **priced}).parts
    assert parts["reserved_hz"].tolist() == exactly([1e9, 5.5e9, 5.5e9])
    assert parts["payment"].tolist() == exactly([1, 5.5, 5.5])


def test_until_all_have_chosen_a_candidate_shows_what_it_would_get_alone():
    free, _ = seen("free_cpu_hz", {**RESERVED, "duration": "1 s"})
    assert free == [12e9] * 3


def test_two_tasks_that_each_name_all_that_the_other_waits_for():
    class Crossed(vecsim.CentralPolicy):
        def decide_batch(self, requests):
            named = [{"cpu_hz": 12e9}, {"band_share": 1}]
            return [Part(each[1], **named[task.id]) if each[1:] else each[0] for task, each in requests]

    tasks = run(Crossed, {**RESERVED, "nodes.car.count": 2, "radio.channel": "reserved"}).tasks
    assert tasks["server"].tolist() == ["car-1", "edge"]


def test_a_part_whose_own_task_leaves_it_no_cpu_is_refused():
    greedy = deciding(lambda task, servers: [Part(servers[1], 0.5), Part(servers[1], 0.5, cpu_hz=12e9)])
    with pytest.raises(vecsim.PolicyError, match="leave no CPU at edge"):
        run(greedy, RESERVED)


@pytest.mark.parametrize("setting", [{"cpu_hz": 5e8}, {"power_w": 0.1}, {"band_share": 0.5}])
def test_a_choice_with_settings_has_no_regret(setting):
    policy = deciding(lambda task, servers: Part(servers["cpu_hz" not in setting], **setting))
    assert np.isnan(only_task(policy, {**SHANNON, "radio.channel": "reserved"}).regret)


def test_the_best_candidate_is_one_that_the_battery_can_pay_for():
    flat = {"nodes.car.energy_per_cycle": "1 nJ", "nodes.car.battery.capacity": "0.5 J"}
    task = only_task("optimal", {**flat, "nodes.edge.cpu": "0.4 GHz"})  # 11.5 s, where failing costs 8
    assert (task.server, task.regret) == ("edge", 0)


@pytest.mark.parametrize(("failure", "penalty"), [(0, 0), (1, 1), (None, 8)])
def test_giving_up_at_once_costs_no_less_than_missing_the_deadline(failure, penalty):
    outcomes = []

    class Quitter(vecsim.Policy):
        def decide(self, task, servers):
            return servers[1] if task.attempt == 1 else Decline()

        def learn(self, outcome):
            outcomes.append(outcome)

    changes = {"tasks.job.deadline": "2 s", "tasks.job.drop": True, "cost.failure": failure}
    declined = only_task(deciding(lambda task, servers: Decline()), changes)
    assert (declined.latency_s, declined.cost) == (0, 2 + penalty)
    assert only_task("all-local", changes).cost == 2 + penalty
    lost = only_task(Quitter, {**changes, "nodes.edge.present": [["0 s", "0.5 s"]]})
    assert lost.cost == outcomes[0].cost == 2 + penalty


def test_the_oracle_knows_that_its_own_full_queue_turns_work_away():
    changes = {"duration": "2 s", "nodes.car.queue_limit": 1, "nodes.edge.cpu": "0.5 GHz"}
    tasks = run("optimal", changes).tasks  # locally 4 s and then 7 s, against 9.5 s
    assert tasks[["server", "parts"]].to_numpy().tolist() == [["car", 1], ["edge", 1]]


def test_power_is_over_the_time_present():
    edge = {"present": [["0 s", "25 s"]], "energy_per_cycle": "2 nJ", "power_budget": "1 W"}
    changes = {"duration": "100 s", "nodes.edge": edge, "tasks.job.cycles": 1e9, "radio.rate": "8 Mbit/s"}
    assert run("nearest", changes).nodes["mean_power_w"][1] == exactly(2)


def test_a_power_budget_does_not_build_up_while_a_server_is_away():
    edge = {"present": [["0 s", "3 s"], ["50 s", "inf"]], "energy_per_cycle": "10 nJ", "power_budget": "1 W"}
    backlog, _ = seen("energy_backlog_j", {"duration": "51 s", "tasks.job.every": "50 s", "nodes.edge": edge})
    assert backlog == [0, exactly(10 - 3)]


def test_a_vehicle_is_busy_only_while_it_is_present():
    car = run("all-local", {"nodes.car.present": [["0 s", "1.5 s"]]}).nodes.iloc[0]
    assert car["busy_s"] == car["present_s"] == 1.5


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"tasks.job.priority": 5}, "tasks.job.priority has no effect"),
        ({"nodes.edge.scheduler": "deadline"}, "nodes.edge.scheduler has no effect"),
        ({"cost.payment_weight": 1}, "cost.payment_weight has no effect"),
        ({"tasks.job.every": {"exponential": "0.1 s"}, "tasks.job.phase": "random"}, "phase has no effect"),
        ({"tasks.job.every": {"exponential": "0.1 s"}, **RESERVED}, "Set a decision_interval"),
        ({"cost.energy_weight": 1}, "computing on 'car' takes none"),
        ({"cost.energy_weight": 1}, "sending takes none"),
        (
            {"roads": HIGHWAY, "nodes.car.mobility": {"model": "roads", "arrivals": "0.3 s"}},
            "Set its prefill",
        ),
        ({"radio": SHANNON["radio"]}, "'car' and 'edge' have no position"),
        ({"tasks.job.input": {"normal": ["1 Mbit", "1 Mbit"]}}, "its mean is 29% above"),
    ],
)
def test_a_setting_that_does_not_do_what_it_seems_to_gets_a_note(capsys, changes, note):
    assert note in notes(capsys, changes)


def test_settings_that_act_get_no_note(capsys):
    acting = {"tasks.job.priority": 5, "nodes.edge.scheduler": "priority", "tasks.job.phase": "together"}
    assert not notes(capsys, {**SHANNON, **acting, "tasks.job.input": {"normal": ["1 Mbit", "0.3 Mbit"]}})
