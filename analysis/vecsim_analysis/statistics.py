"""Intervals and tests over runs. Tasks of one run depend on each other, so they are never the sample."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from vecsim_analysis.labels import first_few
from vecsim_analysis.metrics import OF_DELIVERED

_NOT_METRICS = ("policy", "run", "oracle", "tasks", "overloaded", "overloaded_queues")
_LEVEL = 0.05
_ROUNDING = 1e-12  # a relative difference that the order of a sum can make


def mean_and_interval(runs: Any) -> tuple[Any, Any]:
    """Of a Series of runs, or a groupby of them: the mean, and half the width of Student's 95% interval.

    One run gives no interval. A run without a value leaves neither, as the others alone could flatter.
    """
    count = runs.count()
    size = len(runs) if isinstance(runs, pd.Series) else runs.size()
    whole = np.where(np.transpose(count) == np.asarray(size), 1.0, np.nan).T
    return runs.mean() * whole, stdtrit(count - 1, 1 - _LEVEL / 2) * runs.std() / np.sqrt(count) * whole


def over_runs(
    per_run: pd.DataFrame, swept: Sequence[str] = (), missing: Iterable[Mapping[str, Any]] = ()
) -> pd.DataFrame:
    """One row for each point and policy, with `NAME` and `NAME_ci95` for each metric.

    `missing` has the policy and swept values of each run that failed or is yet to come.
    """
    groups, metrics = per_run.groupby(["policy", *swept, "oracle"], sort=False), _metrics(per_run, swept)
    means, intervals = mean_and_interval(groups[metrics])
    columns: dict[str, Any] = {"runs": groups.size(), "tasks": groups["tasks"].mean()}
    for name in means:
        columns |= {name: means[name], f"{name}_ci95": intervals[name]}
    partial = means.isna() & (groups[metrics].count() > 0)
    absent = Counter(tuple(run[key] for key in ("policy", *swept)) for run in missing)
    columns |= {
        "overloaded_runs": groups["overloaded"].sum(),
        "overloaded_queues": [_commonest(runs) or np.nan for _, runs in groups["overloaded_queues"]],
        "partial_metrics": [" ".join(partial.columns[row]) or np.nan for row in partial.to_numpy()],
        "missing_runs": [absent[names[:-1]] for names in means.index],
    }
    return pd.DataFrame(columns).reset_index()


def _commonest(runs: Iterable[Sequence[str]]) -> str:
    return first_few(name for name, _ in Counter(name for run in runs for name in run).most_common())


def paired_differences(per_run: pd.DataFrame, baseline: str, swept: Sequence[str] = ()) -> pd.DataFrame:
    """Student's paired test of each policy minus the baseline, over the runs that both have."""
    groups = _pairs(per_run, baseline, swept).groupby(
        ["policy", *swept, "oracle", "baseline", "metric"], sort=False
    )
    differences = groups["difference"]
    (mean, half), count = mean_and_interval(differences), differences.count()
    unlike = groups["unlike"].any()
    table = pd.DataFrame(
        {
            "pairs": count,
            "difference": mean,
            "difference_ci95": half,
            "relative": mean / groups["base"].mean().abs().replace(0, np.nan),
            "p_value": (2 * stdtr(count - 1, -abs(mean / differences.sem()))).mask(unlike),
        }
    )
    table["p_holm"] = table.groupby([*swept, "metric"])["p_value"].transform(_holm)
    table["verdict"] = _verdicts(table, unlike)
    table["unpaired"] = groups["runs"].max() - groups.size()
    return table[groups["applies"].any()].reset_index()


def _pairs(per_run: pd.DataFrame, baseline: str, swept: Sequence[str]) -> pd.DataFrame:
    """A row for each metric of each run that both a policy and the baseline have."""
    metrics, is_baseline = _metrics(per_run, swept), per_run["policy"] == baseline
    per_run = per_run.assign(runs=per_run.groupby(["policy", *swept])["run"].transform("size"))
    same_world = [*swept, "run"]
    own = per_run[~is_baseline].merge(per_run.loc[is_baseline, same_world])
    partners = own[same_world].merge(per_run[is_baseline], how="left")
    values, base = (each[metrics].to_numpy(float) for each in (own, partners))
    difference = np.where(abs(values - base) <= _ROUNDING * abs(base), 0, values - base)
    failures_differ = (abs(difference[:, np.isin(metrics, "failed_share")]) > 0).any(axis=1)
    return own.loc[own.index.repeat(len(metrics)), ["policy", *swept, "oracle"]].assign(
        baseline=baseline,
        metric=metrics * len(own),
        difference=difference.ravel(),
        base=base.ravel(),
        applies=~(np.isnan(values) & np.isnan(base)).ravel(),
        unlike=np.outer(failures_differ, np.isin(metrics, OF_DELIVERED)).ravel(),
        runs=np.repeat(np.maximum(own["runs"], partners["runs"]).tolist(), len(metrics)),
    )


def _metrics(per_run: pd.DataFrame, swept: Sequence[str]) -> list[str]:
    return [name for name in per_run.columns if name not in (*_NOT_METRICS, *swept)]


def _holm(p_values: "pd.Series[float]") -> "pd.Series[float]":
    """Corrected for testing several policies against one baseline."""
    rising = p_values.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def _verdicts(table: pd.DataFrame, unlike: "pd.Series[bool]") -> Any:
    """Where `unlike`, the two means are over different tasks."""
    mean, significant = table["difference"], table["p_holm"] < _LEVEL
    cases = {
        "no verdict: failed shares differ": unlike,
        "no verdict: some runs have no value": mean.isna(),
        "too few runs": table["pairs"] < 2,
        "identical": (mean == 0) & (table["difference_ci95"] == 0),
        "significantly lower": significant & (mean < 0),
        "significantly higher": significant & (mean > 0),
    }
    return np.select(list(cases.values()), list(cases), "not significant")
