"""The passes that describe the training rows' columns."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import reduce

import numpy as np

from somcli.analysis.moments import Moments
from somcli.dataset.blocks import Block, Dataset
from somcli.dataset.encoding import ColumnKeys, Encoder
from somcli.dataset.passes import Passes
from somcli.dataset.splitting import TRAIN


def find_columns(dataset: Dataset, passes: Passes) -> tuple[ColumnKeys, Moments]:
    """Each column's feature and level, and its statistics in original units.

    A feature or level that no training row has gets no column.
    """
    features = dataset.table.layout.features
    sizes = {at: len(dataset.levels[n]) for at, n in enumerate(features) if n in dataset.levels}
    moments = Moments.of(np.zeros((0, len(features))))
    level_counts = dict.fromkeys(sizes, np.zeros(1, np.int64))
    for part, counts in passes.map(dataset, _Describe(sizes)):
        moments = moments.merged(part)
        level_counts = {at: level_counts[at] + counts[at] for at in sizes}
    columns: list[tuple[str, str | None]] = []
    statistics = []
    for at, numeric in enumerate(np.column_stack(astuple(moments))):
        if at in sizes:
            levels, counts_here = dataset.levels[features[at]], level_counts[at]
            for code in sorted(np.flatnonzero(counts_here), key=levels.__getitem__):
                columns.append((features[at], levels[code]))
                statistics.append(level_moments(counts_here[code], counts_here.sum()))
        elif numeric[0]:
            columns.append((features[at], None))
            statistics.append(numeric)
    return tuple(columns), Moments(*np.array(statistics, np.float64).T.copy())


def level_moments(count: int, total: int) -> np.ndarray:
    """The fields of `Moments` for a 0/1 column with `count` ones."""
    share = count / total
    return np.array([total, share, count * (1 - share), share == 1, 1])


def column_moments(
    dataset: Dataset, encoder: Encoder, passes: Passes, *, original: bool = False
) -> Moments:
    convert = encoder.original if original else encoder.transformed
    empty = Moments.of(np.zeros((0, len(encoder.encoding.columns))))
    return reduce(Moments.merged, passes.map(dataset, _Moments(convert)), empty)


@dataclass(frozen=True)
class _Describe:
    sizes: dict[int, int]
    """The number of levels, by each categorical feature's position."""

    def __call__(self, block: Block) -> tuple[Moments, dict[int, np.ndarray]]:
        values = block.values_at(np.flatnonzero(block.tags.splits == TRAIN))
        counts = {
            at: np.bincount(values[~np.isnan(values[:, at]), at].astype(np.intp), minlength=size)
            for at, size in self.sizes.items()
        }
        return Moments.of(values), counts


@dataclass(frozen=True)
class _Moments:
    convert: Callable[[Block], np.ndarray]

    def __call__(self, block: Block) -> Moments:
        # Rows that are held out are converted too, so that a bad cell stops the run early.
        return Moments.of(self.convert(block)[block.tags.splits == TRAIN])
