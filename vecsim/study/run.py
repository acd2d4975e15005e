"""One run of a study, in whichever process it lands."""

import gc
import sys
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from vecsim.errors import InputError, PolicyError, RunError
from vecsim.recording.recorder import Tables
from vecsim.study.plan import Point
from vecsim.trace.manifest import RunKey
from vecsim.trace.spool import Spool
from vecsim.trace.traces import RunWriter, labelled
from vecsim.world.progress import ProgressReporter
from vecsim.world.world import World

_SPOOL_FROM = 300_000  # tasks in a run, which take about 100 MB

Failure = InputError | RunError
RunResult = Tables | Path | Failure  # a run's tables, the folder that it wrote them to, or why it has none


@dataclass(frozen=True)
class PlannedRun:
    key: RunKey
    span: dict[str, Any]  # the part of the run that its metrics cover
    reporter: ProgressReporter
    scratch: Path | None  # a new folder to stream its rows to, if they are not to stay in memory
    stdout_taken: bool


RunResults = Generator[tuple[PlannedRun, RunResult], None, None]


def perform(run: PlannedRun, point: Point) -> RunResult:
    """Raises only what would stop every other run too, such as a full disk."""
    try:
        with redirect_stdout(sys.stderr if run.stdout_taken else sys.stdout), rare_collections():
            return _simulate(run, point)
    except (InputError, RunError) as error:
        return error
    except SystemExit:
        return PolicyError(f"policy '{run.key.policy}' (run {run.key.run}) called exit().")
    except OSError:
        raise
    except Exception:
        return stopped(run, traceback.format_exc().strip())


def stopped(run: PlannedRun, why: str) -> RunError:
    return RunError(f"run {run.key.run} of '{run.key.policy}' stopped: {why}")


@contextmanager
def rare_collections() -> Iterator[None]:
    """Or the garbage collector would search a large world, or large libraries, again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _simulate(run: PlannedRun, point: Point) -> Tables | Path:
    world = World(point.scenario, point.inputs, point.policy(run.key.policy), run.key.run, run.reporter)
    if run.scratch is not None:
        with RunWriter(run.scratch, point.labels, run.span) as writer:
            _stream(world, writer.write)
        return run.scratch
    if point.inputs.tasks_per_run < _SPOOL_FROM:
        return labelled(world.simulate(), point.labels)
    with TemporaryFile(prefix="vecsim-") as file:
        _stream(world, (spool := Spool(file)).write)
        return labelled(spool.tables(), point.labels)


def _stream(world: World, write: Callable[[Tables], None]) -> None:
    world.recorder.spill = write
    write(world.simulate())
