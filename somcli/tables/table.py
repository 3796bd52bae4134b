"""What every reader hands to the rest of the program."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from somcli.formats.layout import Layout


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. A chunk may have any length, but is at most some tens of megabytes."""

    values: np.ndarray
    """(rows, features) of the table's dtype: NaN where missing, never infinite. A categorical
    feature holds the index of its level in `Table.levels`."""
    ids: pa.Array | None
    """Strings as typed, without nulls; None if there is no id column."""
    labels: pa.Array | None
    """Strings, the same for 1, 1.0 and "1", and null where a row has no label."""


class Table(Protocol):
    """Opened data whose column roles are settled. Can be pickled, to be read on a worker."""

    files: tuple[Path, ...]
    """Every file that is read, label files too."""
    layout: Layout
    dtype: np.dtype
    """uint8, float32 or float64: the smallest that holds every value exactly."""
    has_labels: bool
    image: tuple[int, int] | None
    n_rows: int | None
    """Known beforehand for arrays and Parquet; None for text."""
    estimated_rows: int
    bytes_per_column: int
    """The memory that reading takes for each feature, beyond a chunk."""
    left_out: dict[str, str]
    """Each unused column, with the reason."""
    notes: list[str]
    """What the reader decided or passed over, for the user. May grow while reading."""
    levels: dict[str, list[str]]
    """Each categorical feature's levels in order of first appearance. Grows while reading."""

    def chunks(self, start: int = 0, stop: int | None = None, threads: int = 1) -> Iterator[Chunk]:
        """Rows `start` to `stop`, counted across all files."""
        ...
