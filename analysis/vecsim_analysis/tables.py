"""Tables for people to read, and tables as CSV, Markdown and LaTeX files."""

import re
from collections.abc import Sequence
from math import floor, isfinite, log10
from pathlib import Path
from typing import Any

import pandas as pd

from vecsim_analysis.labels import METRIC_LABELS, policy_label

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ALWAYS_SHOWN = ("cost", "latency_s", "failed_share")
_HEADINGS = {"system_latency_s": "system s", "latency_p95_s": "p95 s", "latency_p99_s": "p99 s"}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be read as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def applies(metric: "pd.Series[float]") -> bool:
    """One that is zero or missing throughout is not worth showing."""
    return bool(metric.fillna(0).any())


def ranked(summary: pd.DataFrame, swept: Sequence[str] = ()) -> pd.DataFrame:
    """Point by point, with the least cost first."""
    point = summary.groupby(list(swept), sort=False).ngroup() if swept else 0
    return summary.loc[summary.assign(point=point).sort_values(["point", "cost"], kind="stable").index]


def size_of_runs(summary: pd.DataFrame) -> str:
    """A range, where the points of a sweep differ."""
    least, most = summary["tasks"].min(), summary["tasks"].max()
    count = f"{least:,.0f} to {most:,.0f}" if most > 1.05 * least else f"{summary['tasks'].mean():,.0f}"
    return f"{count} tasks a run"


def readable_summary(
    summary: pd.DataFrame, swept: Sequence[str] = (), metrics: Sequence[str] = tuple(METRIC_LABELS)
) -> pd.DataFrame:
    """Means ± intervals as text, without the metrics that do not apply."""
    columns = _names(summary, swept)
    if summary["runs"].nunique() > 1 or summary["missing_runs"].any():
        columns["runs"] = list(map(str, summary["runs"]))
    for name in metrics:
        if name in _ALWAYS_SHOWN or applies(summary[name]):
            heading, scale = _heading(name)
            write = _percentage if scale == 100 else with_interval
            columns[heading] = list(map(write, summary[name] * scale, summary[f"{name}_ci95"] * scale))
    if summary["overloaded_runs"].any() and "cost" in metrics:
        columns["overloaded"] = list(map("{} of {}".format, summary["overloaded_runs"], summary["runs"]))
        columns["overloaded queues"] = list(summary["overloaded_queues"].fillna(""))
    return pd.DataFrame(columns)


def readable_differences(
    differences: pd.DataFrame, swept: Sequence[str] = (), metrics: Sequence[str] = tuple(METRIC_LABELS)
) -> pd.DataFrame:
    """Paired differences as text, without the metrics in which no policy differs."""
    differs = differences["difference"].ne(0).groupby(differences["metric"]).transform("any")
    rows = differences[differences["metric"].isin(metrics) & (differs | (differences["metric"] == "cost"))]
    headings = list(map(_heading, rows["metric"]))
    scales = [scale for _, scale in headings]
    amounts = map(with_interval, rows["difference"] * scales, rows["difference_ci95"] * scales)
    return pd.DataFrame(
        {
            **_names(rows, swept),
            "metric": [heading for heading, _ in headings],
            **({"pairs": list(map(str, rows["pairs"]))} if rows["unpaired"].any() else {}),
            f"minus {next(iter(rows['baseline']), 'baseline')}": list(amounts),
            "change": [f"{share:+.1%}" if isfinite(share) else "-" for share in rows["relative"]],
            "p (Holm)": list(map(_p_value, rows["p_holm"])),
            "verdict": list(rows["verdict"]),
        }
    )


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if isfinite(p) else "-"


def _percentage(mean: float, half_width: float) -> str:
    """With as many digits as keep nearly all from reading as all."""
    return with_interval(mean, half_width, 2 - floor(log10(100 - mean)) if 99.9 < mean < 100 else 3)


def with_interval(mean: float, half_width: float, digits: int = 3) -> str:
    """So many significant digits of the mean, and the interval to the same place."""
    if not isfinite(mean):
        return "-"
    size = abs(mean) or (half_width if isfinite(half_width) else 0)
    if not size:
        return "0"
    decimals = max(0, digits - 1 - floor(log10(size)))
    return f"{mean:,.{decimals}f}" + (f" ± {half_width:,.{decimals}f}" if isfinite(half_width) else "")


def write_table(exact: pd.DataFrame, readable: pd.DataFrame, stem: Path) -> None:
    write_csv(exact, Path(f"{stem}.csv"))
    Path(f"{stem}.md").write_text(to_markdown(readable), "utf-8")
    Path(f"{stem}.tex").write_text(to_latex(readable), "utf-8")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(as_csv(table), "utf-8", newline="")


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    texts = {str(name): table[name].map(_as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**texts).to_csv(index=False, header=header, lineterminator="\n")


def as_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """For JSON, with every digit, which pandas' own writer would round away."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def to_markdown(table: pd.DataFrame) -> str:
    head, *body = [[re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", cell) for cell in row] for row in _cells(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *body])


def to_latex(table: pd.DataFrame) -> str:
    """A tabular for the booktabs package."""
    escapes = str.maketrans(_LATEX)
    rows = [[re.sub(r"^-(?=\d)", "$-$", cell.translate(escapes)) for cell in row] for row in _cells(table)]
    head, *body = [" & ".join(row) + r" \\" for row in rows]
    columns = "".join("l" if is_text(name) else "r" for name in table.columns)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def is_text(column: str) -> bool:
    return column in ("policy", "metric", "verdict", "overloaded queues")


def _names(rows: pd.DataFrame, swept: Sequence[str]) -> dict[str, list[str]]:
    policies = list(map(policy_label, rows["policy"], rows["oracle"]))
    return {**{key: list(map(str, rows[key])) for key in swept}, "policy": policies}


def _heading(metric: str) -> tuple[str, int]:
    """With the factor that its values are shown by."""
    if metric.endswith("_share"):
        return metric.replace("_share", " %"), 100
    return _HEADINGS.get(metric, re.sub("_j$", " J", re.sub("_s$", " s", metric))), 1


def _cells(table: pd.DataFrame) -> list[list[str]]:
    return [[" ".join(str(cell).split()) for cell in row] for row in [table.columns, *table.to_numpy()]]


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
