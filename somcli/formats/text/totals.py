"""Find the totals, subtotals and footnotes that stand among a table's rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, pairwise, product, takewhile

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.limits import check_loadable
from somcli.formats.numbers import is_missing, is_number, resembles_number
from somcli.formats.text.header import Row
from somcli.formats.text.parser import Parser, Piece

_TOTAL = (
    r"(grand |sub-?)?tota(ls?|al|le|lt)|sum(me|ma|a)?|som(a|me)?|(ins)?gesamt\w*|razem|celkem"
    r"|toplam|yhteensä|итого|всего|[合小][計计]|[總総总][計计]|합계"
)
_MEAN = r"mean|average|avg|mittel\w*|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|среднее|平均"
_OTHER = r"min(imum)?|max(imum)?|median|sd|sem?|std?[. ]*dev\w*|std|standard \w+|var\w*|count|n"
_MOST_COLUMNS = 20
_TOP_TOTALS, _BOTTOM_TOTALS = 2, 6
"""At most this many rows at the top, and at the bottom, are taken for totals."""
_SEARCHED_CELLS = 10_000
"""Unless the config says to drop them, subtotals are sought in this many of the first cells."""


def _is_called(row: Row, *names: str) -> bool:
    words = (cell for cell in row.cells if cell and not is_number(cell))
    return re.match(rf"\W*({'|'.join(names)})\b", next(words, ""), re.IGNORECASE) is not None


def _last_digit(value: float) -> float:
    """Return the place value of a number's last digit: 0.01 for 2.25, and 1 for 300."""
    exponent = Decimal(repr(value)).normalize().as_tuple().exponent
    return 10.0 ** min(0, exponent) if isinstance(exponent, int) else 1.0


def _sums(values: np.ndarray) -> np.ndarray:
    """Return each column's sum, and its count of numbers."""
    return np.stack([np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0)])


