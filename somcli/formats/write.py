"""Write tables block by block, as CSV, Parquet or an Excel workbook."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.files import atomic
from somcli.formats import arrow
from somcli.formats.workbook import SheetWriter, check_sheet_size, workbook_writer

ColumnBlock = dict[str, np.ndarray | pa.Array]
"""A block holds some rows of a table, by column."""
SUFFIXES = (".csv", ".parquet", ".xlsx")

GUARDED_STARTS = "=+-@\t\r'"
_SIGNED_NUMBER = r"^[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)? *$"
_CELLS_AT_ONCE, _BYTES_AT_ONCE = 1 << 20, 1 << 23


def _suffix(target: Path | BinaryIO) -> str:
    return target.suffix.lower() if isinstance(target, Path) else ".csv"


def is_typed(target: Path | BinaryIO) -> bool:
    """Tell whether the target's format distinguishes numbers from text."""
    return _suffix(target) in (".parquet", ".xlsx")


def check_fits(target: Path | BinaryIO, n_rows: int) -> None:
    """Refuse, before the work is done, a table that is too long for the target's format."""
    if _suffix(target) == ".xlsx":
        check_sheet_size(n_rows)


def _guarded(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    if not arrow.holds_any(cells, GUARDED_STARTS):
        return cells
    starts = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), arrow.texts(GUARDED_STARTS))
    risky = pc.and_not(starts, pc.match_substring_regex(cells, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _quoted(cells: pa.Array, separator: str) -> pa.Array:
    if not arrow.holds_any(cells, separator + '"\n\r'):
        return cells
    escaped = pc.replace_substring(cells, '"', '""')
    quoted = pc.binary_join_element_wise("", escaped, "", '"')
    return pc.if_else(
        pc.match_substring_regex(cells, f'[{re.escape(separator)}"\n\r]'), quoted, cells
    )


class CsvWriter:
    """This writes CSV with quotes only where needed. Arrow's own writer quotes all text."""

    def __init__(self, stream: BinaryIO, verbatim: bool, separator: str) -> None:
        self._separator = separator
        self._stream = stream
        self._verbatim = verbatim
        self._has_header = False

    def write(self, columns: ColumnBlock) -> None:
        if not self._has_header:
            names = self._cells(arrow.texts(columns)).to_pylist()
            self._put((self._separator.join(names) + "\n").encode())
            self._has_header = True
        arrays = [arrow.as_array(column) for column in columns.values()]
        row_bytes = sum(array.nbytes for array in arrays) // max(1, len(arrays[0]))
        step = max(1, min(_CELLS_AT_ONCE // len(arrays), _BYTES_AT_ONCE // max(1, row_bytes)))
        # A lone empty cell would make an empty line, which readers skip.
        empty = '""' if len(arrays) == 1 else ""
        for start in range(0, len(arrays[0]), step):
            cells = []
            for run, joined in arrow.joined_runs([array.slice(start, step) for array in arrays]):
                texts, length = self._cells(joined), len(joined) // len(run)
                cells += [texts.slice(at * length, length) for at in range(len(run))]
            lines = pc.binary_join_element_wise(
                *cells, self._separator, null_handling="replace", null_replacement=empty
            )
            ended = pc.binary_join_element_wise(lines, "", "\n")
            self._put(arrow.utf8(ended))

    def _put(self, content: bytes) -> None:
        rest = memoryview(content)
        while rest:  # An unbuffered stream may take only a part.
            rest = rest[self._stream.write(rest) :]

    def _cells(self, column: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(column.type):
            return self._cells(column.dictionary).take(column.indices)
        cells = arrow.as_text(column)
        if arrow.is_numeric(column.type):
            return cells
        return _quoted(cells if self._verbatim else _guarded(cells), self._separator)


class ParquetWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._writer: Any = None

    def write(self, columns: ColumnBlock) -> None:
        import pyarrow.parquet as pq

        arrays = [arrow.without_dictionary(arrow.as_array(column)) for column in columns.values()]
        block = pa.Table.from_arrays(arrays, names=list(columns))
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._stream, block.schema)
        self._writer.write_table(block)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


@contextmanager
def table_writer(
    target: Path | BinaryIO,
    *,
    verbatim: bool = False,
    separator: str = ",",
    sheets: Mapping[str, ColumnBlock] | None = None,
) -> Iterator[CsvWriter | ParquetWriter | SheetWriter]:
    """Yield a writer whose `write` takes each block in turn, always with the same columns.

    A path gets the format of its suffix, else CSV, and appears only once it is whole. A workbook
    also gets the whole tables in `sheets`.
    """
    if not isinstance(target, Path):
        yield CsvWriter(target, verbatim, separator)
        target.flush()
        return
    with atomic(target) as partial, partial.open("wb") as stream:
        if _suffix(target) == ".xlsx":
            with workbook_writer(stream, sheets or {}) as sheet:
                yield sheet
        elif _suffix(target) == ".parquet":
            with closing(ParquetWriter(stream)) as writer:
                yield writer
        else:
            yield CsvWriter(stream, verbatim, separator)


def write_table(path: Path, columns: ColumnBlock) -> None:
    with table_writer(path) as writer:
        writer.write(columns)
