"""Hold rows as lists of strings. That is slow, so it serves only for the ends of a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from somcli.formats.numbers import is_number

TAIL_ROWS = 100
"""This many of the last rows may be totals and footnotes."""


@dataclass(frozen=True, eq=False)
class Row:
    line: int
    """Lines count from 1. A quoted cell may carry the row on to `last_line`."""
    last_line: int
    cells: list[str]
    """The cells have no spaces around them."""

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def is_apart_from(self, above: "Row") -> bool:
        return self.line > above.last_line + 1


def head_rows(width: int) -> int:
    """Return how many rows are enough to find the header."""
    return max(12, min(200, 4000 // max(1, width)))


def usual_width(rows: Sequence[Row]) -> int:
    """Return the number of cells in the rows that hold the most numbers, or else in most rows."""
    counts = Counter(len(row.cells) for row in rows)
    numbers: Counter[int] = Counter()
    for row in rows if len(counts) > 1 else ():
        numbers[len(row.cells)] += sum(map(is_number, row.cells))
    return max(counts, key=lambda width: (numbers[width], counts[width], width))
