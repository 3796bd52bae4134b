"""Partitioning around medoids (Kaufman and Rousseeuw, 1990), as R's `cluster::pam` does it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from somcli.core.compiling import inlined, tight_kernel


def partition_around_medoids(distances: np.ndarray, ks: Sequence[int]) -> dict[int, np.ndarray]:
    """For each k, every point's class from 0, given the (points, points) distances."""
    count = len(distances)
    nowhere, lost = np.full((2, count), np.inf), np.zeros((max(ks), count))
    built = _Medoids(np.arange(0), np.zeros(count, np.intp), nowhere, distances.sum(axis=0), lost)
    found = {}
    for k in range(1, max(ks) + 1):
        costs = built.kept.copy()
        costs[built.points] = np.inf
        best = np.argmax(costs <= costs.min() + _margin(distances))
        built = built.moved_to(np.append(built.points, best), distances)
        if k in ks:
            own = built._replace(kept=built.kept.copy(), lost=built.lost[:k].copy())
            found[k] = _swap(distances, own).labels
    return found


class _Medoids(NamedTuple):
    points: np.ndarray
    labels: np.ndarray
    gaps: np.ndarray
    """(2, points) each point's distance to its own medoid and to the next."""
    kept: np.ndarray
    """(points,) what all points would cost with this one as a further medoid."""
    lost: np.ndarray
    """(classes, points) what a class's points would cost besides, if their own medoid went."""

    def moved_to(self, points: np.ndarray, distances: np.ndarray) -> "_Medoids":
        """A new medoid disturbs few points, and only their costs are mended, in place."""
        labels, gaps = np.zeros_like(self.labels), np.full_like(self.gaps, np.inf)
        _find_two_nearest(distances, points, labels, gaps)
        labels[points] = np.arange(len(points))  # Equal medoids each keep a class.
        (disturbed,) = np.nonzero((labels != self.labels) | (gaps != self.gaps).any(axis=0))
        moved = _Medoids(points, labels, gaps, self.kept, self.lost)
        _mend_costs(distances, disturbed, self, moved)
        return moved


def _margin(distances: np.ndarray) -> float:
    """Rounding must neither choose among equally good medoids nor trade them for ever."""
    return 1e-11 * distances[0].sum()


def _swap(distances: np.ndarray, medoids: _Medoids) -> _Medoids:
    """Make the best exchange of a medoid for another point until none helps."""
    margin, lost = _margin(distances), medoids.lost
    while True:
        costs = lost.min(axis=0) + medoids.kept
        costs[medoids.points] = np.inf
        if costs.min() >= medoids.gaps[0].sum() - 2 * margin:
            return medoids
        (best,) = np.nonzero(costs <= costs.min() + margin)
        leaving, at = np.argwhere(lost[:, best] + medoids.kept[best] <= costs.min() + margin)[0]
        points = np.where(np.arange(len(lost)) == leaving, best[at], medoids.points)
        medoids = medoids.moved_to(points, distances)


@tight_kernel
def _find_two_nearest(
    distances: np.ndarray, medoids: np.ndarray, labels: np.ndarray, gaps: np.ndarray
) -> None:
    nearest, second = gaps[0], gaps[1]
    for label in range(len(medoids)):
        reach = distances[medoids[label]]
        for point in range(len(reach)):
            distance, best, other = reach[point], nearest[point], second[point]
            labels[point] = label if distance < best else labels[point]
            second[point] = best if distance < best else distance if distance < other else other
            nearest[point] = distance if distance < best else best


@tight_kernel
def _mend_costs(distances: np.ndarray, points: np.ndarray, old: _Medoids, new: _Medoids) -> None:
    kept = new.kept
    for point in points:
        reach, left, joined = (
            distances[point],
            new.lost[old.labels[point]],
            new.lost[new.labels[point]],
        )
        was, was_next = old.gaps[0, point], old.gaps[1, point]
        now, now_next = new.gaps[0, point], new.gaps[1, point]
        if was == now and old.labels[point] == new.labels[point]:
            _add_change(joined, reach, was_next, now_next)
        else:
            _add_change(kept, reach, was, now)
            _add_change(left, reach, was_next, was)
            _add_change(joined, reach, now, now_next)


@inlined
def _add_change(costs: np.ndarray, reach: np.ndarray, before: float, after: float) -> None:
    """That of a point's cost with each candidate, when its other choice moves."""
    for at in range(len(reach)):
        distance = reach[at]
        costs[at] += (distance if distance < after else after) - (
            distance if distance < before else before
        )
