"""Results as files to look at: the report, and a timeline for Perfetto."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from vecsim.errors import InputError
from vecsim.trace.folder import note_derived
from vecsim.trace.query import Filter, first_attempts
from vecsim.trace.tables import StudyTables
from vecsim_analysis.perfetto import Event, trace_events

REPORT = "report.html"
MOST_TIMELINE_TASKS = 100_000
_OURS = b'<meta name="generator" content="vecsim">'


def timeline(run: StudyTables, wanted: Filter) -> Iterator[Event]:
    wanted.check_nodes(run)
    attempts, until_s = first_attempts(run, wanted, MOST_TIMELINE_TASKS)
    if until_s is not None:
        raise InputError(
            f"a timeline holds at most {MOST_TIMELINE_TASKS:,} tasks, and these reach that at {until_s:g} s."
            " Choose a shorter time with --from and --until, or from_s and until_s."
        )
    where: list[Any] = [("time_s", ">=", wanted.from_s), ("time_s", "<", wanted.until_s)]
    if wanted.nodes:
        where.append(("node", "in", wanted.nodes))
    return trace_events(attempts, *(run.read(name, where=where) for name in ("node_state", "presence")))


@contextmanager
def new_file(path: Path) -> Iterator[TextIO]:
    """It is removed again unless it is written to its end."""
    if path.exists():
        raise InputError(f"{path}: already exists. Delete it, or choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8", newline="") as stream:
        try:
            yield stream
        except BaseException:
            stream.close()
            path.unlink()
            raise


def save_report(
    results: StudyTables, path: Path | None, at: Mapping[str, Any] | None, run: int | None, from_s: float
) -> Path:
    """It may replace an earlier report, and nothing else."""
    from vecsim.trace.report_data import gather
    from vecsim_analysis.report.page import render

    own = results.path and results.path / REPORT
    if (path := path or own) is None:
        raise InputError('these results have no folder. Name a file, as in report("report.html").')
    page = render(gather(results, at, run, from_s))
    if path.is_file():
        with path.open("rb") as earlier:
            ours = _OURS in earlier.read(1000)
        if ours:
            path.unlink()
    with new_file(path) as stream:
        stream.write(page)
    if own and path.resolve() == own.resolve():
        note_derived(path)
    return path
