"""Rows that hold the sums or the means of the other rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.text.rows import Row

_TOTAL = (
    r"(grand |sub)?tota(ls?|al|le|lt)|sum(me|ma|a)?|som(a|me)?|(ins)?gesamt\w*|razem|celkem|toplam"
    r"|yhteensä|итого|всего|合[計计]|[總総总][計计]|합계"
)
_MEAN = r"mean|average|avg|mittel\w*|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|среднее|平均"
_OTHER = r"min(imum)?|max(imum)?|median|sd|sem?|std?[. ]*dev\w*|std|standard \w+|var\w*|count|n"
_MOST_COLUMNS = 50
_LONG_ODDS = 1e4


def _is_called(row: Row, *names: str) -> bool:
    words = (cell for cell in row.cells if cell and not is_number(cell))
    return re.match(rf"\W*({'|'.join(names)})\b", next(words, ""), re.IGNORECASE) is not None


def _kind(cell: str) -> str:
    return "number" if is_number(cell) else "word" if cell else "blank"


def _last_digit(value: float) -> float:
    """The worth of its last digit: 0.01 for 2.25, and 1 for 300."""
    exponent = Decimal(repr(value)).normalize().as_tuple().exponent
    return 10.0 ** min(0, exponent) if isinstance(exponent, int) else 1.0


@dataclass(frozen=True)
class Sums:
    """By column, of the cells that hold a number."""

    total: np.ndarray
    count: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Sums":
        return cls(np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0))

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        return Sums(self.total + sign * other.total, self.count + sign * other.count)


class Totals:
    """Judges rows against a sample of a table's first rows, and against its sums."""

    def __init__(
        self,
        head: Sequence[Row],
        numeric: Sequence[int],
        first_column: int,
        number_format: NumberFormat,
        markers: Sequence[str],
    ) -> None:
        self.columns = list(numeric[:: len(numeric) // _MOST_COLUMNS + 1])
        self._first_column, self._format, self._markers = first_column, number_format, markers
        self._lines = np.array([row.line for row in head])
        self._kinds = np.array([_kind(row.cells[first_column]) for row in head])
        self._sample = self.values(head)

    def _numbers(self, cells: pa.Array) -> np.ndarray:
        values = self._format.read(cells, self._markers).astype(np.float64)
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def values(self, rows: Sequence[Row]) -> np.ndarray:
        cells = arrow.texts(row.cells[at] for row in rows for at in self.columns)
        return self._numbers(cells).reshape(len(rows), len(self.columns))

    def add_up(self, blocks: Iterable[Sequence[pa.Array]]) -> Sums:
        """`blocks` hold `columns`."""
        sums = Sums.of(self._sample[:0])
        for block in blocks:
            values = self._numbers(pa.concat_arrays(block)).reshape(len(block), -1)
            sums = sums.plus(Sums.of(values.T))
        return sums

    def _others(self, rows: Sequence[Row]) -> np.ndarray:
        return ~np.isin(self._lines, [row.line for row in rows])

    def _is_marked(self, row: Row, others: np.ndarray) -> bool:
        """Called a total, or unlike all others in its first cell, as by having none."""
        unlike = _kind(row.cells[self._first_column]) not in self._kinds[others]
        return unlike or _is_called(row, _TOTAL, _MEAN)

    def stands_out(self, row: Row) -> bool:
        """Whether it is worth adding up a long file for this row."""
        others = self._others([row])
        sample, (values,) = self._sample[others], self.values([row])
        deviations = np.nan_to_num(sample - _means(Sums.of(sample)))
        spread = np.sqrt(np.sum(deviations**2, axis=0) / max(1, len(sample)))
        distance = np.abs(values - _means(Sums.of(sample)))
        far, near = distance > 10 * spread, distance < 0.15 * spread
        telling = np.count_nonzero(~np.isnan(values) & (spread > 0))
        odd = np.count_nonzero((far | near) & (spread > 0))
        return self._is_marked(row, others) or 4 * odd > 3 * telling

    def are_totals(self, rows: Sequence[Row], values: np.ndarray, whole: Sums) -> list[bool]:
        """For each of `rows`, whether it holds the sums or means of the table without them."""
        others, sums = self._others(rows), whole.plus(Sums.of(values), -1)
        pairs = zip(rows, values, strict=True)
        return [self._adds_up(row, numbers, others, sums) for row, numbers in pairs]

    def _adds_up(self, row: Row, values: np.ndarray, others: np.ndarray, sums: Sums) -> bool:
        sample, count = self._sample[others], np.maximum(sums.count, 1)
        digit = self._digits(row, values)
        # The sum may have been taken before the other cells were rounded.
        finest = [min(map(_last_digit, column), default=1) for column in sample[:5].T.tolist()]
        slack = np.minimum(count / 2, np.sqrt(count)) * finest
        allowed = digit / 2 + 1e-9 * np.abs(values)
        off_sum, off_mean = np.abs(values - sums.total), np.abs(values - _means(sums))
        is_sum = (off_sum <= allowed + slack) & (count >= 2)
        matches = is_sum | ((off_mean <= allowed + slack / count) & (count >= 4))
        # A zero, or a value that many rows hold, proves nothing.
        telling = (values != 0) & (4 * np.sum(sample == values, axis=0) <= len(sample))
        if not (matches & telling).any():
            return False
        marked, n_numbers = self._is_marked(row, others), np.count_nonzero(~np.isnan(values))
        if marked and matches.sum() == n_numbers:
            return True
        if len(sample) < 4 or not (marked or 2 * matches.sum() >= n_numbers):
            return False
        precision = np.maximum(digit, 2 * np.where(is_sum, off_sum, off_mean))
        centre, used = _means(Sums.of(sample)), matches & telling
        spread = np.nan_to_num(sample - centre) / np.sqrt(len(sample))
        return _odds((np.vstack([spread, values - centre]) / precision)[:, used]) > _LONG_ODDS

    def _digits(self, row: Row, values: np.ndarray) -> np.ndarray:
        """The worth of each number's last digit, be it a zero."""
        shown = (
            re.search(rf"[{self._format.decimal}](\d+)$", row.cells[at]) for at in self.columns
        )
        written = [10.0 ** -min(30, len(decimals[1])) if decimals else 1.0 for decimals in shown]
        digits = np.minimum(written, list(map(_last_digit, values.tolist())))
        return np.maximum(digits, 1e-12 * np.abs(np.nan_to_num(values)) + 1e-30)

    def outweighs_others(self, row: Row, whole: Sums) -> bool:
        """Called a total, and as large as one would be with subtotals or with rows left out."""
        values = self.values([row])
        sums = whole.plus(Sums.of(values), -1)
        positive = ~np.any(self._sample < 0, axis=0)
        large = positive & (values[0] > 0.49 * sums.total) & (sums.count >= 10)
        return _is_called(row, _TOTAL) and 2 * large.sum() > np.count_nonzero(~np.isnan(values))


def is_statistic(row: Row) -> bool:
    """By its name only, which is enough next to a row of sums or means."""
    return _is_called(row, _TOTAL, _MEAN, _OTHER)


def _means(sums: Sums) -> np.ndarray:
    return sums.total / np.maximum(sums.count, 1)


def _odds(deviations: np.ndarray) -> float:
    """Against an ordinary row's coming so close by chance.

    That is the volume of the rows' normal distribution, in units of the precision of the match.
    Columns that move together count once. Five are enough, and with more, a wide row of rough
    values could pass.
    """
    widest = deviations[:, np.argsort(-np.sum(deviations**2, axis=0))[:5]]
    spreads = np.linalg.svd(widest, compute_uv=False)
    return float(np.prod(np.sqrt(1 + 2 * np.pi * np.minimum(spreads, _LONG_ODDS) ** 2)))
