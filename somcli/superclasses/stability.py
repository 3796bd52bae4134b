"""Superclasses are judged by their stability, their patches, and the links between them."""

from collections.abc import Sequence

import numpy as np

from somcli.analysis.classification import pair_counts
from somcli.core.grid import Grid, connected_patches
from somcli.superclasses.companions import Companions, HalfMap
from somcli.superclasses.levels import CLEAR_GAP, WIDE_GAP
from somcli.superclasses.result import DISSOLVED, DISTINCT, DIVISION, OVERLAPPING, STABLE

_MOST_CROSSING = 0.01


def stability(
    labels: np.ndarray, companions: Companions, again: Sequence[np.ndarray]
) -> np.ndarray:
    """Return each superclass's best Jaccard index with a group of a half's map, on average.

    The units' `labels`, and those found `again` on each half's map, count from 1. A superclass
    without rows gets 0.
    """
    sums, counts = np.zeros((2, labels.max()))
    for half, theirs in zip(companions.halves, again, strict=True):
        shared = overlaps(labels, companions, half, theirs)
        sizes = shared.sum(axis=1, keepdims=True)
        sums += (shared / np.maximum(sizes + shared.sum(axis=0) - shared, 1)).max(axis=1)
        counts += sizes[:, 0] > 0
    return sums / np.maximum(counts, 1)


def overlaps(
    labels: np.ndarray, companions: Companions, half: HalfMap, theirs: np.ndarray
) -> np.ndarray:
    """Count the rows that each superclass shares with each group of a half's map."""
    ours = labels[companions.units[half.rows]]
    return pair_counts(ours - 1, theirs[half.units] - 1, (labels.max(), theirs.max()))


def patches(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Count each superclass's separate pieces on the grid."""
    return np.bincount(labels[np.unique(connected_patches(labels, grid.neighbors))] - 1)


def verdict(labels: np.ndarray, stabilities: np.ndarray, companions: Companions) -> str:
    """Call groups distinct or overlapping only if they are stable and the rows have gaps."""
    own, gap = labels[companions.units], companions.levels.gap
    if gap < CLEAR_GAP or stabilities.min() < DISSOLVED or stabilities[own - 1].mean() < STABLE:
        return DIVISION
    across = (own[companions.neighbours] != own[:, None]).mean(axis=1)
    crossing = np.bincount(own - 1, across) / np.maximum(np.bincount(own - 1), 1)
    apart = gap >= WIDE_GAP and crossing.max() <= _MOST_CROSSING
    return DISTINCT if apart and stabilities.min() >= STABLE else OVERLAPPING
