"""Choosing the rows that meet the conditions of `data.where`."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Condition, Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.chosen_rows import ChosenRows
from somcli.formats.layout import SOURCE_FILE, Layout
from somcli.formats.names import Names, listing
from somcli.formats.numbers import blank_missing, plain_values
from somcli.formats.source import Cells, Source
from somcli.tables.dates import DateFormat, Dates
from somcli.tables.guesses import sample_column
from somcli.tables.labels import Spelling, canonical_label
from somcli.tables.parts import TIME_PARTS, date_format, names_for_map

FAILS, UNREADABLE, MEETS = np.arange(3, dtype=np.int8)
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d:?\d*)$"


class _Test:
    """A test applies one condition to one file."""

    def __init__(self, key: str, source: Source, data: Data, layout: Layout | None) -> None:
        given = data.where[key]
        self.key, self.source, self.markers = key, source, data.markers
        self.condition = given if isinstance(given, Condition) else Condition()
        self.listed = () if isinstance(given, Condition) else given
        self.bounds = [str(b) for b in (self.condition.min, self.condition.max) if b is not None]
        names = names_for_map(source, layout, data) if layout else Names(source.name, source.names)
        self.part = key if key in TIME_PARTS and names.find(key) is None else None
        self.dates: DateFormat | None = None
        self.column, self.is_numeric = None, bool(self.part)
        if self.part:
            trained = (
                (extra.name for extra in layout.extras if extra.role == "time") if layout else ()
            )
            time = next(iter(trained), data.time)
            self.column = (
                names.require(time, "data.time names") if time else source.declared.time_column
            )
            if self.column is not None:
                self.dates = date_format(source, self.column, data, layout)
            if not self.dates:
                raise InputError(f"data.where.{key} needs dates; set data.time to their column")
        elif key != SOURCE_FILE.name or names.find(key) is not None:
            self.column = names.require(key, "data.where names")
            sample = sample_column(source, self.column, data.markers)
            self.is_numeric = replace(sample, declared_text=False).is_numeric or not sample.cells
            values = [*self.bounds, *self.listed, *self.condition.excluded]
            has_dates = sample.description() == "dates or times"
            if any(map(_is_date, values)) or (not self.is_numeric and (self.bounds or has_dates)):
                found = date_format(source, self.column, data, layout)
                if found and np.isfinite(found.read(arrow.texts(sample.cells)).seconds).any():
                    self.dates = found
            if not sample.cells:  # Every row is blank, whatever kind the bounds are.
                return
        for bound in self.bounds:
            if np.isnan(self._span(bound)).any():
                raise InputError(f"data.where.{key}: {self._complaint(bound)}")

    def _complaint(self, bound: str) -> str:
        if self.dates and not self.part:
            return f"{bound!r} is not a date; write it as in 2024-01-31"
        if self.is_numeric:
            return f"{bound!r} is not a number, but the column holds numbers in {self.source.name}"
        return "min and max are for numbers and dates, but the column holds text; list its values"

    def _span(self, value: str) -> tuple[float, float]:
        """Return the lowest and highest number that `value` stands for, or NaN."""
        if self.dates and not self.part:
            return self.dates.span(value)
        (number,) = (plain_values([value]) if self.is_numeric else []) or [np.nan]
        return number, number

    def _cells(self, block: Cells, file_name: str) -> tuple[pa.Array, np.ndarray]:
        """Return the cells and their numbers, which are NaN if blank and infinite if unreadable."""
        if self.column is None:
            return pa.repeat(arrow.text(file_name), block.n_rows), np.full(block.n_rows, np.nan)
        cells = block.column(self.column)
        if self.dates:
            # A day is the one that the cell shows, in its own zone.
            text = pc.replace_substring_regex(blank_missing(cells, self.markers), _ZONE, r"\1")
            dates: Dates = self.dates.read(text)
            numbers = getattr(dates, (self.part or "seconds").removeprefix("time."))
            return cells, np.where(np.isinf(dates.seconds), np.inf, numbers)
        if self.is_numeric:
            return cells, self.source.number_format.read(cells, self.markers)
        return cells, np.full(block.n_rows, np.nan)

    def _within(self, cells: pa.Array, numbers: np.ndarray, spans: np.ndarray) -> np.ndarray:
        if cells.type == pa.float32() and not self.dates:  # Its 0.1 is not that of a float64.
            spans = spans.astype(np.float32)
        spans = spans[np.argsort(spans[:, 0])]
        reach = np.maximum.accumulate([-np.inf, *spans[:, 1]])
        return np.isfinite(numbers) & (
            numbers <= reach[np.searchsorted(spans[:, 0], numbers, "right")]
        )

    def _among(self, cells: pa.Array, numbers: np.ndarray, values: Sequence[str]) -> np.ndarray:
        spans = np.array([self._span(value) for value in values])
        exact = np.abs(spans[:, 0]) < 2**53  # Longer numbers, such as ids, are compared as text.
        found = self._within(cells, numbers, spans[exact])
        spelling = Spelling(frozenset([""]), self.source.number_format.decimal)
        wanted = arrow.texts(map(canonical_label, values))
        return found | arrow.to_flags(pc.is_in(spelling.canonical(cells), wanted))

    def verdicts(self, block: Cells, file_name: str) -> np.ndarray:
        cells, numbers = self._cells(block, file_name)
        meets = np.ones(block.n_rows, bool)
        if self.listed:
            meets &= self._among(cells, numbers, self.listed)
        if self.condition.excluded:
            meets &= ~self._among(cells, numbers, self.condition.excluded)
        unreadable = np.isinf(numbers) & bool(self.dates) & bool(self.part)
        if self.bounds:
            low, high = self.condition.min, self.condition.max
            span = (
                -np.inf if low is None else self._span(str(low))[0],
                np.inf if high is None else self._span(str(high))[1],
            )
            unreadable |= np.isinf(numbers) & meets
            meets &= self._within(cells, numbers, np.array([span]))
        return np.where(unreadable, UNREADABLE, np.where(meets, MEETS, FAILS))

    def refusal(self, block: Cells, row: int) -> InputError:
        assert self.column is not None
        cell = arrow.trimmed(block.column(self.column))[row].as_py()[:60]
        return InputError(
            f"{block.place(row)}, column {self.source.names[self.column]!r}: data.where cannot "
            f"read {cell!r} as a {'date' if self.dates else 'number'}; correct it, or list it "
            "under data.missing"
        )


def _is_date(value: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d", value))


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
