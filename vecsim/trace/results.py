"""The results of a study, in memory or in a folder."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from vecsim.errors import InputError, suggest
from vecsim.trace.manifest import Manifest, RunKey, run_keys
from vecsim.trace.traces import TABLES, Trace

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results:
    """Tables become DataFrames when first used. docs/results.md describes every column."""

    def __init__(
        self,
        manifest: Manifest,
        traces: Mapping[RunKey, Trace],
        path: Path | None = None,
        baseline: str | None = None,
    ) -> None:
        self.manifest, self.path = manifest, path
        self.baseline: str = baseline or manifest["policies"][0]["name"]
        self.swept: list[str] = [column for axis in manifest["sweep"] for column in axis]
        keys = run_keys(manifest)
        self.missing = [key for key in keys if key not in traces]  # runs that failed or are yet to come
        self._traces = {key: traces[key] for key in keys if key in traces}

    def __repr__(self) -> str:
        policies = ", ".join(dict.fromkeys(key.policy for key in self._traces))
        return f"<Results of {self.manifest['name']}: {len(self._traces)} runs in all, of {policies}>"

    @cached_property
    def tasks(self) -> pd.DataFrame:
        return self.read("tasks")

    @cached_property
    def parts(self) -> pd.DataFrame:
        return self.read("parts")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        return self.read("nodes")

    @cached_property
    def node_state(self) -> pd.DataFrame:
        return self.read("node_state")

    @cached_property
    def presence(self) -> pd.DataFrame:
        return self.read("presence")

    @cached_property
    def log(self) -> pd.DataFrame:
        return self.read("log")

    @cached_property
    def events(self) -> pd.DataFrame:
        from vecsim.trace.events import derive_events

        return self._by_point(lambda one: derive_events(*map(one.read, ("tasks", "parts", "presence"))))

    def select(
        self,
        policies: Collection[str] | None = None,
        runs: Collection[int] | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> Results:
        """Only these policies and runs, at the points where the swept keys have these values."""
        policies = [policies] if isinstance(policies, str) else policies
        for name in policies or ():
            _check_known("policy", name, [each["name"] for each in self.manifest["policies"]])
        for column, value in (at or {}).items():
            _check_known("swept key", column, self.swept)
            _check_known(column, value, [point["labels"][column] for point in self.manifest["points"]])
        return self._only(
            lambda key: (
                (policies is None or key.policy in policies)
                and (runs is None or key.run in runs)
                and (at or {}).items() <= self._labels(key).items()
            )
        )

    def read(self, table: str, columns: Sequence[str] | None = None, where: Any = None) -> pd.DataFrame:
        """Part of a table. `where` is a list such as [("task", "==", 7)], or a pyarrow expression."""
        frame: pd.DataFrame = self.arrow(table, columns, where).to_pandas()
        return frame

    def arrow(self, table: str, columns: Sequence[str] | None = None, where: Any = None) -> Any:
        """The same as a pyarrow.Table."""
        _check_known("table", table, TABLES)
        chosen = None if columns is None else list(columns)
        rows = None if where is None else pq.filters_to_expression(where)
        joined = pa.concat_tables(trace.read(table, chosen, rows) for trace in self._traces.values())
        return joined if chosen is None else joined.select(chosen)

    def rounds(self) -> pd.DataFrame:
        """One row for each round after the warm-up, with its system latency and payments."""
        from vecsim_analysis.metrics import ROUND_COLUMNS, rounds

        return self._by_point(lambda one: rounds(one.read("tasks", ROUND_COLUMNS)))

    def per_run(self) -> pd.DataFrame:
        """Every metric for each point, policy and run."""
        return self._per_run.copy()

    def summary(self) -> pd.DataFrame:
        """Every metric for each point and policy: its mean over runs, and half its 95% interval."""
        from vecsim_analysis.statistics import over_runs

        return over_runs(self._per_run, self.swept)

    def differences(self, baseline: str | None = None) -> pd.DataFrame:
        """Each policy minus the baseline, paired by run, for each point and metric."""
        from vecsim_analysis.statistics import paired_differences

        baseline = baseline or self.baseline
        _check_known("policy", baseline, [each["name"] for each in self.manifest["policies"]])
        return paired_differences(self._per_run, baseline, self.swept)

    def over_time(self) -> pd.DataFrame:
        """Cost, regret and optimal choices of each run, in bins of time."""
        from vecsim_analysis.metrics import over_time

        return over_time((self._names(key), trace.digest["bins"]) for key, trace in self._traces.items())

    def figures(self) -> dict[str, Figure]:
        """The figures that apply, by name: over the swept keys, or over time if there is one point."""
        from vecsim_analysis.figures import study_figures
        from vecsim_analysis.style import line_styles
        from vecsim_analysis.sweeps import sweep_figures

        styles = line_styles({each["name"]: each["oracle"] for each in self.manifest["policies"]})
        if len({key.point for key in self._traces}) > 1:
            return sweep_figures(self.summary(), self.manifest["sweep"], styles)
        changes = {time for trace in self._traces.values() for time in trace.digest["changes_s"]}
        return study_figures(self.summary(), self.over_time(), sorted(changes), self._log_chunks, styles)

    @cached_property
    def _per_run(self) -> pd.DataFrame:
        import pandas as pd

        oracles = {each["name"]: each["oracle"] for each in self.manifest["policies"]}
        return pd.DataFrame(
            {**self._names(key), "oracle": oracles[key.policy], **trace.digest["metrics"]}
            for key, trace in self._traces.items()
        )

    def _log_chunks(self) -> Iterator[pd.DataFrame]:
        for trace in self._traces.values():
            if trace.digest["rows"]["log"]:
                yield from trace.chunks("log")

    def _labels(self, key: RunKey) -> dict[str, Any]:
        return dict(self.manifest["points"][key.point]["labels"])

    def _names(self, key: RunKey) -> dict[str, Any]:
        return {"policy": key.policy, "run": key.run, **self._labels(key)}

    def _only(self, wanted: Callable[[RunKey], bool]) -> Results:
        traces = {key: trace for key, trace in self._traces.items() if wanted(key)}
        if not traces:
            raise InputError("no finished run matches this choice. Runs count from 0.")
        chosen = Results(self.manifest, traces, self.path, self.baseline)
        chosen.missing = list(filter(wanted, self.missing))
        return chosen

    def _by_point(self, derive: Callable[[Results], pd.DataFrame]) -> pd.DataFrame:
        """A table that is derived one point at a time, with the swept keys put in."""
        import pandas as pd

        frames = []
        for point in dict.fromkeys(key.point for key in self._traces):
            frames.append(derive(self._only(lambda key: key.point == point)))  # noqa: B023, called at once
            for position, item in enumerate(self.manifest["points"][point]["labels"].items(), start=2):
                frames[-1].insert(position, *item)
        return pd.concat(frames, ignore_index=True)


def _check_known(what: str, given: Any, known: Sequence[Any]) -> None:
    if given not in known:
        raise InputError(
            f"there is no {what} {given!r}. {suggest(str(given), dict.fromkeys(map(str, known)))}"
        )
