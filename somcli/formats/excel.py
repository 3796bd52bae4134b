"""The table in a sheet of a workbook."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.names import listing
from somcli.formats.numbers import NumberFormat
from somcli.formats.sheets import as_typed, load_sheet
from somcli.formats.source import Cells, LoadedColumns, Source
from somcli.formats.text.body import BodyFinder
from somcli.formats.text.checks import check_numbers
from somcli.formats.text.header import find_header
from somcli.formats.text.rows import TAIL_ROWS, Row, head_rows
from somcli.formats.text.transposing import with_samples_in_rows


def _is_filled(cells: list[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def sheet_table(file: DataFile, data: Data, layout: Layout | None) -> Source:
    return with_samples_in_rows(SheetSource(file, data, layout), data)


class SheetSource(LoadedColumns):
    """Cells become text, so that a sheet follows the same rules as its CSV export."""

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        sheet, grid, other_sheets = load_sheet(file, data.sheet)
        name = f"{file.name}, sheet {sheet!r}"
        filled = [number for number, cells in enumerate(grid, 1) if _is_filled(cells)]
        last_filled = filled[-1] if filled else 0
        end = max(0, last_filled - (data.skip_footer or 0))
        filled = [number for number in filled if (data.skip or 0) < number <= end]

        def rows(numbers: list[int], decimal: str = ".") -> list[Row]:
            return [Row(n, n, [as_typed(c, decimal).strip() for c in grid[n - 1]]) for n in numbers]

        first = filled[: head_rows(len(grid[0]) if grid else 1)]
        header = find_header(rows(first), name, "row", data, layout)
        below = grid[header.first_line - 1 : end]
        number_format = _number_format(below, header.kept, data)
        mark = number_format.decimal
        columns = {
            index: arrow.texts(as_typed(cells[index], mark) or None for cells in below)
            for index in header.kept
        }
        finder = BodyFinder(rows(first, mark), header, f"{name}, row", data, number_format)
        every = (rows([number], mark)[0] for number in filled if number >= header.first_line)
        subtotals, notes = finder.subtotals(every)
        filled = [number for number in filled if number not in subtotals]

        def between(top: int, bottom: int) -> np.ndarray:
            return np.setdiff1d(np.arange(top, bottom + 1), np.array(list(subtotals), int))

        def cells_at(numbers: np.ndarray, some: Sequence[int]) -> list[pa.Array]:
            return [columns[at].take(arrow.from_numpy(numbers - header.first_line)) for at in some]

        body = finder.find(
            rows([number for number in filled[-TAIL_ROWS:] if number >= header.first_line], mark),
            lambda some, last: [cells_at(between(header.first_line, last), some)],
            lambda number: last_filled - number + 1,
            is_short=True,
        )
        self._row_numbers = between(body.first_line, body.last_line)
        for number in self._row_numbers.tolist():
            cells = grid[number - 1]
            for stray in (*cells[: header.kept.start], *cells[header.kept.stop :]):
                if as_typed(stray).strip():
                    raise InputError(
                        f"{name}, row {number}: {as_typed(stray)[:60]!r} stands outside the "
                        "table; remove it, or give that column a name"
                    )
        within = cells_at(self._row_numbers, header.kept)
        super().__init__(name, header.headings, within, named=header.named)
        self.number_format = number_format
        self.label_column, self.not_features = header.label_column, header.not_features
        self.notes += [*header.notes, *notes, *body.notes]
        if other_sheets:
            self.note(f"{name} was read, and not {listing(other_sheets)} (data.sheet)")

    def row_place(self, start: int) -> Callable[[int], str]:
        return lambda row: f"{self.name}, row {self._row_numbers[start + row]}"

    def blocks(
        self,
        columns: Sequence[int],
        start: int = 0,
        numeric: Collection[int] = (),
        threads: int = 1,
    ) -> Iterator[Cells]:
        for block in super().blocks(columns, start, numeric, threads):
            for note in check_numbers(self, block, numeric):
                self.note(note)
            yield block


def _number_format(rows: list[list[Any]], kept: range, data: Data) -> NumberFormat:
    """Of the numbers stored as text. The others have no decimal mark."""
    columns = ([c if isinstance(c := cells[at], str) else "" for cells in rows] for at in kept)
    texts = [arrow.texts(cells) for cells in columns if any(cells)]
    found = NumberFormat.found(texts or [arrow.texts([])], data.decimal)
    return replace(found, flagged=bool(data.flags))
