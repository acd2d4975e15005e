"""Runs on this machine's cores."""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from time import monotonic, sleep
from typing import Any

from vecsim.plug_ins.imports import base_path, start_worker
from vecsim.plug_ins.user_code import helper_values
from vecsim.study.plan import Point, Study
from vecsim.study.run import PlannedRun, RunResult, RunResults, perform, stopped

_WORTH_WORKERS = 30_000  # tasks; a smaller study is done before worker processes have started
_PATIENCE_S = 1.0  # unless its policies turn out to be slow
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def on_cores(
    study: Study, runs: Iterator[PlannedRun], count: int, workers: int | None, meanwhile: Callable[[], None]
) -> RunResults:
    """Each of `count` runs as it ends. `meanwhile` is called while worker processes start, if any do."""
    start, quick = monotonic(), workers is None and count * study.tasks_per_run < _WORTH_WORKERS
    while count and (workers == 1 or count == 1 or (quick and monotonic() - start < _PATIENCE_S)):
        run, count = next(runs), count - 1
        yield run, perform(run, study.points[run.key.point])
    if count:
        import cloudpickle
        from joblib import cpu_count

        workers = min(workers or cpu_count(), count)
        with TemporaryDirectory(prefix="vecsim-") as folder:
            # Through a file, so that the inputs reach each worker once and not with every run.
            with (points := Path(folder, "points")).open("wb") as stream:
                pickle.dump((base_path(), helper_values(study.helpers)), stream)
                cloudpickle.dump(study.points, stream)
            yield from _in_processes(points, runs, workers, max(1, cpu_count() // workers), meanwhile)


def _in_processes(
    points: Path, runs: Iterator[PlannedRun], workers: int, threads: int, meanwhile: Callable[[], None]
) -> RunResults:
    """Each worker is a pool of its own, so that a run that kills its process takes no other with it."""
    from joblib.externals.loky import ProcessPoolExecutor

    limits = {name: os.environ.get(name, str(threads)) for name in _THREAD_LIMITS}
    pools: list[Any] = []
    running: dict[Future[RunResult], tuple[PlannedRun, Any]] = {}

    def new_pool() -> Any:
        pools.append(ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=limits))
        return pools[-1]

    def start_next(pool: Any = None) -> None:
        if run := next(runs, None):
            pool = pool or new_pool()
            running[pool.submit(_perform, run, points)] = run, pool

    try:
        for _ in range(workers):
            start_next()
        meanwhile()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run, pool = running.pop(future)
                if isinstance(future.exception(), BrokenExecutor):
                    start_next()
                    yield run, stopped(run, "its process died, perhaps out of memory.")
                else:
                    start_next(pool)
                    yield run, future.result()
    finally:
        # Idle workers are left to end by themselves. Busy ones are killed, for which loky uses psutil.
        for pool in pools:
            pool.shutdown(wait=bool(running), kill_workers=bool(running))


def _serve(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends the worker if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        Thread(target=watch, daemon=True).start()


def _perform(run: PlannedRun, points: Path) -> RunResult:
    result = perform(run, _load(points)[run.key.point])
    sys.stdout.flush()  # what a policy printed comes before the results
    return result


@cache
def _load(file: Path) -> list[Point]:
    with file.open("rb") as stream:
        start_worker(*pickle.load(stream))  # before the points, whose classes may import helpers
        points: list[Point] = pickle.load(stream)
    return points
