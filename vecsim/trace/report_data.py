"""Reading what the report shows. Beyond each run's digest, that is a few runs, however many there are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vecsim.errors import InputError
from vecsim.trace.query import Filter, first_attempts, task_windows
from vecsim.trace.tables import StudyTables
from vecsim_analysis.curves import logged
from vecsim_analysis.report.data import Playback, ReportData, Sample

_MOST_RUNS = 10  # of each policy
_MOST_TASKS = 200_000  # of each policy, for its latency distribution
_MOST_REPLAYED = 64_000  # tasks of all policies together
_MOST_REPLAYED_EACH = 30_000
_OUTCOME = ["vehicle", "server", "server_kind", "status", "reason"]
_STATE = ["time_s", "node", "x_m", "y_m", "queue_length", "busy_share"]


def gather(results: StudyTables, at: Mapping[str, Any] | None, run: int | None, from_s: float) -> ReportData:
    """With the detail of the first point that matches `at`, and a replay of `run` there."""
    first = results.select(runs=None if run is None else [run], at=at).keys[0]
    point = results.manifest["points"][first.point]
    if not 0 <= from_s < (end_s := point["span"]["end_s"]):
        raise InputError(f"a replay cannot start at {from_s:g} s. Tasks are made from 0 until {end_s:g} s.")
    here = results.select(at=point["labels"])
    replayed = list(here.select(runs=[first.run]).each_run())
    most = min(_MOST_REPLAYED_EACH, _MOST_REPLAYED // len(replayed))
    numbers = sorted({key.run for key in here.keys})[:_MOST_RUNS]
    early = here.select(runs=numbers)
    roads = results.roads
    return ReportData(
        manifest=results.manifest,
        summary=results.summary(),
        differences=results.differences(),
        missing=len(results.missing),
        point=point,
        over_time=here.over_time(),
        log=list(logged(early.log_chunks)),
        log_runs=len(numbers),
        samples={
            name: _sample(early.select([name])) for name in dict.fromkeys(key.policy for key in early.keys)
        },
        run=first.run,
        playbacks={each.keys[0].policy: _playback(each, from_s, most) for each in replayed},
        roads=roads[roads["point"] == roads["point"].where(roads["point"] <= first.point).max()],
    )


def _sample(results: StudyTables) -> Sample:
    """Of as many whole runs as fit, and of one at least."""
    runs = list(results.each_run())
    sizes = np.cumsum([run.count("tasks") for run in runs])
    runs = runs[: max(1, int((sizes <= _MOST_TASKS).sum()))]
    share, rng = _MOST_TASKS / max(_MOST_TASKS, sizes[0]), np.random.default_rng(0)
    counts: list[Any] = []
    latencies = []
    for run in runs:
        for tasks in task_windows(run, ["task", "latency_s", "warmup", *_OUTCOME]):
            tasks = tasks.filter(pc.invert(tasks["warmup"]))
            counts += map(_tally, _pieces(run, tasks))
            delivered = tasks["latency_s"].filter(pc.not_equal(tasks["status"], "failed")).to_numpy()
            latencies.append(delivered[rng.random(len(delivered)) < share])
    outcomes = _outcomes(pa.concat_tables(counts).to_pandas())
    return Sample(len(runs), outcomes, np.concatenate(latencies), share < 1)


def _pieces(run: StudyTables, tasks: Any) -> Iterator[Any]:
    """Rows that each stand for a `share` of a task. A delivered one is divided among its finished parts."""
    if run.count("parts"):
        delivered = tasks["task"].filter(pc.not_equal(tasks["status"], "failed")).combine_chunks()
        done = pc.field("task").isin(delivered) & (pc.field("status") == "done")
        parts = run.arrow("parts", ["task", "share", *_OUTCOME], done)
        _, task = np.unique(parts["task"], return_inverse=True)
        shares = parts["share"].to_numpy()
        yield parts.drop_columns("share").append_column("share", [shares / np.bincount(task, shares)[task]])
        tasks = tasks.filter(pc.invert(pc.is_in(tasks["task"], parts["task"].combine_chunks())))
    yield tasks.append_column("share", [np.ones(len(tasks))])


def _tally(rows: Any) -> Any:
    rows = rows.append_column("local", pc.equal(rows["server"], rows["vehicle"]))
    return rows.group_by(["local", *_OUTCOME[1:]], use_threads=False).aggregate([("share", "sum")])


def _outcomes(counts: pd.DataFrame) -> pd.DataFrame:
    local, ran = counts["local"].eq(True), counts["status"] != "failed"
    names = {"place": counts["server"], "kind": counts["server_kind"]}
    places = {name: column.mask(local, "own vehicle").where(ran) for name, column in names.items()}
    return pd.DataFrame({**places, "reason": counts["reason"], "tasks": counts["share_sum"]})


def _playback(run: StudyTables, from_s: float, most: int) -> Playback:
    attempts, until_s = first_attempts(run, Filter(from_s=from_s), most)
    if len(attempts) > 1.25 * most:  # many tasks have several parts
        attempts, until_s = first_attempts(run, Filter(from_s=from_s), most * most // len(attempts) + 1)
    return Playback(attempts, run.nodes, run.read("node_state", _STATE), run.presence, from_s, until_s)
