"""Data frames and sequences from the Python API, as sources."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.source import ROW_NAMES, LoadedColumns, Source, numbered_names


def _column(values: Any) -> pa.Array:
    import pandas as pd

    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Mixed types, as in [1.5, "n/a"].
        return arrow.texts(None if pd.isna(value) is True else str(value) for value in values)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _counts_from_zero(index: Any) -> bool:
    unnamed = index.name is None and index.dtype.kind in "iu"
    return unnamed and np.array_equal(index, np.arange(len(index)))


def frame_source(frame: Any) -> Source:
    named = not _counts_from_zero(frame.columns)
    headings = list(map(str, frame.columns)) if named else numbered_names(frame.shape[1])
    columns = [_column(series) for _, series in frame.items()]
    has_ids = not _counts_from_zero(frame.index)
    if has_ids:
        name = frame.index.name
        headings.insert(0, ROW_NAMES if name is None or str(name) in headings else str(name))
        columns.insert(0, _column(frame.index.to_flat_index()))
    source = LoadedColumns("the data frame", headings, columns, named=named)
    source.index_column = 0 if has_ids else source.index_column
    return source


def labels_source(labels: Sequence[Any]) -> Source:
    plain = isinstance(labels, np.ndarray) and labels.dtype.kind != "O"
    column = arrow.from_numpy(np.ravel(labels)) if plain else _column(labels)
    return LoadedColumns("labels", ["label"], [column])
