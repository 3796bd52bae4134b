"""Read Parquet and Feather files, which hold typed columns in groups of rows."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_loadable, check_packing
from somcli.formats.numbers import NumberFormat
from somcli.formats.source import ROW_NAMES, Cells, Declared, Source, block_rows, column_dtype

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_BUFFER_BYTES = 8 << 20
"""All the columns of a Parquet file share a read buffer of this size."""


def _partitions(path: Path) -> dict[str, str | None]:
    """Return the columns that a file's parent folders stand for, as in year=2020/month=1/."""
    found: dict[str, str | None] = {}
    for folder in path.parents:
        if not (pair := re.fullmatch("([^=]+)=(.*)", folder.name)):
            break
        value = None if pair[2] == _NULL_PARTITION else unquote(pair[2])
        found = {unquote(pair[1]): value} | found
    return found


def pandas_index(schema: pa.Schema, n_rows: int) -> tuple[list[str], dict[str, range]]:
    """Return the names of the index, and an index such as 1990, 1991, … that is only a range."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    for level in levels:
        if isinstance(level, dict) and level.get("kind") == "range":
            name, rows = level["name"], range(level["start"], level["stop"], level["step"])
            if len(rows) == n_rows and (name is not None or rows != range(n_rows)):
                name = ROW_NAMES if name is None or str(name) in schema.names else str(name)
                return [name], {name: rows}
    return [name for name in levels if name in schema.names], {}


class ArrowFile(Source):
    """The stored columns are followed by the folder's partitions, and by an index's range."""

    def __init__(
        self, file: DataFile, data: Data, schema: pa.Schema, group_rows: Sequence[int]
    ) -> None:
        self.file, self._schema = file, schema
        self._group_starts = [0, *accumulate(group_rows)]
        partitions = {k: v for k, v in _partitions(file.path).items() if k not in schema.names}
        with file.explaining(ValueError, KeyError, TypeError):
            index, ranges = pandas_index(schema, sum(group_rows))
        added = partitions | ranges
        names = [*schema.names, *added]
        folders = dict.fromkeys(map(names.index, partitions), "a partition of the folder")
        declared = Declared(tuple(map(names.index, index)), not_features=folders)
        super().__init__(file.name, names, sum(group_rows), declared)
        self._added = dict(enumerate(added.values(), len(schema)))
        self.number_format = NumberFormat.given(data.decimal)
        self.dtypes[: len(schema)] = map(column_dtype, schema.types)

    def _batches(self, columns: Sequence[int], first_group: int) -> Iterator[pa.RecordBatch]:
        """Yield these columns in blocks, from one group of rows to the end of the file."""
        raise NotImplementedError

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        stored = [at for at in dict.fromkeys(columns) if at not in self._added] or [0]
        fields = {at: self._schema[at] for at in stored}
        group = bisect_right(self._group_starts, start) - 1
        stop = self._group_starts[group]
        for batch in self._batches(stored, group):
            row, stop = stop, stop + len(batch)
            if stop <= max(start, row):
                continue
            with self.file.explaining(pa.ArrowException):
                batch.validate(full=True)  # Arrow trusts that a file's text is UTF-8.
            cells = {at: arrow.with_dates(field, batch[field.name]) for at, field in fields.items()}
            for at in self._added.keys() & columns:
                if isinstance(added := self._added[at], range):
                    cells[at] = arrow.from_numpy(np.array(added[row:stop]))
                else:
                    cells[at] = pa.repeat(arrow.text(added), len(batch))
            yield Cells(row, len(batch), self.row_place(row), cells)


@contextmanager
def _open_parquet(file: DataFile, n_columns: int) -> Iterator[Any]:
    import pyarrow.parquet as pq

    # By default Arrow reads whole row groups ahead, which may be the whole file.
    buffer = max(1 << 12, min(1 << 20, _BUFFER_BYTES // n_columns))
    with file.explaining(pa.ArrowException, ValueError), pa.OSFile(bytes(file.path)) as stream:
        # In nanoseconds, Spark's timestamps wrap around outside the years 1677 to 2262.
        yield pq.ParquetFile(
            stream, pre_buffer=False, buffer_size=buffer, coerce_int96_timestamp_unit="us"
        )


class ParquetSource(ArrowFile):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        with _open_parquet(file, 1) as parquet:
            schema, metadata = parquet.schema_arrow, parquet.metadata
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        super().__init__(file, data, schema, [group.num_rows for group in groups])
        unpacked = sum(group.total_byte_size for group in groups)
        check_packing(file.name, file.size, unpacked, self.estimated_rows, len(schema))
        self.bytes_per_column = 600_000  # A page and a dictionary of each are held at once.

    def _batches(self, columns: Sequence[int], first_group: int) -> Iterator[pa.RecordBatch]:
        headings, step = [self.headings[index] for index in columns], block_rows(len(columns))
        with _open_parquet(self.file, len(columns)) as parquet:
            for group in range(first_group, parquet.num_row_groups):
                yield from parquet.iter_batches(step, [group], headings, use_threads=False)


@contextmanager
def _open_feather(file: DataFile, columns: Sequence[int]) -> Iterator[pa.ipc.RecordBatchFileReader]:
    options = pa.ipc.IpcReadOptions(included_fields=sorted(set(columns)), use_threads=False)
    with file.explaining(pa.ArrowException, ValueError), pa.OSFile(bytes(file.path)) as stream:
        yield pa.ipc.open_file(stream, options=options)


class FeatherSource(ArrowFile):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        with _open_feather(file, ()) as reader:  # With no column named, all are.
            schema = reader.schema
        with _open_feather(file, [0]) as reader:
            lengths = [len(reader.get_batch(at)) for at in range(reader.num_record_batches)]
        super().__init__(file, data, schema, lengths)
        row_bytes = 8 * len(schema)
        check_packing(file.name, file.size, sum(lengths) * row_bytes, sum(lengths), len(schema))
        check_loadable(f"{file.name}, in one record batch,", max(lengths, default=0) * row_bytes)
        self.bytes_per_column += 8 * max(lengths, default=0)

    def _batches(self, columns: Sequence[int], first_group: int) -> Iterator[pa.RecordBatch]:
        with _open_feather(self.file, columns) as reader:
            for group in range(first_group, reader.num_record_batches):
                whole = pa.Table.from_batches([reader.get_batch(group)])
                yield from whole.to_batches(block_rows(len(columns)))
