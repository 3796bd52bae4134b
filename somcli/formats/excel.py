"""Read the table in one sheet of an Excel or OpenDocument workbook."""

import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.errors import InputError, suggestion
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_packing
from somcli.formats.names import Names, listing
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.source import LoadedColumns, Source
from somcli.formats.structure.header import Row, find_header, head_rows
from somcli.formats.structure.totals import TAIL_ROWS, Body
from somcli.formats.structure.transposing import with_samples_in_rows

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^>/]*>""")

_REPEATED_ROWS = re.compile(rb"""number-rows-repeated\s*=\s*["']\+?(\d{1,30})""")
_REPEATED_CELLS = re.compile(rb"""number-columns-repeated\s*=\s*["']\+?(\d{1,30})""")
_TO_LAST_VALUE = re.compile(rb".*\s(?:office:[a-z-]*value|table:formula)[^>]*", re.DOTALL)
_BINARY_DIMENSION = re.compile(rb"\x94\x01\x10.{4}(.{4}).{4}(.{4})", re.DOTALL)
"""This is an .xlsb sheet's BrtWsDim record: its first and last row, then the same for columns."""


def _binary_extent(sheet: IO[bytes]) -> tuple[int, int]:
    if not (found := _BINARY_DIMENSION.search(sheet.read(1000))):
        return 0, 0
    return int.from_bytes(found[1], "little") + 1, int.from_bytes(found[2], "little") + 1


def _xml_extent(sheet: IO[bytes]) -> tuple[int, int]:
    """Return the last row and column in use, by the addresses in a sheet's XML."""
    rows, letters, tail = 0, {b"A"}, b""
    while piece := sheet.read(1 << 20):
        if cells := _FILLED_CELL.findall(tail + piece):
            columns, numbers = zip(*cells, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            letters.update(columns)
        tail = piece[-200:]
    last = max(letters, key=lambda name: (len(name), name))
    return rows, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))


def _ods_extent(content: IO[bytes]) -> tuple[int, int]:
    """Return the largest sheet's rows and columns. ODS stores repeats once, with a count."""

    def repeats(pattern: re.Pattern[bytes], xml: bytes) -> int:
        return sum(max(0, int(count) - 1) for count in pattern.findall(xml))

    extents = []
    for sheet in re.split(rb"<table:table\s", content.read()):
        passed = rows = columns = 0
        for row in re.split(rb"<table:table-row(?!-|s)", sheet)[1:]:
            passed += 1 + repeats(_REPEATED_ROWS, row)
            if filled := _TO_LAST_VALUE.match(row.partition(b"</table:table-row>")[0]):
                cells = sum(map(filled[0].count, (b"<table:table-cell", b"<table:covered-")))
                rows, columns = passed, max(columns, cells + repeats(_REPEATED_CELLS, filled[0]))
        extents.append((rows, columns))
    return max(extents, key=math.prod)


_EXTENTS = {
    r"xl/.*\.xml": _xml_extent,
    r"xl/worksheets/[^/]*\.bin": _binary_extent,
    r"content\.xml": _ods_extent,
}


