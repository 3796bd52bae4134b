"""A dataset keeps a table's rows in blocks, whose edges depend on row numbers alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from somcli.dataset.store import BlockStore
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import Extra, Layout
from somcli.tables.dispenser import Dispenser
from somcli.tables.table import Chunk, Table

TRAIN, VALIDATION, TEST, DROPPED, BLANK = range(5)
SPLIT_NAMES = ("train", "validation", "test", "dropped", "")
SCORED_SPLITS = (TRAIN, VALIDATION, TEST)
NO_LEVEL = -1
BLOCK_CELLS = 2**19
_TEXT = pa.schema({"text": pa.string()})


@dataclass(frozen=True)
class Tags:
    """Tags tell a pass what it needs to know of a block's rows, besides their values."""

    block: int
    first_row: int
    splits: np.ndarray
    labels: np.ndarray
    """Each is an index into `Dataset.classes`, or NO_LEVEL."""
    by: Mapping[str, np.ndarray]
    """Each column that a transform groups by has its level codes here."""
    weights: np.ndarray | None
    """These are as `Dataset.weights` gives them."""

    @property
    def trains(self) -> np.ndarray:
        """Mark the training rows, except those of weight 0, which have no say."""
        trains = self.splits == TRAIN
        return trains if self.weights is None else trains & (self.weights > 0)

    def weights_at(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]


