"""What Parquet and Feather files share: typed columns, stored in groups of rows."""

import re
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.numbers import NumberFormat
from somcli.formats.source import Cells, Source, block_rows, column_dtype

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _partitions(path: Path) -> dict[str, str | None]:
    """The columns that the folders just above a file stand for, as in year=2020/month=1/."""
    found: dict[str, str | None] = {}
    for folder in path.parents:
        if not (pair := re.fullmatch("([^=]+)=(.*)", folder.name)):
            break
        value = None if pair[2] == _NULL_PARTITION else unquote(pair[2])
        found = {unquote(pair[1]): value} | found
    return found


class ArrowFile(Source):
    def __init__(
        self, file: DataFile, data: Data, schema: pa.Schema, group_rows: Sequence[int]
    ) -> None:
        self.file, self._schema = file, schema
        self._group_starts = [0, *accumulate(group_rows)]
        partitions = {k: v for k, v in _partitions(file.path).items() if k not in schema.names}
        super().__init__(file.name, [*schema.names, *partitions], self._group_starts[-1])
        self._partitions = dict(enumerate(partitions.values(), len(schema)))
        self.not_features = dict.fromkeys(self._partitions, "a partition of the folder")
        self.number_format = NumberFormat.given(data.decimal)
        with file.explaining(ValueError):
            index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.index_levels = tuple(schema.names.index(n) for n in index if n in schema.names)
        if self.index_levels:
            self.index_column = self.index_levels[0]

    def dtype(self, column: int) -> np.dtype:
        stored = column not in self._partitions
        return column_dtype(self._schema.field(column).type if stored else pa.string())

    @abstractmethod
    def _batches(self, columns: Sequence[int], first_group: int) -> Iterator[pa.RecordBatch]:
        """These columns from a group of rows on, validated: Arrow trusts that text is UTF-8."""

    def blocks(
        self,
        columns: Sequence[int],
        start: int = 0,
        numeric: Collection[int] = (),
        threads: int = 1,
    ) -> Iterator[Cells]:
        stored = [at for at in dict.fromkeys(columns) if at not in self._partitions] or [0]
        fields = {at: self._schema.field(at) for at in stored}
        group = bisect_right(self._group_starts, start) - 1
        row, step = self._group_starts[group], block_rows(len(stored))
        for whole in self._batches(stored, group):
            for batch in (whole.slice(first, step) for first in range(0, len(whole), step)):
                if row + len(batch) > start:
                    cells = {
                        at: arrow.with_dates(field, batch.column(field.name))
                        for at, field in fields.items()
                    }
                    for at in self._partitions.keys() & columns:
                        cells[at] = pa.repeat(arrow.text(self._partitions[at]), len(batch))
                    yield Cells(row, len(batch), cells, self.row_place(row))
                row += len(batch)
