"""What a reader must be told beside a summary, in the terminal, the report and the figures alike."""

from collections.abc import Collection, Iterable

import pandas as pd

from vecsim_analysis.labels import METRIC_LABELS, first_few
from vecsim_analysis.metrics import OF_DELIVERED

_TASKS_FOR_P99 = 100
_NO_REGRET = (
    "A run has none if it split or declined a task, set a share, power or clock, divided a reserved"
    " resource or had task graphs."
)
# The word for each metric that a run can lack, and why it would.
_LACKING = {
    "cost": ("means", "Some runs made no task after the warm-up. Lengthen the duration."),
    "latency_s": ("latency", "A run has none if no task was delivered."),
    "system_latency_s": ("system latency", "A run has none if a task failed."),
    "regret": ("regret", _NO_REGRET),
    "optimal_share": ("regret", _NO_REGRET),
}
COLUMNS = {
    *_LACKING,
    "tasks",
    "runs",
    "failed_share",
    "overloaded_runs",
    "overloaded_queues",
    "partial_metrics",
    "missing_runs",
}


def caveats(summary: pd.DataFrame, metrics: Collection[str] = (*METRIC_LABELS, *OF_DELIVERED)) -> list[str]:
    """Those that hold where these metrics are shown."""
    if not summary["tasks"].any():
        return ["No task was made after the warm-up. Lengthen the duration."]
    notes = [
        _overload(summary),
        _fewer_runs(summary),
        *_lacking(summary, metrics),
        _failures(summary, metrics),
        _few_tasks(summary, metrics),
    ]
    return list(dict.fromkeys(filter(None, notes)))


def how_tested(differences: pd.DataFrame, swept: Collection[str]) -> str:
    """For the table of differences in cost."""
    scope = " at each point, but not for the number of points" if swept else ""
    note = f"Paired by run. p and the verdict have Holm's correction for the number of policies{scope}."
    note += " The intervals do not."
    cost = differences[differences["metric"] == "cost"]
    if ((cost["difference_ci95"] == 0) & (cost["difference"] != 0)).any():
        note += " A difference that is the same in every run has p = 0, however small it is."
    return note


def _policies(rows: pd.DataFrame) -> str:
    return first_few(rows["policy"].unique())


def _overload(summary: pd.DataFrame) -> str:
    rows = summary[summary["overloaded_runs"] > 0]
    if rows.empty:
        return ""
    named = rows.sort_values("overloaded_runs", ascending=False, kind="stable")["overloaded_queues"]
    return (
        f"Overloaded: in {rows['overloaded_runs'].sum():,} of {summary['runs'].sum():,} runs a queue kept"
        f" growing, so the means of {_policies(rows)} depend on how long it had to grow."
        f" {'Where' if named.nunique() == 1 else 'For example'}: {named.iloc[0]}."
    )


def _fewer_runs(summary: pd.DataFrame) -> str:
    most = (summary["runs"] + summary["missing_runs"]).max()
    rows = summary[summary["runs"] < most]
    if rows.empty:
        return ""
    return f"The means of {_policies(rows)} cover as few as {rows['runs'].min()} of the {most} runs."


def _lacking(summary: pd.DataFrame, metrics: Collection[str]) -> Iterable[str]:
    """Why a mean is missing, unless the metric applies to no run at all."""
    partial = " ".join(summary["partial_metrics"].dropna()).split()
    for metric, (word, why) in _LACKING.items():
        # A run without tasks lacks every metric, which is said once.
        rows = summary[summary[metric].isna() & (summary["cost"].notna() | (metric == "cost"))]
        applies = summary[metric].notna().any() or metric in partial
        if len(rows) and (metric == "cost" or (metric in metrics and applies)):
            yield f"No {word} for {_policies(rows)}, as only a mean over all runs is shown. {why}"


def _failures(summary: pd.DataFrame, metrics: Collection[str]) -> str:
    if not summary["failed_share"].any() or not {*OF_DELIVERED, "energy_j", "payment"} & {*metrics}:
        return ""
    worst = summary.sort_values("failed_share", ascending=False).iloc[0]
    return (
        f"Up to {100 * worst['failed_share']:.3g}% of tasks failed, under {worst['policy']}. Failing lowers"
        " latency and the late share, which leave such tasks out, and can save energy and payment."
    )


def _few_tasks(summary: pd.DataFrame, metrics: Collection[str]) -> str:
    if "latency_p99_s" not in metrics or summary["tasks"].min() >= _TASKS_FOR_P99:
        return ""
    return f"Percentiles are taken in each run. With under {_TASKS_FOR_P99} tasks, they understate the tail."
