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
from somcli.formats.source import ROW_NAMES, Cells, Source, block_rows, column_dtype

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


def range_index(schema: pa.Schema, n_rows: int) -> dict[str, range]:
    """Return, by its name, an index such as 1990, 1991 and so on, which pandas stores as a rule."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index.get("kind") == "range":
            name, rows = index["name"], range(index["start"], index["stop"], index["step"])
            if len(rows) == n_rows and (name is not None or rows != range(n_rows)):
                return {ROW_NAMES if name is None or str(name) in schema.names else str(name): rows}
    return {}


class ArrowFile(Source):
    def __init__(
        self, file: DataFile, data: Data, schema: pa.Schema, group_rows: Sequence[int]
    ) -> None:
        self.file, self._schema = file, schema
        self._group_starts = [0, *accumulate(group_rows)]
        partitions = {k: v for k, v in _partitions(file.path).items() if k not in schema.names}
        n_rows = self._group_starts[-1]
        with file.explaining(ValueError, KeyError, TypeError):
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            ranges = {k: v for k, v in range_index(schema, n_rows).items() if k not in partitions}
        super().__init__(file.name, [*schema.names, *partitions, *ranges], n_rows)
        self._ranges = dict(enumerate(ranges.values(), len(schema) + len(partitions)))
        self._partitions = dict(enumerate(partitions.values(), len(schema)))
        self.not_features = dict.fromkeys(self._partitions, "a partition of the folder")
        self.number_format = NumberFormat.given(data.decimal)
        self.index_levels = tuple(schema.names.index(n) for n in index if n in schema.names)
        self.index_levels += tuple(self._ranges)
        if self.index_levels:
            self.index_column = self.index_levels[0]

    def dtype(self, column: int) -> np.dtype:
        stored = column < len(self._schema)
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
        stored = [at for at in dict.fromkeys(columns) if at < len(self._schema)] or [0]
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
                    for at in self._ranges.keys() & columns:
                        cells[at] = arrow.from_numpy(np.array(self._ranges[at][row:][: len(batch)]))
                    yield Cells(row, len(batch), cells, self.row_place(row))
                row += len(batch)
