"""Writing and opening a results folder. Nothing that exists is ever overwritten."""

import json
import os
from itertools import count
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vecsim.errors import InputError
from vecsim.trace.results import TABLES, Results

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def open_results(path: str | PathLike[str]) -> Results:
    folder = Path(path).absolute()
    manifest = _manifest_in(folder)
    if manifest is None:
        raise InputError(f"{path}: not a results folder, as it has no readable {MANIFEST}.")
    if manifest["format_version"] > FORMAT_VERSION:
        version = manifest["format_version"]
        raise InputError(
            f"{path}: written in format {version}, newer than this vecsim reads. Upgrade vecsim."
        )

    def read(name: str) -> Any:
        try:
            return pq.read_table(folder / f"{name}.parquet")
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{path}: {name}.parquet is missing or damaged.") from error

    return Results(manifest, read, folder)


def check_destination(folder: Path, manifest: dict[str, Any]) -> None:
    """Refuses, before any work is done, a folder that holds something other than this same study."""
    if not _is_free(folder) and _manifest_in(folder) != manifest:
        raise InputError(f"{folder}: already holds other results or files. Choose a new or empty folder.")
    check_writable(folder)


def check_writable(folder: Path) -> None:
    existing = next(each for each in [folder.absolute(), *folder.absolute().parents] if each.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{folder}: cannot be written, as {existing} is not a folder that you may write to.")


def save(results: Results, folder: Path, figures: bool) -> Path:
    """Writes to `folder`, or else `folder-2` and so on. One that holds the same results is kept instead."""
    for number in count(1):
        candidate = folder if number == 1 else Path(f"{folder.resolve()}-{number}")
        if _claim(candidate):
            _write_tables(results, candidate)
            break
        if _holds(candidate, results):
            break
    if figures and not (candidate / "figures").exists():
        _write_figures(results, candidate / "figures")
    return candidate


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def _claim(folder: Path) -> bool:
    """Only one of several studies that end together can make the first file."""
    if not _is_free(folder):
        return False
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / f"{TABLES[0]}.parquet").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _holds(folder: Path, results: Results) -> bool:
    if _manifest_in(folder) != results.manifest:
        return False
    try:
        return open_results(folder).tasks.equals(results.tasks)
    except InputError:
        return False


def _manifest_in(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return (
        manifest if isinstance(manifest, dict) and isinstance(manifest.get("format_version"), int) else None
    )


def _write_tables(results: Results, folder: Path) -> None:
    from vecsim_analysis.tables import write_csv

    for name in TABLES:
        table = results.arrow(name)
        text_columns = [field.name for field in table.schema if field.type == pa.string()]
        pq.write_table(table, folder / f"{name}.parquet", use_dictionary=text_columns, compression="zstd")
    write_csv(results.summary(), folder / "summary.csv")
    # Last, so that a folder with a manifest is complete.
    (folder / MANIFEST).write_text(json.dumps(results.manifest, indent=2) + "\n")


def _write_figures(results: Results, folder: Path) -> None:
    from vecsim_analysis.style import save_figure

    with TemporaryDirectory(
        dir=folder.parent, prefix="."
    ) as scratch:  # so that the folder is whole or absent
        (drafts := Path(scratch, folder.name)).mkdir()
        for name, figure in results.figures().items():
            save_figure(figure, drafts / name)
        drafts.rename(folder)
