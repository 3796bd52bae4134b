"""A pass applies one function to every block, on threads or on Dask, or takes a seeded sample."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from typing import TypeVar

import numpy as np

from somcli.core.batch import SumBounds, UnitSums, sum_by_winner
from somcli.core.distances import Metric
from somcli.core.pruning import Bunch, bunch_up
from somcli.core.search import Search
from somcli.core.threads import Threads
from somcli.dataset.blocks import (
    NO_LEVEL,
    TRAIN,
    Block,
    Dataset,
    WeightTotals,
    drawn_by_weight,
    sample_of,
)
from somcli.dataset.encoding import Encoder
from somcli.dataset.store import BlockStore, RowFile, Storage

Result = TypeVar("Result")
RowSummer = Callable[[np.ndarray, Callable[[int], None]], UnitSums]
"""This takes weights and a progress callback, and makes the pass of one batch epoch."""
# Each use of the seed draws from a stream of its own.
INIT_STREAM, ORDER_STREAM, SAMPLE_STREAM, REFINE_STREAM, LISTING_STREAM = range(5)
TARGET_STREAM, SCALING_STREAM = 5, 6

Convert = Callable[[Block, np.ndarray], np.ndarray]
"""This turns a block and positions in it into an array of rows. It can be pickled."""


@dataclass(frozen=True)
class TrainingRows:
    """These are all of a dataset's training rows, or a seeded sample of them."""

    encoder: Encoder
    count: int
    total: int
    seed: tuple[int, ...]
    carry_weights: bool = False
    """Each weighted row then comes once, with its weight as a last column, and is not drawn."""

    def __call__(self, block: Block) -> np.ndarray:
        """Return those of the rows that lie in this block, scaled."""
        tags = block.tags
        (rows,) = np.nonzero(tags.trains)
        if tags.weights is None:
            rows = sample_of(rows, tags.training_before, self.count, self.total, self.seed)
        elif self.carry_weights:
            weights = tags.weights[rows].astype(self.encoder.dtype)
            return np.column_stack([self.encoder(block, rows), weights])
        else:
            rows = rows[
                drawn_by_weight(tags.weights[rows], tags.weight_span, self.count, self.seed)
            ]
        return self.encoder(block, rows)


@dataclass
class Passes:
    """These passes run on this machine's threads."""

    threads: Threads
    storage: Storage

    def map(
        self, dataset: Dataset, work: Callable[..., Result], *beside: BlockStore
    ) -> Iterator[Result]:
        """Yield the result of `work` on each block in order. Dask must be able to pickle it.

        It takes the block, and then the block's entry in each of the stores `beside` it.
        """

        def on_block(number: int) -> Result:
            return work(dataset.block(number), *(store[number] for store in beside))

        return self.threads.map(on_block, range(len(dataset)))

    def row_summer(
        self, dataset: Dataset, rows: TrainingRows, n_units: int, metric: Metric, bounds: SumBounds
    ) -> RowSummer:
        store = self.store_rows(dataset, rows)

        @cache  # It is first called in an epoch, so that it counts as training time.
        def bunches() -> list[Bunch]:
            return bunch_up(store, n_units, metric, self.threads, rows.carry_weights)

        def sum_rows(weights: np.ndarray, advance: Callable[[int], None]) -> UnitSums:
            search = Search(weights, metric, missing=bounds.missing)
            return sum_by_winner(store, search, bounds, self.threads, bunches(), advance)

        return sum_rows

    def store_rows(self, dataset: Dataset, rows: TrainingRows) -> np.ndarray | RowFile:
        width, filled = len(rows.encoder.encoding.columns) + rows.carry_weights, 0
        store = self.storage.new_rows((rows.count, width), rows.encoder.dtype)
        for part in self.map(dataset, rows):
            store[filled : filled + len(part)] = part
            filled += len(part)
        assert filled == len(store)
        return store

    def unit_sums(
        self, dataset: Dataset, rows: TrainingRows, search: Search, bounds: SumBounds
    ) -> Iterator[UnitSums]:
        """Yield each block's sums, without the sorted copy that pays off only over many epochs."""
        return self.map(dataset, partial(_sum_block, rows, search, bounds))


def _sum_block(rows: TrainingRows, search: Search, bounds: SumBounds, block: Block) -> UnitSums:
    return sum_by_winner(rows(block), search, bounds, Threads())


def choose_rows(
    dataset: Dataset,
    most: int,
    seed: tuple[int, ...],
    splits: Sequence[int] = (TRAIN,),
    not_nan: BlockStore | None = None,
    labelled: bool = False,
    weighted: bool = False,
) -> np.ndarray:
    """Return the numbers of up to `most` rows of `splits`, in random order.

    With `not_nan`, only rows that have a number in that store are chosen. With `labelled`, only
    those with a label are. With `weighted`, rows are drawn by their weights, and may repeat.
    """

    def eligible() -> Iterator[np.ndarray]:
        for number, row_splits in enumerate(dataset.splits):
            members = np.isin(row_splits, splits, kind="sort")  # The quickest for so few.
            if not_nan:
                members &= ~np.isnan(not_nan[number])
            if labelled:
                members &= dataset.tags(number).labels != NO_LEVEL
            yield number * dataset.block_rows + np.flatnonzero(members)

    def weights() -> Iterator[np.ndarray]:
        blocks = zip(map(dataset.weights, range(len(dataset))), eligible(), strict=True)
        return (each[rows % dataset.block_rows] for each, rows in blocks if each is not None)

    if weighted and dataset.weighted:
        totals = WeightTotals.of(weights())
        wanted = min(most, totals.n_draws)
        parts = [
            rows[drawn_by_weight(each, totals.span(number), wanted, seed)]
            for number, (rows, each) in enumerate(zip(eligible(), weights(), strict=True))
        ]
    else:
        *before, total = accumulate(map(len, eligible()), initial=0)
        blocks = zip(eligible(), before, strict=True)
        parts = [sample_of(rows, ahead, most, total, seed) for rows, ahead in blocks]
    chosen = np.concatenate(parts)
    shuffled = np.empty_like(chosen)
    shuffled[np.random.default_rng(seed).permutation(len(chosen))] = chosen
    return shuffled


def origins_of(numbers: np.ndarray) -> np.ndarray:
    """Number the different rows of a sample from 0, as they first appear. Repeats share a number.

    Rows are held out by these numbers, so that no row is judged by its own repeat.
    """
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places]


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
