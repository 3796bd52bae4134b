"""Rows that spreadsheets add to a table: blank ones, and a last one of totals."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.tables import arrow
from somcli.tables.numerals import NumberFormat

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


def is_filled(cells: pa.Array) -> np.ndarray:
    if arrow.is_numeric(cells.type):
        return arrow.to_flags(cells.is_valid())
    return arrow.to_flags(pc.not_equal(arrow.trimmed(cells), arrow.text("")))


def without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    if any(cells.null_count == 0 and cells.type == pa.float64() for cells in columns):
        return columns
    filled = np.zeros(len(columns[0]), dtype=bool)
    for cells in columns:
        filled |= is_filled(cells)
        if filled.all():
            return columns
    keep = arrow.from_numpy(filled)
    return [cells.filter(keep) for cells in columns]


def ends_in_totals(columns: Sequence[pa.Array], start: int, number_format: NumberFormat) -> bool:
    """Whether the last row is called a total, and most of its numbers are at least the sum above.

    "At least", because `columns` hold only the end of the table, from row `start` on.
    """
    if start + len(columns[0]) < 3:
        return False
    last = (arrow.trimmed(cells[-1:])[0].as_py() for cells in columns)
    if not _TOTAL.fullmatch(next(filter(None, last), "")):
        return False
    numbers = (number_format.read(cells, ()) for cells in columns)
    sums = [(v[-1], v[:-1][np.isfinite(v[:-1])].sum()) for v in numbers if np.isfinite(v[-1])]
    reached = sum(abs(total) >= 0.999 * abs(above) for total, above in sums)
    return 2 * reached > len(sums)
