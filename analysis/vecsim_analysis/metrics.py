"""The metrics of single runs."""

from collections.abc import Sequence

import pandas as pd

RUN = ["policy", "run"]
LATENCY_PARTS = ["uplink_s", "backhaul_s", "wait_s", "compute_s", "downlink_s", "wasted_s"]


def counted(tasks: pd.DataFrame) -> pd.DataFrame:
    """The tasks after the warm-up, with `optimal`: 1 if the first choice was a best one, NaN if unknown."""
    tasks = tasks[~tasks["warmup"]] if tasks["warmup"].any() else tasks
    return tasks.assign(optimal=(tasks["regret"] == 0).astype(float).where(tasks["regret"].notna()))


def per_run(tasks: pd.DataFrame, runs: Sequence[tuple[str, bool, int]]) -> pd.DataFrame:
    """One row for each (policy, oracle, run) in `runs`, also for one that made no task."""
    tasks = counted(tasks)
    failed = tasks["status"] == "failed"
    # A failed task has no latency, but it stays in every other mean.
    times = {name: tasks[name].mask(failed) for name in ["latency_s", *LATENCY_PARTS]}
    by_run = tasks.assign(failed=failed, late=tasks["status"] == "late", **times).groupby(RUN, sort=False)
    metrics = pd.DataFrame(
        {
            "tasks": by_run.size(),
            "cost": by_run["cost"].mean(),
            "latency_s": by_run["latency_s"].mean(),
            "failed_share": by_run["failed"].mean(),
            "late_share": by_run["late"].mean(),
            "latency_p95_s": by_run["latency_s"].quantile(0.95),
            "latency_p99_s": by_run["latency_s"].quantile(0.99),
            **{name: by_run[name].mean() for name in LATENCY_PARTS},
            "energy_j": by_run["energy_j"].mean(),
            "regret": by_run["regret"].sum(min_count=1),
            "optimal_share": by_run["optimal"].mean(),
        }
    )
    table = pd.DataFrame(runs, columns=["policy", "oracle", "run"]).join(metrics, on=RUN)
    return table.assign(tasks=table["tasks"].fillna(0).astype(int))
