"""Putting the report together. The template escapes all text, and the page may load nothing."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from vecsim_analysis.caveats import caveats, how_tested
from vecsim_analysis.labels import METRIC_LABELS, point_label
from vecsim_analysis.report.data import ReportData
from vecsim_analysis.report.replay import replay_data
from vecsim_analysis.report.sections import comparison, sections
from vecsim_analysis.style import line_styles
from vecsim_analysis.tables import is_text, ranked, readable_differences, readable_summary, size_of_runs

_MOST_ROWS = 500
_LONGEST_VALUE = 300
_METRICS = list(dict.fromkeys(["cost", "latency_s", "latency_p95_s", *METRIC_LABELS]))
_SCRIPTS = ["charts.js", "playback.js", "map.js", "timeline.js", "player.js"]


def render(report: ReportData) -> str:
    manifest, summary, swept = report.manifest, report.summary, report.swept
    styles = line_styles({each["name"]: each["oracle"] for each in manifest["policies"]})
    has_tasks = report.summary_at_point["tasks"].any()
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    assets = files(__package__) / "assets"
    return environment.get_template("page.html").render(
        report=report,
        runs=summary["runs"].max(),
        point=point_label(report.point["labels"]),
        summary=readable_summary(ranked(summary, swept).head(_MOST_ROWS), swept, _METRICS),
        differences=readable_differences(report.differences, swept, ["cost"]).head(_MOST_ROWS),
        size_of_runs=size_of_runs(summary),
        caveats=caveats(summary, _METRICS),
        how_tested=how_tested(report.differences, swept),
        is_text=is_text,
        comparison=comparison(report, styles) if has_tasks else [],
        sections=sections(report, styles) if has_tasks else [],
        replay=replay_data(report, styles),
        settings=list(_settings(report.point["scenario"])),
        style=(assets / "style.css").read_text("utf-8"),
        scripts=[*((assets / name).read_text("utf-8") for name in _SCRIPTS), get_plotlyjs()],
    )


def _settings(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each table's name and values, as a scenario file would group them."""
    grouping = not prefix or all(isinstance(value, dict) for value in table.values())
    inner = {key: value for key, value in table.items() if grouping and isinstance(value, dict)}
    if own := [(key, _brief(value)) for key, value in table.items() if key not in inner]:
        yield prefix.removesuffix(".") or "general", own
    for key, value in inner.items():
        yield from _settings(value, f"{prefix}{key}.")


def _brief(value: Any) -> str:
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return written if len(written) <= _LONGEST_VALUE else f"{written[:_LONGEST_VALUE]} … (see manifest.json)"
