"""The table behind `open_table`: blocks of cells from each source become chunks of numbers."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.limits import MAX_LEVELS, MAX_LEVELS_IN_NEW_DATA
from somcli.formats.numbers import blank_markers, plain_values
from somcli.formats.source import Cells, Source
from somcli.tables.labels import to_codes, to_labels
from somcli.tables.roles import Part, Roles
from somcli.tables.table import Chunk

LabelColumn = tuple[Source, int]
_CELLS_PER_CALL = 1 << 15
"""Short columns are parsed together, or a wide table would spend its time between calls."""


class Dispenser:
    """Hands out the rows of consecutive blocks in portions of any other length."""

    def __init__(self, blocks: Iterator[Any], join: Callable[[list[Any]], Any]) -> None:
        self._blocks, self._join = blocks, join
        self._held: list[Any] = []

    def take(self, count: int) -> Any:
        """The next `count` rows, or None if there are fewer."""
        while sum(map(len, self._held)) < count:
            if (block := next(self._blocks, None)) is None:
                return None
            self._held.append(block)
        rows = self._held[0] if len(self._held) == 1 else self._join(self._held)
        self._held = [rows[count:]]
        return rows[:count]


def wrong_label_count(labels: str, n_labels: int, rows: str, n_rows: int | str) -> InputError:
    return InputError(
        f"{labels} has {n_labels} labels, but {rows} has {n_rows} rows; give one label for each row"
    )


class OpenTable:
    """Implements `somcli.tables.table.Table`."""

    def __init__(
        self,
        roles: Roles,
        data: Data,
        files: Sequence[Path],
        label_columns: Sequence[LabelColumn],
        *,
        for_training: bool,
    ) -> None:
        """`label_columns` hold labels apart from the rows, end to end."""
        self.files = tuple(files)
        self.layout, self.parts, self.left_out = roles.layout, roles.parts, roles.left_out
        self.levels: dict[str, list[str]] = {name: [] for name in self.layout.categorical}
        self.has_labels = bool(label_columns) or self.layout.label_column is not None
        self._label_columns = label_columns
        self._missing = data.missing
        self._for_training = for_training
        sources = [part.source for part in self.parts]
        self._name = sources[0].name + (" with the other files" if sources[1:] else "")
        self._counts = [source.n_rows for source in sources]
        self.n_rows = None if None in self._counts else sum(filter(None, self._counts))
        self.estimated_rows = sum(source.estimated_rows for source in sources)
        self.bytes_per_column = max(source.bytes_per_column for source in sources)
        self.notes = list(roles.notes)
        for source in sources:
            self._take_notes(source)
        dtypes = {part.source.dtype(index) for part in self.parts for index in part.features}
        if self.levels or plain_values(data.missing):
            dtypes.add(np.dtype(np.float32))  # To hold NaN.
        self.dtype = np.result_type(*dtypes)
        self.image = self._image(data)

    def _image(self, data: Data) -> tuple[int, int] | None:
        count = len(self.layout.features)
        if data.image is None:
            first = self.parts[0]
            whole = first.features == list(range(len(first.source.names)))
            return first.source.image if whole and not self.levels else None
        if math.prod(data.image) != count or self.levels:
            raise InputError(
                f"data.image is {data.image[0]} × {data.image[1]}, {math.prod(data.image)} pixels, "
                f"but {self._name} has {count - len(self.levels)} numeric features; correct the "
                "size, or leave out the columns that are not pixels"
            )
        return data.image

    def _take_notes(self, source: Source) -> None:
        self.notes += [note for note in source.notes if note not in self.notes]

    def chunks(self, start: int = 0, stop: int | None = None, threads: int = 1) -> Iterator[Chunk]:
        if stop is not None and stop <= start:
            return
        apart = Dispenser(self._labels_apart(start), pa.concat_arrays)
        for part, block, first in self._blocks(start, threads):
            last = block.n_rows if stop is None else min(block.n_rows, stop - first)
            rows = slice(max(0, start - first), last)
            values = self.values(part, block)[rows]
            ids = labels = None
            if part.id is not None:
                ids = pc.coalesce(arrow.trimmed(block.column(part.id)[rows]), arrow.text(""))
            if part.label is not None:
                labels = self._labels(part.source, block.column(part.label)[rows])
            elif self._label_columns and (labels := apart.take(len(values))) is None:
                raise self._labels_do_not_fit()
            yield Chunk(values, ids, labels)
            if first + last == stop:
                return
        if self._label_columns and apart.take(1) is not None:
            raise self._labels_do_not_fit()

    def _blocks(self, start: int, threads: int = 1) -> Iterator[tuple[Part, Cells, int]]:
        """Each block that reaches beyond row `start`, with its first row's number in the table."""
        offset = 0
        for number, part in enumerate(self.parts):
            count = self._counts[number]
            if count is None or offset + count > start:
                columns = [i for i in (*part.features, part.id, part.label) if i is not None]
                named = zip(self.layout.features, part.features, strict=True)
                numeric = {i for name, i in named if name not in self.levels} - {
                    part.id,
                    part.label,
                }
                seen = 0
                for block in part.source.blocks(columns, max(0, start - offset), numeric, threads):
                    seen = block.start + block.n_rows
                    if offset + seen > start:
                        yield part, block, offset + block.start
                if count not in (None, seen):
                    raise InputError(
                        f"{part.source.name} had {count} rows and now has {seen}; "
                        "it must not change while it is read"
                    )
                self._take_notes(part.source)
                count = self._counts[number] = seen
            offset += count

    def _labels(self, source: Source, cells: pa.Array) -> pa.Array:
        return to_labels(cells, self._missing, source.number_format.decimal)

    def _labels_apart(self, start: int) -> Iterator[pa.Array]:
        for source, column in self._label_columns:
            if source.n_rows is None or source.n_rows > start:
                for block in source.blocks([column], start):
                    cells = block.column(column)[max(0, start - block.start) :]
                    if len(cells):
                        yield self._labels(source, cells)
            start = max(0, start - (source.n_rows or 0))

    def _labels_do_not_fit(self) -> InputError:
        n_labels = sum(map(len, self._labels_apart(0)))
        n_rows = sum(block.n_rows for _, block, _ in self._blocks(0))
        return wrong_label_count(self._label_columns[0][0].name, n_labels, self._name, n_rows)

    def values(self, part: Part, block: Cells) -> np.ndarray:
        """A block's features, as in `Chunk.values`."""
        if isinstance(block.cells, np.ndarray):
            whole = part.features == list(range(block.cells.shape[1]))
            chosen = block.cells if whole else block.cells[:, part.features]
            values = np.array(chosen, dtype=self.dtype, order="C")
            values = blank_markers(values, self._missing)
        else:
            values = self._parsed(part, block)
        for position, name in enumerate(self.layout.features if self.levels else ()):
            if name in self.levels:
                values[:, position] = self._codes(name, part.source, block, part.features[position])
        if values.dtype.kind == "f" and (refused := np.isinf(values)).any():
            row, position = divmod(int(refused.argmax()), values.shape[1])
            raise self._bad_cell(part, block, row, part.features[position])
        return values

    def _parsed(self, part: Part, block: Cells) -> np.ndarray:
        by_column = np.empty((len(part.features), block.n_rows), self.dtype)
        numeric = [
            (position, block.column(index))
            for position, index in enumerate(part.features)
            if self.layout.features[position] not in self.levels
        ]
        step = max(1, _CELLS_PER_CALL // block.n_rows)
        for _, run in groupby(numeric, key=lambda item: (item[0] // step, item[1].type)):
            positions, columns = zip(*run, strict=True)
            cells = pa.concat_arrays(columns) if len(columns) > 1 else columns[0]
            numbers = part.source.number_format.read(cells, self._missing)
            by_column[list(positions)] = numbers.reshape(len(columns), -1)
        return np.ascontiguousarray(by_column.T)

    def _codes(self, name: str, source: Source, block: Cells, column: int) -> np.ndarray:
        decimal = source.number_format.decimal
        codes = to_codes(block.column(column), self._missing, decimal, self.levels[name])
        limit = MAX_LEVELS if self._for_training else MAX_LEVELS_IN_NEW_DATA
        if (beyond := codes >= limit).any():
            remedy = "make it data.id, or move it from data.features to data.exclude"
            raise InputError(
                f"{block.place(int(beyond.argmax()))}: column {name!r} has at least "
                f"{len(self.levels[name]):,} different values, and the limit for a categorical "
                f"feature is {limit:,} levels; "
                + (remedy if self._for_training else "check that it is the right column")
            )
        return codes

    def _bad_cell(self, part: Part, block: Cells, row: int, column: int) -> InputError:
        cell = arrow.trimmed(block.column(column)[row : row + 1])[0].as_py()
        complaint = part.source.number_format.complaint(cell)
        if self._for_training and complaint.endswith("data.missing"):
            complaint += " (data.exclude leaves out the whole column)"
        return InputError(f"{block.place(row)}, column {part.source.names[column]!r}: {complaint}")
