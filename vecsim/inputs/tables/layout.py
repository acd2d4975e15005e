"""Where a table starts, what separates its cells, and which column plays which role."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vecsim.errors import InputError, suggest
from vecsim.inputs.tables.numbers import is_number

Columns = Mapping[str, str] | Sequence[str] | None
Roles = Mapping[str, Sequence[str]]
_SEPARATORS = "\t;|, "  # those that are rare inside a cell come first


@dataclass(frozen=True)
class Layout:
    separator: str
    skipped_lines: int
    headings: list[str]
    places: dict[str, int]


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
        return _without_header(path, tables, roles, columns)
    known = {plain(name) for names in [*roles.values(), (columns or {}).values()] for name in names}

    def likeness(candidate: tuple[str, int]) -> tuple[int, bool]:
        separator, line = candidate
        found = len(known.intersection(map(plain, tables[separator][line])))
        # The words of a title are no header: a header is as wide as the rows below it.
        fits = len(tables[separator][line]) >= _usual_width(tables[separator][line + 1 :]) > 1
        return (found, fits) if fits or separator != " " else (min(found, 1), fits)

    separator, line = max(((each, line) for each in tables for line in range(len(head))), key=likeness)
    if not likeness((separator, line))[0]:
        first = next(filter(str.strip, head), "").strip()[:80]
        raise InputError(
            f"{path}: found no header with known column names; the file starts with {first!r}. "
            f"Set the option `columns`: map the roles ({', '.join(roles)}) to the header's names or, "
            "if there is no header, list them in file order."
        )
    headings = tables[separator][line]
    return Layout(separator, line + 1, headings, place_roles(path, headings, roles, columns))


def place_roles(path: Path, headings: list[str], roles: Roles, columns: Columns) -> dict[str, int]:
    if columns is not None and not isinstance(columns, Mapping):
        return _listed_roles(path, len(headings), roles, columns)
    named, keys = columns or {}, [plain(heading) for heading in headings]
    for role, name in named.items():
        if role not in roles:
            raise InputError(f"{path}: `columns` has the unknown role '{role}'. {suggest(role, roles)}")
        if plain(name) not in keys:
            raise InputError(f"{path}: there is no column '{name}'. {suggest(name, headings)}")
    free = set(keys) - {plain(name) for name in named.values()}
    chosen = {role: next((k for k in map(plain, names) if k in free), None) for role, names in roles.items()}
    chosen |= {role: plain(name) for role, name in named.items()}
    for key in chosen.values():
        if key is not None and keys.count(key) > 1:
            raise InputError(f"{path}: two columns are called '{headings[keys.index(key)]}'. Rename one.")
    return {role: keys.index(key) for role, key in chosen.items() if key is not None}


def _listed_roles(path: Path, width: int, roles: Roles, columns: Sequence[str]) -> dict[str, int]:
    listed = [word for word in columns if word in roles]
    if len(columns) != width or len(set(listed)) != len(listed) or not listed:
        raise InputError(
            f"{path}: `columns` must list one word for each of the table's {width} columns, "
            f"with no role twice, but it is {columns!r}. The roles are {', '.join(roles)}."
        )
    return {role: columns.index(role) for role in listed}


def _without_header(
    path: Path, tables: dict[str, list[list[str]]], roles: Roles, columns: Sequence[str]
) -> Layout:
    widths = {separator: _usual_width(rows) for separator, rows in tables.items()}
    separator = max(widths, key=lambda each: (widths[each] == len(columns), widths[each] > 1))
    titles = next((n for n, cells in enumerate(tables[separator]) if any(map(is_number, cells))), 0)
    width = _usual_width(tables[separator][titles:])
    places = _listed_roles(path, max(width, widths[separator]), roles, columns)
    return Layout(separator, titles, list(columns), places)


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(split([line], separator), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(len(cells) for cells in rows if cells)
    return max(counts, key=lambda width: (counts[width], width), default=0)
