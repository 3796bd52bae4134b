"""Write Excel workbooks, in which text is never a formula, a link or a number."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.errors import InputError
from somcli.formats import arrow

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767
"""These are Excel's limits, less one row for the header."""
_EXACT_WHOLE = 10**15
"""Excel keeps 15 digits of a number."""


def check_sheet_size(n_rows: int, n_columns: int = 0) -> None:
    for count, limit, what in ((n_rows, MAX_ROWS, "rows"), (n_columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(
                f"the table has {count:,} or more {what}, and an Excel sheet holds {limit:,}; "
                "write a .csv or .parquet file instead"
            )


class SheetWriter:
    """This writes one worksheet block by block, below a header that stays in view."""

    def __init__(self, book: Any, name: str) -> None:
        self._sheet = book.add_worksheet(name)
        self._bold = book.add_format({"bold": True})
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._next_row = 0

    def write(self, columns: Mapping[str, np.ndarray | pa.Array]) -> None:
        arrays = [arrow.decoded(arrow.as_array(column)) for column in columns.values()]
        check_sheet_size(max(self._next_row - 1, 0) + len(arrays[0]), len(arrays))
        if not self._next_row:
            self._write_header(list(columns), arrays)
        writers, values = zip(*map(self._cells, arrays), strict=True)
        for row, cells in enumerate(zip(*values, strict=True), self._next_row):
            for column, cell in enumerate(cells):
                if cell is not None:
                    writers[column](row, column, cell)
        self._next_row += len(arrays[0])
        self._sheet.autofilter(0, 0, self._next_row - 1, len(arrays) - 1)

    def _write_header(self, names: list[str], arrays: list[pa.Array]) -> None:
        for column, (name, cells) in enumerate(zip(names, arrays, strict=True)):
            texts = (
                [] if pa.types.is_floating(cells.type) else arrow.as_text(cells[:100]).to_pylist()
            )
            width = max([7, len(name), *(len(text or "") for text in texts)])
            self._sheet.set_column(column, column, min(width, 60) + 3)
            self._write_text(0, column, name, self._bold)
        self._sheet.freeze_panes(1, 0)
        self._next_row = 1

    def _cells(self, cells: pa.Array) -> tuple[Callable[[int, int, Any], object], list[Any]]:
        """Return the function that writes a column's cells, and the cells as Python values."""
        if pa.types.is_boolean(cells.type):
            return self._sheet.write_boolean, cells.to_pylist()
        if pa.types.is_decimal(cells.type):
            return self._write_decimal, cells.to_pylist()
        if cells.type == pa.float32():
            cells = pc.cast(arrow.as_text(cells), pa.float64())  # 0.1 rather than 0.100000001.
        if arrow.is_numeric(cells.type):
            return self._write_number, cells.to_pylist()
        if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
            return self._write_date, cells.to_pylist()
        return self._write_text, arrow.as_text(cells).to_pylist()

    def _write_number(self, row: int, column: int, number: float) -> None:
        if math.isinf(number) or (isinstance(number, int) and abs(number) >= _EXACT_WHOLE):
            self._write_text(row, column, str(number))
        else:
            self._sheet.write_number(row, column, number)

    def _write_decimal(self, row: int, column: int, number: Decimal) -> None:
        if abs(number) < _EXACT_WHOLE and Decimal(f"{number:.15g}") == number:
            self._sheet.write_number(row, column, float(number))
        else:
            self._write_text(row, column, f"{number:f}")

    def _write_date(self, row: int, column: int, date: Any) -> None:
        if date.year <= 1900:  # Excel's calendar is wrong in that year, and has none before.
            self._write_text(row, column, str(date))
        else:
            style = self._time if hasattr(date, "hour") else self._date
            self._sheet.write_datetime(row, column, date, style)

    def _write_text(self, row: int, column: int, text: str, style: Any = None) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"row {row}, column {column + 1} has {len(text):,} characters, and an Excel cell "
                f"holds {MAX_CHARACTERS:,}; write a .csv or .parquet file instead"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for markup.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(row, column, text, style)


@contextmanager
def workbook_writer(
    stream: BinaryIO, sheets: Mapping[str, Mapping[str, np.ndarray | pa.Array]]
) -> Iterator[SheetWriter]:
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
