"""The results of a study as users get them: its tables, and the searches and figures that come of them."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vecsim.trace.folder import finished_runs
from vecsim.trace.tables import StudyTables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results(StudyTables):
    """Tables become DataFrames when first used. docs/results.md describes every column."""

    def _repr_html_(self) -> str:
        from vecsim_analysis.tables import readable_summary

        table = readable_summary(self.summary(), self.swept)
        return table.to_html(index=False, max_rows=60, classes="tex2jax_ignore mathjax_ignore")

    def find_events(self, **filters: Any) -> pd.DataFrame:
        """The rows of `events` that match `from_s`, `until_s`, `node`, `task`, `event` and `status`."""
        import pandas as pd

        from vecsim.trace.query import Filter, find_events

        return pd.concat(find_events(self, Filter(**filters)), ignore_index=True)

    def slowest(self, count: int = 10, **filters: Any) -> pd.DataFrame:
        """The tasks that took longest, of those that match the filters of `find_events`."""
        from vecsim.trace.query import Filter, slowest

        return slowest(self, count, Filter(**filters))

    def timeline(self, path: str | PathLike[str], **filters: Any) -> None:
        """Writes the only run to a new file in the Trace Event format, which Perfetto opens."""
        from vecsim.trace.exports import new_file, timeline
        from vecsim.trace.query import Filter
        from vecsim_analysis.perfetto import write_events

        with new_file(Path(path)) as stream:
            write_events(timeline(self.only_run(), Filter(**filters)), stream)

    def report(
        self,
        path: str | PathLike[str] | None = None,
        at: Mapping[str, Any] | None = None,
        run: int | None = None,
        from_s: float = 0.0,
    ) -> Path:
        """Writes the report, by default in the results folder. The rest chooses what it replays."""
        from vecsim.trace.exports import save_report

        return save_report(self, None if path is None else Path(path), at, run, from_s)

    def figures(self) -> dict[str, Figure]:
        """The figures that apply, by name: over the swept keys, or over time if there is one point."""
        from vecsim_analysis.figures import study_figures
        from vecsim_analysis.style import line_styles
        from vecsim_analysis.sweeps import sweep_figures

        styles = line_styles({each["name"]: each["oracle"] for each in self.manifest["policies"]})
        if len({key.point for key in self._traces}) > 1:
            return sweep_figures(self.summary(), self.manifest["sweep"], styles)
        changes = {time for trace in self._traces.values() for time in trace.digest["changes_s"]}
        return study_figures(self.summary(), self.over_time(), sorted(changes), self.log_chunks, styles)


def open_results(path: str | PathLike[str]) -> Results:
    """The runs that have finished, also of a study that is still going or was cut short."""
    return Results(*finished_runs(path), Path(path).absolute())
