"""Turning one file's blocks of cells into features and extras."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import ID, SOURCE_FILE, Extra, Layout
from somcli.formats.limits import MAX_LEVELS, MAX_LEVELS_IN_NEW_DATA
from somcli.formats.numbers import blank_markers, blank_missing
from somcli.formats.source import Cells
from somcli.tables.labels import Spelling, label_markers
from somcli.tables.parts import TIME_PARTS, Part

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
        for position, (name, column) in enumerate(zip(layout.features, part.features, strict=True)):
            if column is not None:
                (self._categorical if name in categorical else self._numeric)[position] = column
        as_text = {column for extra, column in part.extras.items() if extra.kind != "number"}
        as_text.update(self._categorical.values(), part.id_levels)
        self.columns = {*as_text, *self._numeric.values(), *part.extras.values()}
        """These columns of the file are read."""
        self.number_columns = self.columns - as_text
        """These are needed only as numbers, not as text."""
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
        if values.dtype.kind == "f" and (refused := np.isinf(values)).any():
            row, position = divmod(int(refused.argmax()), values.shape[1])
            raise self._bad_number(block, row, self._numeric[position])
        return values, levels

    def extras(self, block: Cells, wanted: Sequence[Extra]) -> dict[Extra, pa.Array]:
        """Return those of the `wanted` extras that this file supplies."""
        found = self._from_dates(block, wanted)
        for extra in wanted:
            column = self.part.extras.get(extra)
            if column is not None and extra not in found:
                found[extra] = self._extra(block, extra, column)
            elif column is None and extra.name == SOURCE_FILE.name:
                found[extra] = pa.repeat(arrow.text(self._file_name), block.n_rows)
        return found

    def _extra(self, block: Cells, extra: Extra, column: int) -> pa.Array:
        cells = block.column(column)
        if extra == ID and len(self.part.id_levels) > 1:
            levels = (arrow.trimmed(block.column(level)) for level in self.part.id_levels)
            return pc.binary_join_element_wise(*levels, arrow.text(" / "), null_handling="replace")
        if extra.kind == "text":
            return pc.coalesce(arrow.trimmed(cells), arrow.text(""))
        measured = extra.role in ("describe", "target")
        markers = self._markers if measured else label_markers(self._markers)
        if extra.kind == "level":
            return self._spelling(extra.name, markers).canonical(cells)
        numbers = self.source.number_format.read(cells, markers)
        if (refused := np.isinf(numbers)).any():
            raise self._bad_number(block, int(refused.argmax()), column)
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
        parts = dict(zip(TIME_PARTS, (dates.year, dates.month), strict=True))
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

    def _bad_number(self, block: Cells, row: int, column: int) -> InputError:
        cell = arrow.trimmed(block.column(column)[row : row + 1])[0].as_py()
        complaint = self.source.number_format.complaint(cell)
        if self._for_training and complaint.endswith("data.missing"):
            complaint += " (data.exclude leaves out the whole column)"
        return InputError(f"{block.place(row)}, column {self.source.names[column]!r}: {complaint}")
