"""Choosing the rows that meet the conditions of `data.where`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Condition, Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import Layout
from somcli.formats.names import listing
from somcli.formats.numbers import blank_missing, plain_values
from somcli.formats.source import Cells, ChosenRows, Source
from somcli.tables.dates import TIME_PARTS, column_format
from somcli.tables.guesses import ColumnSample, sample_column
from somcli.tables.labels import Spelling, canonical_label
from somcli.tables.table import DERIVED

FAILS, UNREADABLE, MEETS = np.arange(3, dtype=np.int8)
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d:?\d*)$"


def first_month(data: Data) -> int:
    """Return the month with which `time.year` begins, so that a winter lies in one year."""
    given = data.where.get("time.month", ())
    if isinstance(given, Condition):
        ends = plain_values([str(given.min), str(given.max)])
        return int(ends[0]) if len(ends) == 2 and ends[0] > ends[1] + 1 else 1
    months = set(range(1, 13)).intersection(plain_values(given))
    starts = [month for month in months if month > 1 and month - 1 not in months]
    return starts[0] if len(starts) == 1 and {12, 1} <= months else 1


class _Test:
    """A test applies one condition to one file. Numbers and dates are compared as spans."""

    def __init__(self, key: str, source: Source, data: Data, layout: Layout | None) -> None:
        self.source, names, given = source, source.lookup, data.where[key]
        self.key, self.markers = key, data.markers
        self.listed, given = ((), given) if isinstance(given, Condition) else (given, Condition())
        self.excluded = given.excluded
        self.first_month = layout.first_month if layout else first_month(data)
        is_derived = key in DERIVED and names.find(key) is None
        self.is_time_part = is_derived and key in TIME_PARTS
        self.column = None if is_derived else names.require(key, "data.where names")
        if self.is_time_part:
            trained = [e.name for e in layout.extras if e.role == "time"] if layout else []
            self.column = source.declared.time_column
            if time := next(iter(trained), data.time):
                self.column = names.require(time, "data.time names")
        self.sample = ColumnSample([source.file_name], 1)
        if self.column is not None:
            sample = sample_column(source, self.column, data.markers)
            self.sample = replace(sample, declared_text=False)
        self.is_numeric, self.dates = self.is_time_part or self.sample.is_numeric, None
        values = map(str, (given.min, given.max, *self.listed, *self.excluded))
        names_dates = self.is_time_part or any(re.match(r"\d{4}-\d\d", value) for value in values)
        if self.column is not None and (names_dates or not self.is_numeric):
            found = column_format(source, self.column, data, layout)
            if found and np.isfinite(found.read(arrow.texts(self.sample.cells)).seconds).any():
                self.dates = found
        if self.is_time_part and not self.dates:
            raise InputError(f"data.where.{key} needs dates; set data.time to their column")
        self.has_range = (given.min, given.max) != (None, None)
        self.low, self.high = self._span_of_bound(given.min)[0], self._span_of_bound(given.max)[1]
        self.period = 12 if key == "time.month" and self.low > self.high else None
        """Months and longitudes come round again after this period."""
        grid = source.declared.raster
        if grid and grid.geographic and names.find([*grid.axes][1]) == self.column:
            self.period = 360

    def _span(self, value: str) -> tuple[float, float]:
        """Return the lowest and highest number that `value` stands for, or NaN."""
        if self.dates and not self.is_time_part:
            return self.dates.span(value)
        found = plain_values([value]) if self.is_numeric and "," not in value else []
        return (found[0], found[0]) if found else (np.nan, np.nan)

    def _span_of_bound(self, bound: float | str | None) -> tuple[float, float]:
        if bound is None or not self.sample.cells:
            return -np.inf, np.inf
        if not np.isnan(span := self._span(value := str(bound))).any():
            return span
        fault = "min and max are for numbers and dates, but the column holds text; list its values"
        if self.dates and not self.is_time_part:
            fault = f"{value!r} is not a date; write it as in 2024-01-31"
        elif self.is_numeric:
            fault = f"{value!r} is not a number, as the column's cells are; write it as in 1200.5"
        raise InputError(f"data.where.{self.key}: {fault}")

    def _numbers(self, cells: pa.Array) -> np.ndarray:
        """Return what the cells stand for: NaN if blank or text, and infinite if unreadable."""
        if self.dates:
            # A day is the one that the cell shows, in its own zone.
            local = pc.replace_substring_regex(blank_missing(cells, self.markers), _ZONE, r"\1")
            dates = self.dates.read(local)
            if not self.is_time_part:
                return dates.seconds
            return np.where(np.isinf(dates.seconds), np.inf, dates.part(self.key, self.first_month))
        if not self.is_numeric:
            return np.full(len(cells), np.nan)
        numbers = self.source.number_format.read(cells, self.markers)
        return numbers.astype(np.float32) if cells.type == pa.float32() else numbers

    def _in_range(self, numbers: np.ndarray) -> np.ndarray:
        width = round(self.high - self.low, 4)
        if not self.period or np.isinf(width):
            return _within(numbers, np.array([[self.low, self.high]]))
        width = width if width >= self.period else width % self.period
        with np.errstate(invalid="ignore"):
            return (numbers - self.low).round(4) % self.period <= width + 1e-6

    def _among(self, cells: pa.Array, numbers: np.ndarray, values: Sequence[str]) -> np.ndarray:
        spans = np.array([self._span(value) for value in values])
        # Long ids and markers of missing values have no number that would tell them apart.
        exact = (np.abs(spans[:, 0]) < 2**53) & ~np.isin(values, self.markers)
        found = _within(numbers, spans[exact])
        if words := [canonical_label(value) for value in compress(values, ~exact)]:
            spelling = Spelling(frozenset([""]), self.source.number_format.decimal)
            found |= arrow.to_flags(pc.is_in(spelling.canonical(cells), arrow.texts(words)))
        return found

    def verdicts(self, block: Cells) -> np.ndarray:
        if self.column is None:
            cells = pa.repeat(arrow.text(self.source.file_name), block.n_rows)
        else:
            cells = block.column(self.column)
        numbers = self._numbers(cells)
        verdicts = np.full(block.n_rows, MEETS)
        if self.has_range:
            verdicts[~self._in_range(numbers)] = FAILS
        if self.listed:
            verdicts[~self._among(cells, numbers, self.listed)] = FAILS
        if self.is_time_part or self.has_range:
            verdicts[np.isinf(numbers)] = UNREADABLE
        if self.excluded:
            verdicts[self._among(cells, numbers, self.excluded)] = FAILS
        return verdicts

    def refusal(self, block: Cells, row: int) -> InputError:
        assert self.column is not None
        cell = arrow.trimmed(block.column(self.column))[row].as_py()[:60]
        kind = "date" if self.dates else "number"
        remedy = "correct it, or list it under data.missing"
        complaint = f"data.where cannot read {cell!r} as a {kind}; {remedy}"
        return self.source.cell_error(block, row, self.column, complaint)


def _within(numbers: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Compare in the numbers' own precision, as a float32's 0.1 is not that of a float64."""
    lows, highs = spans[np.argsort(spans[:, 0])].astype(numbers.dtype).T
    reach = np.maximum.accumulate([-np.inf, *highs])
    return numbers <= reach[np.searchsorted(lows, numbers, "right")]


