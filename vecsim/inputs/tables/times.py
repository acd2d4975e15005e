"""Times in seconds, from numbers, frames, clock times and dates."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecsim.errors import InputError
from vecsim.inputs.plane import Floats
from vecsim.inputs.tables.layout import NUMBER, plain
from vecsim.inputs.tables.rows import Rows, scaled

Kind = Literal["number", "clock time", "date", "date with a time zone"]
FRAMES = ("frame", "frame_id", "frames", "frame_no", "frame_num", "frame_number", "frame_idx", "frame_index")
_TIME = (
    r"(?i)^(?:(?P<day>.*?\d)[,T_\s]+)?(?:(?P<d>\d{1,6}):)??(?P<h>\d{1,6}):(?P<m>[0-5]\d)"
    r"(?::(?P<s>[0-5]\d(?:[.,]\d+)?))?\pZ?(?P<half>[ap]m)?\s*(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$"
)
_DAY_FORMATS = {
    "day": ("%d %m %Y", "%d %m %y"),
    "month": ("%m %d %Y", "%m %d %y"),
    "any": ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%a %d %b %Y"),
}
_LATEST_S = 1e11  # the year 5138; more is milliseconds, or a date without separators
_FIX = "Set the option `date_format`, for example to '%d/%m/%Y %H:%M:%S'"


class _BadTime(ValueError):
    """Its arguments are what is wrong, and which cells have that fault."""


class Clock:
    """Reads the times of one source, and remembers how it spells them. Dates count from 1970."""

    def __init__(self, date_format: str | None = None, frame_rate: float | None = None) -> None:
        self.kind: Kind | None = None
        self.stated = True  # nothing had to be assumed about the unit
        self._format = "" if date_format == "ms" else date_format or ""
        self._formats_days = bool(re.search("%[djxc]", self._format))
        per_second = frame_rate or (date_format == "ms") * 1000
        self._factor = self._given = 1 / Decimal(per_second) if per_second else None
        self._orders = {"day", "month"}  # which of the two may come first
        self._padded = False  # numbers have leading zeros

    def column(self, rows: Rows) -> Floats:
        """Of the role `time`, joined to the role `date` if it is only a time of day."""
        rows.require("time")
        try:
            kind, seconds = self._column(rows)
        except _BadTime as bad:
            shown = _joined(rows.text("date") if "date" in rows.cells else None, rows.text("time"))
            replace(rows, cells={"time": shown}).refuse(bad.args[1], "time", bad.args[0])
            raise
        self.kind = self.kind or kind
        rows.refuse(kind != self.kind, "time", f"is a {kind}, but the first time is a {self.kind}")
        return seconds

    def moment(self, text: str) -> float:
        """A time that the user gives on this clock. A ValueError says what is wrong with it."""
        with suppress(ValueError):
            if not self._format and abs(number := scaled(np.array(float(text)), self._factor)) <= _LATEST_S:
                return float(number)
        try:
            read = self._spelled if self._formats_days or self.kind == "clock time" else self._unformatted
            kind, [seconds] = read(pa.array([text.strip()]))
        except _BadTime as bad:
            raise ValueError(bad.args[0]) from None
        if kind == "date" and self.kind in ("number", "date with a time zone"):
            raise ValueError("is a date with no time zone. Add the zone, as in '2024-03-05 06:00:00+01:00'")
        if self.kind not in (kind, "number", None):
            raise ValueError(f"is a {kind}, but each time in the file is a {self.kind}")
        return float(seconds)

    def refuse_clock_digits(self, path: Path, times: Floats) -> None:
        """83059 and 83100 are either 1 s or 41 s apart. Within one minute, both readings agree."""
        first, last = times.min(), times.max()
        if self.stated or not 0 <= first // 100 < last // 100 < 2400 or not (self._padded or last >= 10_000):
            return
        if (times % 100 < 60).all() and (times % 10_000 < 6000).all():
            raise InputError(
                f"{path}: the times from {first:g} to {last:g} could be seconds, or clock times without "
                "colons. Give time the unit 's' with the option `units`, or set `date_format` to '%H%M%S'."
            )

    def _column(self, rows: Rows) -> tuple[Kind, Floats]:
        cells = rows.cells["time"]
        _refuse(rows.blank("time"), "is empty")
        if pa.types.is_duration(cells.type):
            return "number", np.asarray(cells.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
        first = str(cells[0].as_py())
        if not self._format and (self.kind == "number" or (not self.kind and NUMBER.fullmatch(first))):
            self._padded |= bool(re.match(r"0\d{3}", first))
            return "number", self._numbers(rows)
        has_unit = self._given or "time" in (rows.options.units or {})
        _refuse(has_unit, "is not a number, but an option gives it a unit or a frame rate")
        if pa.types.is_timestamp(cells.type):
            return _from_timestamps(cells)
        return self._spelled(rows.text("time"), rows.text("date") if "date" in rows.cells else None)

    def _numbers(self, rows: Rows) -> Floats:
        self._factor = self._given or rows.factor("time")
        self.stated &= self._factor is not None
        if not self._factor and plain(rows.headings["time"]) in map(plain, FRAMES):
            _refuse(True, "counts frames. Set the option `frame_rate` to how many there are in a second")
        seconds = scaled(rows.numbers("time"), self._factor)
        fix = (
            "For milliseconds, give time the unit 'ms' with the option `units`. For dates, set `date_format`"
        )
        _refuse(abs(seconds) > _LATEST_S, f"is too large for a time in seconds. {fix}")
        return seconds

    def _spelled(self, text: Any, dates: Any = None) -> tuple[Kind, Floats]:
        if self._formats_days:
            return _from_timestamps(self._formatted(_joined(dates, text)))
        if self._format:
            text = self._formatted(text).cast(pa.time64("us"), safe=False).cast(pa.string())
        return self._unformatted(_joined(dates, text))

    def _formatted(self, text: Any) -> Any:
        import pandas as pd

        coded, stamps = text.dictionary_encode(), pa.nulls(len(text))
        cells = pd.Series(coded.dictionary.to_pylist())
        if digits := re.match("%H%M(%S)?", self._format):  # as a number, 01:02:03 has lost its first zero
            cells = cells.str.replace(r"^\d+", lambda match: match[0].zfill(len(digits[0])), regex=True)
        with suppress(ValueError, re.error):
            zoned = "%z" in self._format
            stamps = pa.array(pd.to_datetime(cells, format=self._format, errors="coerce", utc=zoned))
        stamps = stamps.take(coded.indices)
        _refuse(stamps.is_null(), f"does not match the date format {self._format!r}")
        return stamps

    def _unformatted(self, text: Any) -> tuple[Kind, Floats]:
        for zone in None, "UTC":
            with suppress(pa.ArrowInvalid):  # ISO 8601. A failure is slow, so one cell is tried first.
                text[:1].cast(pa.timestamp("us", zone))
                return _from_timestamps(text.cast(pa.timestamp("us", zone)))
        coded, unknown = text.dictionary_encode(), f"is not a time in a known spelling. {_FIX}"
        cells = pc.replace_substring_regex(coded.dictionary, r"[T_ ](\d\d)(\d\d)(\d\d)", r"T\1:\2:\3")
        cells = pc.replace_substring_regex(cells, r"^\d{4}-\d\d-\d\d$", r"\0 00:00")
        parts, of_row = pc.extract_regex(cells, _TIME), np.asarray(coded.indices)
        _refuse(parts.is_null().take(of_row), unknown)
        dates = pc.binary_join_element_wise(parts.field("day"), parts.field("zone"), "@").dictionary_encode()
        days, of_day = dates.dictionary.to_pylist(), np.asarray(dates.indices)[of_row]
        for day in days:
            self._orders = {order for order in self._orders if _midnights(day, {order})} or self._orders
        found = [_midnights(day, self._orders) for day in days]
        readings = np.array([len(each) for each in found])[of_day]
        _refuse(readings == 0, unknown)
        _refuse(readings > 1, f"could have the day or the month first. {_FIX}")
        kinds, midnights = zip(*(each.pop() for each in found), strict=True)
        _refuse((np.array(kinds) != kinds[0])[of_day], f"is not a {kinds[0]}, as the first time is")
        return kinds[0], np.array(midnights)[of_day] + _since_midnight(parts)[of_row]


def _refuse(faulty: Any, problem: str) -> None:
    if np.asarray(faulty).any():
        raise _BadTime(problem, faulty)


def _joined(dates: Any, times: Any) -> Any:
    if dates is None or not re.fullmatch(r"[\d:]+:[\d.,]+\W?([ap]m)?", times[0].as_py(), re.I):
        return times
    return pc.utf8_trim_whitespace(pc.binary_join_element_wise(dates, times, " "))


def _from_timestamps(stamps: Any) -> tuple[Kind, Floats]:
    microseconds = stamps.cast(pa.timestamp("us", stamps.type.tz), safe=False).cast(pa.int64())
    return "date with a time zone" if stamps.type.tz else "date", np.asarray(microseconds) / 1e6


def _since_midnight(parts: Any) -> Floats:
    """From 13:30, 1:30:05 PM or SUMO's 1:13:30:05, which starts with days."""
    texts = (pc.utf8_lpad(pc.replace_substring(parts.field(name), ",", "."), 1, "0") for name in "dhms")
    days, hours, minutes, seconds = (np.asarray(text.cast(pa.float64())) for text in texts)
    half = pc.utf8_lower(parts.field("half")).to_numpy(zero_copy_only=False)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    return np.asarray(days * 86400 + hours * 3600 + minutes * 60 + seconds)


def _midnights(day_at_zone: str, orders: set[str]) -> set[tuple[Kind, float]]:
    """Every way to read it."""
    day, _, zone = day_at_zone.rpartition("@")
    if not day:
        return set() if zone else {("clock time", 0.0)}
    kind: Kind = "date with a time zone" if zone else "date"
    words, offset, found = re.sub(r"[-/.,\s]+", " ", day), re.sub("(?i)utc|gmt|z", "Z", zone), set()
    for spelling in (each for order in (*orders, "any") for each in _DAY_FORMATS[order]):
        with suppress(ValueError):
            start = datetime.fromisoformat(f"{datetime.strptime(words, spelling).date()}T00:00{offset}")
            if spelling != "%Y%m%d" or len(words) == 8:
                found.add((kind, start.replace(tzinfo=start.tzinfo or UTC).timestamp()))
    return found
