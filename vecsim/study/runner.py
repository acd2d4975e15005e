"""Running every policy and replication of a study."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from vecsim.errors import InputError
from vecsim.policy.specs import PolicySpec
from vecsim.scenario.files import naming
from vecsim.scenario.settings import Scenario
from vecsim.study.plan import Study
from vecsim.study.progress import gauges
from vecsim.trace.recorder import Tables
from vecsim.trace.results import TABLES
from vecsim.world.world import World

_WORTH_WORKERS = 30_000  # tasks; a smaller study is done before worker processes have started


def run_study(study: Study, jobs: int | None, progress: bool) -> Tables:
    """The tables of all runs, in the study's order however many jobs there are."""
    workers = _workers(study, jobs)
    with gauges(len(study.runs), progress) as meters, naming(study.source):
        calls = [(study.scenario, *run, gauge) for run, gauge in zip(study.runs, meters, strict=True)]
        runs = [_simulate(*call) for call in calls] if workers == 1 else _in_parallel(calls, workers)
    return {name: pa.concat_tables(tables[name] for tables in runs) for name in TABLES}


def _simulate(scenario: Scenario, spec: PolicySpec, run: int, progress: Callable[[float], None]) -> Tables:
    return World(scenario, spec, run).simulate(progress)


def _workers(study: Study, jobs: int | None) -> int:
    runs = len(study.runs)
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    if jobs is not None:
        return min(jobs, runs)
    if runs == 1 or runs * study.tasks_per_run < _WORTH_WORKERS:
        return 1
    from joblib import cpu_count

    return min(int(cpu_count()), runs)


def _in_parallel(calls: list[Any], workers: int) -> list[Tables]:
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs=workers)(delayed(_simulate)(*call) for call in calls))
