"""Reading dates, in the forms that people write, as seconds since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import Layout
from somcli.formats.source import Source
from somcli.tables.guesses import sample_column

TIME_PARTS = ("time.year", "time.month")
_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_NAME = r"(?P<name>[A-Za-z]{3})[A-Za-z]*\.?"
_CLOCK = (
    r"(?:[T ,:]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>(?:[0-5]\d|60)(?:\.\d+)?))?"
    r" ?(?P<noon>[AaPp][Mm])? ?(?:Z|UTC|(?P<sign>[+-])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_COMPACT = r"(?P<year>(?:1[89]|2[01])\d\d)(?P<month>\d\d)(?P<day>\d\d)?"
_YEAR_FIRST = f"{_YEAR}[-/.]{_MONTH}(?:[-/.]{_DAY})?"
_DAY_FIRST = f"{_DAY}[-/.]{_MONTH}[-/.]{_ANY_YEAR}"
_MONTH_FIRST = f"{_MONTH}[-/]{_DAY}[-/]{_ANY_YEAR}"
_SHORT_YEAR_FIRST = rf"(?P<year>\d\d)[-/.]{_MONTH}[-/.]{_DAY}"
_FORMS = (
    _YEAR_FIRST,
    _DAY_FIRST,
    _MONTH_FIRST,
    f"{_MONTH}[-/]{_YEAR}",
    f"(?:{_DAY}[-. ]+)?{_NAME}[- ]{_YEAR}",
    f"{_DAY}[-/]?{_NAME}[-/]?{_ANY_YEAR}",
    f"{_NAME} {_DAY},? {_YEAR}",
    f"{_YEAR}[- ]?Q(?P<quarter>[1-4])",
    f"Q(?P<quarter>[1-4])[- ]{_YEAR}",
)
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COMMON_YEAR = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_LEAP_YEAR = (31, 29, *_COMMON_YEAR[2:])
_MODEL_CALENDARS = {
    "360_day": (30,) * 12,
    "365_day": _COMMON_YEAR,
    "noleap": _COMMON_YEAR,
    "366_day": _LEAP_YEAR,
    "all_leap": _LEAP_YEAR,
}
"""Climate models' calendars have the same days in each month of every year."""


class Dates(NamedTuple):
    """All three are NaN where a cell is missing. `seconds` is infinite where it is no date."""

    seconds: np.ndarray
    year: np.ndarray
    month: np.ndarray

    def part(self, name: str, first_month: int) -> np.ndarray:
        """Return one of TIME_PARTS. A year that begins with `first_month` goes by its January."""
        if name == "time.month":
            return self.month
        return self.year + (self.month >= first_month) * (first_month > 1)


def _days_since_1970(months: np.ndarray, calendar: str) -> np.ndarray:
    """Return the day on which each month starts. Months count from January 1970."""
    if calendar not in _MODEL_CALENDARS:
        return months.astype("M8[M]").astype("M8[D]").astype(np.int64)
    starts = np.cumsum([0, *_MODEL_CALENDARS[calendar]])
    return months // 12 * starts[-1] + starts[months % 12]


def _read_iso(cells: pa.Array) -> Dates:
    """Read ISO dates without a zone or fractions of a second, ten times as fast as a pattern."""
    times = pc.cast(cells, pa.timestamp("s"))
    return Dates(*map(arrow.to_floats, (times.cast(pa.int64()), pc.year(times), pc.month(times))))


