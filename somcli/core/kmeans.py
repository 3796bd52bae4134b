"""k-means is run by Lloyd's algorithm, with the same bytes on every processor."""

from typing import NamedTuple

import numpy as np

from somcli.core.distances import Metric
from somcli.core.search import FEW_PAIRS, Search


class Clusters(NamedTuple):
    centres: np.ndarray
    labels: np.ndarray
    """Each point has the number of its centre, and each centre is the mean of its points."""


def kmeans(
    points: np.ndarray, start: np.ndarray, rounds: int, weights: np.ndarray | None = None
) -> Clusters:
    """Move the centres from `start` for one or more `rounds`, or until no point changes cluster.

    The points are complete, and at least as many as the centres. No cluster ends up without
    points. One whose points all have weight 0 keeps its centre.
    """
    weights = np.ones(len(points)) if weights is None else weights.astype(np.float64)
    weighted = points * weights[:, None]
    centres, labels = start.astype(points.dtype), np.full(len(points), -1)
    for _ in range(rounds):
        if len(points) * len(centres) <= FEW_PAIRS:  # The search would take seconds to compile.
            distances = Metric().between_all(points, centres)
            nearest, distances = distances.argmin(axis=1), distances.min(axis=1)
        else:
            nearest, distances, _ = Search(centres, Metric(), missing=False).find(points)
        for empty in np.flatnonzero(np.bincount(nearest, minlength=len(centres)) == 0):
            has_company = np.bincount(nearest)[nearest] > 1
            nearest[np.where(has_company, weights * distances**2, -1).argmax()] = empty
        if np.array_equal(nearest, labels):
            break
        labels, order = nearest.astype(np.intp), np.argsort(nearest, kind="stable")
        firsts = np.searchsorted(labels[order], np.arange(len(centres)))
        sums, totals = np.add.reduceat(weighted[order], firsts), np.bincount(labels, weights)
        centres[totals > 0] = sums[totals > 0] / totals[totals > 0, None]
    return Clusters(centres, labels)
