"""Refuse numbers such as -9999, which probably stand for a missing value."""

from collections.abc import Iterator

import numpy as np

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.tables.labels import MISSING_CODES
from somcli.tables.table import Chunk, Table

_ENOUGH_ROWS = 10
_BATCH_ROWS = 64


def extremes(values: np.ndarray) -> np.ndarray:
    """Return each column's least and greatest value, or NaN if it has none."""
    # NumPy is slow to reduce short rows, so many are first laid side by side.
    batch, width = 1 if values.flags.f_contiguous else _BATCH_ROWS, values.shape[1]
    whole = len(values) - len(values) % batch
    side_by_side = values[:whole].reshape(-1, batch * width)

    def reduce(pick: np.ufunc) -> np.ndarray:
        folded = pick.reduce(side_by_side, initial=np.nan).reshape(batch, width)
        return pick.reduce(np.concatenate([folded, values[whole:]]))

    return np.stack([reduce(np.fmin), reduce(np.fmax)])


def _widen(ranges: np.ndarray, found: list[set[float]], values: np.ndarray) -> None:
    """Add each column's codes to its set in `found`, and widen its range by its other values."""
    own, codes = extremes(values), MISSING_CODES.astype(values.dtype)
    # A code that lies between other values is not far from them.
    for column in np.flatnonzero((own[..., None] == codes).any(axis=(0, 2))):
        cells = values[:, [column]]
        is_code = np.isin(cells, codes)
        found[column].update(np.unique(cells[is_code]))
        own[:, [column]] = extremes(np.where(is_code, np.nan, cells))
    ranges[:] = np.fmin(ranges[0], own[0]), np.fmax(ranges[1], own[1])


def _is_far(code: float, low: float, high: float, n_rows: int) -> bool:
    far = max(low - code, code - high) > max(3 * (high - low), abs(code) / 2)
    # In a few rows, a real 999 is easily far from the rest.
    return (far or not low < 0) if code < 0 else (far and n_rows >= _ENOUGH_ROWS)


def missing_codes_refused(table: Table, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Pass the chunks on, and then refuse a code that lies far from the rest of its column."""
    extras = [extra for extra in table.extras if extra.kind == "number" and extra.role != "time"]
    names, width = [*table.layout.features, *(e.name for e in extras)], len(table.layout.features)
    n_rows, ranges = 0, np.full((2, len(names)), np.nan)
    found: list[set[float]] = [set() for _ in names]
    for chunk in chunks:
        n_rows += len(chunk)
        if chunk.values.dtype.kind == "f":
            _widen(ranges[:, :width], found, chunk.values)
        if extras:
            numbers = np.column_stack([arrow.to_floats(chunk.extras[extra]) for extra in extras])
            _widen(ranges[:, width:], found[width:], numbers)
        yield chunk
    far = [
        (name, str(code).removesuffix(".0"), low, high)
        for name, codes, low, high in zip(names, found, *ranges, strict=True)
        for code in sorted(codes)
        if _is_far(code, low, high, n_rows)
    ]
    for name, code, low, high in far:
        others = "" if np.isnan(low) else f" ({low:g} to {high:g})"
        listed = ", ".join(dict.fromkeys(each[1] for each in far))
        raise InputError(
            f"{table.name}, column {name!r}: {code} lies far from any other values{others}, as a "
            f"code for a missing value would; set data.missing to [{listed}] if it is one, or to "
            "[] if it is real"
        )