@dataclass(frozen=True)
class Block:
    values: np.ndarray
    tags: Tags

    def values_at(self, rows: np.ndarray | None) -> np.ndarray:
        """Return the values at the ascending positions `rows`, or all of them for None."""
        if rows is None or (len(rows) == len(self.values) and np.diff(rows).all()):
            return self.values
        return self.values.take(rows, axis=0)


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    levels: Mapping[str, tuple[str, ...]]
    """Each categorical feature has its levels, in order of first appearance."""
    extra_levels: Mapping[Extra, tuple[str, ...]]
    """So has each categorical extra. An extra is a column such as an id or a label."""
    values: BlockStore | None
    """The features are None here if Dask workers read their own."""
    cells: Mapping[Extra, BlockStore]
    """Each extra holds numbers with NaN, indices into its levels with NO_LEVEL, or packed text."""
    splits: BlockStore

    def __len__(self) -> int:
        """Return the number of blocks."""
        return len(self.splits)

    @property
    def block_rows(self) -> int:
        return block_rows(self.table.layout)

    @cached_property
    def split_counts(self) -> np.ndarray:
        return np.sum([np.bincount(splits, minlength=BLANK + 1) for splits in self.splits], axis=0)

    @property
    def n_rows(self) -> int:
        return int(self.split_counts.sum())

    def find(self, role: str, kind: str = "level") -> Extra | None:
        """Return the extra in a role that only one column can have, if there is one."""
        return next((e for e in self.table.extras if (e.role, e.kind) == (role, kind)), None)

    @property
    def targets(self) -> dict[str, Extra]:
        return {extra.name: extra for extra in self.table.extras if extra.role == "target"}

    def described(self, *kinds: str) -> list[Extra]:
        """Return the columns of `data.describe` and `data.target` of these kinds, each once.

        The cells of described fields are left out, as only their composites show them.
        """
        cells = {name for names in self.table.layout.described_cells.values() for name in names}
        by_name = {e.name: e for e in self.table.extras if e.role in ("describe", "target")}
        return [e for e in by_name.values() if e.kind in kinds and e.name not in cells]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        label = self.find("label")
        return self.extra_levels[label] if label else ()

    def tags(self, number: int) -> Tags:
        splits, label = self.splits[number], self.find("label")
        return Tags(
            number,
            number * self.block_rows,
            splits,
            self.cells[label][number] if label else np.full(len(splits), NO_LEVEL, np.int16),
            {e.name: self.cells[e][number] for e in self.table.extras if e.role == "by"},
            self.weights(number),
        )

    def all_tags(self) -> Iterator[Tags]:
        return map(self.tags, range(len(self)))

    def weights(self, number: int) -> np.ndarray | None:
        """Return a block's row weights, or None if all rows of the dataset count alike.

        The training rows that count, or else all rows that count, have a mean weight of 1.
        """
        if self._weighing is None:
            return None
        cells, largest, mean = self._weighing
        return cells[number] / largest / mean

    @property
    def weighted(self) -> bool:
        return self._weighing is not None

    def weights_at(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights of the rows of these numbers, which are 1 if all rows count alike."""
        if self._weighing is None:
            return np.ones(len(rows))
        cells, largest, mean = self._weighing
        return self.gather(cells, rows) / largest / mean

    @cached_property
    def _weighing(self) -> tuple[BlockStore, float, float] | None:
        """Return the weights as read, the largest, and the mean's share of the largest."""
        if not (extra := self.find("weight", "number")):
            return None
        cells, trains = self.cells[extra], self.split_counts[TRAIN] > 0
        largest, total, count = max(block.max() for block in cells), 0.0, 0
        if largest and all((block == largest).all() for block in cells):
            return None
        for block, splits in zip(cells, self.splits, strict=True):
            counted = block[(block > 0) & (splits == TRAIN if trains else splits < DROPPED)]
            total, count = total + (counted / largest).sum(), count + len(counted)
        if not total:
            raise InputError(
                f"{self.table.name}, column {extra.name!r}: every {'training ' * int(trains)}row "
                "has a weight of 0; give some a weight above 0"
            )
        return cells, largest, total / count

    def gather(self, store: BlockStore, rows: np.ndarray) -> np.ndarray:
        """Return the store's entries for the rows of these numbers, in the order given."""
        order = np.argsort(rows, kind="stable")
        parts = zip(store, self.by_block(rows[order]), strict=True)
        return np.concatenate([block[part] for block, part in parts])[order.argsort()]

    def cells_at(self, extra: Extra | None, rows: np.ndarray, absent: float = np.nan) -> np.ndarray:
        """Return an extra's cells for these rows, or `absent` if there is no such extra."""
        if extra is None or extra not in self.cells:
            return np.full(len(rows), absent)
        return self.gather(self.cells[extra], rows)

    def by_block(self, rows: np.ndarray) -> list[np.ndarray]:
        """Split ascending row numbers into positions within each block."""
        edges = np.searchsorted(rows, np.arange(1, len(self)) * self.block_rows)
        return np.split(rows % self.block_rows, edges)

    def labels_at(self, rows: np.ndarray) -> np.ndarray:
        return self.cells_at(self.find("label"), rows, NO_LEVEL)

    def extra(self, extra: Extra, number: int) -> pa.Array:
        """Return one block of an extra as an Arrow column."""
        stored = self.cells[extra][number]
        if extra.kind == "text":
            return pa.ipc.read_record_batch(pa.py_buffer(stored), _TEXT)[0]
        if extra.kind == "number":
            return arrow.from_numpy(stored)
        return named_codes(stored, self.extra_levels[extra])


def named_codes(codes: np.ndarray, names: Sequence[str | None]) -> pa.Array:
    indices = arrow.from_numpy(np.ma.array(codes.astype(np.int32), mask=codes < 0))
    return pa.DictionaryArray.from_arrays(indices, arrow.texts(names))


def packed(texts: pa.Array) -> np.ndarray:
    """Pack text as bytes that a `BlockStore` can hold, and `Dataset.extra` can read."""
    return np.frombuffer(pa.record_batch([texts], schema=_TEXT).serialize(), np.uint8)


def block_rows(layout: Layout) -> int:
    # A categorical feature widens into a column per level.
    return min(max(BLOCK_CELLS // (len(layout.features) + 31 * len(layout.categorical)), 16), 2**16)


def in_blocks(chunks: Iterable[Chunk], length: int) -> Iterator[Chunk]:
    """Yield the same rows in chunks of `length`, each of which owns its memory."""
    rows = Dispenser(chunks, _joined)
    while block := rows.take(length):
        yield block


def _joined(pieces: list[Chunk]) -> Chunk:
    last = pieces[-1]
    # Most readers give columns, and this one copy also turns them into rows.
    values = np.empty((sum(map(len, pieces)), last.values.shape[1]), last.values.dtype)
    np.concatenate([piece.values for piece in pieces], out=values)
    extras = {e: pa.concat_arrays([piece.extras[e] for piece in pieces]) for e in last.extras}
    return Chunk(values, extras, last.levels)
