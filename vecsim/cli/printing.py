"""What the commands print. Users' names go through as plain text, never as rich's markup."""

from __future__ import annotations

import inspect
import json
from collections import Counter
from math import floor, isfinite, log10
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from vecsim.errors import InputError
from vecsim.policy.loading import installed, load_class, split_file
from vecsim.scenario.files import shipped
from vecsim_analysis.labels import policy_label

if TYPE_CHECKING:
    from vecsim.study.plan import Study
    from vecsim.trace.results import Results

# Each table of the summary, as the heading and scale of each metric.
_TABLES = [
    {
        "cost": ("cost", 1),
        "regret": ("regret", 1),
        "optimal_share": ("optimal %", 100),
        "energy_j": ("energy J", 1),
        "payment": ("payment", 1),
    },
    {
        "latency_s": ("latency s", 1),
        "system_latency_s": ("system s", 1),
        "latency_p95_s": ("p95 s", 1),
        "latency_p99_s": ("p99 s", 1),
        "late_share": ("late %", 100),
        "failed_share": ("failed %", 100),
    },
    {
        f"{part}_s": (f"{part} s", 1)
        for part in ("uplink", "backhaul", "wait", "compute", "downlink", "wasted")
    },
]
_ALWAYS_SHOWN = ("cost", "latency_s", "failed_share")


def _console(width: int | None = None) -> Console:
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_summary(results: Results) -> None:
    summary = results.summary().sort_values("cost", kind="stable")
    runs = results.manifest["scenario"]["runs"]
    spread = f"{runs} runs, mean ± 95% interval" if runs > 1 else "1 run, so no intervals"
    console = _console(width=1000)  # a number must never be cut short to fit
    console.print(f"{results.manifest['name']}: {summary['tasks'].mean():,.0f} tasks a run, {spread}")
    if not summary["tasks"].any():
        console.print("No task was made after the warm-up. Lengthen the duration.")
    for metrics in _TABLES:
        shown = [name for name in metrics if name in _ALWAYS_SHOWN or summary[name].fillna(0).any()]
        if not shown:
            continue
        table = Table("policy", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name in shown:
            table.add_column(metrics[name][0], justify="right")
        for row in summary.to_dict("records"):
            cells = [_with_interval(row[name], row[f"{name}_ci95"], metrics[name][1]) for name in shown]
            table.add_row(policy_label(row["policy"], row["oracle"]), *cells)
        console.print("", table, sep="")
    console.print(f"\nResults: {results.path}")


def _with_interval(mean: float, half_width: float, scale: float) -> str:
    """Three significant digits of the mean, and the interval to the same place."""
    if not isfinite(mean):
        return "-"
    if not mean:
        return "0"
    decimals = max(0, 2 - floor(log10(abs(mean * scale))))
    interval = f" ± {half_width * scale:,.{decimals}f}" if isfinite(half_width) else ""
    return f"{mean * scale:,.{decimals}f}{interval}"


def print_json(results: Results) -> None:
    summary = results.summary()
    rows: Any = summary.astype(object).where(summary.notna(), None).to_dict("records")
    print(json.dumps({"results": str(results.path), "summary": rows}, indent=2))


def print_plan(study: Study) -> None:
    scenario, console = study.scenario, _console(width=1000)
    kinds: Counter[str] = Counter()
    for name, group in scenario.nodes.items():
        kinds[group.kind] += study.inputs.members[name]
    console.print(f"{study.source}: ok")
    console.print(f"  nodes     {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}")
    console.print(
        f"  runs      {scenario.runs} of {scenario.duration:g} s, each about {study.tasks_per_run:,.0f} tasks"
    )
    console.print(f"  policies  {', '.join(policy_label(spec.name, spec.oracle) for spec in study.policies)}")
    for spec in study.policies:
        if split_file(spec.reference):
            console.print(f"  runs the Python file {spec.reference}")


def print_catalogue() -> None:
    scenarios = Table("Scenarios", "", box=None, pad_edge=False)
    for name, path in shipped().items():
        scenarios.add_row(name, path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# "))
    policies = Table("Policies", "", box=None, pad_edge=False)
    for name in installed():
        try:
            cls = load_class(name)
            policies.add_row(policy_label(name, cls.oracle), (inspect.getdoc(cls) or "").partition("\n")[0])
        except InputError as error:
            policies.add_row(name, str(error))
    _console().print(scenarios, "", policies, sep="")
