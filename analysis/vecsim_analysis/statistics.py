"""Intervals over runs. Tasks of one run depend on each other, so they are never the sample."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def mean_and_interval(groups: Any) -> tuple[Any, Any]:
    """For a groupby over runs: the means, and half the width of Student's 95% interval (NaN for one run)."""
    count = groups.count()
    return groups.mean(), stdtrit(count - 1, 0.975) * groups.std() / np.sqrt(count)


def over_runs(per_run: pd.DataFrame) -> pd.DataFrame:
    """One row for each policy, with `NAME` and `NAME_ci95` for each metric."""
    groups = per_run.drop(columns="run").groupby(["policy", "oracle"], sort=False)
    means, intervals = mean_and_interval(groups)
    columns = {"runs": groups.size(), "tasks": means.pop("tasks")}
    for name in means:
        columns |= {name: means[name], f"{name}_ci95": intervals[name]}
    return pd.DataFrame(columns).reset_index()
