"""Runs on a Dask cluster, whose workers need vecsim but none of the user's files."""

import pickle
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from vecsim.errors import InputError, RunError
from vecsim.study.bundle import pack, perform_remotely
from vecsim.study.plan import Study
from vecsim.study.run import PlannedRun, RunResult, RunResults, stopped
from vecsim.world.progress import ProgressReporter

_CONNECT_S = 10
_LOOK_S = 1.0  # between looks for workers that have joined


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        fix = 'In vecsim\'s folder and environment, run: pip install ".[cluster]"'
        raise InputError(f"a cluster needs Dask. {fix}") from None
    if not (isinstance(address, str) and address.strip()):
        raise InputError("cluster must be a scheduler's address, such as tcp://HOST:8786.")
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        fix = "Start one with `dask scheduler`, and give the address that it prints."
        raise InputError(f"no Dask scheduler answers at {address} ({error}). {fix}") from None
    with client:
        yield client


def on_cluster(study: Study, runs: Iterator[PlannedRun], client: Any) -> RunResults:
    """Each run as it ends. Dask gives the run of a lost worker to another."""
    running: dict[Any, PlannedRun] = {}
    ended: SimpleQueue[Any] = SimpleQueue()

    def hand_out() -> None:
        # No run waits at a worker: Dask would count that worker's death against it too.
        idle = max(1, len(client.nthreads())) - len(running)
        for run in islice(runs, max(0, idle)):
            future = client.submit(
                perform_remotely, replace(run, reporter=ProgressReporter()), bundle, pure=False
            )
            running[future] = run
            future.add_done_callback(ended.put)

    with _explained(client):
        if not client.nthreads():
            print("Waiting for a worker. Start one with `dask worker ADDRESS`.", file=sys.stderr)
        bundle = _sent(study, client)
        hand_out()
        while running:
            try:
                future = ended.get(timeout=_LOOK_S)
            except Empty:
                hand_out()
                continue
            run = running.pop(future)
            hand_out()
            yield run, _received(run, future)


def _sent(study: Study, client: Any) -> Any:
    """As a task's result, the bundle reaches each worker once, and unlike scattered data outlives them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(pickle.loads, pack(study), pure=False)


@contextmanager
def _explained(client: Any) -> Iterator[None]:
    from distributed.comm import CommClosedError

    try:
        yield
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise RunError("the connection to the Dask scheduler was lost.") from None
        if isinstance(error, ImportError):
            raise InputError(f"a worker lacks a package ({error}). Install the same there.") from None
        if "deserialization of the task graph" in str(error):
            raise InputError("the Dask scheduler cannot read the runs. Install vecsim there too.") from None
        raise


def _received(run: PlannedRun, future: Any) -> RunResult:
    from distributed import KilledWorker

    try:
        sent: tuple[RunResult, dict[str, bytes]] = future.result()
    except KilledWorker:
        return stopped(run, "every worker that tried it died.")
    finally:
        future.release()
    result, files = sent
    if not (files and run.scratch):
        return result
    run.scratch.mkdir()
    for name, content in files.items():
        (run.scratch / name).write_bytes(content)
    return run.scratch
