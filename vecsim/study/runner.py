"""Running the runs that a study still lacks, and keeping each as it ends."""

import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from vecsim.errors import InputError, PolicyError, RunError
from vecsim.study.cores import on_cores
from vecsim.study.fingerprints import plug_in_files, policy_files, stamp
from vecsim.study.plan import Study
from vecsim.study.progress import reporters_for
from vecsim.study.repeat import repeat_command
from vecsim.study.run import Failure, PlannedRun, RunResult, stopped
from vecsim.trace.folder import Folder
from vecsim.trace.manifest import Manifest, RunKey, run_keys
from vecsim.trace.traces import InMemory, Trace
from vecsim_analysis.labels import point_label

_MOST_LISTED = 5


class Runner:
    def __init__(self, study: Study, manifest: Manifest, folder: Folder | None) -> None:
        self._study, self._manifest, self._folder = study, manifest, folder
        self.traces: dict[RunKey, Trace] = dict(folder.traces) if folder else {}
        self.keys = run_keys(manifest)
        # Run by run, so that a study that is cut short has as much of one policy as of another.
        self.missing = sorted((key for key in self.keys if key not in self.traces), key=lambda key: key.run)
        self._failures: dict[RunKey, str] = {}
        self._faulty: set[RunKey] = set()  # those that a policy is to blame for
        self._first: Failure | None = None

    def run(self, workers: int | None, client: Any, progress: bool, meanwhile: Callable[[], None]) -> None:
        study, count = self._study, len(self.missing)
        watched = _Watch(study) if client is None else None  # a cluster works from copies
        with reporters_for(count, progress) as reporters:
            runs = map(self._planned, self.missing, reporters)
            if client is None:
                results = on_cores(study, runs, count, workers, meanwhile)
            else:
                from vecsim.study.cluster import on_cluster

                results = on_cluster(study, runs, client)
            with closing(results):
                for run, result in results:
                    self._keep(run.key, (watched and watched.fault(run)) or result)
                    run.reporter.simulated(1.0)

    def failure(self) -> Failure | None:
        """One error for all the runs that failed."""
        if self._first is None:
            return None
        lines = [self._failures[key] for key in self.keys if key in self._failures]
        lines = list(dict.fromkeys(lines))[:_MOST_LISTED]
        if len(self.keys) > 1:
            lines.append(f"{len(self._failures):,} of {len(self.keys):,} runs failed.")
        if key := next((key for key in self.keys if key in self._faulty), None):
            command = repeat_command(self._study.source, self._study.points[key.point], key.policy, key.run)
            lines.append(f"Repeat it with: {command}")
        kind = next(each for each in (InputError, PolicyError, RunError) if isinstance(self._first, each))
        error: Failure = kind("\n".join(lines))
        error.__cause__ = self._first.__cause__
        return error

    def _planned(self, key: RunKey, reporter: Any) -> PlannedRun:
        scratch = self._folder.scratch(key) if self._folder else None
        return PlannedRun(
            key, self._manifest["points"][key.point]["span"], reporter, scratch, sys.stdout is sys.stderr
        )

    def _keep(self, key: RunKey, result: RunResult) -> None:
        if isinstance(result, Exception):
            labels = self._study.points[key.point].labels
            at = f"at {point_label(labels)}: " if labels else ""
            source = f"{self._study.source}: " if isinstance(result, InputError) else ""
            self._failures[key], self._first = f"{at}{source}{result}", self._first or result
            if isinstance(result, PolicyError):
                self._faulty.add(key)
        elif isinstance(result, Path):
            assert self._folder
            self.traces[key] = self._folder.commit(key)
        else:
            self.traces[key] = InMemory(result, self._manifest["points"][key.point]["span"])


class _Watch:
    """Each run opens its policy's files anew, so an edit during the study would mix two versions."""

    def __init__(self, study: Study) -> None:
        self._stamps = {
            (number, spec.name): _stamps([*policy_files(spec), *plug_in_files(point.scenario)])
            for number, point in enumerate(study.points)
            for spec in point.policies
        }

    def fault(self, run: PlannedRun) -> RunError | None:
        for file, before in self._stamps[run.key.point, run.key.policy].items():
            if stamp(file) != before:
                fix = (
                    ""
                    if file.suffix == ".py"
                    else " If the policy writes it, list the parameter in `writes`."
                )
                return stopped(run, f"{file} changed during the study.{fix}")
        return None


def _stamps(files: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    return {file: stamp(file) for file in files}
