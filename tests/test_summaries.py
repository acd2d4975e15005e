"""No summary flatters a policy by leaving out runs, rounds or tasks without saying so."""

import json
from math import nan

import pandas as pd
import pytest

import vecsim
from vecsim import Decline, Policy
from vecsim.cli.printing import print_summary
from vecsim_analysis.curves import over_the_runs, time_curves
from vecsim_analysis.metrics import OF_DELIVERED
from vecsim_analysis.tables import readable_differences, readable_summary, size_of_runs
from worlds import SIMPLE, exactly, prefer, run

TEN_TASKS = {"duration": "50 s", "tasks.job.every": "5 s"}


def declining(when):
    """It offloads, which is optimal, unless when(run, task) holds."""

    class Declines(Policy):
        def decide(self, task, servers):
            return Decline() if when(self.run, task.id) else servers[1]

    return Declines


def footnote(figure):
    return figure.get_supxlabel().replace("\n", " ")


def verdicts(results):
    return results.differences().set_index("metric")["verdict"]


def test_regret_that_only_some_runs_have_is_missing_everywhere(tmp_path, capsys):
    results = run(["all-local", declining(lambda run, task: run == 2 and task == 5)], TEN_TASKS, runs=3)
    assert results.per_run()["regret"].tolist()[3:5] == [0, 0]
    local, declines = (row for _, row in results.summary().iterrows())
    assert local["regret"] == exactly(10 * (4 - 2.5))
    assert declines.filter(regex="^(regret|optimal_share)").isna().all()
    assert declines["partial_metrics"] == "regret optimal_share"
    regret = results.differences().set_index("metric").loc["regret"]
    assert regret[["difference", "relative", "p_value"]].isna().all()
    assert regret["verdict"] == "no verdict: some runs have no value"
    figures = results.figures()
    for name in ("regret", "optimal_share"):
        assert [text.get_text() for text in figures[name].axes[0].get_legend().texts] == ["all-local"]
        assert "No regret for Declines" in footnote(figures[name])
    assert footnote(figures["cost"]) == ""
    print_summary(results)
    assert "No regret for Declines" in capsys.readouterr().out
    assert "No regret for Declines" in results.report(tmp_path / "page.html").read_text("utf-8")


def test_a_sweep_leaves_out_a_point_at_which_some_run_delivered_nothing(tmp_path):
    policy = declining(lambda run, task: run == 1 and task == 0)
    (scenario := tmp_path / "world.json").write_text(json.dumps({"scenario": SIMPLE}))
    options = {"overrides": {"tasks.job.every": "5 s"}, "sweep": {"duration": ["5 s", "10 s"]}}
    results = vecsim.run(scenario, policies=[policy], runs=2, jobs=1, **options)
    figure = results.figures()["sweep-latency_s"]
    assert list(figure.axes[0].lines[0].get_ydata()) == pytest.approx([nan, 2.5], nan_ok=True)
    assert "No latency for Declines" in footnote(figure)
    assert "Up to 50% of tasks failed" in footnote(figure)
    assert size_of_runs(results.summary()) == "1 to 2 tasks a run"


def test_a_run_without_tasks_leaves_no_mean(tmp_path, capsys):
    results = run("random", {"duration": "10 s", "tasks.job.every": {"exponential": "10 s"}}, runs=8)
    assert 0 < (results.per_run()["tasks"] == 0).sum() < 8
    assert results.summary()[["cost", "latency_s", "failed_share"]].isna().all(axis=None)
    print_summary(results)
    assert "Some runs made no task" in capsys.readouterr().out
    assert "comparison" not in results.figures()
    assert "Some runs made no task" in results.report(tmp_path / "page.html").read_text("utf-8")


def test_a_failed_round_leaves_no_system_latency():
    policies = [prefer("edge"), declining(lambda run, task: task == 19)]
    results = run(policies, TEN_TASKS | {"nodes.car.count": 2, "decision_interval": "5 s"})
    assert results.rounds()["system_latency_s"].isna().sum() == 1
    assert results.summary()["system_latency_s"].isna().tolist() == [False, True]
    assert "No system latency for Declines" in footnote(results.figures()["comparison"])


def test_shedding_tasks_wins_no_verdict_on_what_leaves_them_out():
    changes = {"duration": "100 s", "tasks.job.every": {"exponential": "2 s"}, "tasks.job.deadline": "3 s"}
    results = run([prefer("edge"), declining(lambda run, task: task % 2)], changes, runs=4)
    latency = results.summary()["latency_s"]
    assert latency[1] < latency[0]
    withheld = verdicts(results) == "no verdict: failed shares differ"
    assert {*withheld.index[withheld]} == {*OF_DELIVERED} - {"system_latency_s"}
    assert verdicts(results)[["cost", "failed_share"]].eq("significantly higher").all()


def test_a_curve_is_the_mean_of_the_tasks_of_all_runs():
    """The first bin has tasks of cost 1, 1, 1 and 5 in three runs, of which one has none."""
    bins = pd.DataFrame(
        {
            "run": [0, 1, 2] * 2,
            "start_s": [0] * 3 + [2] * 3,
            "tasks": [3, 1, 0, 0, 0, 2],
            "cost": [1, 5, nan, nan, nan, 9],
        }
    ).assign(policy="a", end_s=lambda rows: rows["start_s"] + 2, regret=nan, optimal_share=nan)
    means, intervals = over_the_runs(time_curves(bins)["cost"].values)
    assert means.to_dict() == {("a", 1): exactly(2)}
    # The runs' totals are off by -3, 3 and 0, with 4/3 tasks a run. Student's t is 4.303.
    assert intervals.item() == pytest.approx(4.302653 * 3 / (4 / 3) / 3**0.5)


def test_a_value_that_only_some_runs_logged_is_marked(tmp_path):
    class Logs(Policy):
        def decide(self, task, servers):
            self.log("always", 1, step=task.id)
            if self.run:
                self.log("sometimes", 1, step=task.id)
            return servers[0]

    results = run(Logs, TEN_TASKS, runs=2)
    figures, page = results.figures(), results.report(tmp_path / "page.html").read_text("utf-8")
    assert footnote(figures["log-always"]) == ""
    assert "only the runs that logged" in footnote(figures["log-sometimes"])
    assert ("points of sometimes" in page, "points of always" in page) == (True, False)


def test_an_incomplete_study_says_how_many_runs_each_number_covers():
    class Breaks(Policy):
        def decide(self, task, servers):
            return servers[99 * (self.run == 1)]

    with pytest.raises(vecsim.PolicyError) as failure:
        run(["nearest", Breaks], TEN_TASKS, runs=3)
    results = failure.value.results
    assert readable_summary(results.summary())["runs"].tolist() == ["3", "2"]
    assert set(readable_differences(results.differences())["pairs"]) == {"2"}
    assert "Breaks cover as few as 2 of the 3 runs" in footnote(results.figures()["comparison"])
    alone = results.select(["Breaks"])
    assert readable_summary(alone.summary())["runs"].item() == "2"
    assert "2 of the 3 runs" in footnote(alone.figures()["cost"])


def test_nearly_all_is_not_rounded_to_all():
    summary = run("optimal", TEN_TASKS).summary().assign(optimal_share=0.9996)
    assert readable_summary(summary)["optimal %"].item() == "99.96"
