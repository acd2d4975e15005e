"""A sheet of an Excel or OpenDocument workbook, as the lines of a CSV file."""

import csv
import io
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from vecsim.errors import InputError, suggest
from vecsim.inputs.text import GZIP_ALLOWANCE, MAX_GZIP_RATIO


def sheet_lines(path: Path, sheet: str | None) -> Iterator[str]:
    """One line for each row, so that a line's number is its row's."""
    try:
        _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        rows = book.get_sheet_by_name(_choose(path, book, sheet), load_merged_cells=False).to_python(
            skip_empty_area=False
        )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: this is no readable workbook ({error}). Save it as CSV.") from None
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_text(cell) for cell in row] for row in rows)
    return iter(io.StringIO(text.getvalue()))


def _choose(path: Path, book: CalamineWorkbook, sheet: str | None) -> str:
    if sheet is not None:
        if sheet not in book.sheet_names:
            raise InputError(f"{path}: there is no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
        return sheet
    filled = [
        name for name in book.sheet_names if book.get_sheet_by_name(name, load_merged_cells=False).height
    ]
    if len(filled) > 1:
        raise InputError(
            f"{path}: it has several sheets. Set the option `sheet` to one of: {', '.join(filled)}."
        )
    return (filled or book.sheet_names)[0]


def _check_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(each.file_size for each in archive.infolist())
        if size > GZIP_ALLOWANCE + MAX_GZIP_RATIO * path.stat().st_size:
            raise InputError(
                f"{path}: it unpacks to over {MAX_GZIP_RATIO} times its size, which is the limit."
            )


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    # A workbook holds every number as a float, even vehicle 7.
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).splitlines())
