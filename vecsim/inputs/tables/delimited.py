"""The rows of CSV and other text with a separator between its cells."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from vecsim.errors import InputError
from vecsim.inputs.tables.layout import Layout, Roles, find_layout, plain, split
from vecsim.inputs.tables.rows import Rows, TableOptions, decimal_marks, empty_rows, spelled_numbers
from vecsim.inputs.text import CutOffError, batches

FEW_ROWS = 500
_HEAD = 50
_TOTALS = ("total", "totals", "grandtotal", "sum")


def read_delimited(path: Path, source: Iterator[str], roles: Roles, options: TableOptions) -> Iterator[Rows]:
    later = batches(source)
    first = next(later, [])
    lines: Iterator[str] = chain(first, chain.from_iterable(later))
    head = first[:_HEAD]
    if not any(map(str.strip, head)):
        if any(map(str.strip, lines)):
            raise InputError(f"{path}: the first {len(head)} lines are blank. Remove them.")
        return
    layout = find_layout(path, head, roles, options.columns)
    rows, places = empty_rows(path, layout.headings, roles, options)
    lines, done, marks = islice(lines, layout.skipped_lines, None), layout.skipped_lines, None
    for batch in batches(lines):
        is_cut = not batch[-1].endswith("\n") and _is_partial(list(split(batch[-_HEAD:], layout.separator)))
        batch = batch[:-1] if is_cut else batch
        table, numbers, count = _parse(path, batch, lines, layout, set(places.values()), done)
        if len(numbers):
            _refuse_totals(path, numbers[-1], batch[: numbers[-1] - done][-1], layout)
            cells = {role: table[place] for role, place in places.items()}
            marks = marks or _marks(cells.values(), layout.separator)
            yield replace(rows, cells=cells, lines=numbers, marks=marks, open_ended=batch[-1][-1] != "\n")
        done += count
        if is_cut:
            raise CutOffError(
                path, f"line {done + 1} is short and has no line end (add one if the file is whole)"
            )


def _parse(
    path: Path, batch: list[str], later: Iterator[str], layout: Layout, wanted: set[int], done: int
) -> tuple[dict[int, Any], Any, int]:
    """The wanted columns, the line of each row, and how many lines were taken."""
    if (table := _parse_regular(batch, layout, wanted)) is not None:
        return table, done + 1 + np.arange(len(batch)), len(batch)
    # Arrow takes no short or padded rows, and does not tell on which line a row is.
    width, records, numbers = len(layout.headings), [], []
    reader: Any = split(chain(batch, later), layout.separator)
    while reader.line_num < len(batch):
        if "".join((cells := next(reader))[width:]).strip():
            raise InputError(
                f"{path}, line {done + reader.line_num}: {layout.separator.join(cells)[:80]!r} has more than "
                f"{width} cells. Put quotes round a cell that holds a {layout.separator!r}."
            )
        if "".join(cells).strip().strip("`"):  # backticks are the fence round a pasted table
            records.append(cells + [""] * (width - len(cells)))
            numbers.append(done + reader.line_num)
    table = {place: pa.array([cells[place].strip() for cells in records], pa.string()) for place in wanted}
    return table, np.array(numbers), reader.line_num


def _parse_regular(batch: list[str], layout: Layout, wanted: set[int]) -> dict[int, Any] | None:
    """None unless each line is one full row, and there are enough of them to pay for starting Arrow."""
    text, names = "".join(batch), [str(place) for place in range(len(layout.headings))]
    padding = ("  ", " \n", "\n ") if layout.separator == " " else (' "',) * ('"' in text)
    if len(batch) < FEW_ROWS or batch[-1].count('"') % 2 or any(each in text for each in padding):
        return None
    with suppress(pa.ArrowInvalid):
        data, kept = text.encode(), {names[place]: pa.string() for place in wanted}
        table = pyarrow.csv.read_csv(
            io.BytesIO(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=min(len(data), 1 << 30), column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=kept, include_columns=list(kept)),
        )
        columns = {int(name): pc.utf8_trim_whitespace(table[name].combine_chunks()) for name in kept}
        filled = np.any([np.asarray(pc.binary_length(cells)) for cells in columns.values()], axis=0)
        if len(table) == len(batch) and np.all(filled):
            return columns
    return None


def _marks(columns: Iterable[Any], separator: str) -> set[str]:
    """With no proof, 1.234 has a decimal point, unless the table hints at a country where it would not."""
    text = pa.concat_arrays([cells[:1000] for cells in columns])
    if separator != ";" and not pc.any(pc.match_substring(text, ",")).as_py():
        return {"."}
    point, comma = (spelled_numbers(text, mark) for mark in ".,")
    has_commas = pc.any(pc.match_substring(text.filter(~np.isnan(point)), ",")).as_py()
    return decimal_marks(text, point, comma) or (set() if has_commas or separator == ";" else {"."})


def _refuse_totals(path: Path, number: int, line: str, layout: Layout) -> None:
    """A spreadsheet's row of sums would pass for one more site, task or vehicle."""
    if plain(next(filter(str.strip, next(split([line], layout.separator), [])), "")) in _TOTALS:
        raise InputError(f"{path}, line {number}: this looks like a row of totals. Remove or rename it.")


def _is_partial(rows: list[list[str]]) -> bool:
    """Whether the last row has fewer cells than all others, or a last cell short of their fixed width."""
    others, last = [cells for cells in rows[:-1] if "".join(cells).strip()], rows[-1]
    if not others or not "".join(last).strip().strip("`"):
        return False
    widths = {len(cells[-1]) for cells in others}
    is_short = len(others) >= 5 and len(widths) == 1 and len(last[-1]) < min(widths)
    return is_short or len(last) < min(map(len, others))
