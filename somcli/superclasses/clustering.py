"""Units are clustered by the tree or by a named method. Each k is scored, and one is chosen."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from somcli.config.schema import Superclass
from somcli.core.grid import Grid
from somcli.core.kmeans import kmeans
from somcli.core.linear import product
from somcli.errors import InputError
from somcli.superclasses.levels import CLEAR_GAP, Levels
from somcli.superclasses.partitions import by_lowest_unit, distances_among, partition, stand_ins
from somcli.superclasses.result import ScreeRow, Superclasses
from somcli.superclasses.tree import LinkedUnits, Tree

LARGE_MAP = 2500
"""Above this many units, nothing holds the distance between every two of them."""
# Empty units have no say, yet can be divided when nothing else is left.
EMPTY_UNIT = 1e-6
_WEAK_SILHOUETTE = 0.25
_CENTRES, _LLOYD_ROUNDS = 400, 5
_CENTRES_NOTE = (
    f"The map has over {LARGE_MAP:,} units, so they were first grouped around {_CENTRES} k-means "
    "centres, and those were clustered."
)
_EMPTY_UNITS_NOTE = (
    "Empty units would form superclasses of their own, so each was clustered as a copy of the "
    "nearest unit with rows."
)


@dataclass(frozen=True)
class Partitions:
    labels: dict[int, np.ndarray]
    """For each k, the units' classes are numbered from 1 in the order of their lowest units."""
    linkage: np.ndarray | None
    leaves: np.ndarray


@dataclass(frozen=True)
class Units:
    """These are the units of a run's own map, or of a half's."""

    grid: Grid
    weights: np.ndarray
    values: np.ndarray
    """These are the weights in original units."""
    hits: np.ndarray
    tree: Tree | None
    """Under a named method there is none."""

    def partitions(self, asked: Superclass, ks: Collection[int]) -> Partitions:
        """Divide the units into each of `ks` groups. Below the stored tree, that is by 2-means."""
        if tree := self.tree:
            tree = tree if max(ks) <= len(tree) else self._unlinked.grow(max(ks), tree)
            labels = {k: by_lowest_unit(tree.groups(k)) for k in ks}
            return Partitions(labels, tree.linkage() if len(tree) > 1 else None, tree.leaves)
        points = self.weights
        if asked.distance == "braycurtis":
            points = np.maximum(self.values, 0, dtype=np.float64)
        if asked.fill_empty:
            points = points[stand_ins(self.weights, self.hits)]
        leaves = np.arange(len(points))
        if self.needs_centres(asked.method):
            seeds = np.random.default_rng(0).choice(len(points), _CENTRES, replace=False)
            points, leaves = kmeans(points, points[seeds], _LLOYD_ROUNDS)
        labels, linkage = partition(points, self.grid, asked.method, asked.distance, ks)
        return Partitions({k: by_lowest_unit(labels[k][leaves]) for k in ks}, linkage, leaves)

    def needs_centres(self, method: str) -> bool:
        """Tell whether units are first grouped around centres. Two methods need only neighbours."""
        return self.grid.n_units > LARGE_MAP and method not in ("auto", "contiguous")

    def split(self, labels: np.ndarray, number: int) -> np.ndarray:
        """Divide one group as the tree does, or else by 2-means. Its smaller part is a new one."""
        members, hits, tree = labels == number, self.hits, self.tree
        if np.count_nonzero(hits[members]) < 2:
            raise InputError(
                f"superclass {number} cannot be split, as its rows lie on one unit; "
                "use a larger grid"
            )
        if tree and len(born := np.unique(tree.leaves[members & (hits > 0)])) > 1:
            leaving = tree.groups(born[1] + 1) == born[1]
        else:
            division = self._unlinked.divide(np.flatnonzero(members))
            leaving = np.isin(np.arange(len(labels)), division.leaving)
        smaller = min(members & leaving, members & ~leaving, key=lambda part: hits[part].sum())
        return np.where(smaller, labels.max() + 1, labels)

    @property
    def _unlinked(self) -> LinkedUnits:
        return LinkedUnits(self.weights.astype(np.float64), self.hits + EMPTY_UNIT)


