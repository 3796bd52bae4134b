"""Whether a first row of numbers names the columns, as years, minutes and wavelengths do."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from somcli.formats import arrow
from somcli.formats.numbers import NumberFormat, is_missing, is_number

_MOST_COLUMNS = 50


def _values(rows: Sequence[Sequence[str]]) -> np.ndarray:
    """With either decimal mark, and NaN for whatever is no number."""
    cells = arrow.texts(cell for row in rows for cell in row[:_MOST_COLUMNS])
    values = NumberFormat.given(".").read(cells, ())
    if arrow.holds_any(cells, ","):
        values = np.where(np.isinf(values), NumberFormat.given(",").read(cells, ()), values)
    return np.where(np.abs(values) < 1e100, values, np.nan).reshape(len(rows), -1)


def _in_order(rows: np.ndarray) -> np.ndarray:
    steps = np.diff(rows)
    return np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))


def _years(rows: np.ndarray) -> np.ndarray:
    return ((rows >= 1800) & (rows <= 2200) & (rows % 1 == 0)).all(axis=1)


def _positions(rows: np.ndarray) -> np.ndarray:
    return (rows == np.arange(rows.shape[1])).all(axis=1)


def _even_steps(rows: np.ndarray) -> np.ndarray:
    steps = np.diff(rows)
    enough = rows.shape[1] >= np.where((rows % 1 == 0).all(axis=1), 3, 4)
    return enough & np.isclose(steps, steps[:, :1], atol=0).all(axis=1) & _in_order(rows)


_AXES = (_years, _positions, _even_steps)


def _far_outside(first: np.ndarray, others: np.ndarray) -> bool:
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    beyond = np.fmax(low - first, first - high) > high - low
    return len(others) >= 5 and 2 * beyond.sum() > len(first)


def _spelling(cell: str) -> tuple[bool, bool, bool]:
    return not cell, cell[:1].islower(), any(map(str.isdigit, cell))


def _only_first(flags: Sequence[bool] | np.ndarray, share: float = 0) -> bool:
    return bool(flags[0] and np.mean(flags[1:]) <= share)


def judge_first_row(
    rows: Sequence[Sequence[str]], *, word_over_numbers: bool = False, below_words: bool = False
) -> Literal["names", "data", "unsure"]:
    """Names differ from all the rows below in two ways, and stand beside a word or a blank.

    `below_words`, which may well be the header, more is asked of them.
    """
    first = rows[0]
    top = _values([first])
    columns = np.flatnonzero(~np.isnan(top[0])).tolist()
    top = top[:, columns]
    words = [
        at
        for at, cell in enumerate(first)
        if not is_number(cell) and not (is_missing(cell) and (cell or at))
    ]
    distinct = len(set(top[0])) == len(columns) >= 2  # Names are never repeated.
    if below_words and not (distinct and words and any(trait(top)[0] for trait in _AXES)):
        return "data"
    numbers = _values(rows)[:, columns]
    present = ~np.isnan(numbers).all(axis=1)
    if not distinct or present.sum() < 2:
        return "unsure" if word_over_numbers else "data"
    whole = [all(row[at].lstrip("-").isdigit() for at in columns) for row in rows]

    def is_rare(trait: Callable[[np.ndarray], np.ndarray]) -> bool:
        return _only_first(trait(numbers[present]), share=0.1)

    strong = [word_over_numbers, is_rare(_years), is_rare(_positions) or is_rare(_even_steps)]
    weak = [
        is_rare(_in_order) and len(columns) >= 6,
        _only_first(whole) or _only_first((numbers % 5 == 0).all(axis=1)),
        (whole[0] or _in_order(top)[0]) and _far_outside(numbers[0], numbers[1:]),
        not word_over_numbers
        and any(
            _only_first([_spelling(row[at]) == _spelling(first[at]) for row in rows])
            for at in words
        ),
    ]
    signs = sum(strong) + sum(weak)
    if below_words:
        clear = (signs >= 2 and is_rare(_years)) or (signs >= 3 and any(strong[1:]))
        return "names" if clear else "data"
    if words and signs >= 2:
        return "names"
    telling = len(columns) >= (3 if len(rows) > 10 else 8)
    return "unsure" if any(strong) or signs >= (1 if telling else 2) else "data"
