"""Where a table starts, what separates its cells, and which column plays which role."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from vecsim.errors import InputError, suggest
from vecsim.inputs.units import split_heading, word_factors

Columns = Mapping[str, str] | Sequence[str] | None
_SEPARATORS = "\t;|, "  # those that are rare inside a cell come first
NUMBER = re.compile(r"[-+−]?(\d+([.,'\s]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")


class Role(NamedTuple):
    """How a column is recognised. Each list has its best heading first, and comes before the next list."""

    names: tuple[str, ...]
    unit: str = ""  # that its numbers are wanted in
    with_unit: tuple[str, ...] = ()  # headings that count only if a unit follows, as size in size_kB
    last_resort: tuple[str, ...] = ()

    def find(self, headings: Sequence[str]) -> str | None:
        by_name = {plain(heading): heading for heading in headings}
        by_stem = {plain(split_heading(heading)[0]): heading for heading in headings}
        with_units = (by_stem.get(plain(name), "") for name in self.names + self.with_unit)
        found = chain(
            (by_name.get(plain(name)) for name in self.names),
            (heading for heading in with_units if self._has_unit(heading)),
            (by_name.get(plain(name)) for name in self.last_resort),
        )
        return next(filter(None, found), None)

    def _has_unit(self, heading: str) -> bool:
        """After one of the names, anything in brackets counts. It is refused later if it is no unit."""
        stem, word, in_brackets = split_heading(heading)
        if in_brackets and plain(stem) in map(plain, self.names):
            return True
        return bool(self.unit and word and word_factors(word, self.unit))


Roles = Mapping[str, Role]


class Layout(NamedTuple):
    separator: str
    skipped_lines: int
    headings: list[str]


@lru_cache(maxsize=4096)
def plain(heading: str) -> str:
    """The same for `Vehicle ID` and `vehicle_id`."""
    return re.sub(r"[\W_]", "", heading.casefold())


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=False)


def find_layout(path: Path, head: list[str], roles: Roles, columns: Columns) -> Layout:
    tables = {each: [_cells(line, each) for line in head] for each in _SEPARATORS}
    if columns is not None and not isinstance(columns, Mapping):
        return _without_header(tables, len(columns))
    named = {plain(name) for name in (columns or {}).values()}
    stems = {
        plain(name) for role in roles.values() for name in role.names + role.with_unit + role.last_resort
    }

    def likeness(candidate: tuple[str, int]) -> tuple[int, bool]:
        separator, line = candidate
        cells = [cell for cell in tables[separator][line] if cell[:1].isalpha() or not NUMBER.match(cell)]
        likely = [cell for cell in cells if {plain(cell), plain(split_heading(cell)[0])} & stems]
        known = {plain(name) for role in roles.values() if likely and (name := role.find(likely))}
        if not (found := len(known | (named and named.intersection(map(plain, tables[separator][line]))))):
            return 0, False
        # The words of a title are no header: a header is as wide as the rows below it.
        fits = len(tables[separator][line]) >= _usual_width(tables[separator][line + 1 :]) > 1
        return (found, fits) if fits or separator != " " else (1, fits)

    separator, line = max(((each, line) for each in tables for line in range(len(head))), key=likeness)
    if not likeness((separator, line))[0]:
        first = next(filter(str.strip, head), "").strip()[:80]
        raise InputError(
            f"{path}: found no header with known column names; the file starts with {first!r}. "
            f"Set the option `columns`: map the roles ({', '.join(roles)}) to the header's names or, "
            "if there is no header, list them in file order."
        )
    headings, below = [*tables[separator][line : line + 2], []][:2]
    units = [cell.strip("()[]") for cell in below]
    if not _are_units(units, roles):
        return Layout(separator, line + 1, headings)
    pairs = zip(headings, units + [""] * len(headings), strict=False)
    return Layout(
        separator, line + 2, [f"{name} ({unit})" if unit.strip("-") else name for name, unit in pairs]
    )


def _are_units(cells: list[str], roles: Roles) -> bool:
    """Whether the row below the header gives units, with a dash for none."""
    if re.search(r"\d", text := "".join(cells)):
        return False
    wanted = {role.unit for role in roles.values() if role.unit}
    return set(text) == {"-"} or any(word_factors(cell, unit) for cell in cells if cell for unit in wanted)


def place_roles(path: Path, headings: list[str], roles: Roles, columns: Columns) -> dict[str, int]:
    if columns is not None and not isinstance(columns, Mapping):
        listed = [word for word in columns if word in roles]
        if len(columns) != len(headings) or len(set(listed)) != len(listed) or not listed:
            raise InputError(
                f"{path}: `columns` must list one word for each of the table's {len(headings)} columns, "
                f"with no role twice, but it is {columns!r}. The roles are {', '.join(roles)}."
            )
        return {role: columns.index(role) for role in listed}
    keys, named = [plain(heading) for heading in headings], {}
    for role, name in (columns or {}).items():
        if role not in roles:
            raise InputError(f"{path}: `columns` has the unknown role '{role}'. {suggest(role, roles)}")
        named[role] = Role((name,), roles[role].unit).find(headings)
        if named[role] is None:
            raise InputError(f"{path}: there is no column '{name}'. {suggest(name, headings)}")
    free = [heading for heading in headings if heading not in named.values()]
    chosen = {role: named.get(role) or roles[role].find(free) for role in roles}
    if not any(chosen.values()):
        raise InputError(f"{path}: none of its columns is known. Name them with the option `columns`.")
    for heading in filter(None, chosen.values()):
        if keys.count(plain(heading)) > 1:
            raise InputError(f"{path}: two columns are called '{heading}'. Rename one.")
    return {role: headings.index(heading) for role, heading in chosen.items() if heading}


def _without_header(tables: dict[str, list[list[str]]], listed: int) -> Layout:
    """The headings are empty, unless there is a header after all: it may state units."""
    starts = {each: _first_row(rows, listed) for each, rows in tables.items()}
    widths = {each: (_usual_width(rows), _usual_width(rows[starts[each] :])) for each, rows in tables.items()}
    separator = max(widths, key=lambda each: (listed in widths[each], max(widths[each]) > 1))
    start, width = starts[separator], max(widths[separator])
    above = [cells for cells in tables[separator][:start] if len(cells) == width]
    return Layout(separator, start, above[-1] if above else [""] * width)


def _first_row(rows: list[list[str]], width: int) -> int:
    """A line with numbers may be a damaged row, so it is passed over only between lines of a title."""
    numeric = [line for line, cells in enumerate(rows) if any(map(NUMBER.fullmatch, cells))] or [0]
    fitting = next((line for line in numeric if 1 < len(rows[line]) <= width), numeric[0])
    above = [cells for cells in rows[:fitting] if cells]
    is_title = any(rows[: numeric[0]]) and above and len(above[0]) == len(above[-1]) == 1
    return fitting if is_title else numeric[0]


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(split([line], separator), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(len(cells) for cells in rows if cells)
    return max(counts, key=lambda width: (counts[width], width), default=0)
