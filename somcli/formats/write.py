"""Write tables block by block, as CSV, Parquet or an Excel workbook."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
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
_MOST_THREADS = 3
"""Each holds a part of the table, which long texts make large."""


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


def _write_header(book: Any, sheet: Any, names: list[str], arrays: list[pa.Array]) -> None:
    """Write the names, and give each column its width and its format for dates."""
    date_style = book.add_format({"num_format": "yyyy-mm-dd"})
    time_style = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    styles = {pa.types.is_date: date_style, pa.types.is_timestamp: time_style}
    for column, (name, cells) in enumerate(zip(names, arrays, strict=True)):
        shown = [str(cell) for cell in _sheet_values(cells[:100]) if not isinstance(cell, float)]
        style = next((styles[is_kind] for is_kind in styles if is_kind(cells.type)), None)
        width = max(7, len(name), *map(len, shown))
        sheet.set_column(column, column, min(width, 60) + 3, style)
    sheet.write_row(0, 0, names, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)


def _write_sheet(book: Any, name: str, blocks: Iterable[ColumnBlock]) -> None:
    """Add a worksheet, in which text is never a formula, a link or a number."""
    sheet, n_rows = book.add_worksheet(name), 0
    sheet.add_write_handler(str, _write_text)
    for columns in blocks:
        arrays = [arrow.decoded(arrow.as_array(column)) for column in columns.values()]
        _check_sheet_size(n_rows + len(arrays[0]), len(arrays))
        if not n_rows:
            _write_header(book, sheet, list(columns), arrays)
        for cells in zip(*map(_sheet_values, arrays), strict=True):
            n_rows += 1
            sheet.write_row(n_rows, 0, cells)
        sheet.autofilter(0, 0, n_rows, len(arrays) - 1)


def _write_workbook(stream: BinaryIO, sheets: Mapping[str, Iterable[ColumnBlock]]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(prefix="som-") as scratch:
        options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
        try:
            # It is closed after a failure too, as nothing else closes its scratch files.
            with Workbook(stream, options | {"tmpdir": scratch}) as book:
                for name, blocks in sheets.items():
                    _write_sheet(book, name, blocks)
        except FileCreateError as error:
            raise error.args[0] from None


def _suffix(target: Path | BinaryIO | None) -> str:
    return target.suffix.lower() if isinstance(target, Path) else ".csv"


def is_typed(target: Path | BinaryIO) -> bool:
    """Tell whether the target's format distinguishes numbers from text."""
    return _suffix(target) in (".parquet", ".xlsx")


def check_fits(target: Path | BinaryIO | None, n_rows: int) -> None:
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
    quoted = pc.binary_join_element_wise(arrow.EMPTY, escaped, arrow.EMPTY, arrow.text('"'))
    return pc.if_else(
        pc.match_substring_regex(cells, f'[{re.escape(separator)}"\n\r]'), quoted, cells
    )


def _write_csv(
    stream: BinaryIO, blocks: Iterable[ColumnBlock], separator: str, verbatim: bool, threads: int
) -> None:
    """Write CSV with quotes only where they are needed. Arrow's own writer quotes all text."""

    def put(content: bytes) -> None:
        rest = memoryview(content)
        while rest:  # An unbuffered stream may take only a part.
            rest = rest[stream.write(rest) :]

    def written(column: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(column.type):
            return written(column.dictionary).take(column.indices)
        texts = arrow.as_text(column)
        if arrow.is_numeric(column.type):
            return texts
        return _quoted(texts if verbatim else _guarded(texts), separator)

    def parts() -> Iterator[list[np.ndarray | pa.Array]]:
        """Write the header, and yield the columns of a few megabytes of rows at a time."""
        for number, block in enumerate(blocks):
            if number == 0:
                put((separator.join(written(arrow.texts(block)).to_pylist()) + "\n").encode())
            whole = list(block.values())
            row_bytes = sum(column.nbytes for column in whole) // max(1, len(whole[0]))
            step = max(1, min(_CELLS_AT_ONCE // len(whole), _BYTES_AT_ONCE // max(1, row_bytes)))
            for start in range(0, len(whole[0]), step):
                yield [column[start : start + step] for column in whole]

    def as_lines(columns: list[np.ndarray | pa.Array]) -> bytes:
        cells = []
        for run, joined in arrow.joined_runs(list(map(arrow.as_array, columns))):
            texts, length = written(joined), len(joined) // len(run)
            cells += [texts.slice(at * length, length) for at in range(len(run))]
        # A lone empty cell would make an empty line, which readers skip.
        empty = '""' if len(columns) == 1 else ""
        lines = pc.binary_join_element_wise(
            *cells, arrow.text(separator), null_handling="replace", null_replacement=empty
        )
        return arrow.utf8(pc.binary_join_element_wise(lines, arrow.EMPTY, arrow.text("\n")))

    for content in Threads(min(threads, _MOST_THREADS)).map(as_lines, parts()):
        put(content)
    stream.flush()


def as_table(block: ColumnBlock) -> pa.Table:
    return pa.table({name: arrow.without_dictionary(arrow.as_array(block[name])) for name in block})


def _write_parquet(stream: BinaryIO, blocks: Iterable[ColumnBlock]) -> None:
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for block in blocks:
            table = as_table(block)
            writer = writer or stack.enter_context(pq.ParquetWriter(stream, table.schema))
            writer.write_table(table)


def write_table(
    target: Path | BinaryIO,
    table: ColumnBlock | Iterable[ColumnBlock],
    *,
    verbatim: bool = False,
    separator: str = ",",
    sheets: Mapping[str, ColumnBlock] | None = None,
    threads: int = 1,
) -> None:
    """Write a table that is one block, or a series of blocks with the same columns.

    A path gets the format of its suffix, else CSV, and appears only once it is whole. A workbook
    also gets the tables in `sheets`.
    """
    blocks = [table] if isinstance(table, dict) else table
    with ExitStack() as stack:
        if isinstance(target, Path):
            stream: BinaryIO = stack.enter_context(stack.enter_context(atomic(target)).open("wb"))
        else:
            stream = target
        if _suffix(target) == ".xlsx":
            others = {name: [columns] for name, columns in (sheets or {}).items()}
            _write_workbook(stream, {"Rows": blocks, **others})
        elif _suffix(target) == ".parquet":
            _write_parquet(stream, blocks)
        else:
            _write_csv(stream, blocks, separator, verbatim, threads)