@dataclass(frozen=True)
class DateFormat:
    form: str
    calendar: str

    @property
    def day_first(self) -> bool | None:
        return {_DAY_FIRST: True, _MONTH_FIRST: False}.get(self.form)

    @property
    def has_weekends(self) -> bool:
        return self.calendar not in _MODEL_CALENDARS

    def read(self, cells: pa.Array) -> Dates:
        """Parse `cells`, which are trimmed text, with null where missing."""
        if self.form == _YEAR_FIRST and self.calendar not in _MODEL_CALENDARS:
            with suppress(pa.ArrowInvalid):
                _read_iso(cells[:100])  # A cast that fails on every cell is slow.
                return _read_iso(cells)
        encoded = cells.dictionary_encode(null_encoding="encode")
        indices = np.from_dlpack(encoded.indices).astype(np.intp)
        return Dates(*(part.take(indices) for part in self._read_distinct(encoded.dictionary)))

    def span(self, text: str) -> tuple[float, float]:
        """Return the first and last instant of an ISO year, month, day or time, or else NaN."""
        ends = [text, text]
        if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", text):
            ends = [str((np.datetime64(text) + n).astype("M8[D]")) for n in (0, 1)]
        first, after = DateFormat(_YEAR_FIRST, self.calendar).read(arrow.texts(ends)).seconds
        if np.isinf(first):
            return np.nan, np.nan
        return first, first if ":" in text else np.nextafter(max(after, first + 86_400), -np.inf)

    def _read_distinct(self, cells: pa.Array) -> Dates:
        found = pc.extract_regex(cells, f"^{self.form}{_CLOCK}$")
        parts = dict(zip(found.type.names, found.flatten(), strict=True))

        def number(name: str, default: float = 0) -> np.ndarray:
            if name not in parts:
                return np.full(len(cells), default, np.float64)
            digits = pc.if_else(pc.equal(parts[name], ""), None, parts[name])
            return np.nan_to_num(arrow.to_floats(digits), nan=default)

        def position(name: str, words: Sequence[str]) -> np.ndarray:
            index = pc.index_in(pc.ascii_lower(parts[name]), arrow.texts(words))
            return arrow.to_floats(index)

        year, day, hour = number("year"), number("day", 1), number("hour")
        # Two digits stand for 1969 to 2068, as in POSIX.
        short = arrow.to_floats(pc.utf8_length(parts["year"])) == 2
        year = np.where(short, 1969 + (year - 69) % 100, year)
        if "name" in parts:
            month = np.nan_to_num(position("name", _MONTH_NAMES) + 1)
        else:
            month = number("month") if "month" in parts else 3 * number("quarter") - 2
        afternoon = position("noon", ("am", "pm"))
        contradictory = (afternoon == 0) & (hour > 12)
        hour = np.where(np.isnan(afternoon), hour, hour % 12 + 12 * afternoon)
        east = np.nan_to_num(2 * position("sign", "-+") - 1)
        zone = 60 * number("zone") + number("zone_minute")
        minutes = 60 * hour + number("minute") - east * zone
        months = (12 * (year - 1970) + month - 1).astype(np.int64)
        first, following = (_days_since_1970(months + n, self.calendar) for n in (0, 1))
        seconds = 86_400 * (first + day - 1) + 60 * minutes + number("second")
        exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
        absent = arrow.to_flags(cells.is_null())
        parsed = np.where(exists & ~contradictory, seconds, np.inf), year, month
        return Dates(*(np.where(absent, np.nan, part) for part in parsed))


def column_format(
    source: Source, column: int, data: Data, layout: Layout | None
) -> DateFormat | None:
    """Return the form that reads most cells, or None for numbers that are not like 20240131."""
    # The whole file counts, as a few chosen days may not show the form.
    sample = sample_column(source.whole, column, data.markers)
    cells, calendar = arrow.texts(sample.cells), source.declared.calendar
    day_first = layout.day_first if layout and data.day_first is None else data.day_first

    def times(form: str) -> np.ndarray:
        seconds = DateFormat(form, calendar).read(cells).seconds
        return seconds[np.isfinite(seconds)]

    if not sample.is_text:
        return DateFormat(_COMPACT, calendar) if len(times(_COMPACT)) == len(cells) > 0 else None
    counts = {form: len(times(form)) for form in _FORMS}
    form = max(counts, key=counts.__getitem__)
    example = f"{source.name}, column {source.names[column]!r}: in dates such as"
    example += f" {sample.cells[0][:30]!r}"
    # Dates that lie closer together with the year first are probably written that way.
    may_lead = day_first is None and len(times(_SHORT_YEAR_FIRST)) >= counts[form] > 0
    if may_lead and np.ptp(times(_SHORT_YEAR_FIRST)) < np.ptp(times(form)):
        raise InputError(
            f"{example}, the year may come first; if so, write it with four digits, and if not, "
            "set data.day_first to true or false"
        )
    if form == _DAY_FIRST and counts[_MONTH_FIRST] == counts[form]:
        if day_first is None:
            raise InputError(
                f"{example}, either the day or the month may come first; set data.day_first to "
                "true or false"
            )
        form = _DAY_FIRST if day_first else _MONTH_FIRST
    return DateFormat(form, calendar)