class Scorer:
    """A scorer takes the units' labels, counted from 1, and measures scaled Euclidean distances."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights.astype(np.float64)
        self.sample = np.sort(np.random.default_rng(0).permutation(len(weights))[:LARGE_MAP])
        self.distances = distances_among(weights[self.sample])
        # The cuts of a tree share most of their classes, so each class is summed once.
        self._squares_of: dict[bytes, float] = {}
        self._sums_of: dict[bytes, np.ndarray] = {}
        self._rows_of: dict[bytes, ScreeRow] = {}  # The report asks for the same cuts again.
        # Of identical units, one class explains all there is.
        varied = np.ptp(weights, axis=0).any()
        self.total_squares = self._squares(np.ones(len(weights), bool)) if varied else np.inf

    def scree_row(self, labels: np.ndarray, score: float | None = None) -> ScreeRow:
        """Return the scores as R's aweSOM and cluster define them, with every unit counted once."""
        if known := self._rows_of.get(key := labels.tobytes()):
            return replace(known, score=score)
        k, squares = int(labels.max()), 0.0
        for members in labels == np.arange(1, k + 1)[:, None]:
            squares += self._squares(members)
        classes, sizes, sums = self._class_sums(labels, np.ones(len(labels)))
        own = sums[classes, np.arange(len(classes))]
        silhouette = float(_silhouettes(classes, sizes, sums, 1).mean()) if k > 1 else None
        within = float(np.mean(np.bincount(classes, own) / sizes**2))
        row = ScreeRow(k, 100 * squares / self.total_squares, silhouette, within, score)
        return self._rows_of.setdefault(key, row)

    def unit_silhouettes(self, labels: np.ndarray) -> np.ndarray:
        """Return each unit's silhouette, or NaN for a single class and outside the sample."""
        found = np.full(len(labels), np.nan)
        if labels.max() > 1:
            found[self.sample] = _silhouettes(*self._class_sums(labels, np.ones(len(labels))), 1)
        return found

    def row_silhouette(self, labels: np.ndarray, hits: np.ndarray) -> float:
        """Return the mean silhouette, with each unit counted once for each of its rows."""
        counts = hits[self.sample]
        each = _silhouettes(*self._class_sums(labels, hits), counts)
        return float((each * counts).sum() / max(counts.sum(), 1))

    def _squares(self, members: np.ndarray) -> float:
        if (key := members.tobytes()) not in self._squares_of:
            weights = self.weights[members]
            self._squares_of[key] = float(np.square(weights - weights.mean(axis=0)).sum())
        return self._squares_of[key]

    def _class_sums(
        self, labels: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sample's classes from 0, their sizes, and its summed distances to each."""
        _, classes = np.unique(labels[self.sample], return_inverse=True)
        counts, sums = counts[self.sample], []
        for members in classes == np.arange(classes.max() + 1)[:, None]:
            if (key := members.tobytes() + counts[members].tobytes()) not in self._sums_of:
                self._sums_of[key] = product(counts[None, members], self.distances[members])[0]
            sums.append(self._sums_of[key])
        return classes, np.bincount(classes, counts), np.array(sums)


def _silhouettes(
    classes: np.ndarray, sizes: np.ndarray, sums: np.ndarray, counts: np.ndarray | int
) -> np.ndarray:
    """Return Rousseeuw's (1987) (b - a) / max(a, b), or 0 for a unit alone in its class."""
    own = classes, np.arange(len(classes))
    with np.errstate(divide="ignore", invalid="ignore"):
        within = sums[own] / (sizes[classes] - counts)
        means = np.where(sizes[:, None] > 0, sums / sizes[:, None], np.inf)
        means[own] = np.inf
        between = means.min(axis=0)
        return np.nan_to_num((between - within) / np.maximum(within, between))


def find_superclasses(
    units: Units, asked: Superclass, scorer: Scorer, levels: Levels | None = None
) -> Superclasses:
    """Cluster the units. The tree's `levels` score each k, or without them the silhouette does."""
    on_centres, n_units = units.needs_centres(asked.method), units.grid.n_units
    largest = _CENTRES if on_centres else n_units
    if asked.k != "auto" and asked.k > largest:
        raise InputError(
            f"superclass.k is {asked.k}, but on this map of {n_units:,} units "
            f"it must be from 1 to {largest}, or auto"
        )
    if asked.distance == "braycurtis":
        _refuse_negative(units.values)
    ks = range(1, min(asked.largest_k, largest) + 1)
    found = units.partitions(asked, ks if asked.k == "auto" else {*ks, asked.k})
    if levels:
        scores = {k: s for k, s in enumerate(levels.scores[0].tolist(), 1) if not np.isnan(s)}
        suggested = levels.suggested(asked.largest_k)
    else:
        scores = {k: scorer.row_silhouette(found.labels[k], units.hits) for k in ks}
        best, *others = sorted(ks, key=lambda k: -round(scores[k], 9))  # A tie goes to the smaller.
        suggested = [best, *(k for k in others[:2] if k > 1)]
        if asked.k == "auto" and not asked.fill_empty and _has_empty_class(found, best, units.hits):
            filled = find_superclasses(units, asked.updated(fill_empty=True), scorer)
            if filled.k != best:
                return filled

    k = suggested[0] if asked.k == "auto" else asked.k
    others = sorted(suggested, key=lambda n: (abs(n - k), n)) if levels else suggested
    notes = [_CENTRES_NOTE] * on_centres + [_EMPTY_UNITS_NOTE] * asked.fill_empty
    if n_units > LARGE_MAP:
        notes.append(
            f"Silhouettes and within-class distances come from a sample of {LARGE_MAP:,} "
            f"of the {n_units:,} units."
        )
    return Superclasses(
        method=asked.method,
        distance=asked.distance,
        k=k,
        labels=found.labels[k],
        scree=tuple(scorer.scree_row(found.labels[n], scores.get(n)) for n in ks),
        reason=_reason(asked, k, scores, levels),
        silhouettes=scorer.unit_silhouettes(found.labels[k]),
        linkage=found.linkage,
        leaves=found.leaves,
        notes=tuple(notes),
        runner_up=next((n for n in others if n not in (1, k)), None) if k > 1 else None,
        fill_empty=asked.fill_empty,
        suggested=tuple(sorted(suggested)),
    )


def _has_empty_class(found: Partitions, k: int, hits: np.ndarray) -> bool:
    """Tell whether a class has no rows at this k or the next, which might else have been best."""
    nearby = [found.labels[each] for each in (k, k + 1) if each in found.labels]
    return bool(hits.any()) and not all(np.bincount(cut - 1, hits).all() for cut in nearby)


def _refuse_negative(values: np.ndarray) -> None:
    # Undoing the scaling can leave a zero a rounding error below it.
    if len(negative := np.argwhere(values < -1e-5 * np.abs(values).max(axis=0))):
        unit, column = negative[0]
        raise InputError(
            f"superclass.distance: braycurtis cannot take negative values, but unit {unit} has "
            f"{values[unit, column]:g} in feature {column + 1}; use euclidean or manhattan"
        )


def _reason(asked: Superclass, k: int, scores: dict[int, float], levels: Levels | None) -> str:
    if asked.k != "auto":
        return f"k = {k} was asked for."
    if levels and k == 1:
        cause = "the rows form a single cloud" if asked.largest_k > 1 else "max_k is 1"
        return f"k = 1, as {cause}."
    if levels and levels.gap >= CLEAR_GAP:
        return f"k = {k} was chosen by the links between neighbouring rows."
    if levels:
        return f"k = {k} gives useful segments, as no gap between the rows singles out a k."
    if k == 1:
        return f"k = 1, as no k up to {max(scores)} has a silhouette above 0."
    weak = f"; under {_WEAK_SILHOUETTE}, the groups are not distinct"
    return (
        f"k = {k} has the highest silhouette of k = 2 to {max(scores)} when each unit counts once "
        f"for each of its rows ({scores[k]:.2f}{weak if scores[k] < _WEAK_SILHOUETTE else ''})."
    )
