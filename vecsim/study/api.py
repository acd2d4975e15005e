"""`vecsim.run`: from a scenario to its results."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from vecsim.policy.specs import PolicyChoice
from vecsim.study.plan import Study, plan
from vecsim.study.runner import run_study
from vecsim.trace.folder import FORMAT_VERSION, check_destination, save
from vecsim.trace.results import Results


def run(
    scenario: str | PathLike[str],
    *,
    policies: Sequence[PolicyChoice] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Runs a scenario file, a shipped scenario, or the manifest.json of earlier results.

    `policies` (names, files or classes), `runs` and `seed` replace the scenario's own. `overrides` maps
    dotted keys to new values, and None removes a key. `jobs` is the number of processes, by default one
    for each core. Nothing is written unless `out` names a new or empty folder; `report=False` leaves the
    figures out of it.
    """
    study = plan(scenario, policies, overrides, runs, seed)
    return execute(study, jobs, None if out is None else Path(out), report, progress)


def execute(study: Study, jobs: int | None, out: Path | None, report: bool, progress: bool) -> Results:
    manifest = study.manifest(FORMAT_VERSION)
    if out is not None:
        check_destination(out, manifest)
    results = Results(manifest, run_study(study, jobs, progress).__getitem__)
    if out is not None:
        results.path = save(results, out, report)
    return results
