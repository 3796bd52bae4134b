"""How far superclasses can be trusted: their stability, their patches, and a verdict."""

from collections.abc import Sequence

import numpy as np

from somcli.analysis.classification import pair_counts
from somcli.core.grid import Grid, connected_patches
from somcli.superclasses.companions import Companions, Draw
from somcli.superclasses.result import DISSOLVED, DISTINCT, DIVISION, OVERLAPPING, STABLE

_MOST_CROSSING = 0.01


def stability(
    labels: np.ndarray, companions: Companions, found_again: Sequence[np.ndarray]
) -> np.ndarray:
    """(k,) each superclass's best Jaccard index on a draw, averaged over the draws.

    `labels` and those `found_again` on each draw's map are (units,), from 1. A superclass
    without rows gets 0.
    """
    sums, counts = np.zeros((2, labels.max()))
    for draw, again in zip(companions.draws, found_again, strict=True):
        shared = _overlaps(labels, companions, draw, again)
        sizes = shared.sum(axis=1, keepdims=True)
        sums += (shared / np.maximum(sizes + shared.sum(axis=0) - shared, 1)).max(axis=1)
        counts += sizes[:, 0] > 0
    return sums / np.maximum(counts, 1)


def merged_alike(
    labels: np.ndarray, merged: np.ndarray, companions: Companions, again: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each draw's groups, with those united that lie mostly in the same merged superclass.

    `merged` (1 + k,) says which superclasses came of a merge.
    """
    united = []
    for draw, theirs in zip(companions.draws, again, strict=True):
        homes = _overlaps(labels, companions, draw, theirs).argmax(axis=0)[theirs - 1] + 1
        united.append(np.where(merged[homes], theirs.max() + homes, theirs))
    return united


def _overlaps(
    labels: np.ndarray, companions: Companions, draw: Draw, theirs: np.ndarray
) -> np.ndarray:
    """(k, the draw's groups) the rows that each two share."""
    ours = labels[companions.units[draw.rows]]
    return pair_counts(ours - 1, theirs[draw.units] - 1, (labels.max(), theirs.max()))


def patches(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """(k,) each superclass's separate pieces on the grid."""
    return np.bincount(labels[np.unique(connected_patches(labels, grid.neighbors))] - 1)


def crossing(labels: np.ndarray, companions: Companions) -> np.ndarray:
    """(k,) the share of each superclass's nearest neighbours that lie in another."""
    own = labels[companions.units]
    across = (own[companions.neighbours] != own[:, None]).sum(axis=1)
    neighbours = np.bincount(own - 1) * companions.neighbours.shape[1]
    return np.bincount(own - 1, across) / np.maximum(neighbours, 1)


def verdict(labels: np.ndarray, stabilities: np.ndarray, companions: Companions) -> str:
    """For rows that do fall into groups, though perhaps not into these."""
    most, sampled = crossing(labels, companions).max(), labels[companions.units]
    if not most and len(np.unique(sampled)) == labels.max():
        return DISTINCT
    if stabilities[sampled - 1].mean() < STABLE:
        return DIVISION
    return DISTINCT if most <= _MOST_CROSSING and stabilities.min() >= DISSOLVED else OVERLAPPING
