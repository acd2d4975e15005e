"""The rules behind the verdicts, on made-up runs, and the reproduction's way from a run to a figure."""

import sys
from dataclasses import replace
from math import inf, isnan, nan

import pandas as pd
import pytest
from click.testing import CliRunner

import vecsim
from vecsim.cli.commands import main
from vecsim_reproduction import run, verdicts
from vecsim_reproduction.experiments import BASELINES, GREEDY, GREEDY_SHARES, Experiment, experiments
from vecsim_reproduction.priced import claims as priced_claims
from vecsim_reproduction.priced import readings as priced
from vecsim_reproduction.priced.figures import figures
from vecsim_reproduction.priced.printed import problems
from vecsim_reproduction.report import exploration_table, save_figures
from vecsim_reproduction.three_tier import readings as three_tier
from vecsim_reproduction.three_tier.claims import CLAIMS
from vecsim_reproduction.three_tier.readings import ThreeTier, exploration_costs
from vecsim_reproduction.verdicts import Claim, Estimate, Readings, about, above, below, gain_of, within

T_3_RUNS = 4.302653  # Student's t at 97.5%, with two degrees of freedom


def measured(claims, text, study):
    return next(claim for claim in claims if claim.text.startswith(text)).measure(study)


@pytest.mark.parametrize(
    ("rule", "mean", "half", "fault"),
    [
        (about(10, " s"), 11.4, 5, None),
        (about(10, " s"), 11.6, 0, "is too high"),
        (about(10, " s"), 8, 1, "is too low, within noise"),
        (gain_of(0.2), 0.18, 0.1, None),
        (gain_of(0.2), 0.9, 0.1, None),
        (gain_of(0.2), 0.3, 0.4, "is too uncertain to show it"),
        (gain_of(0.2), 0.1, 0.01, "is too low"),
        (above(0), 0, 0, "is too low"),
        (above(0.95), 0.96, 0.02, "is too uncertain to show it"),
        (below(1.5, "×"), 2, 0.1, "is too high"),
        (within(0.05), 0, 0, None),
        (within(0.05), -0.2, 0.01, "is too low"),
        (below(1), 0.5, nan, "cannot be estimated"),
    ],
)
def test_rules(rule, mean, half, fault):
    assert rule.fault(Estimate(mean, half)) == fault


@pytest.mark.parametrize(
    ("ours", "printed", "tuned", "verdict", "reason"),
    [
        (1, 1, 1, "holds", "Ours meets the rule."),
        (1, -1, 1, "holds", "Ours meets the rule. As printed it is too low."),
        (-1, 1, -1, "holds only as printed", "Ours is too low. As printed it meets the rule."),
        (-1, -1, 1, "does not hold", "Ours is too low. At the best ε it meets the rule."),
    ],
)
def test_a_verdict_follows_from_the_three_readings(ours, printed, tuned, verdict, reason):
    claim = Claim("1", "Gain", "some", above(0), lambda mean: Estimate(mean, 0.25))
    exact, readable = (
        table.iloc[0] for table in verdicts.claims_tables([claim], Readings(ours, printed, tuned))
    )
    assert list(exact[["ours", "printed", "tuned", "verdict", "reason"]]) == [
        ours,
        printed,
        tuned,
        verdict,
        reason,
    ]
    assert list(readable[["rule", "ours"]]) == ["interval > 0%", f"{ours * 100}.0 ± 25.0%"]


def test_a_reduction_is_paired_by_run():
    base = pd.Series([10.0, 20, 30])
    assert verdicts.reduction(base[::-1] * 0.75, base)[:2] == pytest.approx((0.25, 0))
    # Half of the base, give or take (-1, 0, 1), whose standard deviation is 1.
    estimate = verdicts.reduction(pd.Series([4.0, 10, 16]), base)
    assert estimate[:2] == pytest.approx((0.5, T_3_RUNS / 20 / 3**0.5))
    assert above(0).fault(verdicts.reduction(base[:2] / 2, base)) == "cannot be estimated"


