"""Slots, drops at the deadline, and fading with a coherence time."""

import numpy as np
import pytest

import vecsim
from worlds import check_invariants, deciding, exactly, only_task, prefer, run

DROP = {"tasks.job": {"deadline": "1.5 s", "drop": True}}


def test_a_drop_by_hand():
    task = only_task(prefer("edge"), {**DROP, "nodes.edge.energy_per_cycle": "1 nJ"})
    assert (task.status, task.reason, task.latency_s, task.energy_j) == ("failed", "dropped", 1.5, exactly(2))
    assert task.cost == 1.5 + 2 * 4


@pytest.mark.parametrize(
    ("deadline", "column", "value"), [("0.5 s", "uplink_s", 1.5), ("1.25 s", "wait_s", 0)]
)
def test_a_drop_frees_the_link_and_the_cpu(deadline, column, value):
    patient = {
        "from": "car",
        "every": "1 s",
        "input": "1 Mbit" if column == "uplink_s" else "0.25 Mbit",
        "cycles": 4e9,
    }
    tasks = run(
        prefer("edge"), {"tasks.job": {"deadline": deadline, "drop": True}, "tasks.patient": patient}
    ).tasks
    assert tasks["status"].tolist() == ["failed", "done"]
    assert tasks[column][1] == value


def test_a_task_that_ends_at_its_deadline_is_kept_and_one_that_waits_for_a_round_is_dropped():
    assert only_task(prefer("edge"), {"tasks.job": {"deadline": "2.5 s", "drop": True}}).status == "done"
    tasks = run(prefer("edge"), {**DROP, "duration": "2 s", "decision_interval": "9 s"}).tasks
    assert tasks.loc[1, ["reason", "parts", "ended_s"]].tolist() == ["dropped", 0, 2.5]


def test_arrivals_have_their_probability_per_slot():
    tasks = run("all-local", {"duration": "10000 s", "tasks.job.probability": 0.3}).tasks
    assert len(tasks) == pytest.approx(3000, abs=4 * (10000 * 0.3 * 0.7) ** 0.5)
    assert (tasks["created_s"] % 1 == 0).all()


def test_the_slot_hook_comes_before_the_slots_tasks_while_the_vehicle_is_there():
    calls = []

    class Slotted(deciding(lambda task, servers: calls.append("task") or servers[0])):
        def on_slot(self, number):
            calls.append(number)

    run(Slotted, {"duration": "3 s", "slot": "0.5 s", "nodes.car.present": [["1 s", "2.5 s"]]})
    assert calls == [2, "task", 3, 4, "task"]


def test_fading_holds_for_its_coherence_time_and_a_transfer_runs_through_it():
    rates = []
    radio = {
        "rate": None,
        "bandwidth": "0.1 MHz",
        "power": "1 W",
        "noise": "0.1 W",
        "path_loss": {"model": "none"},
    }
    changes = {
        "duration": "20 s",
        "radio": {**radio, "fading": {"model": "rayleigh", "coherence": "0.2 s"}},
        "reveal": ["rate"],
        "tasks.job.every": "0.1 s",
    }
    tasks = run(
        deciding(lambda task, s: rates.append(s[1].rate_bps) or s[0 if task.id else 1]), changes
    ).tasks
    assert rates[::2] == rates[1::2]
    assert len(set(rates)) == 100
    sent_bits = np.cumsum([0, *rates]) * 0.1
    assert tasks["uplink_s"][0] == exactly(np.interp(1e6, sent_bits, np.arange(201) * 0.1))


def test_a_full_band_turns_uploads_away():
    changes = {"radio.channel": "shared", "nodes.car.count": 3, "nodes.edge.transfer_limit": 2}
    results = run(prefer("edge"), changes)
    assert results.tasks["server"].tolist() == ["edge", "edge", "car-3"]
    assert results.parts.loc[0, ["reason", "ended_s"]].tolist() == ["rejected", 0]


def test_qeco_drops_at_the_deadline_and_offloading_saves_tasks():
    results = vecsim.run("qeco", policies=["all-local", "optimal"], runs=1)
    check_invariants(results)
    assert results.tasks["latency_s"].max() == exactly(1)
    local, optimal = results.summary()["failed_share"]
    assert optimal < local / 10
