"""The attempts of tasks and the stages of attempts, from the timestamps that their rows carry."""

from typing import NamedTuple

import numpy as np
import pandas as pd

TASK = ["policy", "run", "task"]
TIMESTAMPS = [
    "ready_s",
    "decided_s",
    "sent_s",
    "queued_s",
    "started_s",
    "computed_s",
    "returned_s",
    "ended_s",
]


class Stage(NamedTuple):
    name: str
    place: str  # the column that names the node it happens at


# Each lasts from one timestamp to the next.
STAGES = [
    Stage("decision", "vehicle"),
    Stage("uplink", "vehicle"),
    Stage("backhaul", "server"),
    Stage("queue", "server"),
    Stage("compute", "server"),
    Stage("backhaul", "server"),
    Stage("downlink", "vehicle"),
]


def attempts_of(tasks: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """The rows of `parts`, and one like them for each task that has none there."""
    if len(parts):
        tasks = tasks[~pd.MultiIndex.from_frame(tasks[TASK]).isin(pd.MultiIndex.from_frame(parts[TASK]))]
    whole = tasks.assign(part=0, attempt=1, share=1.0, step=None, ready_s=tasks["created_s"])
    return pd.concat([whole, parts], join="inner", ignore_index=True)


def boundaries(attempts: pd.DataFrame) -> np.ndarray:
    """A row of timestamps for each attempt, with its end in place of those that it never reached."""
    return np.asarray(np.fmin(attempts[TIMESTAMPS].to_numpy(), attempts[["ended_s"]].to_numpy()))


def stages_of(attempts: pd.DataFrame) -> pd.DataFrame:
    """One row for each stage that took time, and for computing that took none, in each attempt's order."""
    times = boundaries(attempts)
    shown = np.diff(times) > 0
    shown[:, TIMESTAMPS.index("started_s")] |= attempts["started_s"].notna().to_numpy()
    row, stage = np.nonzero(shown)
    rows = attempts.iloc[row].reset_index(drop=True)
    names, places = (np.array(column)[stage] for column in zip(*STAGES, strict=True))
    # Before a step of a graph can start, its data may come down, over wires and up.
    names = np.where(rows["step"].notna().to_numpy() & (names == "uplink"), "transfer", names)
    return rows[["task", "part", "step", "attempt", "share", "vehicle", "server", "status", "reason"]].assign(
        stage=names,
        node=rows["vehicle"].where(places == "vehicle", rows["server"]),
        start_s=times[row, stage],
        end_s=times[row, stage + 1],
    )
