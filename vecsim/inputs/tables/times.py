"""Times in seconds, from numbers, clock times and dates."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal

import numpy as np

from vecsim.inputs.plane import Floats
from vecsim.inputs.tables.numbers import is_number
from vecsim.inputs.tables.rows import Rows

Kind = Literal["number", "clock time", "date", "date with a time zone"]
_DAYS_AND_HOURS = r"(?:(\d{1,6}):(?=\d+:\d+:))?(\d{1,6})"
_CLOCK = re.compile(rf"{_DAYS_AND_HOURS}:([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([ap])m)?", re.I)
_DATE_TIME = re.compile(r"(.*?\d)[,T\s]+(\d+:\d\d[\d:.,]*(?: ?[ap]m)?)\s*(Z|UTC|GMT|[-+]\d\d:?\d\d)?", re.I)
_DAY_FORMATS = {
    "day": ("%d %m %Y", "%d %m %y"),
    "month": ("%m %d %Y", "%m %d %y"),
    "any": ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%a %d %b %Y"),
}
_LATEST_S = 1e11  # the year 5138; more is milliseconds, or a date without separators
_FIX = "Set the option `date_format`, for example to '%d/%m/%Y %H:%M:%S', or to 'ms' for milliseconds"


class Clock:
    """Reads the times of one source, and remembers how it spells them. Dates count from 1970."""

    def __init__(self, date_format: str | None = None) -> None:
        self.kind: Kind | None = None
        self._format = None if date_format == "ms" else date_format
        self._per_second = 1000 if date_format == "ms" else 1
        self._orders = {"day", "month"}  # which of the two may come first

    def column(self, rows: Rows, role: str) -> Floats:
        cells = rows.text[role]
        if "" in cells:
            raise rows.error(cells.index(""), role, "is empty")
        if not self._format and self.kind in (None, "number") and is_number(cells[0]):
            self.kind, values = "number", rows.numbers(role) / self._per_second
            for row in np.flatnonzero(abs(values) > _LATEST_S):
                raise rows.error(row, role, f"is too large for a time in seconds. {_FIX}")
            return values
        seconds = dict.fromkeys(cells, 0.0)
        if not self._format:
            self._learn_order(list(seconds))
        for cell in seconds:
            try:
                seconds[cell] = self.read(cell)
            except ValueError as error:
                raise rows.error(cells.index(cell), role, str(error)) from None
        return np.array([seconds[cell] for cell in cells])

    def read(self, text: str) -> float:
        """One of the source's own times. A ValueError says what is wrong with it."""
        kind, seconds = self._parse(text)
        self.kind = self.kind or kind
        if kind != self.kind:
            raise ValueError(f"is a {kind}, but the first time is a {self.kind}")
        return seconds

    def moment(self, text: str) -> float:
        """A time that the user gives on this clock."""
        kind, seconds = self._parse(text.strip())
        if kind not in ("number", self.kind) and (self.kind != "number" or kind == "date"):
            raise ValueError(f"is a {kind}, but each time in the file is a {self.kind}")
        return seconds

    def _learn_order(self, cells: list[str]) -> None:
        for day in {match[1] for cell in cells if (match := _DATE_TIME.fullmatch(cell))}:
            self._orders = {order for order in self._orders if _iso_day(day, order)} or self._orders

    def _parse(self, text: str) -> tuple[Kind, float]:
        if self._format:
            try:
                return _dated(datetime.strptime(text, self._format))
            except (ValueError, re.error):
                raise ValueError(f"does not match the date format {self._format!r}") from None
        with suppress(ValueError):
            if abs(seconds := float(text) / self._per_second) <= _LATEST_S:
                return "number", seconds
        if (of_day := clock_seconds(text)) is not None:
            return "clock time", of_day
        with suppress(ValueError):
            return _dated(datetime.fromisoformat(text))
        return self._spelled_date(text)

    def _spelled_date(self, text: str) -> tuple[Kind, float]:
        match = _DATE_TIME.fullmatch(text)
        days = {_iso_day(match[1], order) for order in self._orders} - {None} if match else set()
        if len(days) > 1:
            raise ValueError(f"could have the day or the month first. {_FIX}")
        if not match or not days or (of_day := clock_seconds(match[2])) is None:
            raise ValueError(f"is not a time in a known spelling. {_FIX}")
        zone = re.sub("(?i)utc|gmt|z", "Z", match[3] or "")
        kind, midnight = _dated(datetime.fromisoformat(f"{days.pop()}T00:00{zone}"))
        return kind, midnight + of_day


def clock_seconds(text: str) -> float | None:
    """Reads 13:30, 1:30:05 PM and SUMO's days:hours:minutes:seconds."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[:4])
    if match[5]:
        hours = hours % 12 + 12 * (match[5].lower() == "p")
    return days * 86400 + hours * 3600 + minutes * 60 + seconds


@lru_cache(maxsize=1024)
def _iso_day(day: str, order: str) -> str | None:
    for spelling in _DAY_FORMATS[order] + _DAY_FORMATS["any"]:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"[-/.,\s]+", " ", day), spelling).date().isoformat()
    return None


def _dated(moment: datetime) -> tuple[Kind, float]:
    if moment.tzinfo:
        return "date with a time zone", moment.timestamp()
    return "date", moment.replace(tzinfo=UTC).timestamp()
