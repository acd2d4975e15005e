"""The simulator against theory and Ciw, and the first study against an independent implementation."""

import numpy as np
import pytest
from scipy import stats

import vecsim
from validation import checks
from vecsim.scenario.distributions import Exponential, Uniform
from vecsim.world.kernel.streams import Streams, keyed_uniform
from worlds import ROOT, check_invariants, run


def test_every_case_agrees_with_its_reference_within_a_narrow_interval():
    assert [each.row() for each in checks() if not each.interval().low <= 0 <= each.interval().high] == []
    assert [each.row() for each in checks() if each.margin > 0.15 * each.expected] == []


def test_the_docs_show_the_present_numbers():
    page = (ROOT / "docs/validation.md").read_text("utf-8")
    rows = [each.row() for each in checks() if each.case != "Ciw"]  # whose draws may change with its version
    assert [row for row in rows if row not in page] == [], "paste in the output of tests/validation.py"


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ({"uniform": [1, 3]}, stats.uniform(1, 2)),
        ({"exponential": 2}, stats.expon(scale=2)),
        ({"normal": [1, 2]}, stats.truncnorm(-0.5, np.inf, 1, 2)),
        ({"lognormal": [2, 2]}, stats.lognorm(np.log(2) ** 0.5, scale=2**0.5)),
    ],
)
def test_distributions_match_scipy(setting, expected):
    changes = {
        "duration": "3000 s",
        "tasks.job.cycles": setting,
        "nodes.car.energy_per_cycle": in_joules(setting),
    }
    tasks = run("all-local", changes).tasks
    per_cycle = tasks["energy_j"] / tasks["cycles"]
    assert stats.kstest(tasks["cycles"], expected.cdf).pvalue > 0.001
    assert stats.kstest(per_cycle, expected.cdf).pvalue > 0.001
    assert abs(stats.spearmanr(per_cycle, tasks["cycles"]).statistic) < 0.06


def in_joules(setting):
    [(form, numbers)] = setting.items()
    return {form: [f"{each} J" for each in numbers] if isinstance(numbers, list) else f"{numbers} J"}


def test_weighted_choice():
    changes = {"duration": "4000 s", "tasks.job.cycles": {"choice": [1, 2], "weights": [3, 1]}}
    assert (run("all-local", changes).tasks["cycles"] == 1).mean() == pytest.approx(0.75, abs=0.025)


def test_keyed_draws_are_splitmix64():
    assert keyed_uniform(0, 1) == pytest.approx(
        0xE220A8397B1DCDAF / 2**64, abs=1e-15
    )  # its published first value


@pytest.mark.parametrize("distribution", [Uniform(2, 5), Exponential(3)])
@pytest.mark.parametrize("first", [7, -100])
def test_a_keyed_draw_is_the_same_in_a_block_as_alone(distribution, first):
    numbers, streams = range(first, first + 600), Streams(1, 0)
    in_order = list(map(streams.keyed(distribution, "a").at, numbers))
    assert in_order == [streams.keyed(distribution, "a").at(number) for number in numbers]
    assert len(set(in_order)) == 600


REFERENCE_COSTS = {  # in volatility and in data-size
    "qeva-ucb": (37.4, 57.7),
    "ucb": (42.0, 62.9),
    "r-ucb": (41.2, 62.8),
    "mv-ucb": (41.8, 62.9),
    "alto": (43.2, 57.6),
    "tr-ucb": (41.2, 60.7),
    "optimal": (35.1, 51.1),
    "printed": (43.7, 63.0),
}


@pytest.mark.parametrize(("scenario", "column"), [("volatility", 0), ("data-size", 1)])
def test_the_three_tier_studies_match_the_reference(scenario, column):
    printed = {"policy.printed": {"use": "qeva-ucb", "energy_queue": "printed"}}
    results = vecsim.run(scenario, policies=list(REFERENCE_COSTS), overrides=printed, runs=5)
    check_invariants(results)
    summary = results.summary().set_index("policy")
    expected = {policy: costs[column] for policy, costs in REFERENCE_COSTS.items()}
    assert summary["cost"].to_dict() == pytest.approx(expected, rel=0.05)
    assert summary["cost"].nsmallest(2).index.tolist() == ["optimal", "qeva-ucb"]
    assert summary.loc["optimal", ["oracle", "regret", "optimal_share"]].tolist() == [True, 0, 1]
