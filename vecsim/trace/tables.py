"""The tables of a study's runs, in memory or in a folder, and choosing among the runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from vecsim.errors import InputError, check_known
from vecsim.trace.manifest import Manifest, RunKey, baseline_of, run_keys
from vecsim.trace.roads import ROADS, road_table
from vecsim.trace.spool import as_frame
from vecsim.trace.traces import TABLES, Trace, metrics_of

if TYPE_CHECKING:
    import pandas as pd


class StudyTables:
    """What queries and exports read. `Results` adds those as methods."""

    def __init__(
        self,
        manifest: Manifest,
        traces: Mapping[RunKey, Trace],
        path: Path | None = None,
        roads: Any = None,
    ) -> None:
        self.manifest, self.path, self._roads = manifest, path, roads
        self.baseline = baseline_of(manifest)
        self.swept: list[str] = [column for axis in manifest["sweep"] for column in axis]
        keys = run_keys(manifest)
        self.missing = [key for key in keys if key not in traces]  # runs that failed or are yet to come
        self._traces = {key: traces[key] for key in keys if key in traces}
        self.keys = list(self._traces)  # the point, policy and number of each run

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

    @cached_property
    def roads(self) -> pd.DataFrame:
        stored = self.path and (self.path / ROADS).exists() and pq.read_table(self.path / ROADS)
        frame: pd.DataFrame = (stored or self._roads or road_table()).to_pandas()
        return frame

    def select(
        self,
        policies: Collection[str] | None = None,
        runs: Collection[int] | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> Self:
        """Only these policies and runs, at the points where the swept keys have these values."""
        policies = [policies] if isinstance(policies, str) else policies
        for name in policies or ():
            check_known("policy", name, [each["name"] for each in self.manifest["policies"]])
        for column, value in (at or {}).items():
            check_known("swept key", column, self.swept)
            check_known(column, value, [point["labels"][column] for point in self.manifest["points"]])
        return self._only(
            lambda key: (
                (policies is None or key.policy in policies)
                and (runs is None or key.run in runs)
                and (at or {}).items() <= self._labels(key).items()
            )
        )

    def each_run(self) -> Iterator[Self]:
        return (self._of({key: trace}, []) for key, trace in self._traces.items())

    def only_run(self) -> Self:
        if len(self.keys) > 1:
            one = f"select([{self.keys[0].policy!r}], [{self.keys[0].run}]{', at={...}' * bool(self.swept)})"
            raise InputError(f"these results hold {len(self.keys):,} runs. Choose one, as with {one}.")
        return self

    def count(self, table: str) -> int:
        """How many rows a table has."""
        return sum(trace.digest["rows"][table] for trace in self._traces.values())

    def labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table that was derived from one point, with the swept keys put in."""
        frame = frame.copy(deep=False)
        for position, item in enumerate(self._labels(self.keys[0]).items(), start=2):
            frame.insert(position, *item)
        return frame

    def read(self, table: str, columns: Sequence[str] | None = None, where: Any = None) -> pd.DataFrame:
        """Part of a table. `where` is a list such as [("task", "==", 7)], or a pyarrow expression."""
        return as_frame(self.arrow(table, columns, where))

    def arrow(self, table: str, columns: Sequence[str] | None = None, where: Any = None) -> Any:
        """The same as a pyarrow.Table."""
        check_known("table", table, TABLES)
        chosen = None if columns is None else list(columns)
        rows = None if where is None else pq.filters_to_expression(where)
        try:
            pieces = [trace.read(table, chosen, rows) for trace in self._traces.values()]
            joined = pa.concat_tables(pieces, promote_options="permissive")  # spooled text has a wider type
            return joined if chosen is None else joined.select(chosen)
        except (KeyError, pa.ArrowInvalid):
            for column in chosen or ():
                check_known("column", column, self._traces[self.keys[0]].columns(table))
            raise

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

        return over_runs(self._per_run, self.swept, map(self._names, self.missing))

    def differences(self, baseline: str | None = None) -> pd.DataFrame:
        """Each policy minus the baseline, paired by run, for each point and metric."""
        from vecsim_analysis.statistics import paired_differences

        baseline = baseline or self.baseline
        check_known("policy", baseline, [each["name"] for each in self.manifest["policies"]])
        return paired_differences(self._per_run, baseline, self.swept)

    def over_time(self) -> pd.DataFrame:
        """Cost, regret and optimal choices of each run, in bins of time."""
        from vecsim_analysis.metrics import over_time

        return over_time((self._names(key), trace.digest["bins"]) for key, trace in self._traces.items())

    @cached_property
    def _per_run(self) -> pd.DataFrame:
        import pandas as pd

        oracles = {each["name"]: each["oracle"] for each in self.manifest["policies"]}
        spans = [point["span"] for point in self.manifest["points"]]
        return pd.DataFrame(
            {**self._names(key), "oracle": oracles[key.policy], **metrics_of(trace, spans[key.point])}
            for key, trace in self._traces.items()
        )

    def log_chunks(self) -> Iterator[pd.DataFrame]:
        for trace in self._traces.values():
            if trace.digest["rows"]["log"]:
                yield from (chunk.to_pandas(use_threads=False) for chunk in trace.chunks("log"))

    def _labels(self, key: RunKey) -> dict[str, Any]:
        return dict(self.manifest["points"][key.point]["labels"])

    def _names(self, key: RunKey) -> dict[str, Any]:
        return {"policy": key.policy, "run": key.run, **self._labels(key)}

    def _only(self, wanted: Callable[[RunKey], bool]) -> Self:
        traces = {key: trace for key, trace in self._traces.items() if wanted(key)}
        if not traces:
            raise InputError("no finished run matches this choice. Runs count from 0.")
        return self._of(traces, list(filter(wanted, self.missing)))

    def _of(self, traces: dict[RunKey, Trace], missing: list[RunKey]) -> Self:
        """Some of the runs, made without going through the whole study's again."""
        chosen = object.__new__(type(self))
        shared = {name: vars(self)[name] for name in ("manifest", "path", "baseline", "swept", "_roads")}
        vars(chosen).update(shared, missing=missing, keys=list(traces), _traces=traces)
        return chosen

    def _by_point(self, derive: Callable[[Self], pd.DataFrame]) -> pd.DataFrame:
        """A table that is derived one point at a time, with the swept keys put in."""
        import pandas as pd

        frames = []
        for point in dict.fromkeys(key.point for key in self._traces):
            one = self._only(lambda key: key.point == point)  # noqa: B023, called at once
            frames.append(one.labelled(derive(one)))
        return pd.concat(frames, ignore_index=True)
