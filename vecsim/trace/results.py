"""The results of a study, in memory or in a folder."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

TABLES = ("tasks", "parts", "nodes", "node_state", "presence", "log")


class Results:
    """Tables become DataFrames when first used. docs/results.md describes every column."""

    def __init__(
        self, manifest: dict[str, Any], read: Callable[[str], Any], path: Path | None = None
    ) -> None:
        self.manifest = manifest
        self.arrow = read  # gives a table, by name, as a pyarrow.Table
        self.path = path

    def __repr__(self) -> str:
        policies = ", ".join(policy["name"] for policy in self.manifest["policies"])
        return f"<Results of {self.manifest['name']}: {self.manifest['scenario']['runs']} runs of {policies}>"

    @cached_property
    def tasks(self) -> pd.DataFrame:
        return self._frame("tasks")

    @cached_property
    def parts(self) -> pd.DataFrame:
        return self._frame("parts")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        return self._frame("nodes")

    @cached_property
    def node_state(self) -> pd.DataFrame:
        return self._frame("node_state")

    @cached_property
    def presence(self) -> pd.DataFrame:
        return self._frame("presence")

    @cached_property
    def log(self) -> pd.DataFrame:
        return self._frame("log")

    @cached_property
    def events(self) -> pd.DataFrame:
        from vecsim.trace.events import derive_events

        return derive_events(self.tasks, self.parts, self.presence)

    def rounds(self) -> pd.DataFrame:
        """One row for each round after the warm-up, with its system latency and payments."""
        from vecsim_analysis.metrics import counted, rounds

        return rounds(counted(self.tasks))

    def per_run(self) -> pd.DataFrame:
        """Every metric for each policy and run."""
        return self._per_run.copy()

    def summary(self) -> pd.DataFrame:
        """Every metric for each policy: its mean over runs, and half the width of its 95% interval."""
        from vecsim_analysis.statistics import over_runs

        return over_runs(self._per_run)

    def figures(self) -> dict[str, Figure]:
        """The figures that apply to this study, by name."""
        from vecsim_analysis.figures import study_figures

        return study_figures(self.summary(), self.tasks, self.presence, self.log)

    @cached_property
    def _per_run(self) -> pd.DataFrame:
        from vecsim_analysis.metrics import per_run

        runs = [
            (policy["name"], policy["oracle"], run)
            for policy in self.manifest["policies"]
            for run in range(self.manifest["scenario"]["runs"])
        ]
        return per_run(self.tasks, runs)

    def _frame(self, name: str) -> pd.DataFrame:
        frame: pd.DataFrame = self.arrow(name).to_pandas()
        return frame
