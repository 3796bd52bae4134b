"""The `Table`: opened data, whose rows are read as chunks of numbers with their extras."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.chosen_rows import ChosenRows
from somcli.formats.layout import ID, LABEL, SOURCE_FILE, Extra, Layout
from somcli.formats.limits import MAX_LEVELS, MAX_LEVELS_IN_NEW_DATA
from somcli.formats.names import listing
from somcli.formats.numbers import blank_markers, blank_missing, plain_values
from somcli.formats.source import Cells
from somcli.number_text import counted
from somcli.tables.checks import ColumnChecks
from somcli.tables.label_files import SeparateLabels
from somcli.tables.labels import Spelling, canonical_label, label_markers
from somcli.tables.parts import TIME_PARTS, Part, Roles, column_name

Levels = Mapping[str, tuple[str, ...]]


class Converter:
    """A converter knows where one file holds each feature and extra, and how to parse it."""

    def __init__(
        self,
        part: Part,
        file_name: str,
        layout: Layout,
        markers: Sequence[str],
        *,
        for_training: bool,
    ) -> None:
        self.part, self.source = part, part.source
        self._file_name, self._layout, self._markers = file_name, layout, markers
        self._for_training = for_training
        categorical = set(layout.categorical)
        self._numeric: dict[int, int] = {}
        """This maps each numeric feature's position to its column in the file."""
        self._categorical: dict[int, int] = {}
        self._ordered: dict[int, int] = {}
        for position, (name, column) in enumerate(zip(layout.features, part.features, strict=True)):
            if column is not None and name in layout.ordered:
                self._ordered[position] = column
            elif column is not None:
                (self._categorical if name in categorical else self._numeric)[position] = column
        as_text = {column for extra, column in part.extras.items() if extra.kind != "number"}
        as_text.update(self._categorical.values(), self._ordered.values(), part.id_levels)
        self.columns = {*as_text, *self._numeric.values(), *part.extras.values()}
        """These columns of the file are read."""
        self.number_columns = self.columns - as_text
        """These are needed only as numbers, not as text."""
        cells = (Extra("describe", n, "number") for n in chain(*layout.described_cells.values()))
        self._cells = {extra: part.extras[extra] for extra in cells if extra in part.extras}
        features = part.features
        leading = features == list(range(len(features)))
        self._selection: Any = slice(len(features)) if leading else features
        self._last_feature = (
            math.inf if None in features else max(filter(None, features), default=0)
        )

    def values(self, block: Cells, dtype: np.dtype, levels: Levels) -> tuple[np.ndarray, Levels]:
        """Return the block's features as in `Chunk.values`, and `levels` with new ones added."""
        if isinstance(block.cells, np.ndarray) and self._last_feature < block.cells.shape[1]:
            chosen = np.array(block.cells[:, self._selection], dtype=dtype, order="C")
            values = blank_markers(chosen, self._markers)
        else:
            values = self._parsed(block, dtype)
        levels = dict(levels)
        for position, column in self._categorical.items():
            name = self._layout.features[position]
            values[:, position], levels[name] = self._codes(block, column, name, levels[name])
        for position, column in self._ordered.items():
            values[:, position] = self._ranks(block, column, self._layout.features[position])
        if values.dtype.kind == "f" and (refused := np.isinf(values)).any():
            row, position = divmod(int(refused.argmax()), values.shape[1])
            raise self._bad_number(block, row, self._numeric[position])
        return values, levels

    def extras(self, block: Cells, wanted: Sequence[Extra]) -> dict[Extra, pa.Array]:
        """Return those of the `wanted` extras that this file supplies."""
        found = self._from_dates(block, wanted) | self._described_cells(block)
        for extra in wanted:
            column = self.part.extras.get(extra)
            if column is not None and extra not in found:
                found[extra] = self._extra(block, extra, column)
            elif column is None and column_name(extra, self._layout) == SOURCE_FILE.name:
                found[extra] = pa.repeat(arrow.text(self._file_name), block.n_rows)
        return found

    def _described_cells(self, block: Cells) -> dict[Extra, pa.Array]:
        """Convert the cells of described fields all at once, as there may be many thousands."""
        if not self._cells or not isinstance(block.cells, np.ndarray):
            return {}
        columns = list(self._cells.values())
        numbers = blank_markers(block.cells[:, columns], self._markers)
        for row, at in np.argwhere(np.isinf(numbers))[:1]:
            raise self._bad_number(block, int(row), columns[at])
        cells, n = arrow.from_numpy(numbers.astype(np.float64).ravel("F")), block.n_rows
        return {extra: cells.slice(at * n, n) for at, extra in enumerate(self._cells)}

    def _extra(self, block: Cells, extra: Extra, column: int) -> pa.Array:
        cells = block.column(column)
        if extra == ID and len(self.part.id_levels) > 1:
            levels = (arrow.trimmed(block.column(level)) for level in self.part.id_levels)
            return pc.binary_join_element_wise(*levels, arrow.text(" / "), null_handling="replace")
        if extra.kind == "text":
            return pc.coalesce(arrow.trimmed(cells), arrow.text(""))
        measured = extra.role in ("describe", "target", "weight")
        markers = self._markers if measured else label_markers(self._markers)
        if extra.kind == "level":
            return self._spelling(extra.name, markers).canonical(cells)
        numbers = self.source.number_format.read(cells, markers)
        if (refused := np.isinf(numbers)).any():
            raise self._bad_number(block, int(refused.argmax()), column)
        if extra.role == "weight" and (refused := ~(numbers >= 0)).any():
            row = int(refused.argmax())
            raise InputError(
                f"{block.place(row)}, column {extra.name!r}: the weight is "
                f"{'negative' if numbers[row] < 0 else 'missing'}; give every row a weight of 0 "
                "or more"
            )
        return arrow.from_numpy(numbers.astype(np.float64, copy=False))

    def _from_dates(self, block: Cells, wanted: Sequence[Extra]) -> dict[Extra, pa.Array]:
        if self.part.dates is None:
            return {}
        time = next(extra for extra in wanted if (extra.role, extra.kind) == ("time", "number"))
        cells = blank_missing(block.column(self.part.extras[time]), self._markers)
        dates = self.part.dates.read(cells)
        if (refused := np.isinf(dates.seconds)).any():
            row = int(refused.argmax())
            raise InputError(
                f"{block.place(row)}, column {time.name!r}: {cells[row].as_py()[:60]!r} cannot be "
                "read as a date; write data.time's cells all alike, as numbers or as in "
                "2024-01-31 or 2024-01-31 18:30, or list this one under data.missing"
            )
        parts = dict(
            zip(TIME_PARTS, (dates.season_year(self._layout.first_month), dates.month), strict=True)
        )
        return {time: arrow.from_numpy(dates.seconds)} | {
            extra: arrow.as_text(pc.cast(arrow.from_numpy(parts[extra.name]), pa.int32()))
            for extra in wanted
            if extra.name in parts and extra not in self.part.extras
        }

    def _parsed(self, block: Cells, dtype: np.dtype) -> np.ndarray:
        by_column = np.empty((len(self.part.features), block.n_rows), dtype)
        if len(self._numeric) + len(self._categorical) < len(by_column):
            by_column[:] = np.nan
        positions = np.array(list(self._numeric), np.intp)
        for run, cells in arrow.joined_runs(list(map(block.column, self._numeric.values()))):
            numbers = self.source.number_format.read(cells, self._markers)
            by_column[positions[run.start : run.stop]] = numbers.reshape(len(run), -1)
        return np.ascontiguousarray(by_column.T)

    def _spelling(self, name: str, markers: Sequence[str]) -> Spelling:
        decimal, keeps_na = self.source.number_format.decimal, name in self._layout.na_levels
        return Spelling.of(markers, decimal, keeps_na=keeps_na)

    def _codes(
        self, block: Cells, column: int, name: str, known: tuple[str, ...]
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        codes, levels = self._spelling(name, self._markers).codes(block.column(column), known)
        limit = MAX_LEVELS if self._for_training else MAX_LEVELS_IN_NEW_DATA
        if (beyond := codes >= limit).any():
            remedy = "make it data.id, or move it from data.features to data.exclude"
            raise InputError(
                f"{block.place(int(beyond.argmax()))}: column {name!r} has at least "
                f"{len(levels):,} different values, and the limit for a categorical "
                f"feature is {limit:,} levels; "
                + (remedy if self._for_training else "check that it is the right column")
            )
        return codes, levels

    def _ranks(self, block: Cells, column: int, name: str) -> np.ndarray:
        listed = self._layout.ordered[name]
        known = tuple(dict.fromkeys(map(canonical_label, listed)))
        spelling = self._spelling(name, self._markers)
        spelling = replace(spelling, missing=spelling.missing.difference(known))
        codes, levels = spelling.codes(block.column(column), known)
        if (unknown := codes >= len(known)).any():
            row = int(unknown.argmax())
            raise InputError(
                f"{block.place(row)}, column {name!r}: {levels[int(codes[row])][:60]!r} is not one "
                f"of its levels, {listing(listed)}; correct the cell, or list it under "
                "data.ordered or data.missing"
            )
        return codes + 1

    def _bad_number(self, block: Cells, row: int, column: int) -> InputError:
        cell = arrow.trimmed(block.column(column)[row : row + 1])[0].as_py()
        complaint = self.source.number_format.complaint(cell)
        if self._for_training and complaint.endswith("data.missing"):
            complaint += " (data.exclude leaves out the whole column)"
        return InputError(f"{block.place(row)}, column {self.source.names[column]!r}: {complaint}")


@dataclass(frozen=True)
class Chunk:
    """A chunk holds consecutive rows, of at most some tens of megabytes."""

    values: np.ndarray
    """The (rows, features) values have the table's dtype, and are never infinite.

    A missing cell is NaN. A categorical feature holds the index of its level in `levels`.
    """
    extras: Mapping[Extra, pa.Array]
    """Each of `Table.extras` has its cells here.

    Text is as typed, without nulls. Levels are strings, the same for 1, 1.0 and "1", and numbers
    are float64; both are null where missing.
    """
    levels: Levels
    """Each categorical feature has had these levels so far, in order of first appearance."""
    notes: tuple[str, ...]
    """The notes tell the user what the reader has so far decided or passed over."""

    def __getitem__(self, rows: slice) -> Self:
        extras = {extra: cells[rows] for extra, cells in self.extras.items()}
        return type(self)(self.values[rows], extras, self.levels, self.notes)


def file_names(paths: Sequence[Path]) -> list[str]:
    """Return the files' names, with as many folders as it takes to tell them apart."""
    if len({path.name for path in paths}) == len(paths):
        return [path.name for path in paths]
    steps = zip(*(path.parts for path in paths), strict=False)
    shared = next(depth for depth, names in enumerate(steps) if len(set(names)) > 1)
    return ["/".join(path.parts[shared:]) for path in paths]


class Table:
    """A table is opened data whose roles are settled. It can be pickled, to be read on a worker."""

    def __init__(
        self,
        roles: Roles,
        data: Data,
        files: Sequence[Path],
        labels: SeparateLabels | None,
        *,
        for_training: bool,
    ) -> None:
        sources = [part.source for part in roles.parts]
        self.files = tuple(files)
        """These files are read: one for each part, then any label file."""
        self.layout, self.parts = roles.layout, roles.parts
        self.extras = (*self.layout.extras, *([SOURCE_FILE] if len(sources) > 1 else []))
        self.has_labels = LABEL in self.extras
        self.left_out = roles.left_out
        """Each unused column has a reason here, which quotes none of its cells."""
        self.notes = (*roles.notes, *dict.fromkeys(note for s in sources for note in s.notes))
        """These notes are known before reading. `Chunk.notes` has all of them."""
        self.name = sources[0].name + (" with the other files" if sources[1:] else "")
        self._counts = [source.n_rows for source in sources]
        """Reading fills in the unknown counts, so that a later read can skip whole files."""
        self.n_rows = None if None in self._counts else sum(filter(None, self._counts))
        """The count is known beforehand for arrays and Parquet, and is None for text."""
        self.estimated_rows = sum(source.estimated_rows for source in sources)
        self._chosen = [source for source in sources if isinstance(source, ChosenRows)]
        self.n_filtered = sum(source.chosen.false_count for source in self._chosen)
        """This many rows fail `data.where`. No other count includes them."""
        self.bytes_per_column = max(source.bytes_per_column for source in sources)
        """Reading takes this much memory for each feature, beyond a chunk."""
        self.dtype = self._dtype(data)
        """It is the smallest of uint8, float32 and float64 that holds every value exactly."""
        self.image = self._image(data)
        self.markers = data.markers
        self.separator = sources[0].separator
        self.describable = roles.describable
        self.described = tuple(extra.name for extra in self.extras if extra.role == "describe")
        self._labels, self._few_words = labels, roles.few_words
        self._checks_missing_codes = data.missing is None
        names = file_names(self.files[: len(sources)]) or [sources[0].name]
        self.converters = [
            Converter(part, name, self.layout, data.markers, for_training=for_training)
            for part, name in zip(self.parts, names, strict=True)
        ]

    def _dtype(self, data: Data) -> np.dtype:
        holds_nan = np.dtype(np.float32)
        dtypes = {
            holds_nan if index is None else part.source.dtype(index)
            for part in self.parts
            for index in part.features
        }
        if self.layout.categorical or self.layout.ordered or plain_values(data.markers):
            dtypes.add(holds_nan)
        return np.result_type(*dtypes)

    def _image(self, data: Data) -> tuple[int, int] | None:
        count, categorical = len(self.layout.features), self.layout.categorical
        if data.image is None:
            first = self.parts[0]
            image = first.source.declared.image
            whole = image and first.features == list(range(math.prod(image)))
            return image if whole and not categorical else None
        if math.prod(data.image) != count or categorical:
            raise InputError(
                f"data.image is {data.image[0]} × {data.image[1]}, {math.prod(data.image)} pixels, "
                f"but {self.name} has {count - len(categorical)} numeric features; correct the "
                "size, or leave out the columns that are not pixels"
            )
        return data.image

    def chunks(
        self,
        start: int = 0,
        stop: int | None = None,
        threads: int = 1,
        levels: Mapping[str, Sequence[str]] | None = None,
    ) -> Iterator[Chunk]:
        """Yield rows `start` to `stop`, counted across files. Known `levels` keep their indices."""
        if stop is not None and stop <= start:
            return
        known: Levels = {
            name: tuple((levels or {}).get(name, ())) for name in self.layout.categorical
        }
        notes = dict.fromkeys(self.notes)
        apart = self._labels.reader(start, self._count_rows) if self._labels else None
        # Only a read of all the rows can judge whole columns.
        checks = self._checks() if (start, stop) == (0, None) else ColumnChecks()
        for converter, block, first in self._blocks(start, threads, checks.text_columns):
            checks.see_cells(converter.part.names, block)
            values, known = converter.values(block, self.dtype, known)
            extras = converter.extras(block, self.extras)
            checks.see_numbers(values, extras)
            notes |= dict.fromkeys(converter.source.notes)
            last = block.n_rows if stop is None else min(block.n_rows, stop - first)
            chunk = Chunk(values, extras, known, tuple(notes))[max(0, start - first) : last]
            if apart:
                labels = apart.take(len(chunk.values), chunk.extras.get(ID))
                chunk = replace(chunk, extras={**chunk.extras, LABEL: labels})
            yield chunk
            if first + last == stop:
                return
        if apart:
            apart.finish()
        checks.finish(self.name)

    def _checks(self) -> ColumnChecks:
        if not self._checks_missing_codes:
            return ColumnChecks(few_words=self._few_words, markers=self.markers)
        features = self.layout.features if self.dtype.kind == "f" else ()
        numbers = [e for e in self.extras if e.kind == "number" and e.role != "time"]
        return ColumnChecks(features, numbers, self._few_words)

    def condensed(self, notes: Iterable[str]) -> list[str]:
        """Say once what `notes` say of several files, apart from their names and numbers."""
        sources = [part.source for part in self.parts]
        names = {named.name for source in sources for named in (source, source.origin) if named}
        any_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
        alike: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for note in notes:
            name = found[0] if (found := any_name.match(note)) else ""
            kind = re.sub(r"\d[\d,]*", "0", note.removeprefix(name)) if name else note
            alike[kind][name].append(note)
        said = []
        for first, *others in map(dict.values, alike.values()):
            files = counted(len(others), "more file")
            said += [f"{note}; likewise in {files}" if others else note for note in first]
        return said

    def place(self, row: int) -> str:
        """Say where a row, counted from 0 across all files, lies in the user's file."""
        _, block, first = next(self._blocks(row))
        return block.place(row - first)

    def row_numbers(self, start: int, stop: int) -> np.ndarray:
        """Return the numbers, from 1 and across files, of rows `start` to `stop` in the data."""
        found, before = [], 1
        for source in self._chosen:
            count = source.estimated_rows
            if stop > 0 and start < count:
                found.append(before + source.in_file(max(start, 0), min(stop, count)))
            start, stop, before = start - count, stop - count, before + len(source.chosen)
        return np.concatenate(found) if found else np.arange(start, stop) + 1

    def _count_rows(self) -> int:
        return sum(block.n_rows for _, block, _ in self._blocks(0))

    def _blocks(
        self, start: int, threads: int = 1, also: Sequence[str] = ()
    ) -> Iterator[tuple[Converter, Cells, int]]:
        """Yield each block that reaches past row `start`, with the index of its first row."""
        offset = 0
        for number, converter in enumerate(self.converters):
            count, source = self._counts[number], converter.source
            if count is None or offset + count > start:
                seen = 0
                columns = sorted(converter.columns.union(converter.part.names.spelt_out(also)))
                skipped, numeric = max(0, start - offset), converter.number_columns
                with source.origin.explaining() if source.origin else nullcontext():
                    for block in source.parsed_blocks(columns, skipped, numeric, threads):
                        seen = block.start + block.n_rows
                        if offset + seen > start:
                            yield converter, block, offset + block.start
                count = self._counts[number] = seen
            offset += count
