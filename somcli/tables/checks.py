"""Checks that need a whole column, and so run while its rows are read."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import Extra
from somcli.formats.names import Names
from somcli.formats.numbers import blank_missing, is_number
from somcli.formats.source import Cells

_NINES = [
    float(f"{sign}{'9' * whole}.{'9' * decimals}")
    for sign in "+-"
    for whole in range(2, 10)
    for decimals in range(4)
    if (sign == "-" or whole > 2) and (whole + decimals <= 7 or not decimals)
]
_FILL_VALUES = (
    32767, 32768, 2147483647, 2147483648, 9.99e8, 9.99e20, 9.999e20, 9.99e33, 9.96921e36,
    9.969209968386869e36, 3.4e38, 3.40282e38, 3.402823e38, 3.4028235e38, 3.4028234663852886e38,
    *(float(f"1e{power}") for power in range(20, 39)),
)  # fmt: skip
MISSING_CODES = np.array(
    [*_NINES, *_FILL_VALUES, *np.negative(_FILL_VALUES), -7777, -8888, -999.25]
)
"""Instruments, surveys and file formats write these numbers for a missing value."""
_ENOUGH_ROWS = 10
_BATCH_ROWS = 64
_CELLS_TO_JUDGE = 30


def _extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's least and greatest value, or NaN if it has none."""
    n_rows, width = values.shape
    whole = n_rows - n_rows % _BATCH_ROWS
    # NumPy is slow to reduce short rows, so many are first laid side by side.
    side_by_side = values[:whole].reshape(-1, _BATCH_ROWS * width)

    def reduce(pick: np.ufunc) -> np.ndarray:
        folded = [pick.reduce(side_by_side).reshape(_BATCH_ROWS, width)] if whole else []
        return pick.reduce(np.concatenate([*folded, values[whole:]]))

    return reduce(np.fmin), reduce(np.fmax)


class _MissingCodes:
    """Refuse a number such as -9999 that lies far from the other values of its column."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._n_rows = 0
        self._dtype = np.dtype(np.float64)
        # Each holds the least and the greatest value of every column.
        self._others, self._codes = np.full((2, 2, len(names)), np.nan)

    def see(self, values: np.ndarray) -> None:
        self._n_rows, self._dtype = self._n_rows + len(values), values.dtype
        codes = MISSING_CODES.astype(values.dtype)
        ranges = np.stack(_extremes(values))
        # A code that lies between other values is not far from them.
        (suspect,) = np.nonzero(np.isin(ranges, codes).any(axis=0))
        if len(suspect):
            cells = values[:, suspect]
            is_code = np.isin(cells, codes)
            ranges[:, suspect] = _extremes(np.where(is_code, np.nan, cells))
            self._codes[:, suspect] = _widened(
                self._codes[:, suspect], _extremes(np.where(is_code, cells, np.nan))
            )
        self._others = _widened(self._others, ranges)

    def finish(self, place: str) -> None:
        (low, high), codes = self._others, self._codes
        distance = np.maximum(low - codes, codes - high)
        far = (distance > 3 * (high - low)) & (distance > np.abs(codes) / 2)
        # In a few rows, a real 999 is easily far from the rest.
        far &= (codes < 0) | (self._n_rows >= _ENOUGH_ROWS)
        doubtful = far | ((codes < 0) & ~(low < 0))
        if not doubtful.any():
            return
        at = int(doubtful.any(axis=0).argmax())
        found = np.append(codes[:, at][doubtful[:, at]], np.unique(codes[doubtful]))
        shown = list(dict.fromkeys(str(c).removesuffix(".0") for c in found.astype(self._dtype)))
        others = "" if np.isnan(low[at]) else f" ({low[at]:g} to {high[at]:g})"
        raise InputError(
            f"{place}, column {self._names[at]!r}: {shown[0]} lies far from any other "
            f"values{others}, as a code for a missing value would; set data.missing to "
            f"[{', '.join(shown)}] if it is one, or to [] if it is real"
        )


def _widened(ranges: np.ndarray, more: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    return np.stack([np.fmin(ranges[0], more[0]), np.fmax(ranges[1], more[1])])


class _LateNumbers:
    """Refuse a column that began with a word or two, such as `pending`, and goes on in numbers."""

    def __init__(self, name: str, markers: Sequence[str]) -> None:
        self.name, self._markers = name, markers
        self._seen: dict[str, None] = {}
        self._spellings: set[str | None] = set()
        self._first_word = ""

    def see(self, block: Cells, column: int) -> None:
        if len(self._seen) >= _CELLS_TO_JUDGE:
            return
        cells = arrow.as_text(block.column(column))
        spellings = cells.unique()
        if self._spellings.issuperset(met := spellings.to_pylist()):
            return
        self._spellings.update(met)
        distinct = blank_missing(spellings, self._markers).drop_null().to_pylist()
        if distinct and not self._seen:
            row = int(arrow.to_flags(blank_missing(cells, self._markers).is_valid()).argmax())
            self._first_word = f"{block.place(row)}, column {self.name!r}: {distinct[0][:60]!r}"
        self._seen |= dict.fromkeys(distinct)
        if len(self._seen) >= _CELLS_TO_JUDGE:
            self.finish()

    def finish(self) -> None:
        seen = list(islice(self._seen, _CELLS_TO_JUDGE))
        if 2 * sum(map(is_number, seen)) > len(seen):
            raise InputError(
                f"{self._first_word} is not a number, though later cells are; correct it, or list "
                "it under data.missing (data.exclude leaves out the whole column)"
            )


class ColumnChecks:
    """Look for missing-value codes in `features` and `numbers`, and for numbers in `few_words`."""

    def __init__(
        self,
        features: Sequence[str] = (),
        numbers: Sequence[Extra] = (),
        few_words: Sequence[str] = (),
        markers: Sequence[str] = (),
    ) -> None:
        self.text_columns = few_words
        self._features = _MissingCodes(features) if features else None
        self._extras = numbers
        self._numbers = _MissingCodes([extra.name for extra in numbers]) if numbers else None
        self._words = [_LateNumbers(name, markers) for name in few_words]

    def see_cells(self, names: Names, block: Cells) -> None:
        for words in self._words:
            if (column := names.find(words.name)) is not None:
                words.see(block, column)

    def see_numbers(self, values: np.ndarray, extras: Mapping[Extra, pa.Array]) -> None:
        if self._features:
            self._features.see(values)
        if self._numbers:
            self._numbers.see(np.column_stack([arrow.to_floats(extras[e]) for e in self._extras]))

    def finish(self, place: str) -> None:
        for words in self._words:
            words.finish()
        for codes in filter(None, (self._features, self._numbers)):
            codes.finish(place)
