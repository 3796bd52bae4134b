"""Choosing the rows that meet the conditions of `data.where`."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Condition, Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.chosen_rows import ChosenRows
from somcli.formats.layout import Layout
from somcli.formats.names import Names, listing
from somcli.formats.numbers import blank_missing, plain_values
from somcli.formats.source import Cells, Source
from somcli.tables.guesses import ColumnSample, sample_column
from somcli.tables.labels import Spelling, canonical_label
from somcli.tables.parts import DERIVED, TIME_PARTS, date_format, names_for_map

FAILS, UNREADABLE, MEETS = np.arange(3, dtype=np.int8)
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d:?\d*)$"


def _season(data: Data) -> list[int]:
    """Return the months of `data.where` in order, if they run unbroken across New Year."""
    given = data.where.get("time.month", ())
    if isinstance(given, Condition):
        ends = plain_values([str(given.min), str(given.max)])
        wraps = len(ends) == 2 and ends[0] > ends[1]
        months = {m for m in range(1, 13) if wraps and not ends[1] < m < ends[0]}
    else:
        months = {m for m in range(1, 13) if m in plain_values(given)}
    starts = [month for month in months if (month - 2) % 12 + 1 not in months]
    if len(starts) != 1 or not {12, 1} <= months:
        return []
    return sorted(months, key=lambda month: (month - starts[0]) % 12)


def first_month(data: Data) -> int:
    """Return the month with which `time.year` begins, so that a winter lies in one year."""
    return next(iter(_season(data)), 1)


class _Test:
    """A test applies one condition to one file. Numbers and dates are compared as spans."""

    def __init__(self, key: str, source: Source, data: Data, layout: Layout | None) -> None:
        given = data.where[key]
        self.key, self.source, self.markers = key, source, data.markers
        self.listed, given = ((), given) if isinstance(given, Condition) else (given, Condition())
        self.excluded = given.excluded
        self.first_month = layout.first_month if layout else first_month(data)
        if key == "time.month" and (season := _season(data)):
            self.listed, given = tuple(map(str, season)), Condition()
        names = names_for_map(source, layout, data) if layout else Names(source.name, source.names)
        is_derived = key in DERIVED and names.find(key) is None
        self.part = key.removeprefix("time.") if is_derived and key in TIME_PARTS else None
        self.column = None if is_derived else names.require(key, "data.where names")
        if self.part:
            trained = [e.name for e in layout.extras if e.role == "time"] if layout else []
            self.column = source.declared.time_column
            if time := next(iter(trained), data.time):
                self.column = names.require(time, "data.time names")
        sample = ColumnSample([], 0)
        if self.column is not None:
            sample = replace(sample_column(source, self.column, data.markers), declared_text=False)
        self.is_numeric, self.dates = bool(self.part) or sample.is_numeric, None
        values = map(str, (given.min, given.max, *self.listed, *self.excluded))
        names_dates = any(re.match(r"\d{4}-\d\d", value) for value in values)
        if self.column is not None and (self.part or names_dates or not sample.is_numeric):
            found = date_format(source, self.column, data, layout)
            if found and np.isfinite(found.read(arrow.texts(sample.cells)).seconds).any():
                self.dates = found
        if self.part and not self.dates:
            raise InputError(f"data.where.{key} needs dates; set data.time to their column")
        self.range = None
        if (given.min, given.max) != (None, None):
            self.range = np.array([[-np.inf, np.inf]])
            for end, bound in enumerate((given.min, given.max)):
                if bound is not None and (sample.cells or is_derived):
                    self.range[0, end] = self._bound(str(bound))[end]
        grid = source.declared.raster
        self.is_longitude = bool(
            grid and grid.geographic and names.find([*grid.axes][1]) == self.column
        )

    def _span(self, value: str) -> tuple[float, float]:
        """Return the lowest and highest number that `value` stands for, or NaN."""
        if self.dates and not self.part:
            return self.dates.span(value)
        found = plain_values([value]) if self.is_numeric and "," not in value else []
        return (found[0], found[0]) if found else (np.nan, np.nan)

    def _bound(self, value: str) -> tuple[float, float]:
        if not np.isnan(span := self._span(value)).any():
            return span
        fault = "min and max are for numbers and dates, but the column holds text; list its values"
        if self.dates and not self.part:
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
            dates = dates._replace(year=dates.season_year(self.first_month))
            return np.where(np.isinf(dates.seconds), np.inf, getattr(dates, self.part or "seconds"))
        if not self.is_numeric:
            return np.full(len(cells), np.nan)
        numbers = self.source.number_format.read(cells, self.markers)
        return numbers.astype(np.float32) if cells.type == pa.float32() else numbers

    def _among(self, cells: pa.Array, numbers: np.ndarray, values: Sequence[str]) -> np.ndarray:
        spans = np.array([self._span(value) for value in values])
        # Long ids and markers of missing values have no number that would tell them apart.
        exact = (np.abs(spans[:, 0]) < 2**53) & ~np.isin(values, self.markers)
        found = _within(numbers, spans[exact])
        if words := [canonical_label(value) for value in compress(values, ~exact)]:
            levels = Spelling(frozenset([""]), self.source.number_format.decimal).canonical(cells)
            found |= arrow.to_flags(pc.is_in(levels, arrow.texts(words)))
        return found

    def verdicts(self, block: Cells, file_name: str) -> np.ndarray:
        if self.column is None:
            cells = pa.repeat(arrow.text(file_name), block.n_rows)
        else:
            cells = block.column(self.column)
        numbers = self._numbers(cells)
        verdicts = np.full(block.n_rows, MEETS)
        if self.is_longitude and self.range is not None and np.isfinite(self.range).all():
            west, east = self.range[0]
            width = 360 if east - west >= 360 else round(east - west, 4) % 360
            verdicts[(numbers - west).round(4) % 360 > width + 1e-6] = FAILS
        elif self.range is not None:
            verdicts[~_within(numbers, self.range)] = FAILS
        if self.listed:
            verdicts[~self._among(cells, numbers, self.listed)] = FAILS
        if self.part or self.range is not None:
            verdicts[np.isinf(numbers)] = UNREADABLE
        if self.excluded:
            verdicts[self._among(cells, numbers, self.excluded)] = FAILS
        return verdicts

    def refusal(self, block: Cells, row: int) -> InputError:
        assert self.column is not None
        cell = arrow.trimmed(block.column(self.column))[row].as_py()[:60]
        return InputError(
            f"{block.place(row)}, column {self.source.names[self.column]!r}: data.where cannot "
            f"read {cell!r} as a {'date' if self.dates else 'number'}; correct it, or list it "
            "under data.missing"
        )


def _within(numbers: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Compare in the numbers' own precision, as a float32's 0.1 is not that of a float64."""
    lows, highs = spans[np.argsort(spans[:, 0])].astype(numbers.dtype).T
    reach = np.maximum.accumulate([-np.inf, *highs])
    return numbers <= reach[np.searchsorted(lows, numbers, "right")]


