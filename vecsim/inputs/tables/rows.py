"""A run of a table's rows, with its columns by role."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables.numbers import MISSING, decimal_marks, parse_number


@dataclass(frozen=True)
class Rows:
    path: Path
    headings: dict[str, str]  # of the roles that the table has
    text: dict[str, list[str]]  # their cells, stripped
    lines: list[int]
    marks: set[str]  # the decimal marks seen at the top of the table
    unit: str = "line"
    open_ended: bool = False  # the file ends here, without a line end

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.text:
                raise InputError(f"{self.path}: found no {role} column. Name it with the option `columns`.")

    def numbers(self, role: str, *, allow_missing: bool = False) -> Floats:
        """Finite numbers, with NaN for a missing one if that is allowed."""
        self.require(role)
        values = self._parse(role)
        for row in np.flatnonzero(np.isinf(values) if allow_missing else ~np.isfinite(values)):
            raise self.error(row, role, "is not a finite number")
        return values

    def error(self, row: int | np.integer, role: str, problem: str) -> InputError:
        cell = f"{self.headings[role]} {self.text[role][row][:60]!r}"
        return InputError(f"{self.path}, {self.unit} {self.lines[row]}: {cell} {problem}.")

    def _parse(self, role: str) -> Floats:
        cells = self.text[role]
        if self.marks == {"."}:
            with suppress(ValueError):
                return np.array([float(cell or "nan") for cell in cells])
        marks = decimal_marks(cells) or self.marks
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if cell.lower() not in MISSING:
                try:
                    values[row] = parse_number(cell, marks)
                except ValueError as error:
                    raise self.error(row, role, str(error)) from None
        return values
