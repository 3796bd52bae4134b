"""Read the table in one sheet of an Excel or OpenDocument workbook."""

import math
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from somcli.config.data import Data
from somcli.errors import InputError, suggestion
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_packing
from somcli.formats.names import Names, listing
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.source import Source
from somcli.formats.text.csv import TextSource, find_parser, with_samples_in_rows
from somcli.formats.text.dialect import quoted
from somcli.formats.text.parser import EVERY_LINE, Piece, TextFile

_NEEDS_QUOTES = re.compile('[\t\n\r"]')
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
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, str):
        return quoted(cell) if _NEEDS_QUOTES.search(cell) else cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(getattr(cell, "value", cell))  # An error such as #DIV/0! has a value.


def _numbers_in(sheet: Any) -> int:
    """Estimate how many numbers a sheet holds. Return 0 unless two rows hold some."""
    rows = sheet.to_python(nrows=100)
    counts = [sum(is_number(_cell_text(cell).strip()) for cell in row) for row in rows]
    return sum(counts) * sheet.height // len(rows) if len(counts) - counts.count(0) > 1 else 0


def _choose_sheet(workbook: Any, file: DataFile, wanted: str | None) -> tuple[Any, list[str]]:
    """Return the sheet to read, and the names of the other sheets that hold a table."""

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
    try:
        with file.open() as stream:
            if stream.read(2) == b"PK":
                _check_size(file)
            stream.seek(0)
            sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(stream), file, wanted)
            return sheet.name, sheet.to_python(skip_empty_area=False, preserve_errors=True), others
    except PasswordError as error:
        raise InputError(f"{file.name} has a password; save a copy without one") from error
    except BaseException as error:  # A panic comes from Rust, and no module exports its class.
        if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
            raise file.damaged(error) from error
        raise


class _SheetText(TextFile):
    """This is a sheet with tabs between its cells, so that it follows the rules for text."""

    unit = "row"

    def __init__(self, file: DataFile, name: str, grid: list[list[Any]], commas: range) -> None:
        """The rows in `commas` get decimal commas."""
        super().__init__(file, "utf-8")
        self.name, self._lines = name, [""]
        for number, cells in enumerate(grid, 1):
            mark = "," if number in commas else "."
            line = "\t".join([_cell_text(cell, mark) for cell in cells]) or '""'
            self._lines.append(f"{line}\n")

    def pieces(self, lines: range = EVERY_LINE, width: int = 0) -> Iterator[Piece]:
        if held := range(lines.start, min(lines.stop, len(self._lines))):
            yield Piece("".join(self._lines[held.start : held.stop]), held)


def read_sheet(file: DataFile, data: Data, layout: Layout | None) -> Source:
    sheet, grid, other_sheets = _load_sheet(file, data.sheet)
    name, data = f"{file.name}, sheet {sheet!r}", data.updated(separator="tab")
    parser = find_parser(_SheetText(file, name, grid, range(0)), data, layout)
    # The numbers that are stored as text decide the format, and the others are written in it.
    columns = zip(*grid[parser.lines.start - 1 : parser.lines.stop - 1], strict=True)
    texts = ([cell if isinstance(cell, str) else "" for cell in cells] for cells in columns)
    number_format = NumberFormat.found([arrow.texts(cells) for cells in texts if any(cells)], data)
    if number_format.decimal == ",":
        parser = find_parser(_SheetText(file, name, grid, parser.lines), data, layout)
    source = TextSource(parser, data, number_format)
    source.separator, source.n_rows = ",", source.estimated_rows
    if other_sheets:
        source.note(f"{name} was read, and not {listing(other_sheets)} (data.sheet)")
    return with_samples_in_rows(source, data)
