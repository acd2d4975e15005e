"""A batch of a table's rows, with its columns by role as Arrow arrays."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vecsim.errors import InputError, suggest
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables.layout import Columns, Roles, place_roles, plain
from vecsim.inputs.units import heading_factor, option_factor, split_heading

_MISSING = r"(?i)^(nan|#?n/?a|null|none|)$"
_GROUPS = {".": ",' \xa0\u202f", ",": ".' \xa0\u202f"}  # the thousands separators of each decimal mark


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The user's word on a table. docs/traffic-files.md describes each."""

    columns: Columns = None
    units: Mapping[str, str] | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Rows:
    path: Path
    roles: Roles
    options: TableOptions
    header: list[str]
    headings: dict[str, str]  # of the roles that the table has
    cells: dict[str, Any]  # typed, or else stripped text
    lines: NDArray[np.int64]
    marks: set[str] = field(default_factory=lambda: {"."})  # the decimal marks that the table may use
    counted_in: str = "line"
    open_ended: bool = False  # the file ends here, without a line end

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.cells:
                raise InputError(f"{self.path}: found no {role} column. Name it with the option `columns`.")

    def refuse(self, faulty: Any, role: str, problem: str) -> None:
        """Names the first of these rows, if there is one."""
        for row in np.flatnonzero(faulty)[:1]:
            cell = f"{self.headings[role]} {self.text(role)[row].as_py()[:60]!r}"
            raise InputError(f"{self.path}, {self.counted_in} {self.lines[row]}: {cell} {problem}.")

    def text(self, role: str) -> Any:
        try:
            return self.cells[role].cast(pa.string()).fill_null("")
        except pa.ArrowException:
            found = f"the column '{self.headings[role]}' holds {self.cells[role].type}"
            raise InputError(f"{self.path}: {found}. Save it as numbers or as text.") from None

    def blank(self, role: str) -> NDArray[np.bool_]:
        if pa.types.is_primitive((cells := self.cells[role]).type):
            return np.asarray(cells.is_null())
        return np.asarray(np.asarray(pc.binary_length(self.text(role))) == 0)

    def names(self, role: str) -> tuple[list[str], NDArray[np.int32]]:
        """The distinct cells, and each row's place among them. Those that look alike are spelled alike."""
        coded = self.text(role).dictionary_encode()
        names = (name.replace("\xa0", " ").strip("\0 ") for name in coded.dictionary.to_pylist())
        return [unicodedata.normalize("NFC", name) for name in names], np.asarray(coded.indices)

    def factor(self, role: str) -> Decimal | None:
        """From the unit that the option or else the heading states, to the role's. None if neither does."""
        heading, wanted, units = self.headings[role], self.roles[role].unit, self.options.units or {}
        try:
            if role in units:
                return option_factor(units[role], wanted)
            if plain(heading) in map(plain, self.roles[role].names):  # these need no registry
                return Decimal(1) if split_heading(heading)[1].lower() == wanted else None
            return heading_factor(heading, wanted) if wanted else None
        except ValueError as error:
            fix = "" if role in units else f". State the unit of {role} with the option `units`."
            raise InputError(f"{self.path}: column '{heading}': {error}{fix}") from None

    def describe(self, role: str) -> str:
        """For the user: the role, with its heading and the unit that an option gave it."""
        heading, unit = self.headings[role], (self.options.units or {}).get(role)
        return role + (f" from '{heading}'" if heading != role else "") + (f" in {unit}" if unit else "")

    def numbers(self, role: str, *, allow_missing: bool = False, allow_inf: bool = False) -> Floats:
        """As they are written, with NaN for a missing one."""
        self.require(role)
        values = self._parse(role)
        faulty = (np.isnan(values) & (not allow_missing)) | (np.isinf(values) & (not allow_inf))
        self.refuse(faulty, role, "is not a finite number")
        return values

    def _parse(self, role: str) -> Floats:
        cells = self.cells[role]
        if cells.type == pa.float32():  # through its digits, so that 0.1 stays 0.1
            cells = self.text(role)
        if self.marks == {"."}:
            with suppress(pa.ArrowException):
                return _floats(cells)
        text = self.text(role)
        point, comma = (spelled_numbers(text, mark) for mark in ".,")
        missing = pc.match_substring_regex(text, _MISSING).to_numpy(zero_copy_only=False)
        self.refuse(np.isnan(point) & np.isnan(comma) & ~missing, role, "is not a number")
        if len(marks := decimal_marks(text, point, comma) or self.marks) != 1:
            fix = "Save the table with commas between columns, decimal points and no thousands separators"
            either = (point < comma) | (point > comma)
            self.refuse(either, role, f"could have a decimal mark or a thousands separator. {fix}")
        first, second = (comma, point) if marks == {","} else (point, comma)
        return np.where(np.isnan(first), second, first)


def empty_rows(
    path: Path, header: list[str], roles: Roles, options: TableOptions
) -> tuple[Rows, dict[str, int]]:
    """What all batches share, and the column of each role."""
    places = place_roles(path, header, roles, options.columns)
    measured = [role for role in places if roles[role].unit]
    for role in (options.units or {}).keys() - measured:
        raise InputError(f"{path}: `units` names '{role}', which is not read here. {suggest(role, measured)}")
    headings = {role: header[place] or role for role, place in places.items()}
    return Rows(path, roles, options, header, headings, {}, np.empty(0, int)), places


def scaled(values: Floats, factor: Decimal | None) -> Floats:
    """As a ratio, so that 300 ms is the same float as 0.3 s."""
    above, below = (factor or Decimal(1)).as_integer_ratio()
    return values if above == below else values * float(above) / float(below)


def spelled_numbers(text: Any, mark: str) -> Floats:
    """NaN for a cell that is no number with this decimal mark."""
    groups = "|".join(rf"([{separator}]\d{{3}})+" for separator in _GROUPS[mark])
    digits = rf"(\d+|[1-9]\d{{0,2}}({groups}))([{mark}]\d*)?|[{mark}]\d+"
    is_number = pc.match_substring_regex(text, rf"(?i)^[-+−]?(({digits})(e[-+]?\d+)?|inf(inity)?)$")
    text = pc.replace_substring_regex(pc.if_else(is_number, text, None), f"[{_GROUPS[mark]}]", "")
    return _floats(pc.replace_substring(pc.replace_substring(text, "−", "-"), ",", "."))


def decimal_marks(text: Any, point: Floats, comma: Floats) -> set[str]:
    """Those that the cells prove to be in use, given how each reads with either. 1,234 proves nothing."""
    only = {".": np.isnan(comma) & ~np.isnan(point), ",": np.isnan(point) & ~np.isnan(comma)}
    return {mark for mark in only if pc.any(pc.match_substring(text.filter(only[mark]), mark)).as_py()}


def _floats(cells: Any) -> Floats:
    if cells.type == pa.string() and not pc.min(pc.binary_length(cells)).as_py():
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
