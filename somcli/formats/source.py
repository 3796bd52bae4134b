"""Every file format provides a `Source`: named columns of cells, whose roles are not yet known."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Field, Reading
from somcli.formats.limits import check_columns
from somcli.formats.names import Names, numbered_names
from somcli.formats.numbers import PLACEHOLDERS, SYMBOLS, NumberFormat, clashing_symbols
from somcli.formats.raster import Raster

BLOCK_CELLS = 1 << 20
ROW_NAMES = "(row names)"
"""This names the first column where R or pandas left its heading blank."""
_TEXT_TYPES = (pa.string().id, pa.large_string().id)
_STRETCH = 1 << 16

Indices = Collection[int]


def block_rows(width: int) -> int:
    return max(1, min(65_536, BLOCK_CELLS // max(1, width)))


def exact_dtype(stored: np.dtype) -> np.dtype:
    """Return the smallest of uint8, float32 and float64 that holds a stored type."""
    for dtype in (np.uint8, np.float32):
        if np.can_cast(stored, dtype):
            return np.dtype(dtype)
    return np.dtype(np.float64)


def column_dtype(kind: pa.DataType) -> np.dtype:
    """Return the float type that holds an Arrow column. Any cell may be null, so never uint8."""
    small = arrow.is_numeric(kind) and (kind.bit_width <= 16 or kind == pa.float32())
    return np.dtype(np.float32 if small else np.float64)


@dataclass(frozen=True)
class Cells:
    """These are the cells of a block of consecutive rows."""

    start: int
    """The first row's number within its source, from 0."""
    n_rows: int
    place: Callable[[int], str]
    """This says where a row of the block lies in the user's file, for messages."""
    columns: Mapping[int, pa.Array] = field(default_factory=dict)
    array: np.ndarray | None = None
    """The first columns may come as this (rows, columns) array, and not among `columns`."""

    def column(self, index: int) -> pa.Array:
        if self.array is None or index in self.columns:
            return self.columns[index]
        return arrow.from_numpy(self.array[:, index])

    def matrix(self, columns: np.ndarray) -> np.ndarray | None:
        """Return a (rows, columns) copy, if the cells are numbers of one type."""
        if self.array is not None and (columns < self.array.shape[1]).all():
            leading = (columns == np.arange(len(columns))).all()
            return self.array[:, : len(columns)].copy() if leading else self.array[:, columns]
        arrays = list(map(self.column, columns.tolist()))
        if {array.type for array in arrays} not in ({pa.float32()}, {pa.float64()}):
            return None
        batch = pa.record_batch(arrays, [""] * len(arrays))
        return batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()

    def take(self, rows: np.ndarray, columns: Sequence[int], start: int) -> "Cells":
        """Return some rows, with at least these columns, as a block that begins at `start`."""
        indices = arrow.from_numpy(rows)
        taken = {at: self.columns[at].take(indices) for at in self.columns.keys() & columns}
        array = None if self.array is None else self.array[rows]
        return Cells(start, len(rows), lambda row: self.place(int(rows[row])), taken, array)


@dataclass
class Declared:
    """A file may itself declare these facts about its columns. The config can overrule roles."""

    index_levels: tuple[int, ...] = ()
    """The columns that hold row names. A pandas index may have several."""
    label_column: int | None = None
    time_column: int | None = None
    calendar: str = "standard"
    """The calendar of the dates, by its name in the CF conventions."""
    text_columns: Collection[int] = ()
    """These columns hold categories, even if their cells are digits."""
    not_features: Mapping[int, str] = field(default_factory=dict)
    """These columns are features only if the config lists them. Each comes with the reason."""
    all_numeric: bool = False
    """Whether every column holds numbers, apart from those that are named above."""
    image: tuple[int, int] | None = None
    """The height and width, if each row is a picture."""
    fields: tuple[Field, ...] = ()
    raster: Raster | None = None
    """Where the rows lie, if each is a pixel or a cell of a grid."""
    named: bool = True
    """Whether the headings are the file's own. If not, columns go by position."""

    @property
    def index_column(self) -> int | None:
        return self.index_levels[0] if self.index_levels else None


