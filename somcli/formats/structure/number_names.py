"""Judge whether a first row of numbers names the columns, as years and wavelengths do."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from somcli.formats import arrow
from somcli.formats.numbers import NumberFormat, is_missing, is_number

_MOST_COLUMNS = 50
_RARE = 0.1
"""A trait sets the first row apart if at most this share of the other rows have it."""


def _values(rows: Sequence[Sequence[str]]) -> np.ndarray:
    """Read cells with either decimal mark, and give NaN for whatever is no number."""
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


def _even_steps(rows: np.ndarray) -> np.ndarray:
    """Tell which rows count 0, 1, …, or go in even steps for too long to do so by chance."""
    steps = np.diff(rows)
    enough = rows.shape[1] >= np.where((rows % 1 == 0).all(axis=1), 3, 4)
    even = np.isclose(steps, steps[:, :1], atol=0).all(axis=1) & _in_order(rows)
    return (enough & even) | (rows == np.arange(rows.shape[1])).all(axis=1)


def _far_outside(first: np.ndarray, others: np.ndarray) -> bool:
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    beyond = np.fmax(low - first, first - high) > high - low
    return len(others) >= 5 and 2 * beyond.sum() > len(first)


def _spelling(cell: str) -> tuple[bool, bool, bool]:
    return not cell, cell[:1].islower(), any(map(str.isdigit, cell))


def _only_first(flags: Sequence[bool] | np.ndarray, share: float = 0) -> bool:
    """Tell whether the first row has a trait that at most this share of the others have."""
    return bool(flags[0] and np.mean(flags[1:]) <= share)


def _weak_signs(rows: Sequence[Sequence[str]], columns: Sequence[int], numbers: np.ndarray) -> int:
    """Count the ways in which the first row's numbers stand out, and could do so by chance."""
    whole = [all(row[at].lstrip("-").isdigit() for at in columns) for row in rows]
    in_order = _in_order(numbers[~np.isnan(numbers).all(axis=1)])
    long_order = len(columns) >= 6 and _only_first(in_order, _RARE)
    rounder = _only_first(whole) or _only_first((numbers % 5 == 0).all(axis=1))
    outside = (whole[0] or in_order[0]) and _far_outside(numbers[0], numbers[1:])
    return sum(map(bool, (long_order, rounder, outside)))


def _is_spelt_unlike_column(rows: Sequence[Sequence[str]], column: int) -> bool:
    return _only_first([_spelling(row[column]) == _spelling(rows[0][column]) for row in rows])


def _word_columns(row: Sequence[str]) -> list[int]:
    """Return the columns in which a row has words. A blank first cell counts as one."""
    return [
        at
        for at, cell in enumerate(row)
        if not is_number(cell) and not (is_missing(cell) and (cell or at))
    ]


def judge_first_row(
    rows: Sequence[Sequence[str]], *, word_over_numbers: bool = False, below_words: bool = False
) -> Literal["names", "data", "unsure"]:
    """Call the first row names if it holds a word, and differs from the others in two ways.

    `word_over_numbers` says that one of its words stands above a numeric column. `below_words`
    says that a row of words above it may well be the header, so that more evidence is needed.
    """
    top, words = _values(rows[:1]), _word_columns(rows[0])
    columns = np.flatnonzero(~np.isnan(top[0])).tolist()
    top = top[:, columns]
    distinct = len(set(top[0])) == len(columns) >= 2  # Names are never repeated.
    if below_words and not (distinct and words and (_years(top) | _even_steps(top))[0]):
        return "data"
    numbers = _values(rows)[:, columns]
    filled = numbers[~np.isnan(numbers).all(axis=1)]
    if not distinct or len(filled) < 2:
        return "unsure" if word_over_numbers else "data"
    years, steps = (_only_first(trait(filled), _RARE) for trait in (_years, _even_steps))
    odd_word = word_over_numbers or any(_is_spelt_unlike_column(rows, at) for at in words)
    signs = years + steps + odd_word + _weak_signs(rows, columns, numbers)
    if below_words:
        return "names" if (years and signs >= 2) or (steps and signs >= 3) else "data"
    if words and signs >= 2:
        return "names"
    # In a small table, one weak sign is too likely by chance to ask about.
    worth_asking = 1 if len(columns) >= (3 if len(rows) > 10 else 8) else 2
    return "unsure" if word_over_numbers or years or steps or signs >= worth_asking else "data"
