"""Pins what happens in each shipped scenario, so that no change to the code alters a result unnoticed.

After a change that is meant to alter them: python tests/test_fingerprints.py
"""

import json
from hashlib import sha256
from pathlib import Path

import pytest

import vecsim
from vecsim.scenario.files import shipped

PINNED = Path(__file__).with_name("fingerprints.json")
SHORT = {
    "queueing": "30 s",
    "ring-road": "12 s",
    "city": "15 s",
    "highway": "15 s",
    "lodco": "3 s",
    "qeco": "20 s",
    "joint": "5 s",
    "subchannels": "1 s",
    "bit-queues": "0.2 s",
}


def fingerprint(name):
    if name.startswith("priced"):
        policies, changes = ["optimal-split", "all-cap"], {}
    else:
        policies = (
            None
            if name in ("lodco", "joint", "bit-queues", "subchannels")
            else ["qeva-ucb", "random", "optimal"]
        )
        changes = {"duration": SHORT.get(name, "60 s" if name == "pipeline" else "600 s"), "warmup": "0 s"}
    tasks = vecsim.run(name, policies=policies, overrides={**changes, "sweep": None}, runs=1, jobs=1).tasks
    # Sums, not digits, for the floats: their last place differs from one maths library to another.
    return {
        "fates": sha256(
            tasks[["server", "status", "parts"]].to_csv(lineterminator="\n").encode()
        ).hexdigest()[:16],
        **{column: float(tasks[column].sum()) for column in ("latency_s", "energy_j", "cost", "regret")},
    }


@pytest.mark.parametrize("name", shipped())
def test_results_are_as_pinned(name):
    found, pinned = fingerprint(name), json.loads(PINNED.read_text())[name]
    assert found.pop("fates") == pinned.pop("fates")
    assert found == pytest.approx(pinned, rel=1e-9)


if __name__ == "__main__":
    PINNED.write_text(json.dumps({name: fingerprint(name) for name in shipped()}, indent=1) + "\n")
