"""Parquet files, read a few megabytes at a time."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from somcli.config.data import Data
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_packing
from somcli.formats.numbers import NumberFormat
from somcli.formats.source import Cells, Source, block_rows, column_dtype

_BUFFER_BYTES = 8 << 20
"""Shared among the columns."""


class ParquetSource(Source):
    bytes_per_column = 600_000  # A page and a dictionary of each are held at once.

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self.file = file
        with self._open(1) as parquet:
            schema, metadata = parquet.schema_arrow, parquet.metadata
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
            index_names = (schema.pandas_metadata or {}).get("index_columns", [])
        self._group_rows = [group.num_rows for group in groups]
        self._types = schema.types
        super().__init__(file.name, schema.names, sum(self._group_rows))
        unpacked = sum(group.total_byte_size for group in groups)
        check_packing(file.name, file.size, unpacked, self.estimated_rows, len(self.names))
        self.number_format = NumberFormat.given(data.decimal)
        self.index_levels = tuple(schema.names.index(n) for n in index_names if n in schema.names)
        if self.index_levels:
            self.index_column = self.index_levels[0]

    @contextmanager
    def _open(self, n_columns: int) -> Iterator[pq.ParquetFile]:
        # By default Arrow reads whole row groups ahead, which may be the whole file.
        buffer = max(1 << 12, min(1 << 20, _BUFFER_BYTES // n_columns))
        with self.file.explaining(), pa.OSFile(bytes(self.file.path)) as stream:
            try:
                yield pq.ParquetFile(stream, pre_buffer=False, buffer_size=buffer)
            except (pa.ArrowException, ValueError) as error:
                raise self.file.damaged(error) from error

    def dtype(self, column: int) -> np.dtype:
        return column_dtype(self._types[column])

    def blocks(
        self,
        columns: Sequence[int],
        start: int = 0,
        numeric: Collection[int] = (),
        threads: int = 1,
    ) -> Iterator[Cells]:
        headings = {index: self.headings[index] for index in columns}
        row = 0
        with self._open(len(headings)) as parquet:
            for group, n_rows in enumerate(self._group_rows):
                if row + n_rows <= start:
                    row += n_rows
                    continue
                for batch in parquet.iter_batches(
                    block_rows(len(headings)), [group], list(headings.values()), use_threads=False
                ):
                    if row + len(batch) > start:
                        batch.validate(full=True)  # Arrow trusts that strings are UTF-8.
                        cells = {index: batch.column(name) for index, name in headings.items()}
                        yield Cells(row, len(batch), cells, self.row_place(row))
                    row += len(batch)