class TotalsJudge:
    """This tests whether rows are sums or means of others, in a few of the numeric columns."""

    def __init__(self, parser: Parser, head: Sequence[Row], markers: Sequence[str]) -> None:
        header = parser.header
        self._columns = header.numeric[:: len(header.numeric) // _MOST_COLUMNS + 1]
        self._first, self._format, self._markers = header.kept.start, parser.number_format, markers
        self._lines = np.array([row.line for row in head])
        self._head = self._values(head)
        some = self._head[:6].T.tolist()
        self._digits = np.array([min(map(_last_digit, cells), default=1) for cells in some])

    def _numbers(self, cells: pa.Array) -> np.ndarray:
        values = self._format.read(cells, self._markers).astype(np.float64)
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def _values(self, rows: Sequence[Row]) -> np.ndarray:
        cells = arrow.texts(row.cells[at] for row in rows for at in self._columns)
        return self._numbers(cells).reshape(len(rows), len(self._columns))

    def _head_without(self, rows: Sequence[Row]) -> np.ndarray:
        return np.nan_to_num(self._head[~np.isin(self._lines, [row.line for row in rows])])

    def _slack(self, count: np.ndarray) -> np.ndarray:
        """Allow for a sum that was taken before its `count` terms were rounded."""
        return np.minimum(count / 2, np.sqrt(count)) * self._digits

    def add_up(self, blocks: Iterable[Sequence[pa.Array]]) -> np.ndarray:
        """Return each column's sum and count, over `blocks` of the table's columns."""
        sums = _sums(self._head[:0])
        for block in blocks:
            cells = pa.concat_arrays([block[at - self._first] for at in self._columns])
            sums += _sums(self._numbers(cells).reshape(len(self._columns), -1).T)
        return sums

    def may_be_total(self, row: Row, tail: Sequence[Row], n_rows: float) -> bool:
        """Tell whether to add up a long file: the row has a total's name, or its size."""
        head, (values,) = self._head_without([row]), self._values([row])
        if _is_called(row, _TOTAL, _MEAN) or not len(head):
            return True
        seen = np.vstack([head, np.nan_to_num(self._values(tail))])
        large = np.abs(values) > np.maximum(np.abs(seen).max(axis=0), np.abs(seen.sum(axis=0)))
        possible = np.abs(values) / n_rows <= np.abs(seen).max(axis=0)
        return bool(2 * np.sum(large & possible) > np.sum(~np.isnan(values)))

    def are_totals(self, rows: Sequence[Row], whole: np.ndarray) -> list[bool]:
        """Tell for each row whether it sums up the table without `rows`."""
        all_values = self._values(rows)
        total, count = whole - _sums(all_values)
        count = np.maximum(count, 1)
        largest = np.abs(self._head_without(rows)).max(axis=0, initial=0)
        verdicts = []
        for row, values in zip(rows, all_values, strict=True):
            size, off = np.abs(values), np.abs(values - total)
            rounding = np.array(list(map(_last_digit, values.tolist()))) / 2 + 1e-9 * size
            is_sum = (off <= rounding + self._slack(count)) & (10 * off <= size) & (count >= 2)
            is_mean = np.abs(values - total / count) <= rounding + self._slack(count) / count
            half = np.sum(~np.isnan(values)) / 2
            # Zeros, and rough sums of signed columns, often agree by chance.
            convincing = np.any(is_sum & ((size > largest) | (size > 1000 * (off + rounding))))
            if _is_called(row, _TOTAL, _MEAN):
                verdicts.append(convincing or np.sum(is_sum | (is_mean & (count >= 4))) > half)
            else:
                n_sums = np.sum(is_sum & (count >= 4))
                exact = np.any(is_sum & (off <= rounding))  # One near miss is no evidence.
                verdicts.append(convincing and n_sums > half and (exact or n_sums > 1))
        return list(map(bool, verdicts))

    def outweighs_others(self, row: Row, whole: np.ndarray) -> bool:
        """Tell whether a row is called a total, and is about half the others' sum or more."""
        values = self._values([row])
        total, count = whole - _sums(values)
        large = ~np.any(self._head < 0, axis=0) & (values[0] > 0.49 * total) & (count >= 10)
        return _is_called(row, _TOTAL) and 2 * large.sum() > np.count_nonzero(~np.isnan(values))

    def subtotals(self, rows: Sequence[Row]) -> list[Row]:
        """Return the rows that sum up a run of their neighbours, level by level."""
        values = np.nan_to_num(self._values(rows))
        left, found = np.arange(len(rows)), list[int]()
        while True:
            level = []
            for order in (left, left[::-1]):
                runs = self._runs(values[order])
                long = [length for length in runs.values() if length > 1]
                # One row may match by chance, but not one after another through the table.
                covering = 3 * (sum(long) + len(long)) >= 2 * len(order)
                if covering and len(long) >= (1 if found else 2):
                    level = [order[at] for at in runs]
                    break
                level += [order[at] for at in runs if _is_called(rows[order[at]], _TOTAL)]
            if not level:
                return [rows[at] for at in sorted(set(found))]
            found += level
            left = np.setdiff1d(left, level)

    def _runs(self, values: np.ndarray) -> dict[int, int]:
        """Map each row that is the sum of the rows just after it to the number of those rows."""
        running, rows = np.cumsum(values, axis=0), np.arange(len(values))
        wanted, size = running + values, np.abs(values)
        lengths = np.zeros(len(values), int)
        for column in np.flatnonzero(np.all(values >= 0, axis=0))[:5]:
            midway = (running[:-1, column] + running[1:, column]) / 2
            ends = np.searchsorted(midway, wanted[:, column]).clip(rows)
            off = np.abs(running[ends] - wanted)
            close = off <= self._slack((ends - rows + 1)[:, None]) + 1e-9 * size
            # Small whole numbers prove nothing.
            agreeing = np.sum(close & (size >= np.maximum(50 * off, 10 * self._digits)), axis=1)
            fits = (agreeing >= 2) & (2 * agreeing >= np.count_nonzero(values, axis=1))
            lengths = np.where(fits, np.maximum(lengths, ends - rows), lengths)
        runs, free = {}, 0
        for row in np.flatnonzero(lengths).tolist():
            if row >= free:
                runs[row] = int(lengths[row])
                free = row + runs[row] + 1
        return runs


class Body:
    """The body is the lines that hold data, without totals and footnotes.

    The end of a long file is judged only when a pass gets there, unless it may begin with totals.
    """

    def __init__(self, parser: Parser, first: Piece, data: Data, notes: list[str]) -> None:
        self._parser, self._data, self._notes = parser, data, notes
        self._header, self._place = parser.header, parser.place
        self._footer_from = parser.footer_from
        self.lines, self.is_trimmed = parser.lines, False
        self.subtotals: set[int] = set()
        """These of the lines are left out."""
        self._head = [r for r in parser.header.rows if r.line in self.lines and self._fits(r)]
        self._totals = TotalsJudge(parser, self._head, data.markers)
        self._keeps_all = data.totals == "keep" or data.skip_footer == 0 or not self._header.numeric
        if not self._keeps_all:
            self._drop_subtotals(parser.pieces(self.lines) if data.totals else [first])
        top = [] if self._keeps_all else self._head[:1]
        if first.is_last:
            self._trim(first, both_ends=True)
        elif top and self._totals.may_be_total(top[0], [], np.inf):
            self._trim(next(p for p in parser.pieces(self.lines) if p.is_last), both_ends=True)

    def pieces(self, line: int) -> Iterator[Piece]:
        """Yield the body from this line on."""
        for piece in self._parser.pieces(range(line, self.lines.stop)):
            if piece.is_last and not self.is_trimmed:
                self._trim(piece, both_ends=False)
            yield piece.within(self.lines, self.subtotals)

    def _drop_subtotals(self, pieces: Iterable[Piece]) -> None:
        most = None if self._data.totals else max(200, _SEARCHED_CELLS // self._header.width)
        rows, size = list[Row](), 0
        for piece in pieces:
            check_loadable(f"{self._parser.text.name}, to drop its totals,", size)
            size += 20 * len(piece.text)  # About what the text takes as Python's strings.
            rows += (r for r in islice(self._parser.rows(piece), most) if self._fits(r))
        found = self._totals.subtotals(rows) if rows else []
        if not found or (len(found) == 1 and found[0] in (rows[0], *rows[-_BOTTOM_TOTALS:])):
            return  # A lone total at either end is left to `_trim`.
        numbers = ", ".join(str(row.line) for row in found[:6]) + (", …" if found[6:] else "")
        if not self._data.totals:
            raise InputError(
                f"{self._place} {numbers}: totals or subtotals of the rows beside them; set "
                "data.totals to drop to leave out all such rows, or to keep if they are data"
            )
        self.subtotals = {line for row in found for line in range(row.line, row.last_line + 1)}
        self._head = [row for row in self._head if row.line not in self.subtotals]
        self._notes.append(f"{self._place} {numbers}: passed over {len(found):,} rows of totals")

    def _trim(self, end: Piece, *, both_ends: bool) -> None:
        """Cut off totals and footnotes, given the last piece.

        Without `both_ends`, the first rows are in use and must stay, and the table is added up only
        if one of the last rows may be a total.
        """
        tail = [row for row in self._parser.last_rows(end) if row.line not in self.subtotals]
        footnotes = list(takewhile(self._is_footnote, reversed(tail)))[::-1]
        if len(footnotes) == len(tail) or not self._header.numeric or self._data.skip_footer == 0:
            footnotes = []
        records = tail[: len(tail) - len(footnotes)]
        last = list(takewhile(self._fits, reversed(records)))[:_BOTTOM_TOTALS][::-1]
        others = list(filter(self._fits, records[:-_BOTTOM_TOTALS]))
        suspects = (self._totals.may_be_total(row, others, last[-1].line) for row in last)
        top: Sequence[Row] = []
        bottom: Sequence[Row] = []
        if last and not self._keeps_all and (both_ends or any(suspects)):
            lines = range(self.lines.start, last[-1].last_line + 1)
            pieces = (piece.within(lines, self.subtotals) for piece in self._parser.pieces(lines))
            sums = self._totals.add_up(map(self._parser.parse, pieces))
            top, bottom = self._find_totals(_TOP_TOTALS if both_ends else 0, last, sums)
        for row in (*top, *bottom):
            self._notes.append(f"{self._place} {row.line} holds totals and was passed over")
        kept = records[: len(records) - len(bottom)]
        if footnotes and not bottom:
            kept += self._rows_without_numbers(records[-1], footnotes)
        if passed := tail[len(kept) + len(bottom) :]:
            self._notes.append(
                f"{self._place} {passed[0].line} begins footnotes, which were passed over"
            )
        start = self._head[len(top)].line if top else self.lines.start
        stop = bottom[0].line if bottom else start
        self.lines, self.is_trimmed = range(start, kept[-1].last_line + 1 if kept else stop), True

    def _fits(self, row: Row) -> bool:
        return len(row.cells) == self._header.width and any(row.cells)

    def _is_word(self, cell: str) -> bool:
        return not (is_number(cell) or is_missing(cell, self._data.markers))

    def _is_footnote(self, row: Row) -> bool:
        if self._fits(row):
            cells = [row.cells[at] for at in self._header.numeric]
            has_numbers = any(is_number(cell) or resembles_number(cell) for cell in cells)
            return not has_numbers and any(map(self._is_word, row.cells))
        return sum(map(self._is_word, row.cells)) > sum(map(is_number, row.cells))

    def _rows_without_numbers(self, last_record: Row, footnotes: Sequence[Row]) -> list[Row]:
        """Return the seeming footnotes that adjoin the table, as a row may hold only its id."""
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
                        f"{self._footer_from(footnotes[0].line)}"
                    )
            rows.append(row)
        return rows

    def _find_totals(
        self, most_top: int, last_rows: Sequence[Row], sums: np.ndarray
    ) -> tuple[Sequence[Row], Sequence[Row]]:
        """Return the most rows at the top and at the bottom that sum up the rest."""
        followed = None
        most_top = min(most_top, max(0, len(self._head) - 1))
        choices = product(range(most_top + 1), range(len(last_rows) + 1))
        for n_top, n_bottom in sorted(choices, key=sum, reverse=True)[:-1]:
            top, bottom = self._head[:n_top], last_rows[len(last_rows) - n_bottom :]
            if top and bottom and self._head[n_top].line >= bottom[0].line:
                continue
            ends = [*top, *bottom]
            verdicts = self._totals.are_totals(ends, sums)
            # Next to a row of totals, the name of a statistic is enough.
            others = (row for row, total in zip(ends, verdicts, strict=True) if not total)
            if any(verdicts) and all(_is_called(row, _TOTAL, _MEAN, _OTHER) for row in others):
                return top, bottom
            if not top and verdicts[0]:
                followed = bottom[0]
        if followed:
            raise InputError(
                f"{self._place} {followed.line} holds the totals of the rows above, yet more rows "
                f"follow; set data.skip_footer to {self._footer_from(followed.line)} to pass over "
                "them all, or to 0 to keep them"
            )
        if self._totals.outweighs_others(row := last_rows[-1], sums):
            raise InputError(
                f"{self._place} {row.line} is called a total, but is not the sum of the rows "
                f"above; set data.skip_footer to {self._footer_from(row.line)} to pass over it, "
                "or to 0 to keep it"
            )
        return [], []
