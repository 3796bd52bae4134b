"""Partitioning around medoids (Kaufman and Rousseeuw, 1990), as R's `cluster::pam` does it."""

from collections.abc import Sequence

import numpy as np


def partition_around_medoids(distances: np.ndarray, ks: Sequence[int]) -> dict[int, np.ndarray]:
    """For each k, every point's class from 0, given the (points, points) distances."""
    start = _build(distances, max(ks))
    return {k: _swap(distances, start[:k]) for k in ks}


def _build(distances: np.ndarray, k: int) -> np.ndarray:
    """Add the medoid that lowers the summed distance most, k times."""
    medoids: list[int] = []
    nearest = np.full(len(distances), np.inf)
    for _ in range(k):
        costs = np.minimum(distances, nearest).sum(axis=1)
        costs[medoids] = np.inf
        medoids.append(int(costs.argmin()))
        nearest = np.minimum(nearest, distances[medoids[-1]])
    return np.array(medoids)


def _swap(distances: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """Make the best exchange of a medoid for another point until none helps.

    For each class and candidate, `kept` is what the class's points cost once the candidate is
    a medoid too, and `lost` is what they cost besides if their own medoid goes. An exchange
    disturbs few classes, and only their lines are summed again.
    """
    kept, lost = np.zeros((2, len(medoids), len(distances)))
    labels, gaps = _assign(distances, medoids)
    stale = np.arange(len(medoids))
    while True:
        for label in stale:
            members = labels == label
            reach = distances[members]
            kept[label] = np.minimum(reach, gaps[0, members, None]).sum(axis=0)
            lost[label] = np.minimum(reach, gaps[1, members, None]).sum(axis=0) - kept[label]
        costs = lost + kept.sum(axis=0)
        costs[:, medoids] = np.inf
        leaving, entering = np.unravel_index(costs.argmin(), costs.shape)
        # The margin keeps rounding from trading equally good medoids for ever.
        if costs[leaving, entering] >= gaps[0].sum() * (1 - 1e-12):
            return labels
        medoids = np.where(np.arange(len(medoids)) == leaving, entering, medoids)
        old_labels, old_gaps = labels, gaps
        labels, gaps = _assign(distances, medoids)
        disturbed = (labels != old_labels) | (gaps != old_gaps).any(axis=0)
        stale = np.union1d(labels[disturbed], old_labels[disturbed])


def _assign(distances: np.ndarray, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's class, and (2, points) its distance to its own and to the next medoid."""
    reach = distances[medoids]
    labels = reach.argmin(axis=0)
    labels[medoids] = np.arange(len(medoids))  # Equal medoids each keep a class.
    own = labels, np.arange(len(labels))
    nearest = reach[own]
    reach[own] = np.inf
    return labels, np.array([nearest, reach.min(axis=0)])
