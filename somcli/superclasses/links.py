"""Links between rows that are near neighbours: the graph in which `method: auto` finds groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somcli.core.distances import Metric
from somcli.core.search import Search

FOLDS = 32
NEIGHBOURS = 20
# A row on the fringe of a group names neighbours that do not name it back.
_ONE_SIDED = 0.3


@dataclass(frozen=True)
class Links:
    """Each linked pair once, the lower number first."""

    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray

    @classmethod
    def summed(cls, one: np.ndarray, other: np.ndarray, weights: np.ndarray, count: int) -> Self:
        """Of pairs in any order, among `count` things. Links of a thing to itself are dropped."""
        apart = one != other
        pairs = (np.minimum(one, other) * count + np.maximum(one, other))[apart]
        pairs, at = np.unique(pairs, return_inverse=True)
        return cls(pairs // count, pairs % count, np.bincount(at, weights[apart]))


@dataclass(frozen=True)
class NearRows:
    """For each row, the two nearest in each fold, nearest first. Row i is in fold i % FOLDS.

    They include almost all of its true neighbours, among all rows or those of half the folds.
    """

    nearest: np.ndarray
    """(rows, candidates), where a row itself fills the places that are left over."""

    @classmethod
    def among(cls, rows: np.ndarray) -> Self:
        """`rows` are complete, distinct and in random order."""
        own, metric = np.arange(len(rows)), Metric()
        candidates, distances = [], []
        for fold in range(min(FOLDS, len(rows))):
            found = Search(rows[fold::FOLDS], metric, missing=False).find(rows, runners_up=True)
            second = np.where(found.runners_up < 0, own, found.runners_up * FOLDS + fold)
            candidates += [found.winners * FOLDS + fold, second]
            distances += [found.distances, metric.to_units(rows, rows, second)]
        order = np.argsort(np.column_stack(distances), axis=1, kind="stable")
        return cls(np.take_along_axis(np.column_stack(candidates), order, axis=1))

    def links(self, chosen: np.ndarray, copies: np.ndarray) -> Links:
        """Among the `chosen` rows, numbered anew. A row's n-th neighbour weighs 1 / n.

        `copies` says how often each row occurs.
        """
        (rows,) = np.nonzero(chosen)
        nearest, count = self.nearest[rows], len(rows)
        usable = chosen[nearest] & (nearest != rows[:, None])
        ranks = usable.cumsum(axis=1)
        source, place = np.nonzero(usable & (ranks <= NEIGHBOURS))
        target = (chosen.cumsum() - 1)[nearest[source, place]]
        pairs = np.minimum(source, target) * count + np.maximum(source, target)
        pairs, at, sides = np.unique(pairs, return_inverse=True, return_counts=True)
        first, second = pairs // count, pairs % count
        weights = np.bincount(at, 1 / ranks[source, place]) * np.where(sides == 2, 1, _ONE_SIDED)
        return Links(first, second, weights * np.minimum(copies[rows[first]], copies[rows[second]]))
