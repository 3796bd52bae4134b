"""A table is read into a dataset in one pass, and some of its rows are then held out."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.core.distances import has_missing
from somcli.dataset.blocks import (
    BLANK,
    DROPPED,
    NO_LEVEL,
    TEST,
    TRAIN,
    VALIDATION,
    Dataset,
    block_rows,
    in_blocks,
    packed,
)
from somcli.dataset.budget import Engine
from somcli.dataset.store import BlockStore, Storage
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import Extra
from somcli.formats.limits import MAX_LEVELS
from somcli.tables.table import Chunk, Table

MAX_CLASSES = 1000
MAX_GROUPS = 10_000
# By role: the most levels, what they are called, and the remedy.
_LEVEL_LIMITS = {
    "label": (
        MAX_CLASSES,
        "classes",
        "data.label is for known classes, data.target for numbers and data.id for row names",
    ),
    "describe": (MAX_LEVELS, "levels", "take it out of data.describe, or make it data.group"),
    "group": (MAX_GROUPS, "groups", "data.group is for what rows share, data.id for row names"),
    "by": (MAX_GROUPS, "groups", "subtract the means of a column with fewer values"),
}
Shares = dict[int, float]
"""Each held-out split has a share. That of validation is of what the test split leaves."""


def read_dataset(
    table: Table, engine: Engine, drop_labels: Collection[str], split: int = TRAIN
) -> Dataset:
    """Read every row into `split`, unless it is blank or its label is in `drop_labels`."""
    storage, local = engine.storage, not engine.remote
    # Training reads its scaled copy more often, so that has the first claim on memory.
    cell_bytes = local * (table.dtype.itemsize + 4 * (split == TRAIN))
    row_bytes = len(table.layout.features) * cell_bytes + 8 * len(table.extras) + 16
    storage.check_room(expected := table.estimated_rows * row_bytes)
    new_store = partial(BlockStore, storage, on_disk=expected > storage.allowance)
    values, splits, extras = new_store(), new_store(), {e: new_store() for e in table.extras}
    codes: dict[Extra, dict[str, int]] = {e: {} for e in table.extras if e.kind == "level"}
    chunk = Chunk(np.empty(0), {}, dict.fromkeys(table.layout.categorical, ()))
    with engine.listener.task("Reading", table.estimated_rows) as advance:
        for chunk in in_blocks(_within_memory(table, engine), block_rows(table.layout)):
            row_splits = np.full(len(chunk.values), split, np.int8)
            if chunk.values.dtype.kind == "f" and has_missing(chunk.values):
                row_splits[np.isnan(chunk.values).all(axis=1)] = BLANK
            for extra in table.extras:
                cells = chunk.extras[extra]
                if extra.kind == "level":
                    stored = _level_codes(extra, cells, codes[extra])
                else:
                    stored = packed(cells) if extra.kind == "text" else arrow.to_floats(cells)
                extras[extra].append(stored)
                if extra.role == "label":
                    dropped = [codes[extra][name] for name in drop_labels if name in codes[extra]]
                    row_splits[np.isin(stored, dropped)] = DROPPED
            if local:
                values.append(chunk.values)
            splits.append(row_splits)
            advance(len(row_splits))
    for note in table.notes:
        engine.listener.note(note)
    levels = {extra: tuple(known) for extra, known in codes.items()}
    return Dataset(table, chunk.levels, levels, values if local else None, extras, splits)


def _within_memory(table: Table, engine: Engine) -> Iterator[Chunk]:
    """Yield the table's chunks, and revise the budget as they show how long the ids are."""
    n_rows = min(block_rows(table.layout), table.estimated_rows)
    for chunk in table.chunks(threads=engine.threads.count):
        text = sum(cells.nbytes for extra, cells in chunk.extras.items() if extra.kind == "text")
        if (in_a_block := text * n_rows // max(len(chunk.values), 1)) > engine.job.text_bytes:
            engine.revise(text_bytes=in_a_block)
        yield chunk


def _level_codes(extra: Extra, cells: pa.Array, known: dict[str, int]) -> np.ndarray:
    """Return each cell's code, and add those of any new levels to the `known` ones."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    codes = [
        NO_LEVEL if name is None else known.setdefault(name, len(known))
        for name in encoded.dictionary.to_pylist()
    ]
    most, called, remedy = _LEVEL_LIMITS.get(extra.role, (np.inf, "", ""))
    if len(known) > most:
        raise InputError(
            f"the {extra.role} column {extra.name!r} holds {len(known):,} or more {called}, past "
            f"the limit of {most:,}; {remedy}"
        )
    return np.array(codes, np.int32)[np.from_dlpack(encoded.indices).astype(np.intp)]


def split_kind(split: str, table: Table) -> str:
    """Resolve `data.split` by the table's roles, since a NetCDF file has a time of its own."""
    roles = {extra.role for extra in table.extras}
    if split == "auto":
        return "time" if "time" in roles else "groups" if "group" in roles else "rows"
    if (role := split.removesuffix("s")) != "row" and role not in roles:
        raise InputError(f"data.split is {split}, but data.{role} is not set; name its column")
    return split


def hold_out(dataset: Dataset, data: Data, storage: Storage) -> Dataset:
    """Return the dataset with `data.test` and `data.validation` taken from the training split."""
    wanted = ((TEST, data.test), (VALIDATION, data.validation))
    shares = {split: share for split, share in wanted if isinstance(share, float) and share}
    kind, seed = split_kind(data.split, dataset.table), data.split_seed
    if not shares or not dataset.split_counts[TRAIN]:
        return dataset
    if kind == "rows":
        return with_splits(dataset, _single_rows(dataset, shares, seed), storage)
    extra = dataset.find("group") if kind == "groups" else dataset.find("time", "number")
    assert extra is not None
    return with_splits(dataset, _highest(dataset, shares, extra, seed), storage)


def with_splits(dataset: Dataset, blocks: Iterable[np.ndarray], storage: Storage) -> Dataset:
    splits = BlockStore(storage)
    for block in blocks:
        splits.append(block.astype(np.int8))
    return replace(dataset, splits=splits)


def _single_rows(dataset: Dataset, shares: Shares, seed: int) -> Iterator[np.ndarray]:
    held_out = {split: HeldOutShare(share, (seed, split)) for split, share in shares.items()}
    for tags in dataset.all_tags():
        # Blank rows take their turn, so that the choice of features never moves the split.
        blank = tags.splits == BLANK
        splits = np.where(blank, TRAIN, tags.splits)
        for split, share in held_out.items():
            (free,) = np.nonzero(splits == TRAIN)
            splits[free[share.choose(tags.labels[free] + 1)]] = split
        yield np.where(blank, BLANK, splits)


class HeldOutShare:
    """This takes one row at random from each stretch of 1 / share rows of a class.

    So every class gives its share to within a row. Whether a row is taken depends only on the seed,
    its class and how many of that class came before it, and not on the blocks or the features.
    """

    def __init__(self, share: float, seed: tuple[int, ...]) -> None:
        self._share, self._seen = max(share, 1e-15), np.zeros(0, np.int64)
        self._key = np.random.SeedSequence(seed).generate_state(1, np.uint64)

    def choose(self, classes: np.ndarray) -> np.ndarray:
        """Return the positions to take from the next rows, whose `classes` count from 0."""
        counts = np.bincount(classes, minlength=len(self._seen))
        seen = np.pad(self._seen, (0, len(counts) - len(self._seen)))
        self._seen = seen + counts
        by_class = np.argsort(classes, kind="stable")
        rank = np.arange(len(classes)) + np.repeat(seen - counts.cumsum() + counts, counts)
        stretch = np.floor(rank * self._share)
        stretch += self._start(stretch + 1) <= rank  # In case the product rounded down.
        first, length = self._start(stretch), self._start(stretch + 1) - self._start(stretch)
        draws = _scrambled(
            _scrambled(self._key + classes[by_class].astype("u8")) + stretch.astype("u8")
        )
        return np.sort(by_class[rank == first + draws % length.astype("u8")])

    def _start(self, stretch: np.ndarray) -> np.ndarray:
        return np.ceil(stretch / self._share - 1e-6)


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """Hash counters with SplitMix64, since a Generator gives its numbers only in turn."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))


def _highest(dataset: Dataset, shares: Shares, extra: Extra, seed: int) -> Iterator[np.ndarray]:
    """Hold out the rows of the highest keys, as near to each share as whole keys allow.

    A time is its own key. A group's is a hash of its name, so that the order of the rows and files
    does not matter. A row without a key is trained on.
    """
    digests = (sha256(f"{seed} {name}".encode()) for name in dataset.extra_levels.get(extra, ()))
    hashes = np.array([*(int(digest.hexdigest()[:12], 16) for digest in digests), np.nan])
    cells, key_of = dataset.cells[extra], hashes.take if extra.kind == "level" else np.asarray
    blocks = zip(dataset.splits, map(key_of, cells), strict=True)
    found = [np.unique(keys[splits == TRAIN], return_counts=True) for splits, keys in blocks]
    each_block, counts = (np.concatenate(parts) for parts in zip(*found, strict=True))
    known = ~np.isnan(each_block)
    keys, places = np.unique(each_block[known], return_inverse=True)
    if len(keys) <= len(shares):
        raise InputError(
            f"the rows have {len(keys)} different {extra.role}s, too few to hold any out; set "
            "data.split: rows, or hold nothing out"
        )
    rows_below, cuts, top = np.bincount(places, counts[known]).cumsum(), {}, len(keys)
    for done, (split, share) in enumerate(shares.items()):
        nearest = int(np.abs(rows_below[: top - 1] / rows_below[top - 1] - (1 - share)).argmin())
        top = max(nearest + 1, len(shares) - done)
        cuts[split] = keys[top]
    for splits, block_keys in zip(dataset.splits, map(key_of, cells), strict=True):
        for split, lowest in cuts.items():
            splits = np.where((splits == TRAIN) & (block_keys >= lowest), split, splits)
        yield splits
