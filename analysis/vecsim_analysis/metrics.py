"""The metrics of single runs."""

from collections.abc import Sequence

import pandas as pd

RUN = ["policy", "run"]
LATENCY_PARTS = ["uplink_s", "backhaul_s", "wait_s", "compute_s", "downlink_s", "wasted_s"]


def counted(tasks: pd.DataFrame) -> pd.DataFrame:
    """The tasks after the warm-up, with `optimal`: 1 if the first choice was a best one, NaN if unknown."""
    tasks = tasks[~tasks["warmup"]] if tasks["warmup"].any() else tasks
    regret = tasks["regret"]
    # A total over only some of a run's decisions would flatter a policy that splits or declines.
    unjudged = regret.isna() & ((tasks["parts"] > 0) | (tasks["reason"] == "declined"))
    if unjudged.any() and regret.notna().any():
        regret = regret.mask(unjudged.groupby([tasks[key] for key in RUN]).transform("any"))
    return tasks.assign(regret=regret, optimal=(regret == 0).astype(float).where(regret.notna()))


def rounds(tasks: pd.DataFrame) -> pd.DataFrame:
    """A round's system latency is that of its last finisher. It has none if one of its tasks failed."""
    by_round = tasks.assign(failed=tasks["status"] == "failed").groupby([*RUN, "round_s"], sort=False)
    table = by_round.agg(
        tasks=("task", "size"),
        failed=("failed", "sum"),
        system_latency_s=("latency_s", "max"),
        payment=("payment", "sum"),
    )
    return table.assign(system_latency_s=table["system_latency_s"].where(table["failed"] == 0)).reset_index()


def _system_latency(tasks: pd.DataFrame) -> "pd.Series[float] | float":
    """It applies only where tasks are decided together. Those are next to each other in the table."""
    together = (tasks["round_s"].diff() == 0) & (tasks["task"].diff() == 1)
    return rounds(tasks).groupby(RUN)["system_latency_s"].mean() if together.any() else float("nan")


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
            "payment": by_run["payment"].mean(),
            "system_latency_s": _system_latency(tasks),
            "regret": by_run["regret"].sum(min_count=1),
            "optimal_share": by_run["optimal"].mean(),
        }
    )
    table = pd.DataFrame(runs, columns=["policy", "oracle", "run"]).join(metrics, on=RUN)
    return table.assign(tasks=table["tasks"].fillna(0).astype(int))
