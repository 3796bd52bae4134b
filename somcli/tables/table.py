"""The `Table`: opened data, whose rows are read as chunks of numbers with their extras."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import LABEL, SOURCE_FILE, Layout
from somcli.formats.numbers import plain_values
from somcli.formats.source import Cells, ChosenRows
from somcli.number_text import counted
from somcli.tables.label_files import LabelColumn, with_labels
from somcli.tables.missing_codes import missing_codes_refused
from somcli.tables.parts import Chunk, Levels, Part


class Table:
    """A table is opened data whose roles are settled. It can be pickled, to be read on a worker."""

    files: tuple[Path, ...] = ()
    """These files are read: one for each part, then any label file."""
    labels_apart: Sequence[LabelColumn] = ()

    def __init__(
        self, layout: Layout, parts: list[Part], data: Data, left_out: dict[str, str]
    ) -> None:
        self.layout, self.parts, self.markers = layout, parts, data.markers
        self.left_out = left_out
        """Each unused column has a reason here, which quotes none of its cells."""
        self._checks_missing_codes = data.missing is None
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

    def chunks(
        self,
        start: int = 0,
        stop: int | None = None,
        threads: int = 1,
        levels: Mapping[str, Sequence[str]] | None = None,
    ) -> Iterator[Chunk]:
        """Yield rows `start` to `stop`, counted across files. Known `levels` keep their indices.

        Only a read of all the rows is checked for missing codes, and gets labels that lie apart.
        """
        known = {name: tuple((levels or {}).get(name, ())) for name in self.layout.categorical}
        chunks = self._converted(start, stop, threads, known)
        if (start, stop) != (0, None):
            return chunks
        if self._checks_missing_codes:
            chunks = missing_codes_refused(chunks, self.layout, self.name)
        return with_labels(chunks, self.labels_apart, self.parts) if self.labels_apart else chunks

    def _converted(
        self, start: int, stop: int | None, threads: int, levels: Levels
    ) -> Iterator[Chunk]:
        if stop is not None and stop <= start:
            return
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
                with part.file.explaining():
                    for block in part.source.blocks(columns, skipped, numeric, threads):
                        count = block.start + block.n_rows
                        if offset + count > start:
                            yield part, block, offset + block.start
                self._counts[number] = count
            offset += count
