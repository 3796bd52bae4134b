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

    @property
    def means(self) -> np.ndarray:
        return self.total / np.maximum(self.count, 1)

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        return Sums(self.total + sign * other.total, self.count + sign * other.count)


@dataclass(frozen=True)
class Candidate:
    row: Row
    values: np.ndarray
    digits: np.ndarray
    """The worth of each number's last digit, be it a zero."""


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
        some = self._sample[:6].T.tolist()
        self._finest_digits = np.array([min(map(_last_digit, cells), default=1) for cells in some])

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

    def _others(self, lines: Sequence[int]) -> np.ndarray:
        return np.all(self._lines[:, None] != lines, axis=1)

    def _is_marked(self, row: Row, others: np.ndarray) -> bool:
        """Called a total, or unlike all others in its first cell, as by having none."""
        unlike = _kind(row.cells[self._first_column]) not in self._kinds[others]
        return unlike or _is_called(row, _TOTAL, _MEAN)

    def stands_out(self, row: Row) -> bool:
        """Whether it is worth adding up a long file for this row."""
        others = self._others([row.line])
        sample, (values,) = self._sample[others], self.values([row])
        centre = Sums.of(sample).means
        spread, distance = np.sqrt(Sums.of((sample - centre) ** 2).means), np.abs(values - centre)
        far, near = distance > 10 * spread, distance < 0.15 * spread
        telling = np.count_nonzero(~np.isnan(values) & (spread > 0))
        odd = np.count_nonzero((far | near) & (spread > 0))
        return self._is_marked(row, others) or bool(4 * odd > 3 * telling)

    def candidates(self, rows: Sequence[Row]) -> list[Candidate]:
        pairs = zip(rows, self.values(rows), strict=True)
        return [Candidate(row, values, self._digits(row, values)) for row, values in pairs]

    def _digits(self, row: Row, values: np.ndarray) -> np.ndarray:
        decimals = re.compile(rf"[{self._format.decimal}](\d{{1,30}})$")
        shown = (decimals.search(row.cells[at]) for at in self.columns)
        written = [10.0 ** -len(match[1]) if match else 1.0 for match in shown]
        digits = np.minimum(written, list(map(_last_digit, values.tolist())))
        return np.maximum(digits, 1e-12 * np.abs(np.nan_to_num(values)) + 1e-30)

    def are_totals(self, rows: Sequence[Candidate], whole: Sums) -> list[bool]:
        """For each of `rows`, whether it holds the sums or means of the table without them."""
        values, digits = np.array([r.values for r in rows]), np.array([r.digits for r in rows])
        sums = whole.plus(Sums.of(values), -1)
        count = np.maximum(sums.count, 1)
        off_sum, off_mean = np.abs(values - sums.total), np.abs(values - sums.means)
        rounding = digits / 2 + 1e-9 * np.abs(values)
        # The sum may have been taken before the other cells were rounded.
        slack = np.minimum(count / 2, np.sqrt(count)) * self._finest_digits
        is_sum = (off_sum <= rounding + slack) & (count >= 2)
        matches = is_sum | ((off_mean <= rounding + slack / count) & (count >= 4))
        # An ordinary row often comes near in one column, so that takes an exact sum, or a name.
        unnamed = np.array([not _is_called(candidate.row, _TOTAL, _MEAN) for candidate in rows])
        lone = unnamed & (matches.sum(axis=1) == 1)
        matches[lone] &= (off_sum <= rounding)[lone]
        precision = np.maximum(digits, 2 * np.where(is_sum, off_sum, off_mean))
        lines = [candidate.row.line for candidate in rows]
        return [
            bool(matching.any()) and self._is_no_accident(candidate, matching, close, lines)
            for candidate, matching, close in zip(rows, matches, precision, strict=True)
        ]

    def _is_no_accident(
        self, candidate: Candidate, matches: np.ndarray, precision: np.ndarray, aside: list[int]
    ) -> bool:
        values, others = candidate.values, self._others(aside)
        marked, n_numbers = self._is_marked(candidate.row, others), np.sum(~np.isnan(values))
        if not marked and 2 * matches.sum() <= n_numbers:
            return False
        sample = self._sample[others]
        # A zero, or a value that many rows hold, proves nothing.
        telling = matches & (values != 0) & (4 * np.sum(sample == values, axis=0) <= len(sample))
        if marked and matches.sum() == n_numbers:
            return bool(telling.any())
        if len(sample) < 4:
            return False
        centre = Sums.of(sample).means
        spread = np.nan_to_num(sample - centre) / np.sqrt(len(sample))
        deviations = np.vstack([spread, values - centre]) / precision
        return _odds(deviations[:, telling]) > _LONG_ODDS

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


def _odds(deviations: np.ndarray) -> float:
    """Against an ordinary row's coming so close by chance. The last row is the one in question.

    That is the volume of the rows' normal distribution, in units of the precision of the match,
    so columns that move together count once. Five are enough; with more, a wide row of rough
    values could pass. The odds are longer where few rows lie, as out at a sum.
    """
    widest = deviations[:, np.argsort(-np.sum(deviations**2, axis=0))[:5]]
    spreads = np.minimum(np.linalg.svd(widest, compute_uv=False), _LONG_ODDS)
    remoteness = np.linalg.norm(widest[-1]) / (1 + np.linalg.norm(widest[:-1]))
    return float(np.prod(np.sqrt(1 + 2 * np.pi * spreads**2)) * max(1, remoteness))
