"""A pass applies one function to every block, on threads or on Dask, or takes a seeded sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np

from somcli.core.batch import SumBounds, UnitSums, sum_by_winner
from somcli.core.distances import Metric
from somcli.core.pruning import Bunch, bunch_up
from somcli.core.search import Search
from somcli.core.threads import Threads
from somcli.dataset.blocks import NO_LEVEL, TRAIN, Block, Dataset
from somcli.dataset.encoding import Encoder
from somcli.dataset.store import BlockStore, RowFile, Storage

Result = TypeVar("Result")
RowSummer = Callable[[np.ndarray, Callable[[int], None]], UnitSums]
"""This takes weights and a progress callback, and makes the pass of one batch epoch."""
# Each use of the seed draws from a stream of its own.
INIT_STREAM, ORDER_STREAM, SAMPLE_STREAM, REFINE_STREAM, LISTING_STREAM = range(5)
TARGET_STREAM, SCALING_STREAM = 5, 6

Seed = tuple[int, ...]
Convert = Callable[[Block, np.ndarray], np.ndarray]
"""This turns a block and positions in it into an array of rows. It can be pickled."""


@dataclass(frozen=True)
class Sampler:
    """A sampler knows the totals of some rows, so that each block can draw its part on its own."""

    before: np.ndarray
    """This much weight lies ahead of each block, and last comes the total."""
    n_rows: int
    """So many rows have a weight above 0."""
    n_draws: int
    """So many draws give the lightest row one, if that is not too many."""
    heaviest: float

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray | None]]) -> Self:
        """Total the blocks. Each marks the rows that may be drawn, and may weigh all its rows."""
        each: list[Any] = []
        for members, weights in blocks:
            if weights is None:
                count = np.count_nonzero(members)
                each.append((count, count, 1.0, 1.0))
            else:
                own = weights[members & (weights > 0)]
                each.append((own.sum(), len(own), own.min(initial=np.inf), own.max(initial=0)))
        sums, counts, least, most = np.transpose(each)
        before, n_rows = np.append(0, sums.cumsum()), int(counts.sum())
        weight_per_draw = max(least.min(), before[-1] / most_draws(n_rows))
        return cls(before, n_rows, round(before[-1] / weight_per_draw), most.max())

    def draw(
        self, block: int, members: np.ndarray, weights: np.ndarray | None, wanted: int, seed: Seed
    ) -> np.ndarray:
        """Return one block's part of `wanted` draws, as ascending positions in it.

        Weighted draws are evenly spaced along the shuffled weights (systematic sampling), so each
        row is repeated in proportion to its weight, to within one.
        """
        ends = self.before[block : block + 2]
        if weights is None:
            (rows,) = np.nonzero(members)
            if wanted >= self.n_rows:
                return rows
            first, last = (int(end) * wanted // self.n_rows for end in ends)
            random = np.random.default_rng([*seed, int(ends[0])])
            return np.sort(random.choice(rows, last - first, replace=False))
        first, last = (round(share * wanted) for share in ends / (self.before[-1] or 1))
        random = np.random.default_rng([*seed, first])
        rows = random.permutation(np.flatnonzero(members & (weights > 0)))
        if first == last:
            return rows[:0]
        reach = weights[rows].cumsum()
        marks = (np.arange(last - first) + random.random()) * (reach[-1] / (last - first))
        return np.sort(rows[np.searchsorted(reach[:-1], marks)])


def most_draws(n_rows: int) -> int:
    """Return the most draws that may stand in for so many weighted rows."""
    return n_rows + min(max(3 * n_rows, 3000), 100_000)


@dataclass(frozen=True)
class TrainingRows:
    """These are all of a dataset's training rows, or a seeded sample of them."""

    encoder: Encoder
    count: int
    sampler: Sampler
    seed: Seed
    carry_weights: bool = False
    """Each weighted row then comes once, with its weight as a last column, and is not drawn."""

    def __call__(self, block: Block) -> np.ndarray:
        """Return those of the rows that lie in this block, scaled."""
        tags = block.tags
        if self.carry_weights and tags.weights is not None:
            (rows,) = np.nonzero(tags.trains)
            weights = tags.weights[rows].astype(self.encoder.dtype)
            return np.column_stack([self.encoder(block, rows), weights])
        rows = self.sampler.draw(tags.block, tags.trains, tags.weights, self.count, self.seed)
        return self.encoder(block, rows)

    def unit_sums(self, search: Search, bounds: SumBounds, block: Block) -> UnitSums:
        """Sum a block's rows, without the sorted copy that pays off only over many epochs."""
        return sum_by_winner(self(block), search, bounds, Threads())


@dataclass
class Passes:
    """These passes run on this machine's threads."""

    threads: Threads
    storage: Storage

    def map(
        self, dataset: Dataset, work: Callable[..., Result], *beside: Sequence[np.ndarray]
    ) -> Iterator[Result]:
        """Yield the result of `work` on each block in order. Dask must be able to pickle it.

        It takes the block, and then the block's entry in each of the sequences `beside` it.
        """

        def on_block(number: int) -> Result:
            assert dataset.values is not None
            block = Block(dataset.values[number], dataset.tags(number))
            return work(block, *(store[number] for store in beside))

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


def choose_rows(
    dataset: Dataset,
    most: int,
    seed: Seed,
    splits: Sequence[int] = (TRAIN,),
    not_nan: BlockStore | None = None,
    labelled: bool = False,
    weighted: bool = False,
) -> np.ndarray:
    """Return the numbers of up to `most` rows of `splits`, in random order.

    With `not_nan`, only rows that have a number in that store are chosen. With `labelled`, only
    those with a label are. With `weighted`, rows are drawn by their weights, and may repeat.
    """

    def eligible() -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        for number, row_splits in enumerate(dataset.splits):
            members = np.isin(row_splits, splits, kind="sort")  # The quickest for so few.
            if not_nan:
                members &= ~np.isnan(not_nan[number])
            if labelled:
                members &= dataset.tags(number).labels != NO_LEVEL
            yield members, dataset.weights(number) if weighted else None

    sampler = Sampler.of(eligible())
    wanted = min(most, sampler.n_draws)
    parts = [
        number * dataset.block_rows + sampler.draw(number, members, weights, wanted, seed)
        for number, (members, weights) in enumerate(eligible())
    ]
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
    order, rows = np.argsort(numbers), np.empty(0)
    for at, part in enumerate(passes.map(dataset, convert, dataset.by_block(numbers[order]))):
        if at == 0:
            rows = np.empty((len(numbers), *part.shape[1:]), part.dtype)
        here, order = np.split(order, [len(part)])
        rows[here] = part
    return rows