def test_least_regret_is_against_the_strongest_rival():
    regrets = {**dict.fromkeys(BASELINES, 100), "qeva-ucb": 50, "alto": 40}
    rows = [("volatility", policy, run, regret) for policy, regret in regrets.items() for run in (0, 1)]
    study = ThreeTier(pd.DataFrame(rows, columns=["setting", "policy", "run", "regret"]), None, None)
    assert measured(CLAIMS, "Regret under the best", study) == (-0.25, 0, "alto")
    # With a run unknown, this rival could be the strongest.
    study.runs["regret"] = study.runs["regret"].mask(study.runs.eval("policy == 'r-ucb' and run == 1"))
    unknown = measured(CLAIMS, "Regret under the best", study)
    assert (isnan(unknown.mean), unknown.note) == (True, "r-ucb")


def test_a_what_if_has_no_mean_over_only_its_feasible_runs():
    latencies = {"always": [1, 3], "sometimes": [1, inf], "never": [inf, inf]}
    rows = [(policy, latency, 1) for policy, each in latencies.items() for latency in each]
    runs = priced.mark_infeasible(pd.DataFrame(rows, columns=["policy", priced.LATENCY, "cpu_handed_out"]))
    means = priced.summary(runs.assign(**priced.Point()._asdict())).set_index("policy")[priced.LATENCY]
    assert means.to_dict() == pytest.approx({"always": 2, "sometimes": nan}, nan_ok=True)


@pytest.mark.parametrize(("regrets", "growth"), [([5, 6, 6.6, 7], 1), ([5, 10, 15, 20], 2)])
def test_a_logarithm_is_told_from_a_line(regrets, growth):
    bins = pd.DataFrame(
        {"end_s": [500, 1000, 1500, 2000] * 2, "regret": regrets * 2, "run": [0] * 4 + [1] * 4}
    )
    study = ThreeTier(None, bins.assign(setting="data-size", policy="qeva-ucb"), None)
    assert measured(CLAIMS, "Regret of the second half", study).mean == growth


def test_the_worst_period_counts():
    bins = pd.DataFrame(
        {"start_s": range(0, 2000, 250), "optimal_share": [1, 1, 1, 1, 0.5, 0.75, 1, 1], "run": 0}
    )
    study = ThreeTier(None, bins.assign(setting="volatility", policy="qeva-ucb"), None)
    assert measured(CLAIMS, "Optimal choices in the worst", study)[::2] == (0.625, "period 3")


def test_each_learner_gets_its_own_best_exploration():
    costs = {("a", 0): [1, 9], ("a", 2): [4, 4], ("b", 0): [6, 6], ("b", 2): [7, 7]}
    rows = [("x", *key, cost) for key, each in costs.items() for cost in each]
    found = exploration_costs(pd.DataFrame(rows, columns=["setting", "policy", "exploration", "cost"]))
    assert found.query("best")[["policy", "exploration"]].to_numpy().tolist() == [["a", 2], ["b", 0]]


def test_every_learner_meets_the_whole_grid_and_is_judged_at_its_own_default(monkeypatch):
    def short(experiment):
        overrides = experiment.overrides | {"duration": "100 s"}
        return replace(experiment, overrides=overrides, runs=1).run(jobs=1, progress=False)

    def cost(policy, overrides):
        return short(Experiment("input-size", [policy], overrides, {})).per_run()["cost"].item()

    monkeypatch.setattr(three_tier, "SETTINGS", ["input-size"])
    planned = experiments(quick=False)
    names = ["input-size", "input-size-exploration", "energy-pressure", "energy-pressure-printed"]
    readings, costs = three_tier.read({name: short(planned[name]) for name in names})
    largest = costs[costs["setting"] == "input-size 1 Mbit"].set_index(["policy", "exploration"])["cost"]
    for policy in ("alto", "ucb"):
        direct = {each: cost(policy, {f"policy.{policy}.exploration": each}) for each in (0, 0.25, 0.5, 2)}
        assert largest[policy].to_dict() == direct
        assert readings.ours.total("input-size 1 Mbit", "cost", policy).item() == cost(policy, {})
    assert list(exploration_table(costs)["setting"]) == ["input-size 1 Mbit"]


