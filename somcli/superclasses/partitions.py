"""Each named method divides the units into k classes, for several k at once."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.search import Search

_BAND = 64


def partition(
    points: np.ndarray, grid: Grid, method: str, distance: str, ks: Collection[int]
) -> tuple[dict[int, np.ndarray], np.ndarray | None]:
    """Return the points' labels for each k, and SciPy's linkage matrix if the method has one."""
    if len(points) == 1:
        return {1: np.zeros(1)}, None
    if method == "kmeans":
        return _kmeans(points.astype(np.float64), ks), None
    if method == "pam":
        return partition_around_medoids(distances_among(points, distance), ks), None
    from scipy.cluster.hierarchy import fcluster, linkage

    if method == "contiguous":
        tree = _contiguous_tree(points.astype(np.float64), grid)
    else:
        above_diagonal = ~np.tri(len(points), dtype=bool)
        tree = linkage(distances_among(points, distance)[above_diagonal], method)
    # A cut by height would fail at a tie, so the merges are counted.
    merges = np.arange(1.0, len(points))
    return {k: fcluster(tree, len(points) - k, "monocrit", monocrit=merges) for k in ks}, tree


def stand_ins(weights: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Return each unit itself or, if it is empty, the nearest unit that has rows."""
    units, occupied = np.arange(len(hits)), np.flatnonzero(hits)
    search = Search(weights[occupied], Metric(), missing=False)
    units[hits == 0] = occupied[search.find(weights[hits == 0]).winners]
    return units


def distances_among(points: np.ndarray, distance: str = "euclidean") -> np.ndarray:
    """Return the distance between every two points. SciPy's `pdist` rounds otherwise on Arm."""
    if distance == "braycurtis":
        totals = points.sum(axis=1, dtype=np.float64)
        found, both = distances_among(points, "manhattan"), totals[:, None] + totals
        return np.divide(found, both, out=found, where=both > 0)
    found = np.empty((len(points), len(points)))
    for start in range(0, len(points), _BAND):  # Each pair is measured once.
        band = Metric(distance).between_all(points[start : start + _BAND], points[start:])
        found[start : start + _BAND, start:], found[start:, start : start + _BAND] = band, band.T
    return found


def _kmeans(points: np.ndarray, ks: Collection[int]) -> dict[int, np.ndarray]:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    found = {}
    # Threads would change the order of the sums.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct units than k.
        for k in ks:
            # With many classes, one start is about as good as another.
            labels = KMeans(k, n_init=10 if k <= 20 else 2, random_state=0).fit_predict(points)
            for unused in np.setdiff1d(np.arange(k), labels):
                labels[np.flatnonzero(labels == np.bincount(labels).argmax())[-1]] = unused
            found[k] = labels
    return found


def _contiguous_tree(points: np.ndarray, grid: Grid) -> np.ndarray:
    """Return Ward's tree of touching classes. A merge may lie lower than the one before."""
    from scipy.sparse import coo_matrix
    from sklearn.cluster import ward_tree

    touching = coo_matrix((np.ones(len(grid.edges)), grid.edges.T), shape=(grid.n_units,) * 2)
    children, *_, heights = ward_tree(points, connectivity=touching, return_distance=True)
    sizes = [1] * grid.n_units
    for left, right in children:
        sizes.append(sizes[left] + sizes[right])
    return np.column_stack([children, heights, sizes[grid.n_units :]])


def by_lowest_unit(labels: np.ndarray) -> np.ndarray:
    """Renumber the classes from 1, in the order of their lowest units."""
    _, lowest, dense = np.unique(labels, return_index=True, return_inverse=True)
    return lowest.argsort().argsort()[dense] + 1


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
    """Return each k's classes from 0, as R's `cluster::pam` does (Kaufman and Rousseeuw, 1990)."""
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
