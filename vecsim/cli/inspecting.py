"""The commands that look into a results folder."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from vecsim.errors import InputError, check_known

if TYPE_CHECKING:
    import pandas as pd

    from vecsim.trace.results import Results

_TERMINAL_ROWS = 100
_folder = click.argument("folder", metavar="DIR")
_at = click.option("--at", multiple=True, metavar="KEY=VALUE", help="The value of a swept key.")


@click.command()
@_folder
@click.option("--policy", "policies", multiple=True, help="Only this policy.")
@click.option("--run", "runs", multiple=True, type=int, help="Only this run, counted from 0.")
@_at
@click.option("--from", "from_s", type=float, default=-inf, metavar="SECONDS", help="From this time.")
@click.option("--until", "until_s", type=float, default=inf, metavar="SECONDS", help="Before this time.")
@click.option("--node", multiple=True, help="What happened at this node, or was sent to it.")
@click.option("--event", multiple=True, help="Only this event, such as lost or leave.")
@click.option("--status", multiple=True, help="Only tasks that ended done, late or failed.")
@click.option(
    "--task",
    multiple=True,
    type=int,
    help="Tell this task's story. With other filters or formats, list its events.",
)
@click.option("--no-replay", is_flag=True, help="Tell a story without its decisions, running no policy.")
@click.option("--trust", is_flag=True, help="Let a replay run the Python files that the results name.")
@click.option("--slowest", type=int, metavar="N", help="List the N tasks that took longest.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "jsonl", "perfetto"]), default="table")
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"Most rows, or 0 for all. [default: {_TERMINAL_ROWS} on a terminal]",
)
@click.option("--out", type=click.Path(path_type=Path), help="Write to this new file.")
def trace(
    folder: str,
    policies: tuple[str, ...],
    runs: tuple[int, ...],
    at: tuple[str, ...],
    no_replay: bool,
    trust: bool,
    slowest: int | None,
    form: str,
    limit: int | None,
    out: Path | None,
    **filters: Any,
) -> None:
    """List what happened in a study, or tell one task's story. Filters can be repeated."""
    from vecsim.trace import exports, query
    from vecsim.trace.results import open_results
    from vecsim_analysis.perfetto import write_events

    results = open_results(folder)
    results = results.select(policies or None, runs or None, _point(results, at))
    wanted = query.Filter(**filters)
    if form == "perfetto" and (slowest is not None or limit is not None or wanted.events):
        raise InputError("a timeline cannot go with --slowest, --limit or --event. Remove that option.")
    if slowest is not None and wanted.events:
        raise InputError("--slowest lists tasks, which --event cannot choose. Use --status.")
    only_tasks = wanted.tasks and wanted == query.Filter(task=wanted.task)
    with exports.new_file(out) if out else nullcontext(sys.stdout) as stream:
        if form == "perfetto":
            write_events(exports.timeline(_first_run(results), wanted), stream)
        elif form == "table" and slowest is None and only_tasks:
            _tell_stories(_first_run(results), wanted.tasks, stream, replay=not no_replay, trust=trust)
        elif slowest is None:
            default = _TERMINAL_ROWS if stream.isatty() else 0
            _write(query.find_events(results, wanted), default if limit is None else limit, form, stream)
        else:
            _write([query.slowest(results, slowest, wanted)], limit, form, stream)
        stream.flush()  # so that a closed pipe is noticed while click can still deal with it


@click.command()
@_folder
@_at
@click.option("--run", type=int, help="The run to replay. [default: the first]")
@click.option("--from", "from_s", type=float, default=0.0, metavar="SECONDS", help="Start the replay here.")
@click.option("--out", type=click.Path(path_type=Path), help="[default: DIR/report.html]")
def report(folder: str, at: tuple[str, ...], run: int | None, from_s: float, out: Path | None) -> None:
    """Write the report of a results folder again."""
    from vecsim.trace.results import open_results

    results = open_results(folder)
    click.echo(results.report(out, at=_point(results, at), run=run, from_s=from_s))


def _point(results: Results, assignments: Iterable[str]) -> dict[str, Any]:
    point = {}
    for key, _, value in (each.partition("=") for each in assignments):
        check_known("swept key", key := key.strip(), results.swept)
        labels = {str(each["labels"][key]): each["labels"][key] for each in results.manifest["points"]}
        labels |= {f"{label:g}": label for label in labels.values() if isinstance(label, float)}
        check_known(key, value.strip(), list(labels))
        point[key] = labels[value.strip()]
    return point


def _first_run(results: Results) -> Results:
    first = next(results.each_run())
    if len(results.keys) > 1:
        which = f"run {first.keys[0].run} of {first.keys[0].policy!r}, the first of {len(results.keys):,}"
        click.echo(f"This is {which}. Choose with --policy, --run and --at.", err=True)
    return first


def _tell_stories(run: Results, tasks: list[int], stream: TextIO, replay: bool, trust: bool) -> None:
    from vecsim.study.replay import task_story

    print(*(task_story(run, task, replay=replay, trust=trust) for task in tasks), sep="\n\n", file=stream)


def _limited(pieces: Iterable[pd.DataFrame], most: int) -> Iterator[pd.DataFrame]:
    """Those that have rows, or else one without."""
    left = most
    for piece in pieces:
        if len(piece) and left:
            yield piece.head(left)
        if (left := left - len(piece)) < 0:
            click.echo(f"Stopped after {most:,} rows. --limit 0 lists all.", err=True)
            return
    if left == most:
        yield piece
        click.echo("Nothing matches.", err=True)


def _write(rows: Iterable[pd.DataFrame], limit: int | None, form: str, stream: TextIO) -> None:
    from vecsim_analysis.tables import as_csv, as_records
    from vecsim_analysis.text import text_table

    pieces = _limited(rows, limit or sys.maxsize)
    if form == "table":
        stream.writelines(text_table(pieces))
    elif form == "csv":
        stream.writelines(as_csv(piece, header=not number) for number, piece in enumerate(pieces))
    else:
        stream.writelines(json.dumps(row) + "\n" for piece in pieces for row in as_records(piece))
