"""Read the data frames, Arrow tables and sequences that are given to the Python API."""

from typing import Any

import numpy as np
import pyarrow as pa

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.arrow_files import pandas_index
from somcli.formats.names import numbered_names
from somcli.formats.source import ROW_NAMES, Declared, LoadedColumns, Source


def is_pandas(value: Any) -> bool:
    """Tell whether a value is a pandas data frame or series."""
    return hasattr(value, "iloc")


def is_frame(rows: Any) -> bool:
    """Tell whether rows are a pandas data frame, or a table with Arrow's stream interface."""
    if is_pandas(rows):
        return rows.ndim == 2
    return hasattr(rows, "__arrow_c_stream__") and not hasattr(rows, "dtype")


def _plain(column: pa.Array | pa.ChunkedArray, field: pa.Field | None = None) -> pa.Array:
    """Return a column in one piece, with text in a type that all of Arrow's functions take."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if column.type == pa.large_list(pa.string_view()):
        return column.cast(pa.large_list(pa.large_string()))
    if pa.types.is_dictionary(column.type):
        indices = column.indices.cast(pa.int32())
        return pa.DictionaryArray.from_arrays(indices, _plain(column.dictionary))
    return arrow.with_dates(field or pa.field("", column.type), column)


def _column(values: Any) -> pa.Array:
    if hasattr(values, "__arrow_c_stream__") and not is_pandas(values):
        return _plain(pa.chunked_array(values))
    import pandas as pd

    try:
        return _plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):  # Mixed types, as in [1.5, "n/a"].
        return arrow.texts(None if pd.isna(value) is True else str(value) for value in values)


def _counts_from_zero(index: Any) -> bool:
    unnamed = index.name is None and index.dtype.kind in "iu"
    return unnamed and np.array_equal(index, np.arange(len(index)))


def _pandas_source(frame: Any) -> Source:
    named = not _counts_from_zero(frame.columns)
    headings = list(map(str, frame.columns)) if named else numbered_names(frame.shape[1])
    columns = [_column(series) for _, series in frame.items()]
    levels = [] if _counts_from_zero(frame.index) else list(range(frame.index.nlevels))
    for level in levels:
        name = frame.index.names[level]
        unnamed = f"(row names {level + 1})" if level else ROW_NAMES
        headings.insert(level, unnamed if name is None or str(name) in headings else str(name))
        columns.insert(level, _column(frame.index.get_level_values(level)))
    return LoadedColumns("the data frame", headings, columns, Declared(tuple(levels), named=named))


def frame_source(frame: Any) -> Source:
    if is_pandas(frame):
        return _pandas_source(frame)
    try:
        table = pa.RecordBatchReader.from_stream(frame).read_all()
    except pa.ArrowException as error:
        raise InputError(f"the rows are not a table ({error}); give one with columns") from error
    index, ranges = pandas_index(table.schema, len(table))
    names = [*table.column_names, *ranges]
    columns = [*map(_plain, table.columns, table.schema), *map(pa.array, ranges.values())]
    return LoadedColumns("the table", names, columns, Declared(tuple(map(names.index, index))))


def _aligned(labels: Any, frame: Any) -> Any:
    """Order a series by the frame's index, or by the column that its own index is named after."""
    if labels.index.equals(frame.index):
        return labels
    keys = frame[labels.index.name] if labels.index.name in frame.columns else frame.index
    if labels.index.is_unique and keys.isin(labels.index).all():
        return labels.reindex(keys)
    if _counts_from_zero(labels.index):
        return labels
    raise InputError(
        "the labels' index does not match the data frame's; give both the same index, or pass "
        "labels.to_numpy() to pair them by position"
    )


def labels_source(labels: Any, rows: Any) -> Source:
    if is_pandas(labels) and is_pandas(rows) and is_frame(rows):
        labels = _aligned(labels, rows)
    if is_pandas(labels) and is_frame(labels):
        return _pandas_source(labels.reset_index(drop=True))
    plain = isinstance(labels, np.ndarray) and labels.dtype.kind != "O"
    column = arrow.from_numpy(np.ravel(labels)) if plain else _column(labels)
    return LoadedColumns("labels", ["label"], [column], Declared())
