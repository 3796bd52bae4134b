"""Samples of a dataset's rows follow the seed, and are the same on threads and on Dask."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from somcli.dataset.blocks import TRAIN, Block, Dataset, sample_of
from somcli.dataset.passes import Passes
from somcli.dataset.store import BlockStore

# Each use of the seed draws from a stream of its own.
INIT_STREAM, ORDER_STREAM, SAMPLE_STREAM, REFINE_STREAM, LISTING_STREAM = range(5)
TARGET_STREAM, SCALING_STREAM = 5, 6

Convert = Callable[[Block, np.ndarray], np.ndarray]
"""This turns a block and positions in it into an array of rows. It can be pickled."""


def choose_rows(
    dataset: Dataset,
    most: int,
    seed: tuple[int, ...],
    splits: Sequence[int] = (TRAIN,),
    not_nan: BlockStore | None = None,
) -> np.ndarray:
    """Return the numbers of up to `most` rows of `splits`, in random order.

    With `not_nan`, only rows that have a number in that store are chosen.
    """

    def eligible() -> Iterator[np.ndarray]:
        for number, row_splits in enumerate(dataset.splits):
            members = np.isin(row_splits, splits)
            if not_nan:
                members &= ~np.isnan(not_nan[number])
            yield number * dataset.block_rows + np.flatnonzero(members)

    *before, total = accumulate(map(len, eligible()), initial=0)
    parts = zip(eligible(), before, strict=True)
    chosen = np.concatenate([sample_of(rows, ahead, most, total, seed) for rows, ahead in parts])
    shuffled = np.empty_like(chosen)
    shuffled[np.random.default_rng(seed).permutation(len(chosen))] = chosen
    return shuffled


def rows_at(passes: Passes, dataset: Dataset, numbers: np.ndarray, convert: Convert) -> np.ndarray:
    """Fetch and convert the rows of these numbers, in the order given."""
    order = np.argsort(numbers)
    rows = np.empty(0)
    for at, part in enumerate(
        passes.map(dataset, partial(_block_rows_at, numbers[order], convert))
    ):
        if at == 0:
            rows = np.empty((len(numbers), *part.shape[1:]), part.dtype)
        here, order = np.split(order, [len(part)])
        rows[here] = part
    return rows


def _block_rows_at(sorted_numbers: np.ndarray, convert: Convert, block: Block) -> np.ndarray:
    first = block.tags.first_row
    start, stop = np.searchsorted(sorted_numbers, [first, first + len(block.values)])
    return convert(block, sorted_numbers[start:stop] - first)
