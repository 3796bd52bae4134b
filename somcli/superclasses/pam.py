"""Points are partitioned around medoids (Kaufman and Rousseeuw, 1990), as by R's `cluster::pam`."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from somcli.core.compiling import tight_kernel


class _Medoids(NamedTuple):
    points: np.ndarray
    labels: np.ndarray
    gaps: np.ndarray
    """The two rows hold each point's distance to its own medoid, and to the next nearest."""
    costs: np.ndarray
    """Row 0 has the total cost if each point were added as a medoid, and row 1 + c the extra cost
    if the medoid of class c were then removed."""

    def moved_to(self, points: np.ndarray, distances: np.ndarray) -> "_Medoids":
        """Return the state with these medoids. Only the disturbed points are costed again."""
        labels, gaps = np.zeros_like(self.labels), np.full_like(self.gaps, np.inf)
        _find_two_nearest(distances, points, labels, gaps)
        labels[points] = np.arange(len(points))  # Equal medoids each keep a class.
        (disturbed,) = np.nonzero((labels != self.labels) | (gaps != self.gaps).any(axis=0))
        costs = np.zeros((1 + len(points), len(labels)))
        costs[: len(self.costs)] = self.costs
        _add_costs(distances, disturbed, self.labels, self.gaps, -1, costs)
        _add_costs(distances, disturbed, labels, gaps, 1, costs)
        return _Medoids(points, labels, gaps, costs)


def partition_around_medoids(distances: np.ndarray, ks: Collection[int]) -> dict[int, np.ndarray]:
    """Return every point's class from 0 for each k, given the distances between all points."""
    # The tolerance keeps rounding from choosing among, or swapping, equal medoids.
    count, tolerance, found = len(distances), 1e-11 * distances[0].sum(), {}
    labels, gaps = np.zeros(count, np.intp), np.full((2, count), np.inf)
    built = _Medoids(np.arange(0), labels, gaps, distances.sum(axis=0)[None])
    for k in range(1, max(ks) + 1):
        costs = built.costs[0].copy()
        costs[built.points] = np.inf
        best = np.argmax(costs <= costs.min() + tolerance)
        built = built.moved_to(np.append(built.points, best), distances)
        if k in ks:
            found[k] = _swapped(built, distances, tolerance).labels
    return found


def _swapped(medoids: _Medoids, distances: np.ndarray, tolerance: float) -> _Medoids:
    """Make the best exchange of a medoid for another point until none helps."""
    while True:
        costs = medoids.costs[0] + medoids.costs[1:]
        costs[:, medoids.points] = np.inf
        if (lowest := costs.min()) >= medoids.gaps[0].sum() - 2 * tolerance:
            return medoids
        leaving, coming = divmod(np.argmax(costs <= lowest + tolerance), len(distances))
        points = medoids.points.copy()
        points[leaving] = coming
        medoids = medoids.moved_to(points, distances)


@tight_kernel
def _find_two_nearest(
    distances: np.ndarray, medoids: np.ndarray, labels: np.ndarray, gaps: np.ndarray
) -> None:
    for label in range(len(medoids)):
        for point, distance in enumerate(distances[medoids[label]]):
            if distance < gaps[0, point]:
                labels[point], gaps[0, point], gaps[1, point] = label, distance, gaps[0, point]
            elif distance < gaps[1, point]:
                gaps[1, point] = distance


@tight_kernel
def _add_costs(
    distances: np.ndarray,
    points: np.ndarray,
    labels: np.ndarray,
    gaps: np.ndarray,
    sign: int,
    costs: np.ndarray,
) -> None:
    """Add what some `points` contribute to the `costs`, or with a `sign` of -1 take it away."""
    for point in points:
        reach, total, extra = distances[point], costs[0], costs[1 + labels[point]]
        nearest, second = gaps[0, point], gaps[1, point]
        for other in range(len(reach)):
            total[other] += sign * min(reach[other], nearest)
            extra[other] += sign * (min(reach[other], second) - min(reach[other], nearest))
