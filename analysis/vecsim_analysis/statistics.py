"""Intervals and tests over runs. Tasks of one run depend on each other, so they are never the sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

_NOT_METRICS = ("policy", "run", "oracle", "tasks", "overloaded")
_ROUNDING = 1e-12  # a relative difference that the order of a sum can make


def mean_and_interval(groups: Any) -> tuple[Any, Any]:
    """For a groupby over runs: the means, and half the width of Student's 95% interval (NaN for one run)."""
    count = groups.count()
    return groups.mean(), stdtrit(count - 1, 0.975) * groups.std() / np.sqrt(count)


def over_runs(per_run: pd.DataFrame, swept: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each point and policy, with `NAME` and `NAME_ci95` for each metric."""
    groups = per_run.groupby(["policy", *swept, "oracle"], sort=False)
    means, intervals = mean_and_interval(groups[_metrics(per_run, swept)])
    columns = {"runs": groups.size(), "tasks": groups["tasks"].mean()}
    for name in means:
        columns |= {name: means[name], f"{name}_ci95": intervals[name]}
    return pd.DataFrame({**columns, "overloaded_runs": groups["overloaded"].sum()}).reset_index()


def paired_differences(per_run: pd.DataFrame, baseline: str, swept: Sequence[str] = ()) -> pd.DataFrame:
    """Student's paired test of each policy minus the baseline, over the runs that both have."""
    metrics, is_baseline = _metrics(per_run, swept), per_run["policy"] == baseline
    others = per_run[~is_baseline]
    partners = others[[*swept, "run"]].merge(per_run[is_baseline], how="left", on=[*swept, "run"])
    base = partners[metrics].to_numpy(float).ravel()
    difference = others[metrics].to_numpy(float).ravel() - base
    difference[abs(difference) <= _ROUNDING * abs(base)] = 0
    pairs = others.loc[others.index.repeat(len(metrics)), ["policy", *swept, "oracle"]].assign(
        baseline=baseline, metric=metrics * len(others), difference=difference, base=base
    )
    groups = pairs[~np.isnan(difference)].groupby(
        ["policy", *swept, "oracle", "baseline", "metric"], sort=False
    )
    differences = groups["difference"]
    (mean, half), count = mean_and_interval(differences), differences.count()
    table = pd.DataFrame(
        {
            "pairs": count,
            "difference": mean,
            "difference_ci95": half,
            "relative": mean / groups["base"].mean().abs().replace(0, np.nan),
            "p_value": 2 * stdtr(count - 1, -abs(mean / differences.sem())),
        }
    ).reset_index()
    p_holm = table.groupby([*swept, "metric"])["p_value"].transform(_holm)
    return table.assign(p_holm=p_holm, verdict=_verdicts(table))


def _metrics(per_run: pd.DataFrame, swept: Sequence[str]) -> list[str]:
    return [name for name in per_run.columns if name not in (*_NOT_METRICS, *swept)]


def _holm(p_values: "pd.Series[float]") -> "pd.Series[float]":
    """Corrected for testing several policies against one baseline."""
    rising = p_values.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def _verdicts(table: pd.DataFrame) -> Any:
    mean, half = table["difference"], table["difference_ci95"]
    cases = {
        "too few runs": table["pairs"] < 2,
        "identical": (mean == 0) & (half == 0),
        "significantly lower": mean + half < 0,
        "significantly higher": mean - half > 0,
    }
    return np.select(list(cases.values()), list(cases), "not significant")
