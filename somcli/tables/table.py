"""A `Table` turns the cells of its files into chunks of numbers, with their extras."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import ID, LABEL, SOURCE_FILE, Extra, Layout
from somcli.formats.limits import MAX_LEVELS, MAX_LEVELS_IN_NEW_DATA
from somcli.formats.names import listing
from somcli.formats.numbers import blank_markers, blank_missing, plain_values
from somcli.formats.source import Cells, ChosenRows, Source
from somcli.number_text import counted
from somcli.tables.dates import TIME_PARTS, column_format
from somcli.tables.labels import Spelling, canonical_label, label_markers

DERIVED = (SOURCE_FILE.name, *TIME_PARTS)
"""These columns are computed, unless the file has one of the same name."""
_MEASURED = ("feature", "describe", "target", "weight")
"""In these roles, every marker under `data.missing` applies."""

Levels = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Chunk:
    """A chunk holds consecutive rows, of at most some tens of megabytes."""

    values: np.ndarray
    """The (rows, features) values have the table's dtype and either order, and are never infinite.

    A missing cell is NaN. A categorical feature holds the index of its level in `levels`.
    """
    extras: dict[Extra, pa.Array]
    """Each of `Table.extras` has its cells here.

    Text is as typed, without nulls. Levels are strings, the same for 1, 1.0 and "1", and numbers
    are float64; both are null where missing.
    """
    levels: Levels
    """Each categorical feature has had these levels so far, in order of first appearance."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Self:
        extras = {extra: cells[rows] for extra, cells in self.extras.items()}
        return type(self)(self.values[rows], extras, self.levels)


