"""What the commands print. Users' names go through as plain text, never as rich's markup."""

from __future__ import annotations

import inspect
import json
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from vecsim.errors import InputError
from vecsim.plug_ins.loading import installed, load_class
from vecsim.scenario.files import shipped
from vecsim_analysis.labels import policy_label

if TYPE_CHECKING:
    import pandas as pd

    from vecsim.trace.results import Results

# The metrics of each printed table. A sweep has many rows, so it gets one table.
_TABLES = [
    ["cost", "regret", "optimal_share", "energy_j", "payment"],
    ["latency_s", "system_latency_s", "latency_p95_s", "latency_p99_s", "late_share", "failed_share"],
    ["uplink_s", "backhaul_s", "wait_s", "compute_s", "downlink_s", "wasted_s"],
]
_SWEEP_TABLES = [["cost", "latency_s", "system_latency_s", "late_share", "failed_share"]]


def plain_console(width: int | None = None) -> Console:
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_summary(results: Results) -> None:
    from vecsim_analysis.caveats import caveats, how_tested
    from vecsim_analysis.tables import applies, ranked, readable_differences, readable_summary, size_of_runs
    from vecsim_analysis.text import plain

    swept = results.swept
    summary = ranked(results.summary(), swept)
    runs = summary["runs"].max()
    spread = f"{runs} runs, mean ± 95% interval" if runs > 1 else "1 run, so no intervals"
    console = plain_console(width=1000)  # a number must never be cut short to fit
    console.print(f"{results.manifest['name']}: {size_of_runs(summary)}, {spread}")
    tables = _SWEEP_TABLES if swept else _TABLES
    for metrics in tables:
        if metrics is not _TABLES[-1] or any(applies(summary[metric]) for metric in metrics):
            _print_table(console, readable_summary(summary, swept, metrics))
    differences = results.differences()
    if runs > 1 and len(cells := readable_differences(differences, swept, ["cost"])):
        _print_table(console, cells)
        console.print(how_tested(differences, swept))
    for caveat in caveats(summary, [metric for metrics in tables for metric in metrics]):
        console.print(f"\n{plain(caveat)}")
    if results.missing:
        console.print(f"\nIncomplete. Runs missing from these means: {len(results.missing):,}.")
    console.print(f"\nResults: {results.path}")


def _print_table(console: Console, cells: pd.DataFrame) -> None:
    from vecsim_analysis.tables import is_text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in cells.columns:
        table.add_column(name, justify="left" if is_text(name) else "right")
    for row in cells.to_numpy():
        table.add_row(*row)
    console.print("", table, sep="")


def print_json(results: Results) -> None:
    from vecsim_analysis.tables import as_records

    tables = {"summary": as_records(results.summary()), "differences": as_records(results.differences())}
    print(json.dumps({"results": str(results.path), **tables}, indent=2))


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
    plain_console().print(scenarios, "", policies, sep="")
