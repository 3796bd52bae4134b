"""`method: auto` grows one tree of groups, by dividing one group in two at each step.

A division is good if it explains much variance and cuts few links between neighbouring rows.
The candidates are 2-means, which suits compact groups, and the groups that the links suggest,
which may have any shape. Where two groups overlap, a mixture of two Gaussians places the border.
"""

import heapq
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from somcli.core.kmeans import kmeans
from somcli.core.linear import add_grams, product
from somcli.core.logarithm import exp, log
from somcli.core.pca import krylov_basis
from somcli.superclasses.links import linked_groups, normalised_cuts
from somcli.superclasses.partitions import distances_among

CLEAN_CUT = 0.002  # Normalised cuts under this are all about as good.
_VARIANCE_POWER = 0.4
# Rings around one centre explain no variance, so any division is credited with this share.
_SHAPE_CREDIT = 0.02
# A border counts as crossed by this many rows more, as a few rows may lie apart by chance.
_CUT_PRIOR = 0.2
# A mixture redraws borders with a higher cut than this, in groups with this share of the rows.
_OVERLAPPING_CUT, _MIXTURE_SHARE = 0.05, 0.15
_POWER_STEPS, _LLOYD_ROUNDS = 4, 9
_MOST_DIRECTIONS = 16
_EM_ROUNDS = 20
# Each covariance is drawn to the pooled one, as if by this many rows for each direction.
_POOLED_ROWS = 3
_RIDGE = 0.01  # Without it, a direction in which one side never varies would decide everything.


@dataclass(frozen=True)
class Tree:
    """Groups count from 0 in the order of their birth. Each but the first left an older one."""

    leaves: np.ndarray
    """Each unit has its group in the finest division."""
    parents: np.ndarray
    """Group g + 1 left group `parents[g]`."""
    gains: np.ndarray
    """Each division explains this sum of squares."""
    cuts: np.ndarray
    """Each division has this normalised cut: the shares of both parts' links that cross it."""

    def __len__(self) -> int:
        return len(self.parents) + 1

    def groups(self, k: int) -> np.ndarray:
        """Return each unit's group once there are k."""
        ancestors = list(range(len(self)))
        for group, parent in enumerate(self.parents[k - 1 :].tolist(), k):
            ancestors[group] = ancestors[parent]
        return np.array(ancestors)[self.leaves]

    def ending_in(self, groups: np.ndarray) -> Self:
        """Return the top of the tree, with `groups` in place of its own as many."""
        steps = slice(groups.max())
        return type(self)(groups, self.parents[steps], self.gains[steps], self.cuts[steps])

    def linkage(self) -> np.ndarray:
        """Return SciPy's linkage matrix over the finest groups."""
        nodes, sizes, lines = list(range(len(self))), [1] * len(self), []
        heights = np.sqrt(self.gains[::-1].cumsum())
        for group, height in zip(range(len(self) - 1, 0, -1), heights, strict=True):
            parent = self.parents[group - 1]
            sizes[parent] += sizes[group]
            lines.append((nodes[parent], nodes[group], height, sizes[parent]))
            nodes[parent] = len(self) + len(lines) - 1
        return np.array(lines, float).reshape(-1, 4)


class Division(NamedTuple):
    score: float
    leaving: np.ndarray
    """These units form the new group."""
    gain: float
    cut: float


