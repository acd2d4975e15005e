"""Running every policy and replication of a study."""

import sys
from contextlib import redirect_stdout
from time import monotonic
from typing import Any

import pyarrow as pa

from vecsim.errors import InputError, PolicyError
from vecsim.policy.specs import PolicySpec
from vecsim.scenario.files import naming
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.settings import Scenario
from vecsim.study.plan import Study
from vecsim.study.progress import gauges
from vecsim.trace.recorder import Tables
from vecsim.trace.results import TABLES
from vecsim.world.world import Gauge, World

_WORTH_WORKERS = 30_000  # tasks; a smaller study is done before worker processes have started
_PATIENCE_S = 1.0  # unless its policies turn out to be slow


def run_study(study: Study, jobs: int | None, progress: bool) -> Tables:
    """The tables of all runs, in the study's order however many jobs there are."""
    workers = _workers(study, jobs)
    with gauges(len(study.runs), progress) as meters, naming(study.source):
        calls = [
            (study.scenario, study.inputs, *run, gauge, sys.stdout is sys.stderr)
            for run, gauge in zip(study.runs, meters, strict=True)
        ]
        runs, start = [], monotonic()
        quick = jobs is None and len(calls) * study.tasks_per_run < _WORTH_WORKERS
        while calls and (workers == 1 or len(calls) == 1 or (quick and monotonic() - start < _PATIENCE_S)):
            runs.append(_simulate(*calls.pop(0)))
        runs += _in_parallel(calls, workers) if calls else []
    return {name: pa.concat_tables(tables[name] for tables in runs) for name in TABLES}


def _simulate(
    scenario: Scenario, inputs: Inputs, spec: PolicySpec, run: int, gauge: Gauge, stdout_taken: bool
) -> Tables:
    try:
        with redirect_stdout(sys.stderr if stdout_taken else sys.stdout):
            return World(scenario, inputs, spec, run, gauge).simulate()
    except SystemExit:
        raise PolicyError(f"policy '{spec.name}' (run {run}) called exit().") from None


def _workers(study: Study, jobs: int | None) -> int:
    runs = len(study.runs)
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    if jobs is not None:
        return min(jobs, runs)
    if runs == 1:
        return 1
    from joblib import cpu_count

    return min(int(cpu_count()), runs)


def _in_parallel(calls: list[Any], workers: int) -> list[Tables]:
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs=workers)(delayed(_simulate)(*call) for call in calls))
