"""Results, models and data from someone else: opening them runs no code, and old folders still open."""

import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import vecsim
from vecsim.cli.commands import main
from vecsim.trace.traces import TABLES
from worlds import ROOT


class Trap:
    """Unpickling it makes a file."""

    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """A copy of a folder in format 1. It is never made anew: a later format gets a folder of its own."""
    monkeypatch.chdir(tmp_path)
    yield Path(shutil.copytree(ROOT / "tests/results-format-1", "kept"))
    assert not Path("sprung").exists()


def with_pickled_type(table, name):
    """Before version 14.0.1, PyArrow unpickled this on reading."""
    marks = {
        "ARROW:extension:name": "arrow.py_extension_type",
        "ARROW:extension:metadata": pickle.dumps(Trap()),
    }
    schema = table.schema
    marked = schema.set(schema.get_field_index(name), schema.field(name).with_metadata(marks))
    return pa.Table.from_arrays(table.columns, schema=marked)


def test_a_folder_of_format_1_opens_whole(kept):
    """Its task takes 4 s locally. At the edge it takes 2.5 s, but the second is lost there after 1.5 s."""
    results = vecsim.open_results(kept)
    assert (results.manifest["format_version"], results.missing) == (1, [])
    assert results.tasks["latency_s"].tolist() == [4, 4, 2.5, 5.5]
    assert results.parts["status"].tolist() == ["lost", "done"]
    assert results.summary()["latency_s"].tolist() == [4, 4]
    assert results.events["event"].value_counts()[["created", "lost", "done"]].tolist() == [4, 1, 4]
    assert all(len(each) for each in (results.differences(), results.over_time(), results.rounds()))
    assert "cost" in results.figures()
    for name in TABLES:
        pd.testing.assert_frame_equal(results.read(name), pd.read_parquet(kept / f"{name}.parquet"))
    assert vecsim.run(kept / "manifest.json").tasks["latency_s"].tolist() == [4, 4, 2.5, 5.5]


def test_opening_results_runs_neither_their_policy_nor_a_pickle(kept):
    (kept / "trap.py").write_text("open('sprung', 'w')")
    manifest = json.loads((kept / "manifest.json").read_text())
    for scenario in manifest["scenario"], manifest["points"][0]["scenario"]:
        scenario["policy"]["nearest"]["use"] = str(kept.absolute() / "trap.py")
    (kept / "manifest.json").write_text(json.dumps(manifest))
    for file in kept.glob("tasks.parquet/*"):
        pq.write_table(with_pickled_type(pq.read_table(file), "cycles"), file)
    results = vecsim.open_results(kept)
    assert (len(results.tasks), len(results.summary()), len(results.rounds())) == (4, 2, 4)
    for command in (["report", "kept"], ["trace", "kept", "--policy", "nearest", "--task", "1"]):
        assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0


def test_a_data_file_runs_no_pickle():
    table = pa.table({"id": ["a", "a"], "time": [0, 1], "x_m": [500.0, 510.0], "y_m": [0.0, 0.0]})
    pq.write_table(with_pickled_type(table, "x_m"), "car.parquet")
    assert vecsim.read_traffic("car.parquet")["x_m"].tolist() == [500, 510]


def test_a_saved_model_runs_no_pickle():
    import torch

    torch.save({"network": Trap()}, "model.pt")
    with pytest.raises((vecsim.InputError, vecsim.PolicyError), match="not a network that this policy saved"):
        vecsim.run(
            "priced-split",
            policies=["dqn-lagrange"],
            runs=1,
            overrides={"policy.dqn-lagrange.load": "model.pt"},
        )


@pytest.mark.parametrize("pattern", ["runs/*", "tasks.parquet/*"])
def test_a_file_that_was_cut_short_is_named(kept, pattern):
    file = min(kept.glob(pattern))
    file.write_bytes(file.read_bytes()[:100])
    results = vecsim.open_results(kept)
    with pytest.raises(vecsim.InputError, match=f"{file.name}: is missing or damaged"):
        results.summary(), results.tasks


def test_check_names_a_module_that_a_scenario_imports():
    result = CliRunner().invoke(main, ["check", "queueing", "--policy", "vecsim_policies.rules:Random"])
    assert "runs the Python module vecsim_policies.rules:Random" in result.output