def _check_extent(file: DataFile, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{file.name} has a sheet of {rows:,} rows and {columns:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells; clear stray cells, or save it as CSV"
        )


def _check_size(file: DataFile) -> None:
    """Refuse a huge sheet before calamine allocates the whole rectangle that its cells span."""
    with zipfile.ZipFile(file.path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_packing(file.name, file.size, unpacked)
        if unpacked > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{file.name} unpacks to {unpacked:,} bytes, and the limit for a workbook is "
                f"{MAX_WORKBOOK_BYTES:,}; save the sheet as CSV"
            )
        for member in archive.namelist():
            for pattern, extent in _EXTENTS.items():
                if re.fullmatch(pattern, member):
                    with archive.open(member) as sheet:
                        _check_extent(file, *extent(sheet))


def _cell_text(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(getattr(cell, "value", cell))  # An error such as #DIV/0! has a value.


def _numbers_in(sheet: Any) -> int:
    """Estimate how many numbers a sheet holds. Return 0 unless two rows hold some."""
    rows = sheet.to_python(nrows=100)
    counts = [sum(is_number(_cell_text(cell).strip()) for cell in row) for row in rows]
    return sum(counts) * sheet.height // len(rows) if len(counts) - counts.count(0) > 1 else 0


def _choose_sheet(workbook: Any, file: DataFile, wanted: str | None) -> tuple[Any, list[str]]:
    """Return the sheet to read, and the names of the other sheets that hold a table."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(name: str) -> Any:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)  # An .xls tells it only now.
        _check_extent(file, last_row + 1, last_column + 1)
        return sheet

    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        index = Names(file.name, names).find(wanted)
        if index is None and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            index = int(wanted) - 1
        if index is None:
            hint = suggestion(wanted, names) or f"; set data.sheet to one of {listing(names)}"
            raise InputError(f"{file.name} has no sheet {wanted!r}{hint}")
        return load(names[index]), []
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if not visible:
        raise InputError(f"{file.name} has no worksheet; give a workbook with a table")
    if len(visible) == 1:
        return load(visible[0]), []
    sizes = {name: _numbers_in(load(name)) for name in visible}
    first, *others = [name for name in visible if sizes[name]] or visible[:1]
    if any(sizes[other] > sizes[first] for other in others):
        raise InputError(
            f"{file.name} has several sheets with numbers; "
            f"set data.sheet to one of {listing([first, *others])}"
        )
    return load(first), others


def _load_sheet(file: DataFile, wanted: str | None) -> tuple[str, list[list[Any]], list[str]]:
    """Return a sheet's name, its cells from A1 on, and the names of other sheets with a table."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        with file.open() as stream:
            if stream.read(2) == b"PK":
                _check_size(file)
            stream.seek(0)
            sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(stream), file, wanted)
            return sheet.name, sheet.to_python(skip_empty_area=False, preserve_errors=True), others
    except PasswordError as error:
        raise InputError(f"{file.name} has a password; save a copy without one") from error
    except CalamineError as error:
        raise file.damaged(error) from error
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # From Rust, and no module exports it.
            raise file.damaged(error) from error
        raise


def _is_filled(cells: list[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def _rows(grid: list[list[Any]], numbers: Iterable[int], mark: str) -> Iterator[Row]:
    for number in numbers:
        yield Row(number, number, [_cell_text(cell, mark).strip() for cell in grid[number - 1]])


def sheet_table(file: DataFile, data: Data, layout: Layout | None) -> Source:
    return with_samples_in_rows(SheetSource(file, data, layout), data)


class SheetSource(LoadedColumns):
    """Cells become text, so that a sheet follows the same rules as its CSV export."""

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        sheet, grid, other_sheets = _load_sheet(file, data.sheet)
        name = f"{file.name}, sheet {sheet!r}"
        filled = [number for number, cells in enumerate(grid, 1) if _is_filled(cells)]
        stop = max(filled, default=0) + 1
        end = stop - (data.skip_footer or 0)
        filled = [number for number in filled if (data.skip or 0) < number < end]
        first = filled[: head_rows(len(grid[0]) if grid else 1)]
        header = find_header(list(_rows(grid, first, ".")), name, "row", data, layout)

        lines = range(header.first_line, end)
        filled = [number for number in filled if number in lines]
        stored = [[grid[number - 1][at] for number in lines] for at in range(header.width)]
        self.number_format = _number_format(stored, data)
        mark = self.number_format.decimal
        texts = [arrow.texts(_cell_text(cell, mark) or None for cell in cells) for cells in stored]
        head = list(_rows(grid, first, mark))
        body = Body(header, head, lines, data, self.number_format, lambda number: stop - number)
        notes = body.drop_subtotals(_rows(grid, filled, mark))

        def numbers(some: range) -> np.ndarray:
            return np.array([number for number in some if number not in body.subtotals], int)

        def columns(some: range) -> list[pa.Array]:
            indices = arrow.from_numpy(numbers(some) - lines.start)
            return [cells.take(indices) for cells in texts]

        tail = list(_rows(grid, filled[-TAIL_ROWS:], mark))
        notes += body.trim(tail, lambda some: [columns(some)[header.kept.start :]], both_ends=True)
        self.name, self._row_numbers = name, numbers(body.lines)
        kept = header.without_margins(columns(body.lines), self.row_place(0))
        super().__init__(name, header.headings, kept, header.declared, named=header.named)
        self.notes += [*header.notes, *notes]
        if other_sheets:
            self.note(f"{name} was read, and not {listing(other_sheets)} (data.sheet)")

    def row_place(self, start: int) -> Callable[[int], str]:
        return lambda row: f"{self.name}, row {self._row_numbers[start + row]}"


def _number_format(columns: list[list[Any]], data: Data) -> NumberFormat:
    """Find the format of the numbers that are stored as text. The others need none."""
    texts = ([cell if isinstance(cell, str) else "" for cell in cells] for cells in columns)
    return NumberFormat.found([arrow.texts(cells) for cells in texts if any(cells)], data)
