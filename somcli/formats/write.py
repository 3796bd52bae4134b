"""Write tables block by block, as CSV, Parquet or an Excel workbook."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.core.threads import Threads
from somcli.errors import InputError
from somcli.files import atomic
from somcli.formats import arrow

ColumnBlock = dict[str, np.ndarray | pa.Array]
"""A block holds some rows of a table, by column."""
SUFFIXES = (".csv", ".parquet", ".xlsx")
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767
"""These are Excel's limits, less one row for the header."""
GUARDED_STARTS = "=+-@\t\r'"
_SIGNED_NUMBER = r"^[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)? *$"
_CELLS_AT_ONCE, _BYTES_AT_ONCE = 1 << 20, 1 << 23
_MOST_PENDING = 3
"""So few parts of a table wait to be written, since long texts make each large."""


def _check_sheet_size(n_rows: int, n_columns: int = 0) -> None:
    for count, limit, what in ((n_rows, MAX_ROWS, "rows"), (n_columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(
                f"the table has {count:,} or more {what}, and an Excel sheet holds {limit:,}; "
                "write a .csv or .parquet file instead"
            )


def _sheet_value(value: float | Decimal | date | None) -> object:
    """Return a value as text if Excel would change it: it has 15 digits, and dates from 1901."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, date):
        return value if value.year > 1900 else str(value)
    if isinstance(value, Decimal) and Decimal(f"{value:.15g}") != value:
        return f"{value:f}"
    return value if value is None or abs(value) < 10**15 else f"{Decimal(value):f}"


def _sheet_values(cells: pa.Array) -> list[object]:
    """Return a column as Python's booleans, numbers or dates, or else as text."""
    if cells.type == pa.float32():
        cells = pc.cast(arrow.as_text(cells), pa.float64())  # 0.1 rather than 0.100000001.
    typed = (pa.types.is_boolean, pa.types.is_decimal, pa.types.is_date, pa.types.is_timestamp)
    if arrow.is_numeric(cells.type) or any(is_kind(cells.type) for is_kind in typed):
        return list(map(_sheet_value, cells.to_pylist()))
    return list(arrow.as_text(cells).to_pylist())


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> object:
    """Write text as it is, in place of XlsxWriter's guesses, and return XlsxWriter's status."""
    if (length := len(text.encode("utf-16-le")) // 2) > MAX_CHARACTERS:  # As Excel counts.
        raise InputError(
            f"row {row}, column {column + 1} has {length:,} characters, and an Excel cell "
            f"holds {MAX_CHARACTERS:,}; write a .csv or .parquet file instead"
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for markup.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text, style) if text else 0


class SheetWriter:
    """This writes one worksheet, in which text is never a formula, a link or a number."""

    def __init__(self, book: Any, name: str) -> None:
        self._book, self._sheet = book, book.add_worksheet(name)
        self._sheet.add_write_handler(str, _write_text)
        self._n_rows = 0

    def write(self, columns: ColumnBlock) -> None:
        arrays = [arrow.decoded(arrow.as_array(column)) for column in columns.values()]
        _check_sheet_size(self._n_rows + len(arrays[0]), len(arrays))
        if not self._n_rows:
            self._write_header(list(columns), arrays)
        for cells in zip(*map(_sheet_values, arrays), strict=True):
            self._n_rows += 1
            self._sheet.write_row(self._n_rows, 0, cells)
        self._sheet.autofilter(0, 0, self._n_rows, len(arrays) - 1)

    def _write_header(self, names: list[str], arrays: list[pa.Array]) -> None:
        """Write the names, and give each column its width and its format for dates."""
        date_style = self._book.add_format({"num_format": "yyyy-mm-dd"})
        time_style = self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        styles = {pa.types.is_date: date_style, pa.types.is_timestamp: time_style}
        for column, (name, cells) in enumerate(zip(names, arrays, strict=True)):
            shown = [
                str(cell) for cell in _sheet_values(cells[:100]) if not isinstance(cell, float)
            ]
            style = next((styles[is_kind] for is_kind in styles if is_kind(cells.type)), None)
            width = max(7, len(name), *map(len, shown))
            self._sheet.set_column(column, column, min(width, 60) + 3, style)
        self._sheet.write_row(0, 0, names, self._book.add_format({"bold": True}))
        self._sheet.freeze_panes(1, 0)


@contextmanager
def _workbook_writer(stream: BinaryIO, sheets: Mapping[str, ColumnBlock]) -> Iterator[SheetWriter]:
    """Yield the first sheet, for the rows, of a workbook that also holds the `sheets`."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(prefix="som-") as scratch:
        options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
        book = Workbook(stream, options | {"tmpdir": scratch})
        try:
            rows = SheetWriter(book, "Rows")
            for name, columns in sheets.items():
                SheetWriter(book, name).write(columns)
            yield rows
        finally:
            try:
                book.close()  # Also after a failure, as nothing else closes its scratch files.
            except FileCreateError as error:
                raise error.args[0] from None


def _suffix(target: Path | BinaryIO) -> str:
    return target.suffix.lower() if isinstance(target, Path) else ".csv"


def is_typed(target: Path | BinaryIO) -> bool:
    """Tell whether the target's format distinguishes numbers from text."""
    return _suffix(target) in (".parquet", ".xlsx")


def check_fits(target: Path | BinaryIO, n_rows: int) -> None:
    """Refuse, before the work is done, a table that is too long for the target's format."""
    if _suffix(target) == ".xlsx":
        _check_sheet_size(n_rows)


def _guarded(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    if not arrow.holds_any(cells, GUARDED_STARTS):
        return cells
    with suppress(pa.ArrowInvalid):  # Numbers are safe. A cast that fails on every cell is slow.
        if all(pc.all(pc.is_finite(some.cast("double"))).as_py() for some in (cells[:20], cells)):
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

    def __init__(self, stream: BinaryIO, verbatim: bool, separator: str, threads: Threads) -> None:
        self._separator = separator
        self._stream = stream
        self._verbatim = verbatim
        self._has_header = False
        self._threads = threads
        self._pending: deque[Callable[[], bytes]] = deque()
        """The threads make these lines, while the caller makes the next block."""

    def write(self, columns: ColumnBlock) -> None:
        if not self._has_header:
            names = self._cells(arrow.texts(columns)).to_pylist()
            self._put((self._separator.join(names) + "\n").encode())
            self._has_header = True
        whole = list(columns.values())
        row_bytes = sum(column.nbytes for column in whole) // max(1, len(whole[0]))
        step = max(1, min(_CELLS_AT_ONCE // len(whole), _BYTES_AT_ONCE // max(1, row_bytes)))
        for start in range(0, len(whole[0]), step):
            part = [column[start : start + step] for column in whole]
            self._pending.append(self._threads.beside(self._lines, part))
            self.flush(leave=min(self._threads.count, _MOST_PENDING))

    def flush(self, leave: int = 0) -> None:
        while len(self._pending) > leave:
            self._put(self._pending.popleft()())

    def _lines(self, columns: list[np.ndarray | pa.Array]) -> bytes:
        cells = []
        for run, joined in arrow.joined_runs(list(map(arrow.as_array, columns))):
            texts, length = self._cells(joined), len(joined) // len(run)
            cells += [texts.slice(at * length, length) for at in range(len(run))]
        # A lone empty cell would make an empty line, which readers skip.
        empty = '""' if len(columns) == 1 else ""
        lines = pc.binary_join_element_wise(
            *cells, self._separator, null_handling="replace", null_replacement=empty
        )
        return arrow.utf8(pc.binary_join_element_wise(lines, "", "\n"))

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
    threads: Threads | None = None,
) -> Iterator[CsvWriter | ParquetWriter | SheetWriter]:
    """Yield a writer whose `write` takes each block in turn, always with the same columns.

    A path gets the format of its suffix, else CSV, and appears only once it is whole. A workbook
    also gets the whole tables in `sheets`.
    """
    with ExitStack() as stack:
        if isinstance(target, Path):
            stream: BinaryIO = stack.enter_context(stack.enter_context(atomic(target)).open("wb"))
        else:
            stream = target
        if _suffix(target) == ".xlsx":
            yield stack.enter_context(_workbook_writer(stream, sheets or {}))
        elif _suffix(target) == ".parquet":
            yield stack.enter_context(closing(ParquetWriter(stream)))
        else:
            writer = CsvWriter(stream, verbatim, separator, threads or Threads())
            yield writer
            writer.flush()
            stream.flush()


def write_table(path: Path, columns: ColumnBlock) -> None:
    with table_writer(path) as writer:
        writer.write(columns)
