"""Rows that hold the sums or the means of other rows."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.text.rows import Row

_TOTAL = (
    r"(grand |sub-?)?tota(ls?|al|le|lt)|sum(me|ma|a)?|som(a|me)?|(ins)?gesamt\w*|razem|celkem"
    r"|toplam|yhteensä|итого|всего|[合小][計计]|[總総总][計计]|합계"
)
_MEAN = r"mean|average|avg|mittel\w*|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|среднее|平均"
_OTHER = r"min(imum)?|max(imum)?|median|sd|sem?|std?[. ]*dev\w*|std|standard \w+|var\w*|count|n"
_MOST_COLUMNS = 20


def _is_called(row: Row, *names: str) -> bool:
    words = (cell for cell in row.cells if cell and not is_number(cell))
    return re.match(rf"\W*({'|'.join(names)})\b", next(words, ""), re.IGNORECASE) is not None


def is_statistic(row: Row) -> bool:
    """Judge by its name only, which is enough next to a row of sums or means."""
    return _is_called(row, _TOTAL, _MEAN, _OTHER)


def _last_digit(value: float) -> float:
    """Return the worth of its last digit: 0.01 for 2.25, and 1 for 300."""
    exponent = Decimal(repr(value)).normalize().as_tuple().exponent
    return 10.0 ** min(0, exponent) if isinstance(exponent, int) else 1.0


def _sums(values: np.ndarray) -> np.ndarray:
    """Return each column's sum, and its count of numbers."""
    return np.stack([np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0)])


class Totals:
    """Judges rows against a table's first rows, and against its sums."""

    def __init__(
        self,
        head: Sequence[Row],
        numeric: Sequence[int],
        number_format: NumberFormat,
        markers: Sequence[str],
    ) -> None:
        self.columns = list(numeric[:: len(numeric) // _MOST_COLUMNS + 1])
        self._format, self._markers = number_format, markers
        self._lines = np.array([row.line for row in head])
        self._head = self._values(head)
        some = self._head[:6].T.tolist()
        self._digits = np.array([min(map(_last_digit, cells), default=1) for cells in some])

    def _numbers(self, cells: pa.Array) -> np.ndarray:
        values = self._format.read(cells, self._markers).astype(np.float64)
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def _values(self, rows: Sequence[Row]) -> np.ndarray:
        cells = arrow.texts(row.cells[at] for row in rows for at in self.columns)
        return self._numbers(cells).reshape(len(rows), len(self.columns))

    def _head_without(self, rows: Sequence[Row]) -> np.ndarray:
        return np.nan_to_num(self._head[~np.isin(self._lines, [row.line for row in rows])])

    def _slack(self, count: np.ndarray) -> np.ndarray:
        """Allow for a sum that was taken before its `count` terms were rounded."""
        return np.minimum(count / 2, np.sqrt(count)) * self._digits

    def add_up(self, blocks: Iterable[Sequence[pa.Array]]) -> np.ndarray:
        """Return the sums and the counts of `blocks`, which hold `columns`."""
        sums = _sums(self._head[:0])
        for block in blocks:
            sums += _sums(self._numbers(pa.concat_arrays(block)).reshape(len(block), -1).T)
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
            telling = np.any(is_sum & ((size > largest) | (size > 1000 * (off + rounding))))
            if _is_called(row, _TOTAL, _MEAN):
                verdicts.append(telling or np.sum(is_sum | (is_mean & (count >= 4))) > half)
            else:
                n_sums = np.sum(is_sum & (count >= 4))
                exact = np.any(is_sum & (off <= rounding))  # One near miss is no evidence.
                verdicts.append(telling and n_sums > half and (exact or n_sums > 1))
        return list(map(bool, verdicts))

    def outweighs_others(self, row: Row, whole: np.ndarray) -> bool:
        """Tell whether it is called a total, and is as large as one with rows left out."""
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
        """Return the rows that are the sum of those that follow, with the number of those."""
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
