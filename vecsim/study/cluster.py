"""Runs on a Dask cluster, whose workers need vecsim but none of the user's files."""

import pickle
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from vecsim.errors import InputError, RunError
from vecsim.study.job import Ending, Endings, Job, stopped
from vecsim.study.parcel import pack, perform_remotely
from vecsim.study.plan import Study
from vecsim.world.gauge import Gauge

_CONNECT_S = 10
_AHEAD = 3  # runs handed out for each worker: enough to keep it busy, and few enough to keep memory flat


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a cluster needs Dask. Install it with: pip install "vecsim[cluster]"') from None
    if not (isinstance(address, str) and address.strip()):
        raise InputError("cluster must be a scheduler's address, such as tcp://HOST:8786.")
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        fix = "Start one with `dask scheduler`, and give the address that it prints."
        raise InputError(f"no Dask scheduler answers at {address} ({error}). {fix}") from None
    with client:
        yield client


def on_cluster(study: Study, jobs: Iterator[Job], client: Any) -> Endings:
    """Each job as it ends. Dask gives the runs of a lost worker to the others."""
    from distributed import KilledWorker, as_completed

    if not client.nthreads():
        print("Waiting for a worker. Start one with `dask worker ADDRESS`.", file=sys.stderr)
    with warnings.catch_warnings():
        # As a task's result it reaches each worker once, and unlike scattered data it outlives them all.
        warnings.filterwarnings("ignore", "Sending large graph")
        parcel = client.submit(pickle.loads, pack(study), pure=False)
    running: dict[Any, Job] = {}
    ended = as_completed(loop=client.loop)

    def top_up() -> None:
        for job in islice(jobs, max(0, _AHEAD * max(1, len(client.nthreads())) - len(running))):
            future = client.submit(perform_remotely, replace(job, gauge=Gauge()), parcel, pure=False)
            running[future] = job
            ended.add(future)

    top_up()
    for future in ended:
        job = running.pop(future)
        try:
            ending = _received(job, *future.result())
        except KilledWorker:
            ending = stopped(job, "every worker that tried it died.")
        except CancelledError:
            raise RunError("the connection to the Dask scheduler was lost.") from None
        except ImportError as error:
            raise InputError(f"a worker lacks a package ({error}). Install the same there.") from None
        future.release()
        yield job, ending
        top_up()


def _received(job: Job, ending: Ending, files: dict[str, bytes]) -> Ending:
    if not (files and job.scratch):
        return ending
    job.scratch.mkdir()
    for name, content in files.items():
        (job.scratch / name).write_bytes(content)
    return job.scratch
