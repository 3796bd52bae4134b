"""Arrow's own files, also called Feather, read a record batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from somcli.config.data import Data
from somcli.formats.arrow_file import ArrowFile
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_loadable, check_packing


@contextmanager
def _open(file: DataFile, columns: Sequence[int]) -> Iterator[pa.ipc.RecordBatchFileReader]:
    options = pa.ipc.IpcReadOptions(included_fields=sorted(set(columns)), use_threads=False)
    with file.explaining(pa.ArrowException, ValueError), pa.OSFile(bytes(file.path)) as stream:
        yield pa.ipc.open_file(stream, options=options)


class FeatherSource(ArrowFile):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        with _open(file, ()) as reader:  # With no column named, all are.
            schema = reader.schema
        with _open(file, [0]) as reader:
            lengths = [len(reader.get_batch(at)) for at in range(reader.num_record_batches)]
        super().__init__(file, data, schema, lengths)
        row_bytes = 8 * len(schema)
        check_packing(file.name, file.size, sum(lengths) * row_bytes, sum(lengths), len(schema))
        check_loadable(f"{file.name}, in one record batch,", max(lengths, default=0) * row_bytes)
        self.bytes_per_column += 8 * max(lengths, default=0)

    def _batches(self, columns: Sequence[int], first_group: int) -> Iterator[pa.RecordBatch]:
        with _open(self.file, columns) as reader:
            for group in range(first_group, reader.num_record_batches):
                batch = reader.get_batch(group)
                batch.validate(full=True)
                yield batch
