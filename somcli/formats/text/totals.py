"""Rows that spreadsheets add to a table: blank ones, and a last one of totals."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.formats import arrow
from somcli.formats.numbers import NumberFormat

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


def ends_in_totals(
    end: Sequence[pa.Array], blocks: Iterable[Sequence[pa.Array]], number_format: NumberFormat
) -> bool:
    """Whether the last row is called a total, and most of its numbers are at least the sum above.

    `end` holds the columns of the last rows. `blocks` hold all rows, and are read only if needed.
    """
    if not len(end[0]):
        return False
    last = (arrow.trimmed(cells[-1:])[0].as_py() for cells in end)
    if not _TOTAL.fullmatch(next(filter(None, last), "")):
        return False
    totals = np.concatenate([number_format.read(cells[-1:], ()) for cells in end])
    numeric = np.flatnonzero(np.isfinite(totals)).tolist()
    n_rows, above = 0, -totals[numeric].astype(np.float64)
    for columns in blocks:
        numbers = (number_format.read(columns[index], ()) for index in numeric)
        above += [values[np.isfinite(values)].sum() for values in numbers]
        n_rows += len(columns[0])
    reached = np.count_nonzero(abs(totals[numeric]) >= 0.999 * abs(above))
    return n_rows >= 3 and bool(2 * reached > len(numeric))
