"""Transpose a table whose samples are its columns."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.limits import check_columns, check_loadable
from somcli.formats.names import Names, listing
from somcli.formats.numbers import is_missing, is_number
from somcli.formats.source import ROW_NAMES, LoadedColumns, Source, numbered_names
from somcli.formats.structure.number_names import judge_first_row

_LOOKED_AT = 50


class _Transposed(LoadedColumns):
    def row_place(self, start: int) -> Callable[[int], str]:
        return lambda row: f"{self.name}, sample {start + row + 1}"


def _load(source: Source) -> list[pa.Array]:
    indices = range(len(source.names))
    blocks, size = [], 0
    for block in source.blocks(indices):
        blocks.append([arrow.as_text(block.column(index)) for index in indices])
        size += sum(cells.nbytes for cells in blocks[-1])
        check_columns(f"{source.name}, with samples in columns,", block.start + block.n_rows)
        check_loadable(source.name, size)
    return [pa.concat_arrays(parts) for parts in zip(*blocks, strict=True)]


def _is_text(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 10 * sum(map(is_number, present)) < len(present)


def _begins_with_names(source: Source, first: Sequence[Sequence[str]]) -> bool:
    """Tell whether the first column names the variables. `first` holds each column's top."""
    if source.declared.index_column == 0 or _is_text(first[0]):
        return True
    headings = source.headings if source.named else ["-"] * len(first)
    verdict = judge_first_row(
        [[name, *cells] for name, cells in zip(headings, first, strict=False)]
    )
    if verdict == "unsure":
        raise InputError(
            f"{source.name}: the first column could name the variables or be a sample; set data.id "
            f"to {source.names[0]!r} if it names them, or else put a column of names before it"
        )
    return verdict == "names"


def with_samples_in_rows(source: Source, data: Data) -> Source:
    """Load and transpose the source if `data.samples` says so. Its header then gives the ids."""
    if data.samples not in (None, "rows", "columns"):
        raise InputError(f"data.samples must be rows or columns for {source.name}")
    if data.samples != "columns" or not (columns := _load(source)):
        return source
    first = [[cell or "" for cell in arrow.trimmed(c[:_LOOKED_AT]).to_pylist()] for c in columns]
    told = Names(source.name, source.names).find(data.id) == 0
    named = told or _begins_with_names(source, first[:_LOOKED_AT])
    others = range(1 if named else 0, len(columns))
    samples = [index for index in others if not _is_text(first[index])]
    if not samples:
        raise InputError(f"{source.name} has no column of numbers; check data.samples")
    height = len(columns[0])
    cells = pa.concat_arrays([columns[index] for index in samples])
    order = np.arange(len(cells)).reshape(len(samples), height).T.ravel()
    cells = cells.take(arrow.from_numpy(order))
    turned = [cells.slice(row * len(samples), len(samples)) for row in range(height)]
    if named:
        headings = [name or "" for name in arrow.trimmed(columns[0]).to_pylist()]
    else:
        headings = numbered_names(height)
    if source.named:
        headings.insert(0, source.names[0] if told else ROW_NAMES)
        turned.insert(0, arrow.texts(source.names[index] for index in samples))
    table = _Transposed(source.name, headings, turned, named=named)
    table.declared.index_levels = (0,) if source.named else ()
    table.number_format, table.separator = source.number_format, source.separator
    table.notes += source.notes
    if texts := [source.names[index] for index in others if _is_text(first[index])]:
        table.note(f"{source.name}: passed over {listing(texts)}, as text is no sample")
    return table
