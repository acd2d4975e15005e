"""`vecsim.run`: from a scenario to its results."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from vecsim.errors import InputError, suggest
from vecsim.policy.specs import PolicyChoice
from vecsim.study.describe import describe
from vecsim.study.job import rare_collections
from vecsim.study.plan import Study, plan
from vecsim.study.runner import Runner
from vecsim.trace.folder import Folder, claim
from vecsim.trace.report import import_libraries, write_report
from vecsim.trace.results import Results
from vecsim.trace.roads import road_table


def run(
    scenario: str | PathLike[str],
    *,
    policies: Sequence[PolicyChoice] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    baseline: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Runs a scenario file, a shipped scenario, or the manifest.json of earlier results.

    `policies` (names, files or classes), `runs`, `seed` and `sweep` replace the scenario's own. `overrides`
    maps dotted keys to new values, and None removes a key. `sweep` maps them to lists, and {} turns the
    scenario's sweep off. `baseline` is the policy that the others are compared with, by default the first.
    `jobs` is the number of processes, by default one for each core; `cluster` is a Dask scheduler's address.
    No file is kept unless `out` names a new folder, or one that holds this study, which is then
    completed. `report=False` leaves the figures and the report out of it.
    """
    study = plan(scenario, policies, overrides, runs, seed, sweep)
    return execute(study, jobs, None if out is None else Path(out), report, progress, cluster, baseline)


def execute(
    study: Study,
    jobs: int | None = None,
    out: Path | None = None,
    report: bool = True,
    progress: bool = True,
    cluster: str | None = None,
    baseline: str | None = None,
    numbered: bool = False,
) -> Results:
    """With `numbered`, an `out` that holds something else gives way to `out-2` and so on."""
    _check_options(study, jobs, cluster, baseline)
    manifest, roads = describe(study), road_table(point.inputs.geography.roads for point in study.points)
    for note in study.notes:
        _say(note)
    with ExitStack() as stack:
        client = None if cluster is None else stack.enter_context(_connect(cluster))
        folder = None if out is None else stack.enter_context(claim(out, manifest, numbered))
        if folder:
            folder.keep_roads(roads)
        runner = Runner(study, manifest, folder)
        if folder and progress and (kept := len(runner.keys) - len(runner.missing)):
            _say(f"{folder.path} already holds {kept:,} of the {len(runner.keys):,} runs.")
        try:
            if runner.missing:
                runner.run(jobs, client, progress, partial(_import_ahead, folder is not None, report))
            if folder and folder.traces:
                with rare_collections():
                    write_report(folder, baseline or study.policies[0].name, figures=report)
        except (KeyboardInterrupt, OSError) as interruption:
            if folder:
                interruption.add_note(_how_to_resume(folder))
            raise
        if folder and progress and (others := len(folder.traces.keys() - set(runner.keys))):
            _say(f"{folder.path} also holds {others:,} earlier runs, which its tables and figures include.")
    results = Results(manifest, runner.traces, folder.path if folder else None, baseline, roads)
    if error := runner.failure():
        error.results = results if len(results.missing) < len(runner.keys) else None
        raise error
    return results


def _check_options(study: Study, jobs: int | None, cluster: str | None, baseline: str | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    if jobs is not None and cluster is not None:
        raise InputError("jobs has no effect on a cluster, which uses all its workers. Remove one of them.")
    names = [spec.name for spec in study.policies]
    if baseline is not None and baseline not in names:
        fix = suggest(str(baseline), names)
        raise InputError(f"the baseline '{baseline}' is not among the policies. {fix}")


@rare_collections()
def _import_ahead(writes: bool, figures: bool) -> None:
    if writes:
        import_libraries(figures)


def _connect(address: str) -> Any:
    from vecsim.study.cluster import connect

    return connect(address)


def _how_to_resume(folder: Folder) -> str:
    kept = len(folder.traces)
    return f"{kept:,} finished runs are in {folder.path}. The same command carries on from there."


def _say(note: str) -> None:
    print(note, file=sys.stderr)
