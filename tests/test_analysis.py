"""Summaries and figures."""

import pickle

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy import stats

import vecsim
from vecsim.scenario.files import shipped
from vecsim.study import run as single_run
from vecsim.trace.traces import TABLES
from worlds import exactly, run

NOISY = {"duration": "200 s", "tasks.job.every": {"exponential": "4 s"}, "tasks.job.deadline": "4.5 s"}


def test_intervals_are_students_over_runs():
    results = run("random", NOISY, runs=4)
    by_run = results.tasks.groupby("run")
    summary = results.summary().iloc[0]
    for metric, values in {
        "cost": by_run["cost"].mean(),
        "regret": by_run["regret"].sum(),
        "latency_p95_s": by_run["latency_s"].apply(np.percentile, 95),
        "late_share": by_run["latency_s"].apply(lambda latency: (latency > 4.5).mean()),
    }.items():
        low, high = stats.t.interval(0.95, 3, values.mean(), stats.sem(values))
        assert (summary[metric], summary[f"{metric}_ci95"]) == exactly((values.mean(), (high - low) / 2))


def test_one_run_has_no_interval_and_regret_off_has_no_regret():
    results = run("random", {**NOISY, "regret": False})
    assert results.summary().filter(regex="_ci95|regret|optimal_share").isna().all(axis=None)
    assert list(results.figures()) == ["cost", "comparison"]


def test_a_run_with_no_task_still_has_its_row():
    results = run("random", {"tasks.job.every": {"exponential": "1e6 s"}})
    assert results.summary()["tasks"].tolist() == [0]
    assert results.events["event"].tolist() == ["enter", "enter"]
    assert results.figures() == {}


def test_figures_agree_with_the_summary_and_mark_the_periods():
    results = vecsim.run("volatility", policies=["ucb", "optimal"], runs=2)
    figures, summary = results.figures(), results.summary()
    [cost], [regret] = figures["cost"].axes, figures["regret"].axes
    assert cost.lines[0].get_ydata().mean() == exactly(summary["cost"][0])
    assert regret.lines[0].get_ydata()[-1] == exactly(summary["regret"][0])
    assert [line.get_xdata()[0] for line in cost.lines[2:]] == [500, 1000, 1500]
    assert [text.get_text() for text in cost.get_legend().texts] == ["ucb", "optimal (oracle)"]


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_scenario_runs(name):
    results = vecsim.run(
        name,
        runs=1,
        sweep={},
        overrides={"duration": "20 s", "warmup": "0 s"},
        policies=["random", "optimal", "ucb"],
    )
    assert results.summary()["cost"].gt(0).all()


@pytest.mark.parametrize("out", [None, "folder"])
def test_a_run_of_several_chunks_is_the_same_when_it_is_spooled_or_stored(out, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    changes = {"duration": "400 s", "nodes.edge.queue_limit": 3, "cost.failure": 1}
    in_memory = vecsim.run("queueing", overrides=changes)
    monkeypatch.setattr(single_run, "_SPOOL_FROM", 0)
    monkeypatch.setattr("vecsim.trace.spool._LONG", 0)
    results = vecsim.run("queueing", overrides=changes, out=out, report=False)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(results)).tasks, in_memory.tasks)
    pd.testing.assert_frame_equal(results.summary(), in_memory.summary())
    pd.testing.assert_frame_equal(results.slowest(node="edge-1"), in_memory.slowest(node="edge-1"))
    assert results.tasks["task"].tolist() == list(range(len(results.tasks)))
    assert len(results.tasks) > 2 * 2**14
    for table in TABLES:
        pd.testing.assert_frame_equal(results.read(table), in_memory.read(table), check_exact=True)
    with pytest.raises(vecsim.InputError, match=r"no column 'latency'\. Did you mean 'latency_s'"):
        results.read("tasks", ["latency"])


def test_a_sweep_can_have_both_spooled_runs_and_short_ones(monkeypatch, tmp_path):
    study = {"sweep": {"duration": ["20 s", "60 s"]}, "overrides": {"warmup": "0 s"}, "jobs": 1}
    expected = vecsim.run("queueing", **study).tasks
    monkeypatch.setattr(single_run, "_SPOOL_FROM", 4000)
    results = vecsim.run("queueing", **study)
    pd.testing.assert_frame_equal(results.tasks, expected)
    assert results.report(tmp_path / "report.html", at={"duration": "60 s"}).exists()


def test_a_missing_number_is_stored_as_null(tmp_path):
    """DuckDB and Polars take NaN for a value, and would count it and average to NaN."""
    run("random", {**NOISY, "regret": False}, out=tmp_path, report=False)
    regret = pq.read_table(tmp_path / "tasks.parquet")["regret"]
    assert regret.null_count == len(regret) > 0
