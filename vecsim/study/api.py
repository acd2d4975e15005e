"""`vecsim.run`: from a scenario to its results."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from vecsim.errors import InputError
from vecsim.plug_ins.specs import PolicyChoice
from vecsim.study.describe import describe
from vecsim.study.plan import Study, plan
from vecsim.study.run import rare_collections
from vecsim.study.runner import Runner
from vecsim.trace.folder import Folder, Reuse, claim
from vecsim.trace.manifest import Manifest, has_user_code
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
    resume: bool = False,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Runs a scenario file, a shipped scenario, or the manifest.json of earlier results.

    `policies` (names, files or classes), `runs`, `seed` and `sweep` replace the scenario's own. `overrides`
    maps dotted keys to new values, and None removes a key. `sweep` maps them to lists, and {} turns the
    scenario's sweep off. `baseline` is the policy that the others are compared with, by default the first.
    `jobs` is the number of processes, by default one for each core; `cluster` is a Dask scheduler's address.
    No file is kept unless `out` names a folder. If that holds this study, it is completed: with code of
    your own, only if `resume` says that nothing has changed. `overwrite` replaces the results in it.
    `report=False` leaves the figures and the report out.
    """
    if resume and out is None:
        raise InputError("resume=True needs out, the folder that holds the earlier runs.")
    reuse = choose_reuse(resume, overwrite, out is not None)
    study = plan(scenario, policies, overrides, runs, seed, sweep, baseline)
    return execute(study, jobs, None if out is None else Path(out), report, progress, cluster, reuse)


def choose_reuse(resume: bool, overwrite: bool, names_folder: bool) -> Reuse:
    if resume and overwrite:
        raise InputError("resume keeps the earlier runs, and overwrite removes them. Choose one.")
    if overwrite and not names_folder:
        raise InputError("overwrite needs the folder whose results it replaces. Name it with --out, or out=.")
    return Reuse.RESUME if resume else Reuse.OVERWRITE if overwrite else Reuse.SHIPPED


def execute(
    study: Study,
    jobs: int | None = None,
    out: Path | None = None,
    report: bool = True,
    progress: bool = True,
    cluster: str | None = None,
    reuse: Reuse = Reuse.SHIPPED,
    numbered: bool = False,
) -> Results:
    """With `numbered`, an `out` that the study may not have gives way to `out-2` and so on."""
    _check_options(jobs, cluster)
    manifest, roads = describe(study), road_table(point.inputs.geography.roads for point in study.points)
    for note in study.notes:
        _say(note)
    with ExitStack() as stack:
        client = None if cluster is None else stack.enter_context(_connect(cluster))
        folder = None if out is None else stack.enter_context(claim(out, manifest, numbered, reuse))
        if folder:
            folder.keep_roads(roads)
            manifest = _with_baseline_of(folder, manifest)
        runner = Runner(study, manifest, folder)
        if folder and progress and (kept := len(runner.keys) - len(runner.missing)):
            _say(f"{folder.path} already holds {kept:,} of the {len(runner.keys):,} runs.")
        try:
            if runner.missing:
                runner.run(jobs, client, progress, partial(_import_ahead, folder is not None, report))
            if folder and folder.traces:
                with rare_collections():
                    write_report(folder, figures=report)
        except (KeyboardInterrupt, OSError) as interruption:
            if folder:
                interruption.add_note(_how_to_resume(folder, reuse))
            raise
        if folder and progress and (others := len(folder.traces.keys() - set(runner.keys))):
            _say(f"{folder.path} also holds {others:,} earlier runs, which its tables and figures include.")
    results = Results(manifest, runner.traces, folder.path if folder else None, roads)
    if error := runner.failure():
        error.results = results if len(results.missing) < len(runner.keys) else None
        raise error
    return results


def _check_options(jobs: int | None, cluster: str | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    if jobs is not None and cluster is not None:
        raise InputError("jobs has no effect on a cluster, which uses all its workers. Remove one of them.")


def _with_baseline_of(folder: Folder, manifest: Manifest) -> Manifest:
    """The folder may keep one that an earlier command chose."""
    stored = {key: folder.manifest[key] for key in ("baseline", "baseline_chosen")}
    runs_it = any(policy["name"] == stored["baseline"] for policy in manifest["policies"])
    return manifest | stored if runs_it else manifest


@rare_collections()
def _import_ahead(writes: bool, figures: bool) -> None:
    if writes:
        import_libraries(figures)


def _connect(address: str) -> Any:
    from vecsim.study.cluster import connect

    return connect(address)


def _how_to_resume(folder: Folder, reuse: Reuse) -> str:
    kept = f"{len(folder.traces):,} finished runs are in {folder.path}."
    if reuse is Reuse.OVERWRITE:
        return f"{kept} To carry on, repeat the command with --resume (resume=True) in place of --overwrite."
    if reuse is Reuse.SHIPPED and has_user_code(folder.manifest):
        return f"{kept} To carry on, repeat the command with --resume (resume=True in Python)."
    return f"{kept} The same command carries on from there."


def _say(note: str) -> None:
    print(note, file=sys.stderr)
