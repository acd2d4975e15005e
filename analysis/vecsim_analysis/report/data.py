"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from vecsim_analysis.curves import Curves


@dataclass
class Sample:
    """The tasks of some runs of one policy."""

    runs: int
    outcomes: pd.DataFrame  # how many `tasks` had each `place`, `kind` of place and `reason` to fail
    latency_s: Any  # of the tasks that did not fail, or of a random share of them
    thinned: bool


@dataclass
class Playback:
    """One run of one policy."""

    attempts: pd.DataFrame  # of the tasks in the stretch that is replayed
    nodes: pd.DataFrame
    node_state: pd.DataFrame
    presence: pd.DataFrame
    start_s: float
    until_s: float | None  # when the first task that did not fit was made


@dataclass
class ReportData:
    """`summary` and `differences` cover the whole study, and the rest one point of its sweep."""

    manifest: dict[str, Any]
    summary: pd.DataFrame
    differences: pd.DataFrame
    missing: int  # runs that failed or are yet to come
    point: dict[str, Any]  # its entry in the manifest
    over_time: pd.DataFrame
    log: list[Curves]
    log_runs: int
    samples: dict[str, Sample]  # by policy
    run: int  # the one that the playbacks are of
    playbacks: dict[str, Playback]
    roads: pd.DataFrame

    @property
    def swept(self) -> list[str]:
        return list(self.point["labels"])

    @property
    def summary_at_point(self) -> pd.DataFrame:
        rows = self.summary
        for key, value in self.point["labels"].items():
            rows = rows[rows[key] == value]
        return rows