@pytest.mark.parametrize(
    ("users", "bandwidth", "capacity", "budget", "latency_s", "handed_out"),
    [  # from an independent implementation
        (3, "1 MHz", "500 MHz", 210, 10.01, 7.75),
        (3, "5 MHz", "500 MHz", 210, 4.55, 9.34),
        (7, "5 MHz", "500 MHz", 130, 7.52, 9.09),
        (3, "5 MHz", "100 MHz", 210, 10.61, 7.55),
        (3, "1 MHz", "500 MHz", 30, 16.32, 1.46),
        (5, "5 MHz", "5 GHz", 70, 10.17, 0.62),
    ],
)
def test_the_printed_rule(users, bandwidth, capacity, budget, latency_s, handed_out):
    changes = {"radio.power": "2.5 W", "radio.fading": None, "radio.bandwidth": bandwidth}
    changes |= {"nodes.user.count": users, "nodes.cap.cpu": capacity, "tasks.job.budget": budget}
    [(_, problem)] = problems(vecsim.run("priced-split", policies=["all-cap"], overrides=changes, runs=1))
    assert problem.best_split() == pytest.approx((latency_s, handed_out), abs=0.01)


def tiny(quick):
    training = {"policy.dqn-lagrange": {"episodes": 2, "steps": 60}}
    return {
        "priced-split": Experiment("priced-split", ["optimal-split", "all-cap", "all-local"], runs=2 + quick),
        "priced-learner": Experiment("priced-split", ["dqn-lagrange"], training, runs=2),
        "priced-exploration": Experiment(
            "priced-split",
            ["dqn-lagrange"],
            {"policy.dqn-lagrange.episodes": 0},
            {GREEDY: GREEDY_SHARES[1:]},
            2,
        ),
    }


def test_from_runs_to_a_figure_and_on_from_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "experiments", tiny)
    monkeypatch.chdir(tmp_path)
    folder, _ = run.run_studies(None, 1, quick=False)
    lost, *kept = sorted(folder.glob("studies/*/runs/*"))
    lost.unlink()
    times = [file.stat().st_mtime_ns for file in kept]
    again, studies = run.run_studies(None, 1, quick=False)
    assert (again, lost.exists(), [file.stat().st_mtime_ns for file in kept]) == (folder, True, times)
    with pytest.raises(vecsim.InputError, match="another --quick"):
        run.run_studies(folder, 1, quick=True)

    readings, _ = priced.read(studies)
    level = measured(priced_claims.CLAIMS, "System latency", readings.ours)
    assert level.mean == pytest.approx(studies["priced-learner"].summary()["system_latency_s"].item())
    number, title, figure = next(figures(readings))
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert list(figure.axes[0].lines[labels.index("all-local")].get_ydata()) == [23] * 3
    save_figures([(number, title, figure)], "DQN+Lagrange", folder, quick=False)
    assert sorted(file.name for file in folder.glob("figures/*")) == [
        "dqn-lagrange-3.pdf",
        "dqn-lagrange-3.png",
    ]


def test_other_files_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "experiments", tiny)
    (tmp_path / "claims.md").write_text("mine")
    result = CliRunner().invoke(main, ["reproduce", "--out", str(tmp_path)])
    assert (result.exit_code, [file.name for file in tmp_path.iterdir()]) == (2, ["claims.md"])
    assert "already holds other files" in result.output


def test_without_torch_nothing_starts(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = CliRunner().invoke(main, ["reproduce", "--out", str(tmp_path / "new")])
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert 'pip install ".[dqn]"' in result.output


def test_the_worst_case_is_one_that_cannot_be_estimated():
    known = [Estimate(0.99, 0.01, "first"), Estimate(0.97, 0.01, "second")]
    assert verdicts.worst(known).note == "second"
    assert verdicts.worst([*known, Estimate(nan, nan, "third")]).note == "third"
