"""Writing the input table again, with the gaps in its features filled."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.formats import arrow
from somcli.formats.source import ROW_NAMES, Cells
from somcli.formats.write import is_parquet, table_writer
from somcli.tables.dispenser import Dispenser
from somcli.tables.parts import Part
from somcli.tables.table import Table


def _all_columns(parts: Sequence[Part]) -> list[str]:
    """The first file's names, then those that only later files have."""
    first = parts[0].names
    later = (name for part in parts[1:] for name in part.names.names if first.find(name) is None)
    return list(dict.fromkeys([*first.names, *later]))


def _filled(
    table: Table, part: Part, block: Cells, fills: np.ndarray, typed: bool
) -> dict[int, pa.Array]:
    """The feature columns by index. With `typed`, numbers are numbers and not text."""
    converter = next(c for c in table.converters if c.part is part)
    values, _ = converter.values(block, table.dtype, table.levels)
    gaps = np.isnan(values) & ~np.isnan(fills)
    columns = {}
    for position, (name, index) in enumerate(
        zip(table.layout.features, part.features, strict=True)
    ):
        gap, cells = gaps[:, position], block.column(index)
        fill = np.where(gap, fills[:, position], np.nan)
        if name in table.levels:
            codes = pc.cast(arrow.from_numpy(fill), pa.int32())
            texts = arrow.texts(table.levels[name]).take(codes)
        elif typed:
            dtype = np.result_type(table.dtype, np.float32)
            columns[index] = arrow.from_numpy(
                np.where(gap, fill, values[:, position]).astype(dtype)
            )
            continue
        else:
            texts = arrow.as_text(arrow.from_numpy(fill))
            texts = pc.replace_substring(texts, ".", part.source.number_format.decimal)
        columns[index] = pc.if_else(arrow.from_numpy(gap), texts, arrow.as_text(cells))
    return columns


def write_imputed(
    table: Table, fills: Iterator[np.ndarray], target: Path | BinaryIO, verbatim: bool = False
) -> None:
    """`fills` yields consecutive blocks like `Chunk.values`, NaN where there is no fill."""
    names = _all_columns(table.parts)
    dispenser = Dispenser(iter(fills), np.concatenate)
    # Files may disagree on a column's type, and text holds them all.
    as_found = len(table.parts) == 1
    with table_writer(
        target, verbatim=verbatim, separator=table.parts[0].source.separator
    ) as writer:
        for part in table.parts:
            indices = [part.names.find(name) for name in names]
            for block in part.source.blocks(range(len(part.source.names))):
                features = _filled(
                    table, part, block, dispenser.take(block.n_rows), is_parquet(target)
                )
                columns = {}
                for name, index in zip(names, indices, strict=True):
                    if index is None:
                        cells = pa.nulls(block.n_rows, pa.string())
                    elif index in features:
                        cells = features[index]
                    else:
                        cells = block.column(index)
                        cells = cells if as_found else arrow.as_text(cells)
                    columns["" if name == ROW_NAMES else name] = cells
                writer.write(columns)