class Source:
    """A source is one file, sheet, array or data frame, read as blocks of named columns."""

    origin: DataFile | None = None
    """The file that the config names. A copy of stdin lasts as long as it is held here."""
    settings: tuple[str, ...] = ()
    """The format keys under `data` that this source follows."""
    own_conditions: Collection[str] = ()
    """The format has itself applied these keys of `data.where`, so they choose no rows."""
    bytes_per_column = 10_000
    """The memory that the reader holds for each column, roughly."""
    separator = ","
    """The separator with which to write this table again."""
    row_word = "row"
    number_format = NumberFormat()
    reading = Reading()
    labels: "Source | None" = None
    """A single column of labels that came with the rows."""

    def __init__(
        self, name: str, headings: Sequence[str], n_rows: int | None, declared: Declared
    ) -> None:
        check_columns(name, len(headings))
        self.name = self.file_name = name
        """The column `source_file` holds the file name, which tells it from the other files."""
        self.headings = list(headings)
        self.named = declared.named
        self.declared = declared
        self.n_rows = n_rows
        self.estimated_rows = n_rows or 0
        self.dtypes: list[np.dtype] = [np.dtype(np.float64)] * len(headings)
        """Each column's numbers fit exactly into its type here."""
        self.notes: list[str] = []
        numbered = numbered_names(len(headings))
        self.names = [
            heading.strip() or (f"({fallback})" if self.named else fallback)
            for heading, fallback in zip(headings, numbered, strict=True)
        ]
        if self.named and len(headings) > 1 and not headings[0].strip():
            self.names[0] = ROW_NAMES
            self.declared.index_levels = self.declared.index_levels or (0,)
        for repeated, count in Counter(self.names).items():
            if count > 1:
                at = [str(i + 1) for i, other in enumerate(self.names) if other == repeated]
                raise InputError(
                    f"{name}: the name {repeated!r} is repeated, in columns {at[0]} and {at[1]}; "
                    "give each column a name of its own"
                )

    @cached_property
    def lookup(self) -> Names:
        """Columns are found by these names. A table sets others if columns go by position."""
        return Names(self.name, self.names)

    @property
    def whole(self) -> "Source":
        """Return the source with all its rows, whichever `data.where` chose."""
        return self

    def settle_with(self, sources: Sequence["Source"]) -> None:
        """Adjust this source to the other files of its table. `sources` includes it."""

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def explaining(self) -> AbstractContextManager[object]:
        """Return a context in which a failure to read is reported with the file's name."""
        return self.origin.explaining() if self.origin else nullcontext()

    def cell_error(self, block: Cells, row: SupportsInt, column: int, complaint: str) -> InputError:
        return InputError(f"{block.place(int(row))}, column {self.names[column]!r}: {complaint}")

    def _check_numbers(self, block: Cells, numeric: Indices) -> None:
        """Refuse a column that mixes currencies, and note any unusual missing values."""
        wanted = {at: block.columns[at] for at in block.columns.keys() & numeric}
        columns = {at: arrow.as_text(c) for at, c in wanted.items() if c.type.id in _TEXT_TYPES}
        if not columns:
            return
        joined = pa.concat_arrays(list(columns.values()))
        for index, cells in sorted(columns.items()) if arrow.holds_any(joined, SYMBOLS) else ():
            if rows := clashing_symbols(cells):
                one, other = (cells[row].as_py().strip()[:60] for row in rows[:2])
                fault = f"{other!r} cannot be compared with {one!r}; give the whole column one unit"
                raise self.cell_error(block, rows[1], index, fault)
        joined = arrow.trimmed(joined)
        found = joined.filter(pc.is_in(joined, arrow.texts(PLACEHOLDERS))).unique().to_pylist()
        for cell in sorted(found):
            self.note(f"{self.name}: {cell!r} was read as a missing value")

    def row_place(self, start: int) -> Callable[[int], str]:
        return lambda row: f"{self.name}, {self.row_word} {start + row + 1}"

    def blocks(
        self, columns: Sequence[int], start: int = 0, numeric: Indices = (), threads: int = 1
    ) -> Iterator[Cells]:
        """Yield blocks with at least these columns, beginning at or shortly before row `start`.

        The `numeric` columns are checked. A text format also parses them, on these `threads`.
        """
        for block in self._read(columns, start):
            self._check_numbers(block, numeric)
            yield block

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        """Yield the unchecked blocks. A format overrides this, or else `blocks`."""
        raise NotImplementedError


class LoadedColumns(Source):
    """This source holds all its columns in memory."""

    def __init__(
        self, name: str, headings: Sequence[str], columns: Sequence[pa.Array], declared: Declared
    ) -> None:
        super().__init__(name, headings, len(columns[0]) if columns else 0, declared)
        self.columns = list(columns)
        self.dtypes = [column_dtype(cells.type) for cells in columns]

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        step = block_rows(len(columns))
        for first in range(start, self.estimated_rows, step):
            cells = {index: self.columns[index].slice(first, step) for index in columns}
            yield Cells(first, min(step, self.estimated_rows - first), self.row_place(first), cells)


class ChosenRows(Source):
    """This reads like a file of only the `chosen` rows, but its messages name the real lines."""

    def __init__(self, whole: Source, chosen: pa.BooleanArray) -> None:
        vars(self).update(vars(whole))
        self.n_rows = self.estimated_rows = chosen.true_count
        self._whole, self.chosen = whole, chosen
        counts = (chosen[at : at + _STRETCH].true_count for at in range(0, len(chosen), _STRETCH))
        self._before = np.cumsum([0, *counts])
        """This many chosen rows lie ahead of each stretch of the file."""

    @property
    def whole(self) -> Source:
        return self._whole

    def in_file(self, start: int, stop: int) -> np.ndarray:
        """Return the numbers, from 0, that the chosen rows `start` to `stop` have in the file."""
        first = int(np.searchsorted(self._before, start, "right")) - 1
        last = int(np.searchsorted(self._before, stop))
        found = pc.indices_nonzero(self.chosen[first * _STRETCH : last * _STRETCH]).to_numpy()
        skipped = self._before[first]
        return found[start - skipped : stop - skipped].astype(np.int64) + first * _STRETCH

    def blocks(
        self, columns: Sequence[int], start: int = 0, numeric: Indices = (), threads: int = 1
    ) -> Iterator[Cells]:
        if start >= self.estimated_rows:
            return
        row = None
        first = int(self.in_file(start, start + 1)[0])
        # The numbers are checked only after the choice, so that no other row can be at fault.
        for block in self.whole.blocks(columns, first, (), threads):
            row = self.chosen[: block.start].true_count if row is None else row
            rows = pc.indices_nonzero(self.chosen.slice(block.start, block.n_rows)).to_numpy()
            if len(rows):
                taken = block.take(rows, columns, row)
                self._check_numbers(taken, numeric)
                yield taken
            if (row := row + len(rows)) == self.n_rows:
                return
