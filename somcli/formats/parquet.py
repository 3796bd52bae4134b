"""Parquet files, read a few megabytes at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from somcli.config.data import Data
from somcli.formats.arrow_file import ArrowFile
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_packing
from somcli.formats.source import block_rows

_BUFFER_BYTES = 8 << 20
"""Shared among the columns."""


@contextmanager
def _open(file: DataFile, n_columns: int) -> Iterator[pq.ParquetFile]:
    # By default Arrow reads whole row groups ahead, which may be the whole file.
    buffer = max(1 << 12, min(1 << 20, _BUFFER_BYTES // n_columns))
    with file.explaining(pa.ArrowException, ValueError), pa.OSFile(bytes(file.path)) as stream:
        # In nanoseconds, Spark's timestamps wrap around outside the years 1677 to 2262.
        yield pq.ParquetFile(
            stream, pre_buffer=False, buffer_size=buffer, coerce_int96_timestamp_unit="us"
        )


class ParquetSource(ArrowFile):
    bytes_per_column = 600_000  # A page and a dictionary of each are held at once.

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        with _open(file, 1) as parquet:
            schema, metadata = parquet.schema_arrow, parquet.metadata
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        super().__init__(file, data, schema, [group.num_rows for group in groups])
        unpacked = sum(group.total_byte_size for group in groups)
        check_packing(file.name, file.size, unpacked, self.estimated_rows, len(schema))

    def _batches(self, columns: Sequence[int], first_group: int) -> Iterator[pa.RecordBatch]:
        headings = [self.headings[index] for index in columns]
        with _open(self.file, len(columns)) as parquet:
            for group in range(first_group, parquet.num_row_groups):
                for batch in parquet.iter_batches(
                    block_rows(len(columns)), [group], headings, use_threads=False
                ):
                    batch.validate(full=True)
                    yield batch
