"""A results folder. Runs join it one by one, and only those of the same study."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum, auto
from itertools import count
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow.parquet as pq

from vecsim.errors import InputError
from vecsim.trace.manifest import (
    MANIFEST,
    Manifest,
    RunKey,
    baseline_of,
    conflict,
    has_user_code,
    joined,
    read_manifest,
    run_keys,
)
from vecsim.trace.roads import ROADS
from vecsim.trace.traces import DIGEST, TABLES, OnDisk

_LOCK, _WORK, _DERIVED = ".vecsim-lock", ".vecsim-work", ".vecsim-derived"
_RUN_FILES = "[0-9]" * 4 + "-[0-9]*-" + "[0-9]" * 5 + ".*"
_RUN_FOLDERS = ("runs", *(f"{name}.parquet" for name in TABLES))
# A copy of a folder may lack the hidden list of its derived files.
_SUMMARIES = [f"{name}.{form}" for name in ("summary", "differences") for form in ("csv", "md", "tex")]


class Reuse(Enum):
    """What becomes of the runs that a folder holds."""

    SHIPPED = auto()  # they are kept if no code of the user's is involved; else the folder is refused
    RESUME = auto()
    OVERWRITE = auto()


class _Taken(InputError):
    """A folder that this study cannot have."""


def finished_runs(path: str | PathLike[str]) -> tuple[Manifest, dict[RunKey, OnDisk]]:
    folder = Path(path).absolute()
    manifest = read_manifest(folder / MANIFEST)
    if manifest is None:
        raise InputError(f"{path}: not a results folder, as it has no readable {MANIFEST}.")
    traces = {key: trace for key, trace in _places(folder, manifest).items() if trace.receipt.exists()}
    if not traces:
        raise InputError(f"{path}: holds no finished run yet. Run the study again to carry on.")
    return manifest, traces


def note_derived(file: Path) -> None:
    """Has a file in a results folder removed when another run joins, which would make it stale."""
    with file.with_name(_DERIVED).open("a", encoding="utf-8") as names:
        names.write(f"\n{file.name}")


class Folder:
    """One that this process has claimed."""

    def __init__(self, path: Path, manifest: Manifest, stored: dict[RunKey, OnDisk]) -> None:
        self.path, self.manifest = path, manifest
        self.traces = {key: trace for key, trace in stored.items() if trace.is_whole()}
        self._root = path.absolute()
        self._places = _places(self._root, manifest)
        shutil.rmtree(self._root / _WORK, ignore_errors=True)
        (self._root / _WORK).mkdir(exist_ok=True)
        # A new name, in case a killed study's workers linger.
        self.work = Path(mkdtemp(dir=self._root / _WORK))
        old = read_manifest(self._root / MANIFEST)
        if old and (not stored or baseline_of(old) != baseline_of(manifest)):
            self._retract()
            (self._root / ROADS).unlink(missing_ok=True)
        self._drop_other_runs()
        self._replace(MANIFEST, json.dumps(manifest, indent=2) + "\n")

    def keep_roads(self, roads: Any) -> None:
        if len(roads):
            pq.write_table(roads, self.work / ROADS, compression="zstd")
            (self.work / ROADS).replace(self._root / ROADS)

    def scratch(self, key: RunKey) -> Path:
        return self.work / self._places[key].stem

    def commit(self, key: RunKey) -> OnDisk:
        """Moves a finished run in from its scratch folder."""
        self._retract()
        trace, scratch = self._places[key], self.scratch(key)
        for name, target in [*((name, trace.file(name)) for name in TABLES), (DIGEST, trace.receipt)]:
            target.parent.mkdir(exist_ok=True)
            (scratch / name).replace(target)
        scratch.rmdir()
        self.traces[key] = trace
        return trace

    def publish(self, drafts: Path) -> None:
        """Moves in files that were derived from the runs. They are removed when another run joins."""
        names = [file.relative_to(drafts).as_posix() for file in drafts.rglob("*") if file.is_file()]
        self._replace(_DERIVED, "\n".join(sorted({*names, *self._derived()})))
        for name in names:
            (self._root / name).parent.mkdir(exist_ok=True)
            (drafts / name).replace(self._root / name)

    def _derived(self) -> list[str]:
        file = self._root / _DERIVED
        names = file.read_text("utf-8").splitlines() if file.exists() else []
        return [name for name in names if self._root.resolve() in (self._root / name).resolve().parents]

    def _retract(self) -> None:
        for name in [*self._derived(), *_SUMMARIES, _DERIVED]:
            (self._root / name).unlink(missing_ok=True)

    def _drop_other_runs(self) -> None:
        """The files of runs that are overwritten, or that were cut short while they were being moved in."""
        whole = {trace.stem for trace in self.traces.values()}
        for name in _RUN_FOLDERS:
            for file in (self._root / name).glob(_RUN_FILES):
                if file.stem not in whole and file.suffix in (".json", ".parquet"):
                    file.unlink()

    def _replace(self, name: str, text: str) -> None:
        with (self.work / name).open("w", encoding="utf-8") as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        (self.work / name).replace(self._root / name)


def numbered_paths(path: Path) -> Iterator[Path]:
    yield path
    yield from (Path(f"{path}-{number}") for number in count(2))


@contextmanager
def claim(path: Path, manifest: Manifest, numbered: bool, reuse: Reuse) -> Iterator[Folder]:
    """`path` if this study may have it. Else an error, or with `numbered` `path-2` and so on."""
    if numbered and reuse is Reuse.RESUME:
        earlier = _to_resume(path, manifest)
        path, numbered, reuse = (earlier, False, reuse) if earlier else (path, True, Reuse.SHIPPED)
    with ExitStack() as stack:
        for candidate in numbered_paths(path):
            try:
                folder = stack.enter_context(_locked(candidate, manifest, reuse))
                break
            except _Taken:
                if not numbered:
                    raise
        yield folder


def _to_resume(path: Path, manifest: Manifest) -> Path | None:
    """Of the numbered folders whose policies are most like the study's, the latest that it can join.

    If it can join none of those, the latest of them, whose refusal then says what has changed.
    """
    wanted, ranks = {policy["name"] for policy in manifest["policies"]}, {}
    for folder in path.parent.glob("*"):
        with suppress(InputError):
            numbered = re.fullmatch(rf"{re.escape(path.name)}(-\d+)?", folder.name)
            if numbered and (old := read_manifest(folder / MANIFEST)):
                held = {policy["name"] for policy in old["policies"]}
                fits, written = not conflict(old, manifest, held), (folder / MANIFEST).stat().st_mtime_ns
                if held & wanted:
                    ranks[folder] = len(held & wanted), fits, held == wanted, written
    return max(ranks, key=ranks.__getitem__, default=None)


@contextmanager
def _locked(path: Path, manifest: Manifest, reuse: Reuse) -> Iterator[Folder]:
    from filelock import FileLock, Timeout

    _join(path, manifest, reuse)  # so that no lock is left among other people's files
    _check_writable(path)
    (root := path.absolute()).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(root / _LOCK).acquire(blocking=False)
    except Timeout:
        raise _Taken(f"{path}: another study is writing to it. Wait, or choose another folder.") from None
    with held:
        try:
            yield Folder(path, *_join(path, manifest, reuse))
        finally:
            shutil.rmtree(root / _WORK, ignore_errors=True)


def _join(path: Path, manifest: Manifest, reuse: Reuse) -> tuple[Manifest, dict[RunKey, OnDisk]]:
    """The manifest that the folder will have, and the runs that it may hold already."""
    if not path.exists() or (path.is_dir() and all(each.name in (_LOCK, _WORK) for each in path.iterdir())):
        return manifest, {}
    try:
        old = read_manifest(path / MANIFEST)
    except InputError as error:
        raise _Taken(str(error)) from None
    if old is None:
        raise _Taken(f"{path}: already holds other files. Choose a new or empty folder.")
    if reuse is Reuse.OVERWRITE:
        _check_holds_no_input(path, manifest)
        return manifest, {}
    places, started = _places(path.absolute(), old), set()
    for key, trace in places.items():
        # A run's tables count even without their digest, so that no other study can replace them.
        if key.policy not in started and (trace.file(TABLES[0]).exists() or trace.receipt.exists()):
            started.add(key.policy)
    if not started:
        return manifest, {}
    if reason := conflict(old, manifest, started):
        raise _Taken(
            f"{path}: holds results made with {reason}, so --resume cannot add to them."
            " Choose another folder with --out, or replace them with --overwrite (overwrite=True in Python)."
        )
    both = joined(old, manifest, started)
    if reuse is Reuse.SHIPPED and (has_user_code(both) or has_user_code(old)):
        raise _Taken(
            f"{path}: holds earlier runs, and vecsim cannot tell whether your code or the files that it reads"
            " have changed since. Add --resume to keep those runs, or --overwrite to replace them"
            " (resume=True or overwrite=True in Python), or choose another folder."
        )
    return both, places


def _check_holds_no_input(path: Path, manifest: Manifest) -> None:
    """Such as the tasks of an earlier study, which this one replays."""
    removed = {path.resolve() / name for name in _RUN_FOLDERS}
    for owner in (manifest, *manifest["policies"]):
        if file := next((file for file in owner["files"] if Path(file).parent in removed), None):
            raise _Taken(f"{path}: cannot be overwritten, as this study reads {file}. Choose another folder.")


def _places(folder: Path, manifest: Manifest) -> dict[RunKey, OnDisk]:
    slots = {policy["name"]: int(policy["slot"]) for policy in manifest["policies"]}
    return {
        key: OnDisk(folder, f"{key.point:04}-{slots[key.policy]:03}-{key.run:05}")
        for key in run_keys(manifest)
    }


def _check_writable(folder: Path) -> None:
    existing = next(each for each in [folder.absolute(), *folder.absolute().parents] if each.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{folder}: cannot be written, as {existing} is not a folder that you may write to.")
