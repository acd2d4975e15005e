"""A progress bar that follows runs in any process, through a file with one byte for each run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import numpy as np
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

_QUIET_S = 1.0  # short work shows no bar


@dataclass(frozen=True)
class Gauge:
    """Where one run says how far it has come."""

    file: Path | None
    slot: int

    def __call__(self, share: float) -> None:
        if self.file:
            with self.file.open("r+b") as board:
                board.seek(self.slot)
                board.write(bytes([int(255 * share)]))


class _Bar(Progress):
    def __init__(self, console: Console, file: Path, runs: int) -> None:
        self._file, self._shown_from = file, monotonic() + _QUIET_S
        columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        super().__init__(
            "{task.description}", *columns, console=console, transient=True, redirect_stdout=False
        )
        self.add_task("", total=255 * runs)

    def get_renderables(self) -> Iterable[RenderableType]:
        if monotonic() > self._shown_from:
            board = np.fromfile(self._file, np.uint8)
            description = f"{np.count_nonzero(board == 255)} of {len(board)} runs"
            self.update(self.task_ids[0], completed=int(board.sum()), description=description)
            yield from super().get_renderables()


@contextmanager
def gauges(runs: int, show: bool) -> Iterator[list[Gauge]]:
    """One gauge for each run. The bar is drawn only on a terminal or in a notebook."""
    console = Console(stderr=True)
    if not (show and (console.is_terminal or console.is_jupyter)):
        yield [Gauge(None, slot) for slot in range(runs)]
        return
    with TemporaryDirectory(prefix="vecsim-") as folder:
        file = Path(folder, "progress")
        file.write_bytes(bytes(runs))
        with _Bar(console, file, runs):
            yield [Gauge(file, slot) for slot in range(runs)]
