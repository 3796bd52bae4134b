"""A table read once, split, and kept as blocks whose edges follow row numbers alone."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from somcli.analysis.moments import Moments
from somcli.config.data import Data
from somcli.core.distances import has_missing
from somcli.dataset.splitting import BLANK, DROPPED, TEST, TRAIN, VALIDATION, HeldOutShare
from somcli.dataset.store import BlockStore, Storage
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.tables.labels import canonical_label
from somcli.tables.table import Chunk, Table

MAX_CLASSES = 1000
NO_LABEL = -1
BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class Tags:
    """What is known of a block's rows besides their values."""

    first_row: int
    splits: np.ndarray
    labels: np.ndarray
    """Indices into `Dataset.classes`, or NO_LABEL."""
    training_before: int
    """Training rows in earlier blocks."""


@dataclass(frozen=True)
class Block:
    values: np.ndarray
    tags: Tags

    def values_at(self, rows: np.ndarray | None) -> np.ndarray:
        """`rows` are ascending positions, or None for all."""
        return self.values if rows is None or len(rows) == len(self.values) else self.values[rows]


def block_rows(layout: Layout) -> int:
    # A categorical feature widens into a column per level.
    return min(max(BLOCK_CELLS // (len(layout.features) + 31 * len(layout.categorical)), 16), 2**16)


def in_blocks(chunks: Iterable[Chunk], length: int) -> Iterator[Chunk]:
    """The same rows in chunks of `length`, each holding its own memory."""
    pieces: list[Chunk] = []
    held = 0
    for chunk in chunks:
        at = 0
        while at < len(chunk.values):
            stop = min(at + length - held, len(chunk.values))
            ids, labels = (None if c is None else c[at:stop] for c in (chunk.ids, chunk.labels))
            pieces.append(Chunk(chunk.values[at:stop], ids, labels))
            held, at = held + stop - at, stop
            if held == length:
                yield _joined(pieces)
                pieces, held = [], 0
    if pieces:
        yield _joined(pieces)


def _joined(pieces: list[Chunk]) -> Chunk:
    first = pieces[0]
    values = np.empty(
        (sum(len(p.values) for p in pieces), first.values.shape[1]), first.values.dtype
    )
    return Chunk(
        np.concatenate([piece.values for piece in pieces], out=values),
        None if first.ids is None else pa.concat_arrays([piece.ids for piece in pieces]),
        None if first.labels is None else pa.concat_arrays([piece.labels for piece in pieces]),
    )


class Dataset:
    def __init__(
        self, table: Table, storage: Storage, *, keep_values: bool, spare: int = 0
    ) -> None:
        """`keep_values` is False if workers read their own. `spare` is the memory, in bytes a
        row, that something read more often will need: the values then go to disk first."""
        self.table = table
        self.block_rows = block_rows(table.layout)
        self.n_rows = 0
        self.split_counts = np.zeros(BLANK + 1, np.int64)
        self.classes: dict[str, int] = {}
        """Each label with its index, in order of first appearance."""
        self.moments = Moments.of(np.zeros((0, len(table.layout.features))))
        """Of the training rows, if asked for."""
        self.level_counts = {name: np.zeros(0, np.int64) for name in table.layout.categorical}
        self._starts: list[tuple[int, int]] = []
        row_bytes = spare + keep_values * len(table.layout.features) * table.dtype.itemsize
        expected = table.estimated_rows * (row_bytes + 16)
        storage.check_room(expected)
        self._values = (
            BlockStore(storage, on_disk=expected > storage.allowance) if keep_values else None
        )
        self._tags, self._ids = (
            BlockStore(storage, on_disk=expected > storage.allowance) for _ in "12"
        )

    def __len__(self) -> int:
        """The number of blocks."""
        return len(self._starts)

    def read(
        self,
        data: Data,
        advance: Callable[[int], None],
        threads: int = 1,
        *,
        all_in: int | None = None,
    ) -> None:
        """Split as `data` says and gather statistics, or put every row `all_in` one split."""
        dropped = {canonical_label(label) for label in data.drop_labels}
        held_out = {
            split: HeldOutShare(share, (data.split_seed, split))
            for split, share in ((TEST, data.test), (VALIDATION, data.validation))
            if all_in is None and isinstance(share, float) and share
        }
        for chunk in in_blocks(self.table.chunks(threads=threads), self.block_rows):
            labels = self._label_codes(chunk)
            splits = np.full(len(labels), TRAIN if all_in is None else all_in, np.int16)
            splits[np.isin(labels, [self.classes[c] for c in dropped & set(self.classes)])] = (
                DROPPED
            )
            for split, share in held_out.items():
                (free,) = np.nonzero(splits == TRAIN)
                splits[free[share.choose(labels[free] + 1)]] = split
            if chunk.values.dtype.kind == "f" and has_missing(chunk.values):
                splits[np.isnan(chunk.values).all(axis=1) & (splits != DROPPED)] = BLANK
            if all_in is None:
                self._describe(chunk.values[splits == TRAIN])
            self._keep(chunk, splits, labels)
            advance(len(splits))

    def tags(self, number: int) -> Tags:
        (first_row, training_before), (splits, labels) = self._starts[number], self._tags[number]
        return Tags(first_row, splits, labels, training_before)

    def block(self, number: int) -> Block:
        assert self._values is not None
        return Block(self._values[number], self.tags(number))

    def labels_at(self, numbers: np.ndarray) -> np.ndarray:
        return np.concatenate([self.tags(n).labels for n in range(len(self))])[numbers]

    def ids(self, number: int) -> pa.Array | np.ndarray:
        """The id column, else each row's number from 1."""
        if len(self._ids):
            return pa.ipc.open_stream(pa.py_buffer(self._ids[number])).read_next_batch()[0]
        tags = self.tags(number)
        return np.arange(len(tags.splits)) + tags.first_row + 1

    def _label_codes(self, chunk: Chunk) -> np.ndarray:
        if chunk.labels is None:
            return np.full(len(chunk.values), NO_LABEL, np.int16)
        encoded = chunk.labels.dictionary_encode(null_encoding="encode")
        codes = [
            NO_LABEL if name is None else self.classes.setdefault(name, len(self.classes))
            for name in encoded.dictionary.to_pylist()
        ]
        if len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"the labels hold {len(self.classes):,} or more classes, past the limit of "
                f"{MAX_CLASSES:,}; data.label is for known classes, and data.id for row names"
            )
        return np.array(codes, np.int16)[np.from_dlpack(encoded.indices).astype(np.intp)]

    def _describe(self, values: np.ndarray) -> None:
        self.moments = self.moments.merged(Moments.of(values))
        for name, before in self.level_counts.items():
            codes = values[:, self.table.layout.features.index(name)]
            counts = np.bincount(codes[codes == codes].astype(np.intp), minlength=len(before))
            self.level_counts[name] = counts + np.pad(before, (0, len(counts) - len(before)))

    def _keep(self, chunk: Chunk, splits: np.ndarray, labels: np.ndarray) -> None:
        self._starts.append((self.n_rows, int(self.split_counts[TRAIN])))
        self.n_rows += len(splits)
        self.split_counts += np.bincount(splits, minlength=BLANK + 1)
        self._tags.append(np.stack([splits, labels]))
        if self._values is not None:
            self._values.append(chunk.values)
        if chunk.ids is not None:
            batch, packed = pa.record_batch([chunk.ids], ["id"]), pa.BufferOutputStream()
            with pa.ipc.new_stream(packed, batch.schema) as stream:
                stream.write_batch(batch)
            self._ids.append(np.frombuffer(packed.getvalue(), np.uint8))
