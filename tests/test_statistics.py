"""Intervals, paired tests, and metrics taken a chunk at a time."""

import numpy as np
import pandas as pd
from scipy import stats

import vecsim
from vecsim_analysis.metrics import Span, digest
from vecsim_analysis.statistics import over_runs, paired_differences
from vecsim_analysis.tables import readable_differences, to_latex, to_markdown
from worlds import exactly, run


def test_paired_differences_agree_with_scipy_and_pair_by_run():
    rng = np.random.default_rng(1)
    base = rng.normal(10, 5, 6)
    costs = {"base": base, "less": base - rng.normal(1, 0.2, 6), "noise": base + rng.normal(0, 1, 6)}
    costs |= {"same": base, "once": base[:1] + 1}
    rows = [(name, False, *each) for name, values in costs.items() for each in enumerate(values)]
    per_run = pd.DataFrame(rows, columns=["policy", "oracle", "run", "cost"]).sample(frac=1, random_state=1)
    table = paired_differences(per_run, "base").set_index("policy")
    for name in ("less", "noise"):
        test = stats.ttest_rel(costs[name], base)
        mean, half, p = table.loc[name, ["difference", "difference_ci95", "p_value"]]
        assert (mean - half, mean + half, p) == exactly((*test.confidence_interval(), test.pvalue))
    assert table.loc[["less", "noise"], "p_holm"].tolist() == exactly(
        [2 * table.loc["less", "p_value"], table.loc["noise", "p_value"]]
    )
    assert table["verdict"].to_dict() == {
        "less": "significantly lower",
        "noise": "not significant",
        "same": "identical",
        "once": "too few runs",
    }


def runs_of(**metrics):
    """Each metric is given as the values of each policy's runs."""
    columns = {name: pd.DataFrame(values).unstack() for name, values in metrics.items()}
    return pd.DataFrame(columns).rename_axis(["policy", "run"]).reset_index().assign(oracle=False)


def test_the_verdict_and_the_p_that_is_shown_have_holms_correction():
    """Differences of 2, 3 and 4 give t = 3√3, so p = 1 − √(27/29) = 0.035 with two degrees of freedom."""
    costs = {"base": [0, 0, 0], "more": [2, 3, 4]}
    assert paired_differences(runs_of(cost=costs), "base")["verdict"].item() == "significantly higher"
    table = paired_differences(runs_of(cost=costs | {"noise": [1, -1, 0]}), "base")
    assert table.loc[0, ["p_value", "p_holm"]].tolist() == exactly((1 - (27 / 29) ** 0.5) * np.array([1, 2]))
    assert readable_differences(table).loc[0, ["p (Holm)", "verdict"]].tolist() == [
        "0.070",
        "not significant",
    ]


def test_few_studies_of_nine_alike_policies_have_a_significant_verdict():
    rows = pd.MultiIndex.from_product(
        [range(400), list("abcdefghi"), range(5)], names=["study", "policy", "run"]
    )
    costs = np.random.default_rng(0).normal(10, 1, len(rows))
    table = paired_differences(rows.to_frame(index=False).assign(oracle=False, cost=costs), "a", ["study"])
    table = table.assign(
        verdict=table["verdict"].str.startswith("significantly"), raw=table["p_value"] < 0.05
    )
    shares = table.groupby("study")[["verdict", "raw"]].any().mean()
    assert 0.01 < shares["verdict"] <= 0.08 < 0.2 < shares["raw"]


def test_a_policy_that_fails_other_tasks_is_left_out_of_the_latency_tests():
    latency = {"base": [5, 5, 5], "fair": [3, 2, 1], "sheds": [1, 1.1, 1.2]}
    failed = {"base": [0.1, 0, 0], "fair": [0.1, 0, 0], "sheds": [0.1, 0.5, 0]}
    table = paired_differences(runs_of(latency_s=latency, failed_share=failed), "base")
    fair, sheds = table.query("metric == 'latency_s'").itertuples()
    assert (fair.verdict, fair.p_holm) == ("significantly lower", fair.p_value)
    assert sheds.verdict == "no verdict: failed shares differ"
    assert np.isnan([sheds.p_value, sheds.p_holm]).all()


def test_the_interval_covers_the_md1_wait_in_about_95_of_100_repeats():
    """At a load of 0.3 and 1 s of service the mean wait is 0.3 / (2 × 0.7) s."""
    queue = {"duration": "500 s", "warmup": "20 s", "regret": False, "sample_interval": "500 s"}
    queue |= {"tasks.job.every": {"exponential": f"{1 / 0.3} s"}, "nodes.car.cpu": "4 GHz"}
    per_run = run("all-local", queue, runs=300).per_run()
    repeats = over_runs(per_run.assign(repeat=per_run["run"] // 3), ["repeat"])
    covered = (abs(repeats["wait_s"] - 0.3 / 1.4) <= repeats["wait_s_ci95"]).sum()
    assert stats.binomtest(covered, 100, 0.95).pvalue > 0.01


def test_metrics_do_not_depend_on_the_chunks():
    crowd = {"duration": "60 s", "warmup": "5 s", "nodes.car.count": 5, "cost.failure": 9}
    crowd |= {"nodes.car.present": [["0 s", "49.5 s"]], "tasks.job.cycles": {"uniform": [1e8, 1e9]}}
    results = run("random", crowd)
    tasks = results.tasks
    chunks = results.arrow("tasks").to_batches(7)
    metrics = digest(chunks, len(tasks), Span(5, 60, 250))["metrics"]
    counted = tasks[~tasks["warmup"]]
    latency = counted.loc[counted["status"] != "failed", "latency_s"]
    assert 0 < len(latency) < len(counted)
    expected = {
        "cost": counted["cost"].mean(),
        "latency_s": latency.mean(),
        "latency_p95_s": np.percentile(latency, 95),
        "latency_p99_s": np.percentile(latency, 99),
    }
    assert {name: metrics[name] for name in expected} == exactly(expected)

    results = run("random", crowd | {"duration": "20 s", "tasks.job.phase": "together"})
    metrics = digest(results.arrow("tasks").to_batches(7), 100, Span(5, 20, 75))["metrics"]
    slowest = results.tasks.query("not warmup").groupby("created_s")["latency_s"].max()
    assert metrics["system_latency_s"] == exactly(slowest.mean())


def test_rows_reach_the_disk_while_a_run_goes_on(tmp_path):
    class Looks(vecsim.Policy):
        def decide(self, task, servers):
            if task.id == 66_000:
                self.log("bytes", sum(file.stat().st_size for file in tmp_path.rglob("tasks")))
            return servers[0]

    changes = {"duration": "270000 s", "tasks.job.every": "4 s", "regret": False}
    results = run(Looks, changes, out=tmp_path, report=False)
    assert results.log["value"].item() > 66_000
    assert (len(results.tasks), results.summary()["latency_s"].item()) == (67_500, 4)


def test_names_stay_text_in_markdown_and_latex():
    table = pd.DataFrame({"policy": ["[a_b]|\\x 5%\n$"], "cost": ["-1.0 ± 0.1"]})
    assert to_markdown(table).splitlines()[2] == r"| \[a\_b\]\|\\x 5% \$ | -1.0 ± 0.1 |"
    assert r"{[}a\_b{]}\textbar{}\textbackslash{}x 5\% \$ & $-$1.0 $\pm$ 0.1 \\" in to_latex(table)
