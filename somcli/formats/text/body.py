"""Where the rows of a table begin and end, inside its totals and footnotes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, product, takewhile

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.numbers import NumberFormat, is_missing, is_number, resembles_number
from somcli.formats.text.header import Header
from somcli.formats.text.rows import Row
from somcli.formats.text.totals import Totals, is_statistic

_TOP_TOTALS, _BOTTOM_TOTALS = 2, 6
"""The most rows of totals at either end."""
_SEARCHED_CELLS = 10_000
"""Unless the config says to drop them, subtotals are sought in this many of the first cells."""


@dataclass(frozen=True)
class Body:
    first_line: int
    last_line: int
    notes: Sequence[str] = ()


class BodyFinder:
    """Made from the first rows of a text file or a sheet, and later shown the last ones."""

    def __init__(
        self,
        head: Sequence[Row],
        header: Header,
        place: str,
        data: Data,
        number_format: NumberFormat,
    ) -> None:
        """`place` names a row when its number is added."""
        self._header, self._place, self._data = header, place, data
        self._head = [row for row in head if row.line >= header.first_line and self._fits(row)]
        self._top = self._head[: _TOP_TOTALS + 1]
        self._totals = Totals(self._head, header.numeric, number_format, data.markers)
        self._keeps_all = data.totals == "keep" or data.skip_footer == 0 or not header.numeric

    def subtotals(self, rows: Iterable[Row]) -> tuple[set[int], list[str]]:
        """Return the lines to leave out, and a note. `rows` are those below the header."""
        if self._keeps_all:
            return set(), []
        most = None if self._data.totals else max(200, _SEARCHED_CELLS // self._header.width)
        rows = list(filter(self._fits, islice(rows, most)))
        found = self._totals.subtotals(rows) if rows else []
        if not found or (len(found) == 1 and found[0] in (rows[0], *rows[-_BOTTOM_TOTALS:])):
            return set(), []  # A lone total at either end is left to `find`.
        numbers = ", ".join(str(row.line) for row in found[:6]) + (", …" if found[6:] else "")
        if not self._data.totals:
            raise InputError(
                f"{self._place} {numbers}: totals or subtotals of the rows beside them; set "
                "data.totals to drop to leave out all such rows, or to keep if they are data"
            )
        self._top = [row for row in self._head if row not in found][: _TOP_TOTALS + 1]
        lines = {line for row in found for line in range(row.line, row.last_line + 1)}
        return lines, [f"{self._place} {numbers}: passed over {len(found):,} rows of totals"]

    def may_begin_with_totals(self) -> bool:
        if self._keeps_all or not self._top:
            return False
        return self._totals.may_be_total(self._top[0], [], np.inf)

    def find(
        self,
        tail: Sequence[Row],
        read: Callable[[Sequence[int], int], Iterable[Sequence[pa.Array]]],
        footer_from: Callable[[int], int],
        *,
        is_short: bool,
    ) -> Body:
        """`tail` holds the last filled rows, and `read` gives some columns down to some line.

        `footer_from` tells the `data.skip_footer` that would cut at a line. A table that is not
        short is read only if a row at one of its ends may be a total.
        """
        first_line = self._header.first_line
        footnotes = list(takewhile(self._is_footnote, reversed(tail)))[::-1]
        records = tail[: len(tail) - len(footnotes)]
        if not records or not self._header.numeric or self._data.skip_footer == 0:
            return Body(first_line, tail[-1].last_line if tail else first_line - 1)
        last = list(takewhile(self._fits, reversed(records)))[:_BOTTOM_TOTALS][::-1]
        top: Sequence[Row] = []
        bottom: Sequence[Row] = []
        others = list(filter(self._fits, records[:-_BOTTOM_TOTALS]))
        suspects = (
            self._totals.may_be_total(row, others, records[-1].line)
            for row in (*self._top[:1], *last)
        )
        if last and not self._keeps_all and (is_short or any(suspects)):
            sums = self._totals.add_up(read(self._totals.columns, records[-1].last_line))
            top, bottom = self._find_totals(last, sums, footer_from)
        notes = [
            f"{self._place} {r.line} holds totals and was passed over" for r in (*top, *bottom)
        ]
        kept = records[: len(records) - len(bottom)]
        if not bottom:
            kept = [*kept, *self._rows_without_numbers(records[-1], footnotes, footer_from)]
        if passed := tail[len(kept) + len(bottom) :]:
            notes.append(f"{self._place} {passed[0].line} begins footnotes, which were passed over")
        if top:
            first_line = self._top[len(top)].line
        return Body(first_line, kept[-1].last_line if kept else bottom[0].line - 1, notes)

    def _fits(self, row: Row) -> bool:
        return len(row.cells) == self._header.width

    def _is_word(self, cell: str) -> bool:
        return not (is_number(cell) or is_missing(cell, self._data.markers))

    def _is_footnote(self, row: Row) -> bool:
        if self._fits(row):
            cells = [row.cells[at] for at in self._header.numeric]
            has_numbers = any(is_number(cell) or resembles_number(cell) for cell in cells)
            return not has_numbers and any(map(self._is_word, row.cells))
        return sum(map(self._is_word, row.cells)) > sum(map(is_number, row.cells))

    def _rows_without_numbers(
        self, last_record: Row, footnotes: Sequence[Row], footer_from: Callable[[int], int]
    ) -> list[Row]:
        """Those that adjoin the table, and so belong to it: a row may hold only its id."""
        rows = []
        for above, row in pairwise([last_record, *footnotes]):
            if row.is_apart_from(above) or row.cells[0].startswith("#"):
                break
            cells = [row.cells[at] for at in self._header.numeric] if self._fits(row) else []
            if word := next(filter(self._is_word, cells), None):
                lone = len(row.filled) == 1 < len(self._header.kept)
                if lone or not row.cells[self._header.kept.start]:
                    raise InputError(
                        f"{self._place} {row.line}: {word[:60]!r} is not a number; correct it or, "
                        "if it belongs to a footer, set data.skip_footer to "
                        f"{footer_from(footnotes[0].line)}"
                    )
            rows.append(row)
        return rows

    def _find_totals(
        self, last_rows: Sequence[Row], sums: np.ndarray, footer_from: Callable[[int], int]
    ) -> tuple[Sequence[Row], Sequence[Row]]:
        """The most rows at the top and the bottom that sum up the rest."""
        followed = None
        choices = product(range(max(1, len(self._top))), range(len(last_rows) + 1))
        for n_top, n_bottom in sorted(choices, key=sum, reverse=True)[:-1]:
            top, bottom = self._top[:n_top], last_rows[len(last_rows) - n_bottom :]
            if top and bottom and self._top[n_top].line >= bottom[0].line:
                continue
            verdicts = self._totals.are_totals([*top, *bottom], sums)
            pairs = zip(verdicts, [*top, *bottom], strict=True)
            if any(verdicts) and all(is_total or is_statistic(row) for is_total, row in pairs):
                return top, bottom
            if not top and verdicts[0]:
                followed = bottom[0]
        if followed:
            raise InputError(
                f"{self._place} {followed.line} holds the totals of the rows above, yet more rows "
                f"follow; set data.skip_footer to {footer_from(followed.line)} to pass over them "
                "all, or to 0 to keep them"
            )
        if self._totals.outweighs_others(row := last_rows[-1], sums):
            raise InputError(
                f"{self._place} {row.line} is called a total, but is not the sum of the rows "
                f"above; set data.skip_footer to "
                f"{footer_from(row.line)} to pass over it, or to 0 to keep it"
            )
        return [], []