class Part:
    """A part is one file of a table. It knows where the file holds each feature and extra."""

    def __init__(self, source: Source, layout: Layout, data: Data, first_file: str | None) -> None:
        """Find the columns. `first_file` names the first training file, and is None in new data."""
        self.source, self.names = source, source.lookup
        self._layout, self._markers, self._trains = layout, data.markers, first_file is not None
        wanted_by = f"{first_file} has" if self._trains else "the map needs"
        self.extras: dict[Extra, int] = {}
        """Each extra has its column here, unless it is computed, as time.month is."""
        own_names = {ID: layout.id_column, LABEL: layout.label_column}
        self._from_file_name = {SOURCE_FILE}
        for extra in layout.extras:
            name = own_names.get(extra, extra.name)
            if name is not None and (name not in DERIVED or self.names.find(name) is not None):
                self.extras[extra] = self.names.require(name, wanted_by)
            elif name == SOURCE_FILE.name:
                self._from_file_name.add(extra)
        time = next((column for extra, column in self.extras.items() if extra.role == "time"), None)
        self.dates = None if time is None else column_format(self.source, time, data, layout)
        """The time column is in this format. It is None for plain numbers."""
        for extra in layout.extras:
            if extra.name in TIME_PARTS and extra not in self.extras and self.dates is None:
                remedy = "set data.time to a column of dates"
                if time is not None:
                    name = self.names.names[time]
                    remedy = f"{name!r} holds none; use that column itself, or give dates"
                raise InputError(f"{extra.name} comes from the dates of data.time: {remedy}")
        self.features = self._find_features(wanted_by)
        """Each feature has its column here, unless the file lacks its whole layer."""
        index_levels = self.source.declared.index_levels
        is_index = data.id is None and self.extras.get(ID) == self.source.declared.index_column
        self.id_levels = index_levels if is_index else ()
        """These columns make up the id, if it is an index of several levels."""

        coded = {*layout.categorical, *layout.ordered}
        numeric = [name for name in self.features if name not in coded]
        self._number_positions = np.array([layout.feature_positions[name] for name in numeric], int)
        self._number_features = np.array([self.features[name] for name in numeric], int)
        self._coded = [name for name in self.features if name in coded]
        self.text_columns = {at for extra, at in self.extras.items() if extra.kind != "number"}
        self.text_columns.update(self.id_levels, (self.features[name] for name in self._coded))
        self.number_columns = {*self.features.values(), *self.extras.values()} - self.text_columns
        """These columns are needed only as numbers, and not as text too."""

    def _find_features(self, wanted_by: str) -> dict[str, int]:
        layout, names = self._layout, self.names
        absent_layers = {
            layer: features
            for layer, features in layout.layers.items()
            if not self._trains and not names.spelt_out(features)
        }
        absent = set().union(*absent_layers.values())
        wanted = [name for name in layout.features if name not in absent] or layout.features
        features = {name: names.require(name, wanted_by) for name in wanted}
        if len(set(features.values())) < len(features):
            # The map has both t and T, and the file only one.
            lacking = listing([name for name, at in features.items() if names.names[at] != name])
            raise InputError(f"{names.source} has no column {lacking}, which {wanted_by}")
        for layer in absent_layers:
            self.source.note(f"{names.source} lacks the layer {layer!r}, which counts as missing")
        return features

    def values(self, block: Cells, dtype: np.dtype, levels: Levels) -> tuple[np.ndarray, Levels]:
        """Return the block's features as in `Chunk.values`, and `levels` with new ones added."""
        layout, levels = self._layout, dict(levels)
        numbers = self._numbers(block, self._number_features, dtype, self._markers)
        if numbers.shape[1] == len(layout.features):
            return numbers, levels
        by_column = np.full((len(layout.features), block.n_rows), np.nan, dtype)
        by_column[self._number_positions] = numbers.T
        for name in self._coded:
            position = layout.feature_positions[name]
            if name in layout.ordered:
                by_column[position] = self._ranks(block, name)
            else:
                by_column[position], levels[name] = self._codes(block, name, levels.get(name, ()))
        return by_column.T, levels

    def read_extras(self, block: Cells, wanted: Sequence[Extra]) -> dict[Extra, pa.Array]:
        """Return the block's cells of the `wanted` extras, but for labels that are kept apart."""
        found = self._measures(block) | self._from_dates(block, wanted)
        for extra in wanted:
            if extra in self.extras and extra not in found:
                found[extra] = self._extra(block, extra)
            elif extra in self._from_file_name:
                found[extra] = pa.repeat(arrow.text(self.source.file_name), block.n_rows)
        return found

    def _numbers(
        self, block: Cells, columns: np.ndarray, dtype: np.dtype, markers: Sequence[str]
    ) -> np.ndarray:
        """Return (rows, columns) numbers. Columns are converted together, as they may be many."""
        if (cells := block.matrix(columns)) is not None:
            # A marker such as 1e20 is matched in the cells' own precision.
            own = np.float32 if cells.dtype.type is np.float32 else dtype
            numbers = blank_markers(cells.astype(own, copy=False), markers)
            numbers = numbers.astype(dtype, copy=False)
        else:
            numbers = np.empty((block.n_rows, len(columns)), dtype, order="F")
            for run, joined in arrow.joined_runs(list(map(block.column, columns.tolist()))):
                parsed = self.source.number_format.read(joined, markers)
                numbers[:, run.start : run.stop] = parsed.reshape(len(run), -1).T
        if dtype.kind == "f" and (refused := np.isinf(numbers)).any():
            row, at = divmod(int(refused.argmax()), len(columns))
            cell = arrow.trimmed(block.column(columns[at])[row : row + 1])[0].as_py()
            complaint = self.source.number_format.complaint(cell)
            if self._trains and complaint.endswith("data.missing"):
                complaint += " (data.exclude leaves out the whole column)"
            raise self.source.cell_error(block, row, columns[at], complaint)
        return numbers

    def _measures(self, block: Cells) -> dict[Extra, pa.Array]:
        """Return the described numbers, the targets and the weights."""
        extras = [e for e in self.extras if e.kind == "number" and e.role in _MEASURED]
        columns = np.array([self.extras[extra] for extra in extras], int)
        numbers = self._numbers(block, columns, np.dtype(np.float64), self._markers)
        for at, extra in enumerate(extras):
            if extra.role == "weight" and (refused := ~(numbers[:, at] >= 0)).any():
                row = int(refused.argmax())
                fault = "negative" if numbers[row, at] < 0 else "missing"
                complaint = f"the weight is {fault}; give every row a weight of 0 or more"
                raise self.source.cell_error(block, row, columns[at], complaint)
        cells, n = arrow.from_numpy(numbers.ravel("F")), block.n_rows
        return {extra: cells.slice(at * n, n) for at, extra in enumerate(extras)}

    def _from_dates(self, block: Cells, wanted: Sequence[Extra]) -> dict[Extra, pa.Array]:
        if self.dates is None:
            return {}
        time = next(extra for extra in wanted if (extra.role, extra.kind) == ("time", "number"))
        cells = blank_missing(block.column(self.extras[time]), self._markers)
        dates = self.dates.read(cells)
        for row in np.flatnonzero(np.isinf(dates.seconds)):
            complaint = (
                f"{cells[row].as_py()[:60]!r} cannot be read as a date; write data.time's cells "
                "all alike, as numbers or as in 2024-01-31 or 2024-01-31 18:30, or list this one "
                "under data.missing"
            )
            raise self.source.cell_error(block, row, self.extras[time], complaint)
        found = {time: arrow.from_numpy(dates.seconds)}
        for extra in wanted:
            if extra.name in TIME_PARTS and extra not in self.extras:
                numbers = arrow.from_numpy(dates.part(extra.name, self._layout.first_month))
                found[extra] = arrow.as_text(numbers.cast(pa.int32()))
        return found

    def _extra(self, block: Cells, extra: Extra) -> pa.Array:
        column = self.extras[extra]
        if extra == ID and len(self.id_levels) > 1:
            levels = (arrow.trimmed(block.column(level)) for level in self.id_levels)
            return pc.binary_join_element_wise(*levels, arrow.text(" / "), null_handling="replace")
        if extra.kind == "text":
            return arrow.trimmed(block.column(column)).fill_null(arrow.EMPTY)
        if extra.kind == "level":
            return self.spelling(extra.name, extra.role).canonical(block.column(column))
        markers = label_markers(self._markers)
        times = self._numbers(block, np.array([column]), np.dtype(np.float64), markers)
        return arrow.from_numpy(times.ravel())

    def spelling(self, name: str, role: str = "feature") -> Spelling:
        markers = self._markers if role in _MEASURED else label_markers(self._markers)
        decimal, keeps_na = self.source.number_format.decimal, name in self._layout.na_levels
        return Spelling.of(markers, decimal, keeps_na=keeps_na)

    def _codes(
        self, block: Cells, name: str, known: tuple[str, ...]
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        codes, levels = self.spelling(name).codes(block.column(self.features[name]), known)
        limit = MAX_LEVELS if self._trains else MAX_LEVELS_IN_NEW_DATA
        if (beyond := codes >= limit).any():
            remedy = "make it data.id, or move it from data.features to data.exclude"
            raise InputError(
                f"{block.place(int(beyond.argmax()))}: column {name!r} has at least "
                f"{len(levels):,} different values, and the limit for a categorical "
                f"feature is {limit:,} levels; "
                + (remedy if self._trains else "check that it is the right column")
            )
        return codes, levels

    def _ranks(self, block: Cells, name: str) -> np.ndarray:
        listed, column = self._layout.ordered[name], self.features[name]
        known = tuple(dict.fromkeys(map(canonical_label, listed)))
        spelling = self.spelling(name)
        spelling = replace(spelling, missing=spelling.missing.difference(known))
        codes, levels = spelling.codes(block.column(column), known)
        for row in np.flatnonzero(codes >= len(known)):
            complaint = (
                f"{levels[int(codes[row])][:60]!r} is not one of its levels, {listing(listed)}; "
                "correct the cell, or list it under data.ordered or data.missing"
            )
            raise self.source.cell_error(block, row, column, complaint)
        return codes + 1


class Table:
    """A table is opened data whose roles are settled. It can be pickled, to be read on a worker."""

    files: tuple[Path, ...] = ()
    """These files are read: one for each part, then any label file."""

    def __init__(
        self, layout: Layout, parts: list[Part], data: Data, left_out: dict[str, str]
    ) -> None:
        self.layout, self.parts, self.markers = layout, parts, data.markers
        self.left_out = left_out
        """Each unused column has a reason here, which quotes none of its cells."""
        self.steps: list[Callable[[Table, Iterator[Chunk]], Iterator[Chunk]]] = []
        """A read of all the rows passes through these, which check columns or add labels."""
        sources = [part.source for part in parts]
        self.name = sources[0].name + (" with the other files" if sources[1:] else "")
        self.extras = (*layout.extras, *([SOURCE_FILE] if sources[1:] else []))
        self.has_labels = LABEL in self.extras
        self.described = tuple(extra.name for extra in self.extras if extra.role == "describe")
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
        self.separator = sources[0].separator
        self.dtype = self._dtype()
        """It is the smallest of uint8, float32 and float64 that holds every value exactly."""
        self.image = self._image(data)

    def _dtype(self) -> np.dtype:
        layout, parts = self.layout, self.parts
        dtypes = {part.source.dtypes[column] for part in parts for column in part.features.values()}
        lacks_layer = any(len(part.features) < len(layout.features) for part in parts)
        if lacks_layer or layout.categorical or layout.ordered or plain_values(self.markers):
            dtypes.add(np.dtype(np.float32))  # It must hold NaN.
        return np.result_type(*dtypes)

    def _image(self, data: Data) -> tuple[int, int] | None:
        count, categorical = len(self.layout.features), self.layout.categorical
        if data.image is None:
            first = self.parts[0]
            image = first.source.declared.image
            whole = image and list(first.features.values()) == list(range(math.prod(image)))
            return image if whole and not categorical else None
        if math.prod(data.image) != count or categorical:
            raise InputError(
                f"data.image is {data.image[0]} × {data.image[1]}, {math.prod(data.image)} pixels, "
                f"but {self.name} has {count - len(categorical)} numeric features; correct the "
                "size, or leave out the columns that are not pixels"
            )
        return data.image

    @property
    def notes(self) -> list[str]:
        """Return what the readers have so far decided or passed over, once for all like files."""
        alike: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for number, part in enumerate(self.parts):
            name = (part.source.origin or part.source).name
            for note in part.source.notes:
                kind = re.sub(r"\d[\d,]*", "0", note.replace(name, ""))
                alike[kind][number].append(note)
        said = []
        for first, *others in map(dict.values, alike.values()):
            files = counted(len(others), "more file")
            said += [f"{note}; likewise in {files}" if others else note for note in first]
        return said

    def chunks(self, threads: int = 1) -> Iterator[Chunk]:
        """Yield all the rows, after the `steps`."""
        chunks = self.span(0, None, dict.fromkeys(self.layout.categorical, ()), threads)
        for step in self.steps:
            chunks = step(self, chunks)
        return chunks

    def span(
        self, start: int, stop: int | None, levels: Levels, threads: int = 1
    ) -> Iterator[Chunk]:
        """Yield rows `start` to `stop`, counted across files. Known `levels` keep their indices."""
        for part, block, first in self._blocks(start, threads):
            values, levels = part.values(block, self.dtype, levels)
            last = block.n_rows if stop is None else min(block.n_rows, stop - first)
            chunk = Chunk(values, part.read_extras(block, self.extras), levels)
            yield chunk[max(0, start - first) : last]
            if first + last == stop:
                return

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

    def _blocks(self, start: int, threads: int = 1) -> Iterator[tuple[Part, Cells, int]]:
        """Yield each block that reaches past row `start`, with the index of its first row."""
        offset = 0
        for number, part in enumerate(self.parts):
            count, numeric = self._counts[number], part.number_columns
            if count is None or offset + count > start:
                count, skipped = 0, max(0, start - offset)
                columns = sorted(numeric | part.text_columns)
                with part.source.explaining():
                    for block in part.source.blocks(columns, skipped, numeric, threads):
                        count = block.start + block.n_rows
                        if offset + count > start:
                            yield part, block, offset + block.start
                self._counts[number] = count
            offset += count
