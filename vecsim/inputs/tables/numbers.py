"""Numbers with decimal points or commas, and with or without thousands separators."""

import re
from collections.abc import Iterable

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}' \xa0\u202f]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use. 1,234 proves nothing."""
    return {
        mark
        for cell in cells
        for mark, spelling in _SPELLINGS.items()
        if mark in cell and cell != mark and spelling.fullmatch(cell) and not _EITHER.fullmatch(cell)
    }


def parse_number(cell: str, marks: set[str]) -> float:
    """`marks` settles what the cell alone cannot. A ValueError says what is wrong with the cell."""
    cell = cell.replace("−", "-")
    if not _EITHER.fullmatch(cell):
        marks = {".", ","}
    elif len(marks) != 1:
        raise ValueError(
            "could have a decimal mark or a thousands separator. "
            "Save the table with commas between columns, decimal points and no thousands separators"
        )
    for mark in marks:
        if _SPELLINGS[mark].fullmatch(cell) and re.match(r"[-+.,]*\d", cell):
            return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
    raise ValueError("is not a number")


def is_number(cell: str) -> bool:
    try:
        parse_number(cell, {"."})
    except ValueError:
        return False
    return True
