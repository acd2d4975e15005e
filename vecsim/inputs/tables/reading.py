"""A table as a stream of row runs."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from vecsim.errors import InputError
from vecsim.inputs.tables.layout import Columns, Layout, Roles, find_layout, place_roles, plain, split
from vecsim.inputs.tables.numbers import decimal_marks, is_number
from vecsim.inputs.tables.rows import Rows
from vecsim.inputs.text import CutOffError, read_bytes, read_lines

_RUN = 20_000
_HEAD = 50
_TOTALS = ("total", "totals", "grandtotal", "sum")


def read_table(path: Path, roles: Roles, columns: Columns = None) -> Iterator[Rows]:
    """Yields the rows in runs, so that a large table streams, and nothing if there are no rows.

    `roles` gives each role's usual headings, best first. `columns` is the user's word on it: headings
    by role or, for a table with no header, the roles in file order.
    """
    try:
        yield from (_read_parquet if is_parquet(path) else _read_csv)(path, roles, columns)
    except csv.Error as error:
        raise InputError(f"{path}: this is not a readable table ({error}).") from None


def is_parquet(path: Path) -> bool:
    return next(read_bytes(path), b"").startswith(b"PAR1")


def _read_parquet(path: Path, roles: Roles, columns: Columns) -> Iterator[Rows]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            schema, first = file.schema_arrow, 1
            places = place_roles(path, schema.names, roles, columns)
            headings = {role: schema.names[place] for role, place in places.items()}
            for name in headings.values():
                if pa.types.is_duration(schema.field(name).type):
                    raise InputError(f"{path}: the column '{name}' holds durations. Save it as seconds.")
            for batch in file.iter_batches(_RUN, columns=list(set(headings.values()))):
                # As text, so that one set of rules reads every table. No digit is lost.
                text = {r: batch[n].cast(pa.string()).fill_null("").to_pylist() for r, n in headings.items()}
                yield Rows(path, headings, text, list(range(first, first + len(batch))), {"."}, "row")
                first += len(batch)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this Parquet file is cut off or damaged ({error})") from None


class _Lines:
    """A file's lines, which end quietly at a cut so that the rows before it can still be delivered."""

    def __init__(self, path: Path) -> None:
        self.path, self.count, self.current = path, 0, "\n"
        self.cut: CutOffError | None = None

    def __iter__(self) -> Iterator[str]:
        try:
            yield from read_lines(self.path)
        except CutOffError as cut:
            self.cut = cut

    def replay(self, lines: Iterable[str], skipped: int) -> Iterator[str]:
        """Goes through the lines once more, and remembers where it is."""
        for count, line in islice(enumerate(lines, 1), skipped, None):
            self.count, self.current = count, line
            yield line


def _read_csv(path: Path, roles: Roles, columns: Columns) -> Iterator[Rows]:
    source = _Lines(path)
    lines = iter(source)
    head = list(islice(lines, _HEAD))
    if any(map(str.strip, head)):
        layout = find_layout(path, head, roles, columns)
        yield from _runs(source, source.replay(chain(head, lines), layout.skipped_lines), layout)
    elif any(map(str.strip, lines)):
        raise InputError(f"{path}: the first {len(head)} lines are blank. Remove them.")
    if source.cut:
        raise source.cut


def _runs(source: _Lines, lines: Iterator[str], layout: Layout) -> Iterator[Rows]:
    headings = {role: layout.headings[place] for role, place in layout.places.items()}
    records, marks = _records(source, lines, layout), set[str]()
    while run := list(islice(records, _RUN)):
        open_ended = not source.current.endswith("\n")
        if open_ended and _is_partial([cells for _, cells in run[-_HEAD:]]):
            sign = f"line {run.pop()[0]} is short and has no line end (add one if the file is whole)"
            source.cut = CutOffError(source.path, sign)
        _refuse_totals(source.path, run[-1:])
        text = {
            role: [cells[place].strip() if place < len(cells) else "" for _, cells in run]
            for role, place in layout.places.items()
        }
        marks = marks or decimal_marks(cell for cells in text.values() for cell in cells[:1000])
        if run:
            numbers, assumed = [line for line, _ in run], marks or _assumed_marks(text, layout.separator)
            yield Rows(source.path, headings, text, numbers, assumed, open_ended=open_ended)


def _refuse_totals(path: Path, records: list[tuple[int, list[str]]]) -> None:
    """A spreadsheet's row of sums would pass for one more site, task or vehicle."""
    for line, cells in records:
        if plain(next(filter(str.strip, cells))) in _TOTALS:
            raise InputError(f"{path}, line {line}: this looks like a row of totals. Remove or rename it.")


def _assumed_marks(text: dict[str, list[str]], separator: str) -> set[str]:
    """With no proof, 1.234 has a decimal point, unless the table hints at a country where it would not."""
    commas = any("," in cell and is_number(cell) for cells in text.values() for cell in cells)
    return set() if commas or separator == ";" else {"."}


def _records(source: _Lines, lines: Iterator[str], layout: Layout) -> Iterator[tuple[int, list[str]]]:
    width = len(layout.headings)
    for cells in split(lines, layout.separator):
        if len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(
                f"{source.path}, line {source.count}: {source.current.strip()[:80]!r} has more than "
                f"{width} cells. Put quotes round a cell that holds a {layout.separator!r}."
            )
        if "".join(cells).strip():
            yield source.count, cells


def _is_partial(rows: list[list[str]]) -> bool:
    """Whether the last row has fewer cells than all others, or a last cell short of their fixed width."""
    *others, last = rows
    if others and len(last) < min(map(len, others)):
        return True
    widths = {len(cells[-1]) for cells in others}
    return len(others) >= 5 and len(widths) == 1 and len(last[-1]) < min(widths)
