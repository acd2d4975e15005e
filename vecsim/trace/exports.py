"""Results as files to look at: the report, and a timeline for Perfetto."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from vecsim.errors import InputError
from vecsim.trace.query import Filter, first_attempts
from vecsim_analysis.perfetto import Event, trace_events

if TYPE_CHECKING:
    from vecsim.trace.results import Results

MOST_TIMELINE_TASKS = 100_000
_OURS = b'<meta name="generator" content="vecsim">'


def timeline(run: Results, wanted: Filter) -> Iterator[Event]:
    wanted.check_nodes(run)
    attempts, until_s = first_attempts(run, wanted, MOST_TIMELINE_TASKS)
    if until_s is not None:
        raise InputError(
            f"a timeline holds at most {MOST_TIMELINE_TASKS:,} tasks, and these reach that at {until_s:g} s."
            " Choose a shorter time with --from and --until, or from_s and until_s."
        )
    where = [("time_s", ">=", wanted.from_s), ("time_s", "<", wanted.until_s)]
    where += [("node", "in", wanted.nodes)] if wanted.nodes else []  # type: ignore[list-item]
    return trace_events(attempts, *(run.read(name, where=where) for name in ("node_state", "presence")))


@contextmanager
def new_file(path: Path) -> Iterator[TextIO]:
    """It is removed again unless it is written to its end."""
    if path.exists():
        raise InputError(f"{path}: already exists. Delete it, or choose another name.")
    with path.open("x", encoding="utf-8", newline="") as stream:
        try:
            yield stream
        except BaseException:
            stream.close()
            path.unlink()
            raise


def save_page(page: str, path: Path) -> None:
    """It may replace an earlier report, and nothing else."""
    if path.is_file():
        with path.open("rb") as earlier:
            ours = _OURS in earlier.read(1000)
        if ours:
            path.unlink()
    with new_file(path) as stream:
        stream.write(page)
