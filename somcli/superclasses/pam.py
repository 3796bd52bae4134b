"""Points are partitioned around medoids (Kaufman and Rousseeuw, 1990), as by R's `cluster::pam`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from somcli.core.compiling import inlined, tight_kernel


def partition_around_medoids(distances: np.ndarray, ks: Sequence[int]) -> dict[int, np.ndarray]:
    """Return every point's class from 0 for each k, given the distances between all points."""
    count = len(distances)
    nowhere, removal_costs = np.full((2, count), np.inf), np.zeros((max(ks), count))
    built = _Medoids(
        np.arange(0), np.zeros(count, np.intp), nowhere, distances.sum(axis=0), removal_costs
    )
    found = {}
    for k in range(1, max(ks) + 1):
        costs = built.add_costs.copy()
        costs[built.points] = np.inf
        best = np.argmax(costs <= costs.min() + _tolerance(distances))
        built = built.moved_to(np.append(built.points, best), distances)
        if k in ks:
            own = built._replace(
                add_costs=built.add_costs.copy(), removal_costs=built.removal_costs[:k].copy()
            )
            found[k] = _swap(distances, own).labels
    return found


class _Medoids(NamedTuple):
    points: np.ndarray
    labels: np.ndarray
    gaps: np.ndarray
    """The two rows hold each point's distance to its own medoid, and to the next nearest."""
    add_costs: np.ndarray
    """This is the total cost if each point were added as a further medoid."""
    removal_costs: np.ndarray
    """This is the extra cost if each class's medoid were then removed, as (classes, points)."""

    def moved_to(self, points: np.ndarray, distances: np.ndarray) -> "_Medoids":
        """Return the state with these medoids. Costs change in place, for the disturbed points."""
        labels, gaps = np.zeros_like(self.labels), np.full_like(self.gaps, np.inf)
        _find_two_nearest(distances, points, labels, gaps)
        labels[points] = np.arange(len(points))  # Equal medoids each keep a class.
        (disturbed,) = np.nonzero((labels != self.labels) | (gaps != self.gaps).any(axis=0))
        moved = _Medoids(points, labels, gaps, self.add_costs, self.removal_costs)
        _update_costs(distances, disturbed, self, moved)
        return moved


def _tolerance(distances: np.ndarray) -> float:
    """Return the tolerance that keeps rounding from choosing among, or swapping, equal medoids."""
    return 1e-11 * distances[0].sum()


def _swap(distances: np.ndarray, medoids: _Medoids) -> _Medoids:
    """Make the best exchange of a medoid for another point until none helps."""
    tolerance, removal_costs = _tolerance(distances), medoids.removal_costs
    while True:
        costs = removal_costs.min(axis=0) + medoids.add_costs
        costs[medoids.points] = np.inf
        if costs.min() >= medoids.gaps[0].sum() - 2 * tolerance:
            return medoids
        (best,) = np.nonzero(costs <= costs.min() + tolerance)
        leaving, at = np.argwhere(
            removal_costs[:, best] + medoids.add_costs[best] <= costs.min() + tolerance
        )[0]
        points = np.where(np.arange(len(removal_costs)) == leaving, best[at], medoids.points)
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
def _update_costs(distances: np.ndarray, points: np.ndarray, old: _Medoids, new: _Medoids) -> None:
    add_costs = new.add_costs
    for point in points:
        reach, left, joined = (
            distances[point],
            new.removal_costs[old.labels[point]],
            new.removal_costs[new.labels[point]],
        )
        was, was_next = old.gaps[0, point], old.gaps[1, point]
        now, now_next = new.gaps[0, point], new.gaps[1, point]
        if was == now and old.labels[point] == new.labels[point]:
            _add_change(joined, reach, was_next, now_next)
        else:
            _add_change(add_costs, reach, was, now)
            _add_change(left, reach, was_next, was)
            _add_change(joined, reach, now, now_next)


@inlined
def _add_change(costs: np.ndarray, reach: np.ndarray, before: float, after: float) -> None:
    """Update the swap costs after a point's distance to a medoid goes from `before` to `after`."""
    for at in range(len(reach)):
        distance = reach[at]
        costs[at] += (distance if distance < after else after) - (
            distance if distance < before else before
        )