def _meeting(source: Source, file_name: str, tests: Sequence[_Test], met: set[str]) -> pa.Array:
    """Return a bit for each row, and add to `met` each condition that some row meets."""
    chosen = [pa.array([], pa.bool_())]
    columns = sorted({test.column for test in tests if test.column is not None}) or [0]
    with source.origin.explaining() if source.origin else nullcontext():
        for block in source.blocks(columns):
            verdicts = np.array([test.verdicts(block, file_name) for test in tests])
            met.update(t.key for t, own in zip(tests, verdicts, strict=True) if MEETS in own)
            worst = verdicts.min(axis=0)
            for row in np.flatnonzero(worst == UNREADABLE)[:1]:
                raise tests[int(verdicts[:, row].argmin())].refusal(block, int(row))
            chosen.append(pa.array(worst == MEETS))
    return pa.concat_arrays(chosen)


def chosen_rows(
    sources: Sequence[Source], file_names: Sequence[str], data: Data, layout: Layout | None
) -> Sequence[Source]:
    """Return the sources without the rows that fail `data.where`. This reads them all once."""
    keys = [key for key in data.where if key not in sources[0].own_conditions]
    if not keys:
        return sources
    tests = [[_Test(key, source, data, layout) for key in keys] for source in sources]
    met: set[str] = set()
    chosen = [
        ChosenRows(source, _meeting(source, name, own, met))
        for source, name, own in zip(sources, file_names, tests, strict=True)
    ]
    if any(source.n_rows for source in chosen):
        return chosen
    rows = f"none of the {sum(len(s.chosen) for s in chosen):,} rows of {listing(file_names, 3)}"
    for test in (test for test in tests[0] if test.key not in met):
        cells = file_names
        if test.column is not None:
            cells = sample_column(sources[0], test.column, data.markers).cells
        shown = listing([repr(cell[:40]) for cell in dict.fromkeys(cells)], 8) or "blank"
        raise InputError(
            f"{rows} meets data.where.{test.key}; change it to fit cells such as {shown}"
        )
    raise InputError(f"{rows} meets all of data.where at once; loosen one of {listing(keys)}")
