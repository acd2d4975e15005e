"""A progress bar that follows runs in any process, through a file with two bytes for each run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import numpy as np
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

from vecsim.world.progress import ProgressReporter

_QUIET_S = 1.0  # short work shows no bar


@dataclass(frozen=True)
class FileReporter(ProgressReporter):
    file: Path
    slot: int

    def simulated(self, share: float) -> None:
        self._write(2 * self.slot, share)

    def policy(self, share: float) -> None:
        self._write(2 * self.slot + 1, share)

    def _write(self, offset: int, share: float) -> None:
        with self.file.open("r+b") as board:
            board.seek(offset)
            board.write(bytes([int(255 * share)]))


class _Bar(Progress):
    def __init__(self, console: Console, file: Path, runs: int) -> None:
        self._file, self._shown_from = file, monotonic() + _QUIET_S
        columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        # The streams stay as they are, as the runner tells from them where a policy's prints belong.
        super().__init__(
            "{task.description}",
            *columns,
            console=console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.add_task("", total=255 * runs)

    def get_renderables(self) -> Iterable[RenderableType]:
        if monotonic() > self._shown_from:
            board, policies = np.fromfile(self._file, np.uint8).reshape(-1, 2).T
            description = f"{np.count_nonzero(board == 255)} of {len(board)} runs"
            if len(busy := policies[(policies > 0) & (policies < 255)]):
                description += f", policy at {busy.mean() / 255:.0%}"
            self.update(self.task_ids[0], completed=int(board.sum()), description=description)
            yield from super().get_renderables()


@contextmanager
def reporters_for(runs: int, show: bool) -> Iterator[list[ProgressReporter]]:
    """One for each run. The bar is drawn only on a terminal or in a notebook."""
    console = Console(stderr=True)
    if not (show and (console.is_terminal or console.is_jupyter)):
        yield [ProgressReporter() for _ in range(runs)]
        return
    with TemporaryDirectory(prefix="vecsim-") as folder:
        file = Path(folder, "progress")
        file.write_bytes(bytes(2 * runs))
        with _Bar(console, file, runs):
            yield [FileReporter(file, slot) for slot in range(runs)]