def _meeting(source: Source, tests: Sequence[_Test], met: set[str]) -> ChosenRows:
    """Return the rows that pass all the tests, and add to `met` each key that some row meets."""
    chosen = [pa.array([], pa.bool_())]
    columns = sorted({test.column for test in tests if test.column is not None}) or [0]
    with source.explaining():
        for block in source.blocks(columns):
            verdicts = np.array([test.verdicts(block) for test in tests])
            met.update(t.key for t, own in zip(tests, verdicts, strict=True) if MEETS in own)
            worst = verdicts.min(axis=0)
            for row in np.flatnonzero(worst == UNREADABLE):
                raise tests[int(verdicts[:, row].argmin())].refusal(block, int(row))
            chosen.append(pa.array(worst == MEETS))
    return ChosenRows(source, pa.concat_arrays(chosen))


def chosen_rows(sources: Sequence[Source], data: Data, layout: Layout | None) -> Sequence[Source]:
    """Return the sources without the rows that fail `data.where`. This reads them all once."""
    keys = [key for key in data.where if key not in sources[0].own_conditions]
    if not keys:
        return sources
    tests = [[_Test(key, file, data, layout) for key in keys] for file in sources]
    met: set[str] = set()
    chosen = [_meeting(file, own, met) for file, own in zip(sources, tests, strict=True)]
    if any(source.n_rows for source in chosen):
        return chosen
    files = listing([file.file_name for file in sources], 3)
    rows = f"none of the {sum(len(source.chosen) for source in chosen):,} rows of {files}"
    for test in tests[0]:
        if test.key not in met:
            shown = listing([repr(cell[:40]) for cell in dict.fromkeys(test.sample.cells)], 8)
            remedy = f"change it to fit cells such as {shown or 'blank'}"
            raise InputError(f"{rows} meets data.where.{test.key}; {remedy}")
    raise InputError(f"{rows} meets all of data.where at once; loosen one of {listing(keys)}")
