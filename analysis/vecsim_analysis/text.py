"""Tables as aligned plain text, in which no name can break a line or command the terminal."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

# Moments need their decimals however large they are, and amounts need only a few digits.
_MOMENTS = ("time_s", "created_s", "start_s", "end_s")


def plain(text: str) -> str:
    """With control characters spelt out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cells_of(column: "pd.Series[Any]") -> list[str]:
    if pd.api.types.is_float_dtype(column):
        form = ".6f" if column.name in _MOMENTS else ".6g"
        return ["" if value != value else format(value, form) for value in column.tolist()]
    codes, values = pd.factorize(column)
    written = [*(plain(str(value)) for value in values), ""]
    return [written[code] for code in codes.tolist()]


def text_table(pieces: Iterable[pd.DataFrame]) -> Iterator[str]:
    """The text of each piece of one table. A column widens when a later piece needs that."""
    widths: dict[str, int] = {}
    for number, piece in enumerate(pieces):
        columns = []
        for name, column in piece.items():
            cells = [plain(str(name))] * (number == 0) + cells_of(column)
            width = widths[str(name)] = max([widths.get(str(name), 0), *map(len, cells)])
            pad = str.rjust if pd.api.types.is_numeric_dtype(column) else str.ljust
            columns.append([pad(cell, width) for cell in cells])
        yield "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))
