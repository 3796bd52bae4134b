"""A table is read into a dataset, in one pass."""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from somcli.core.distances import has_missing
from somcli.dataset.blocks import (
    BLANK,
    DROPPED,
    NO_LEVEL,
    TRAIN,
    Dataset,
    block_rows,
    in_blocks,
    packed,
)
from somcli.dataset.budget import Budget
from somcli.dataset.engine import Engine
from somcli.dataset.store import BlockStore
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
    chunk = Chunk(np.empty(0), {}, dict.fromkeys(table.layout.categorical, ()), ())
    with engine.listener.task("Reading", table.estimated_rows) as advance:
        for chunk in in_blocks(_within_memory(table, engine.budget), block_rows(table.layout)):
            row_splits = np.full(len(chunk.values), split, np.int8)
            if chunk.values.dtype.kind == "f" and has_missing(chunk.values):
                row_splits[np.isnan(chunk.values).all(axis=1)] = BLANK
            for extra in table.extras:
                cells = chunk.extras[extra]
                if extra.kind == "level":
                    stored, codes[extra] = _level_codes(extra, cells, codes[extra])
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
    for note in table.condensed(chunk.notes):
        engine.listener.note(note)
    levels = {extra: tuple(known) for extra, known in codes.items()}
    return Dataset(table, chunk.levels, levels, values if local else None, extras, splits)


def _within_memory(table: Table, budget: Budget) -> Iterator[Chunk]:
    """Yield the table's chunks, and revise the budget as they show how long the ids are."""
    n_rows = min(block_rows(table.layout), table.estimated_rows)
    for chunk in table.chunks(threads=budget.n_threads):
        text = sum(cells.nbytes for extra, cells in chunk.extras.items() if extra.kind == "text")
        if (in_a_block := text * n_rows // max(len(chunk.values), 1)) > budget.job.text_bytes:
            budget.revise(text_bytes=in_a_block)
        yield chunk


def _level_codes(
    extra: Extra, cells: pa.Array, known: dict[str, int]
) -> tuple[np.ndarray, dict[str, int]]:
    """Return each cell's code, and the `known` codes with those of any new levels added."""
    encoded, known = cells.dictionary_encode(null_encoding="encode"), dict(known)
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
    return np.array(codes, np.int32)[np.from_dlpack(encoded.indices).astype(np.intp)], known
