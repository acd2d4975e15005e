"""A table of any format as a stream of row batches."""

import csv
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

from vecsim.errors import InputError, suggest
from vecsim.inputs.formats import file_format
from vecsim.inputs.markup import root_tag
from vecsim.inputs.tables.layout import Layout, Roles, find_layout, place_roles, plain, split
from vecsim.inputs.tables.rows import Rows, TableOptions, decimal_marks, spelled_numbers
from vecsim.inputs.text import BATCH, CutOffError, batches, read_lines

FEW_ROWS = 500
_HEAD = 50
_TOTALS = ("total", "totals", "grandtotal", "sum")


def read_table(path: Path, roles: Roles, options: TableOptions) -> Iterator[Rows]:
    """Yields the rows in batches, so that a large table streams, and nothing if there are no rows."""
    kind = file_format(path)
    if options.sheet is not None and kind != "workbook":
        raise InputError(f"{path}: the option `sheet` is for workbooks, and this is not one.")
    try:
        if kind == "parquet":
            yield from _read_parquet(path, roles, options)
        elif kind in ("geojson", "gpx"):
            from vecsim.inputs import geodata

            gpx = geodata.read_gpx_tracks if "time" in roles else geodata.read_gpx_waypoints
            table = (gpx if kind == "gpx" else geodata.read_geojson)(path)
            yield from _typed(*_start(path, table.column_names, roles, options), table.to_batches(), "point")
        elif kind == "workbook":
            from vecsim.inputs.workbooks import sheet_lines

            yield from _read_text(path, sheet_lines(path, options.sheet), roles, options)
        elif kind == "xml":
            raise InputError(f"{path}: this XML holds <{root_tag(path)}>, and is no table. Save it as CSV.")
        else:
            yield from _read_text(path, read_lines(path), roles, options)
    except csv.Error as error:
        raise InputError(f"{path}: this is not a readable table ({error}).") from None


def _start(path: Path, header: list[str], roles: Roles, options: TableOptions) -> tuple[Rows, dict[str, int]]:
    """What all batches share, and the column of each role."""
    places = place_roles(path, header, roles, options.columns)
    measured = [role for role in places if roles[role].unit]
    for role in (options.units or {}).keys() - measured:
        raise InputError(f"{path}: `units` names '{role}', which is not read here. {suggest(role, measured)}")
    headings = {role: header[place] or role for role, place in places.items()}
    return Rows(path, roles, options, header, headings, {}, np.empty(0, int)), places


def _read_parquet(path: Path, roles: Roles, options: TableOptions) -> Iterator[Rows]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            rows, places = _start(path, file.schema_arrow.names, roles, options)
            wanted = list({rows.header[place] for place in places.values()})
            yield from _typed(rows, places, file.iter_batches(BATCH, columns=wanted), "row")
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this Parquet file is cut off or damaged ({error})") from None


def _typed(rows: Rows, places: dict[str, int], table: Iterable[Any], counted_in: str) -> Iterator[Rows]:
    first = 1
    for batch in filter(len, table):
        cells = {role: batch[rows.header[place]] for role, place in places.items()}
        yield replace(rows, cells=cells, lines=first + np.arange(len(batch)), counted_in=counted_in)
        first += len(batch)


def _read_text(path: Path, source: Iterator[str], roles: Roles, options: TableOptions) -> Iterator[Rows]:
    later = batches(source)
    first = next(later, [])
    lines: Iterator[str] = chain(first, chain.from_iterable(later))
    head = first[:_HEAD]
    if not any(map(str.strip, head)):
        if any(map(str.strip, lines)):
            raise InputError(f"{path}: the first {len(head)} lines are blank. Remove them.")
        return
    layout = find_layout(path, head, roles, options.columns)
    rows, places = _start(path, layout.headings, roles, options)
    lines, done, marks = islice(lines, layout.skipped_lines, None), layout.skipped_lines, None
    for batch in batches(lines):
        is_cut = not batch[-1].endswith("\n") and _is_partial(list(split(batch[-_HEAD:], layout.separator)))
        batch = batch[:-1] if is_cut else batch
        table, numbers, count = _parse(path, batch, lines, layout, set(places.values()), done)
        done += count
        if len(numbers):
            _refuse_totals(path, numbers[-1], batch[min(numbers[-1] - done + count, len(batch)) - 1], layout)
            cells = {role: table[place] for role, place in places.items()}
            marks = marks or _marks(cells.values(), layout.separator)
            yield replace(rows, cells=cells, lines=numbers, marks=marks, open_ended=batch[-1][-1] != "\n")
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
        if "".join(cells).strip().strip("`"):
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