@dataclass(frozen=True)
class LinkedUnits:
    """The units of a map come with all that is needed to divide them."""

    means: np.ndarray
    hits: np.ndarray
    """Each unit has this many distinct rows, which is above 0."""
    links: np.ndarray | None = None
    """Without links, every division is by 2-means."""
    rows: tuple[np.ndarray, np.ndarray] | None = None
    """A small table gives its rows and their units, as it has too few links to place a border."""
    distances: np.ndarray | None = None
    """These lie between the means, if they are already known."""
    _divisions: dict[bytes, Division] = field(default_factory=dict, init=False)
    """A second tree has many of the first one's groups, and so need not divide them again."""

    def grow(self, k: int, start: Tree | None = None, size_power: float = 0) -> Tree:
        """Make the best division of any group, until there are k or each unit is alone.

        Scores are divided by the group's size to `size_power`, which lets small groups go first.
        """
        leaves = start.leaves.copy() if start else np.zeros(len(self.hits), np.intp)
        steps = list(zip(start.parents, start.gains, start.cuts, strict=True)) if start else []
        changed = list(range(len(steps) + 1))
        waiting: list[tuple[float, int, Division]] = []
        for new in range(len(steps) + 1, min(k, len(leaves))):
            for group in changed:
                if len(units := np.flatnonzero(leaves == group)) > 1:
                    if not (division := self._divisions.get(key := units.tobytes())):
                        division = self._divisions[key] = self.divide(units)
                    penalty = size_power * float(log(self.hits[units].sum()))
                    heapq.heappush(waiting, (penalty - division.score, group, division))
            _, parent, division = heapq.heappop(waiting)
            leaves[division.leaving], changed = new, [parent, new]
            steps.append((parent, division.gain, division.cut))
        parents, gains, cuts = np.array(steps).reshape(-1, 3).T
        return Tree(leaves, parents.astype(np.intp), gains, cuts)

    def divide(self, units: np.ndarray) -> Division:
        """Return the best division of the group that consists of two or more `units`."""
        hits, total = self.hits[units], self.hits[units].sum()
        means = self.means[units] - product(hits[None], self.means[units]) / total
        sides, cuts = _two_means(means, hits)[None], np.ones(1)
        if self.links is not None:
            linked = self._linked_groups.take(units, axis=1)
            sides = np.vstack([sides, linked[linked.any(axis=1) & ~linked.all(axis=1)]])
            cuts = normalised_cuts(self.links, units, sides)
        sums = product(sides, np.column_stack([hits, means * hits[:, None]]))
        sizes = sums[:, 0] * (total - sums[:, 0]) / total
        gains = np.square(sums[:, 1:]).sum(axis=1) / sizes
        variance = (np.square(means).sum(axis=1) * hits).sum() / total
        worth = gains + 4 * _SHAPE_CREDIT * sizes * variance + 1e-300
        scores = _VARIANCE_POWER * log(worth) - log(cuts + _CUT_PRIOR / sizes + CLEAN_CUT)
        tiny = np.minimum(sums[:, 0], total - sums[:, 0]) < self._fewest_rows
        scores[tiny], cuts[tiny] = scores[tiny] - 1000, 1
        best = scores.argmax()
        leaving = sides[best]
        if cuts[best] > _OVERLAPPING_CUT:
            leaving = self._redrawn(units, leaving)
        return Division(scores[best], units[leaving], gains[best], cuts[best])

    def _redrawn(self, units: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """Return the sides as a mixture of two Gaussians has them, where that is worth asking."""
        hits = self.hits[units]
        if not self.rows or hits.sum() < _MIXTURE_SHARE * self.hits.sum():
            return sides
        points, homes = self.rows
        inside = np.isin(homes, units)
        mixed = mixture_sides(points[inside], np.searchsorted(units, homes[inside]), sides)
        return mixed if min(hits[mixed].sum(), hits[~mixed].sum()) >= self._fewest_rows else sides

    @cached_property
    def _linked_groups(self) -> np.ndarray:
        assert self.links is not None
        distances = distances_among(self.means) if self.distances is None else self.distances
        return linked_groups(self.links, np.square(distances))

    @cached_property
    def _fewest_rows(self) -> float:
        """Return the size under which a group is made only when nothing else is left to divide."""
        n_rows = self.hits.sum()
        return float(min(np.clip(n_rows / 200, 4.5, 20), n_rows / 6))


def _two_means(centred: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Return each point's side, by k-means from a cut across the longest axis."""
    by_column = centred.T.copy()
    along = product(centred[None, (np.square(centred).sum(axis=1) * hits).argmax()], by_column)
    for _ in range(_POWER_STEPS):
        along = product(product(along * hits / (np.abs(along).max() or 1), centred), by_column)
    sides = along[0] > 0
    if sides.all() or not sides.any():  # The points coincide.
        return np.arange(len(hits)) == 0
    shares = np.array([~sides, sides]) * hits
    centres = product(shares, centred) / shares.sum(axis=1)[:, None]
    return kmeans(centred, centres, _LLOYD_ROUNDS, hits).labels == 1


def mixture_sides(points: np.ndarray, units: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return each unit's side after EM from the given `sides`. A unit's rows stay together."""
    points = points - points.mean(axis=0)
    if points.shape[1] > _MOST_DIRECTIONS:
        points = product(points, krylov_basis(points, _MOST_DIRECTIONS)[0].T)
    size = points.shape[1] + 1
    rows = np.column_stack([np.ones(len(points)), points / (points.std() or 1)])
    grams = add_grams(rows, units, len(sides)).reshape(len(sides), -1)
    shares = sides.astype(np.float64)
    for _ in range(_EM_ROUNDS):
        sums = product(np.stack([1 - shares, shares]), grams).reshape(2, size, size)
        counts = sums[:, :1, :1]
        if counts.min() < 1:
            return sides
        scatters = (sums - sums[:, :1] * sums[:, :, :1] / counts)[:, 1:, 1:]
        pooled = scatters.sum(axis=0) / len(points)
        ridge = (_RIDGE * pooled.trace() / len(pooled) + 1e-9) * np.eye(len(pooled))
        prior = _POOLED_ROWS * (size + 1)
        # These are the moments of (1, x), whose inverse gives 1 + the squared Mahalanobis distance.
        moments = sums[:, :1] * sums[:, :, :1] / (counts * counts)
        moments[:, 1:, 1:] += (scatters + prior * pooled) / (counts + prior) + ridge
        inverses, log_determinants = _inverted(moments)
        squares = product(grams, (inverses[0] - inverses[1]).reshape(-1, 1))[:, 0]
        odds = np.diff(log(counts.ravel()) - log_determinants / 2)
        before, shares = shares, 1 / (1 + exp(-odds - squares / np.maximum(2 * grams[:, 0], 1)))
        if np.abs(shares - before).max() < 0.01:
            break
    return shares > 0.5


def _inverted(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return inverses and log determinants by the sweep operator, as LAPACK's rounding varies."""
    swept, pivots = matrices.copy(), np.empty(matrices.shape[:2])
    for at in range(matrices.shape[1]):
        line = swept[:, at].copy()
        pivots[:, at] = line[:, at]
        scaled = line / line[:, at, None]
        swept -= line[:, :, None] * scaled[:, None]
        swept[:, at] = swept[:, :, at] = scaled
        swept[:, at, at] = -1 / pivots[:, at]
    return -swept, log(pivots).sum(axis=1)
