"""Training keeps what it takes to cut and judge superclasses later, without the rows.

That is the tree of `method: auto`, the units and neighbours of a sample of rows, and maps that
were trained on halves of the rows, each with a tree of its own. It holds no row's values.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from somcli.analysis.classification import pair_counts
from somcli.archives import open_archive, save_archive
from somcli.core.auto import quick_map
from somcli.core.distances import Metric, has_missing
from somcli.core.kmeans import kmeans
from somcli.core.linear import product
from somcli.core.pca import krylov_basis
from somcli.core.search import Search
from somcli.core.threads import Threads
from somcli.superclasses.levels import CLEAR_GAP, LARGE_TABLE, WIDE_GAP, Levels, find_levels
from somcli.superclasses.links import find_neighbours, link_strengths, sum_links
from somcli.superclasses.partitions import distances_among, stand_ins
from somcli.superclasses.result import (
    DISSOLVED,
    DISTINCT,
    DIVISION,
    OVERLAPPING,
    STABLE,
    TrainedMap,
)
from somcli.superclasses.single_cloud import is_single_cloud
from somcli.superclasses.tree import LinkedUnits, Tree

COMPANIONS_FILE = "companions.npz"
LINKED_ROWS = 3000
# So that no rare population is missed, every unit has a few more of its rows linked. One that
# lies this many times as far from the others as is usual has all that its mean is taken over.
_LINKED_PER_UNIT, _FAR, _AVERAGED_PER_UNIT = 3, 2, 30
_MOST_DIRECTIONS, _MOST_NODES = 64, 1000
_KEPT_NEIGHBOURS, _MOST_CROSSING = 5, 0.01
# A half's map starts from the run's own, with a radius that is wide enough to forget its borders.
_RADII = (5.0, 2.5, 1.6, 1.2)
_HALF_ROWS_PER_UNIT = 8


@dataclass(frozen=True)
class HalfMap:
    """A map and a tree are made from half of the rows."""

    rows: np.ndarray
    """These rows of the sample were placed on it."""
    units: np.ndarray
    weights: np.ndarray
    tree: Tree


@dataclass(frozen=True)
class Companions:
    units: np.ndarray
    """The sample's rows lie on these units of the run's own map."""
    neighbours: np.ndarray
    levels: Levels
    halves: tuple[HalfMap, ...]

    @classmethod
    def begin(
        cls,
        rows: np.ndarray,
        units: np.ndarray,
        model: TrainedMap,
        origins: np.ndarray,
        threads: Threads,
    ) -> Callable[[], "Companions"]:
        """Begin to learn from scaled training `rows` in random order, which lie on `units`.

        Rows that were repeated for their weight share one of the `origins`, and stay in one half.
        """
        metric, most = model.metric, max(_HALF_ROWS_PER_UNIT * model.grid.n_units, LINKED_ROWS)

        def on_half(chosen: np.ndarray) -> tuple[Search, Tree]:
            half = rows[np.flatnonzero(chosen)[:most]]
            weights = quick_map(half, model.weights, _RADII, model.grid, metric)
            search = Search(weights, metric)
            levels, *_ = _learn(half, search.find(half).winners, weights, metric, origins[chosen])
            return search, levels.tree

        # Few rows vary more from half to half, and are quick, so they are halved in two ways.
        bits = (1, 2) if origins.max() + 1 < LARGE_TABLE else (1,)
        halves = (origins & bit == side for bit in bits for side in (0, bit))
        whole = partial(_learn, rows, units, model.weights, metric, origins)
        results = threads.beside(whole, *(partial(on_half, own) for own in halves if own.any()))

        def finish() -> Companions:
            (levels, sample, neighbours), *trained = results()
            maps = []
            for search, tree in trained:
                placed = search.find(rows[sample]).winners
                maps.append(HalfMap(np.arange(len(sample)), placed, search.weights, tree))
            return cls(units[sample], neighbours, levels, tuple(maps))

        return finish

    def save(self, path: Path) -> None:
        arrays = {"units": self.units, "neighbours": self.neighbours, "scores": self.levels.scores}
        arrays |= vars(self.levels.tree)
        for number, half in enumerate(self.halves):
            own = {"rows": half.rows, "units": half.units, "weights": half.weights}
            arrays |= {f"{name}_{number}": each for name, each in (own | vars(half.tree)).items()}
        save_archive(path, arrays, {"gap": self.levels.gap, "draws": len(self.halves)})

    @classmethod
    def load(cls, path: Path, weights: np.ndarray) -> Self:
        """Read the file. Format 2 lacks the trees, so those are grown from its neighbours."""
        with open_archive(path) as (arrays, meta):
            units, neighbours, halves = arrays["units"], arrays["neighbours"], []
            has_trees = arrays["format_version"] > 2

            def tree(suffix: str) -> Tree:
                return Tree(*(arrays[field.name + suffix] for field in fields(Tree)))

            for n in range(meta["draws"]):
                rows, placed, own = (arrays[f"{name}_{n}"] for name in ("rows", "units", "weights"))
                grown = tree(f"_{n}") if has_trees else _regrown(own, rows, placed, neighbours).tree
                halves.append(HalfMap(rows, placed, own, grown))
            if has_trees:
                levels = Levels(tree(""), arrays["scores"], meta["gap"])
            else:
                every = np.arange(len(units))
                levels = _regrown(weights, every, units, neighbours, meta["single_cloud"])
            return cls(units, neighbours, levels, tuple(halves))

    def overlaps(self, labels: np.ndarray, half: HalfMap, theirs: np.ndarray) -> np.ndarray:
        """Count the rows that each superclass shares with each group of a half's map."""
        ours = labels[self.units[half.rows]]
        return pair_counts(ours - 1, theirs[half.units] - 1, (labels.max(), theirs.max()))

    def stability(self, labels: np.ndarray, again: Iterable[np.ndarray]) -> np.ndarray:
        """Return each superclass's best Jaccard index with a group of a half's map, on average.

        The units' `labels`, and those found `again` on each half's map, count from 1. A superclass
        without rows gets 0.
        """
        sums, counts = np.zeros((2, labels.max()))
        for half, theirs in zip(self.halves, again, strict=True):
            shared = self.overlaps(labels, half, theirs)
            sizes = shared.sum(axis=1, keepdims=True)
            sums += (shared / np.maximum(sizes + shared.sum(axis=0) - shared, 1)).max(axis=1)
            counts += sizes[:, 0] > 0
        return (sums / np.maximum(counts, 1)).round(3)

    def verdict(self, labels: np.ndarray, stability: np.ndarray) -> str:
        """Call groups distinct or overlapping only if they are stable and the rows have gaps."""
        own, gap = labels[self.units] - 1, self.levels.gap
        if gap < CLEAR_GAP or stability.min() < DISSOLVED or stability[own].mean() < STABLE:
            return DIVISION
        across = (own[self.neighbours] != own[:, None]).mean(axis=1)
        crossing = np.bincount(own, across) / np.maximum(np.bincount(own), 1)
        apart = gap >= WIDE_GAP and crossing.max() <= _MOST_CROSSING
        return DISTINCT if apart and stability.min() >= STABLE else OVERLAPPING


def _learn(
    rows: np.ndarray, units: np.ndarray, weights: np.ndarray, metric: Metric, origins: np.ndarray
) -> tuple[Levels, np.ndarray, np.ndarray]:
    """Return the levels of a map, the numbers of the linked rows, and their neighbours.

    The `rows` stand for all those that have these `origins`.
    """
    # Rows count without their repeats, apart from those that linking finds by itself.
    n_rows = max(int(np.count_nonzero(np.bincount(origins))), min(len(origins), LINKED_ROWS))
    places = _nodes(weights, units)
    nodes, order = places[units], np.argsort(places[units], kind="stable")
    hits, ranks = np.bincount(nodes), np.empty(len(nodes), np.intp)
    ranks[order] = np.arange(len(nodes)) - (hits.cumsum() - hits)[nodes[order]]
    in_front = np.arange(len(rows)) < LINKED_ROWS
    (used,) = np.nonzero(in_front | (ranks < _AVERAGED_PER_UNIT))
    (points, spread), nodes = _as_points(rows[used], units[used], weights, metric), nodes[used]

    means = _means(points, nodes)
    distances = distances_among(means)
    nearest = np.where(np.eye(len(means), dtype=bool), np.inf, distances).min(axis=1)
    is_far = (nearest > _FAR * np.median(nearest))[nodes]
    (linked,) = np.nonzero((in_front | (ranks < _LINKED_PER_UNIT))[used] | is_far)
    firsts, distinct_of, copies = _distinct(points[linked])
    distinct, homes = points[linked[firsts]], nodes[linked[firsts]]
    near, squares = find_neighbours(distinct)
    links = sum_links(homes, *link_strengths(near, squares, copies), len(hits))
    counts = hits * (n_rows / len(rows)) * (len(distinct) / len(linked))
    small = (distinct, homes) if len(distinct) < LARGE_TABLE else None
    # The rows that were added for rare units would give a cloud too many far rows.
    fair = linked[firsts] < LINKED_ROWS
    levels = find_levels(
        LinkedUnits(means, counts, links, small, distances),
        lambda mask: is_single_cloud(distinct[fair & mask[homes]]),
        spread * counts.sum(),
        _count_flags(rows[:LINKED_ROWS]),
    )
    nearest = near[distinct_of, :_KEPT_NEIGHBOURS]
    is_copy = np.arange(1, 1 + nearest.shape[1]) < copies[distinct_of, None]
    neighbours = firsts[np.where(is_copy, distinct_of[:, None], nearest)]
    return levels.over(places), used[linked], neighbours


def _regrown(
    weights: np.ndarray,
    rows: np.ndarray,
    units: np.ndarray,
    neighbours: np.ndarray,
    is_cloud: bool = False,
) -> Levels:
    """Return the levels of a map on which these `rows` of the sample lie, from its weights."""
    places = _nodes(weights, units)
    nodes, numbers = places[units], np.full(len(neighbours), -1)
    numbers[rows] = np.arange(len(rows))
    near, hits = numbers[neighbours[rows]], np.bincount(nodes).astype(np.float64)
    links = sum_links(nodes, near, near >= 0, len(hits))
    linked = LinkedUnits(_means(weights[units], nodes), hits, links)
    return find_levels(linked, lambda mask: is_cloud or not mask.all(), 0, 0).over(places)


def _count_flags(rows: np.ndarray) -> int:
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return int(((low < high) & ~((low < rows) & (rows < high)).any(axis=0)).sum())


def _means(points: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(nodes, column) for column in points.T])
    return sums / np.bincount(nodes)[:, None]


def _nodes(weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Number the units with rows, or on a large map groups of them. Others join the nearest."""
    hits = np.bincount(units, minlength=len(weights))
    occupied, nodes = weights[hits > 0], np.cumsum(hits > 0) - 1
    if len(occupied) > _MOST_NODES:
        start = occupied[np.arange(_MOST_NODES) * len(occupied) // _MOST_NODES]
        nodes = kmeans(occupied, start, 3).labels[nodes]
    return nodes[stand_ins(weights, hits)]


def _as_points(
    rows: np.ndarray, units: np.ndarray, weights: np.ndarray, metric: Metric
) -> tuple[np.ndarray, float]:
    """Return complete rows that Euclidean distances suit, in few enough directions.

    The total variance, before any directions were dropped, comes with them.
    """
    if has_missing(rows):
        rows = np.where(np.isnan(rows), weights[units], rows)
    rows, weights = metric.comparable(rows), metric.comparable(weights)
    # A mistyped cell would otherwise outweigh every other row.
    wild = min(len(rows) // 50, 2)
    low, high = np.sort(rows.T.copy())[:, [wild, -1 - wild]].T.copy()  # A partition is slower.
    rows = np.clip(rows, low, high, dtype=np.float64)
    variance = float(rows[:LINKED_ROWS].var(axis=0).sum())
    if rows.shape[1] > _MOST_DIRECTIONS:
        centre = weights.mean(axis=0, dtype=np.float64)
        rows -= centre
        rows = product(rows, krylov_basis(weights - centre, _MOST_DIRECTIONS // 2)[0].T)
    return rows, variance


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each distinct point's first row, each row's point, and the points' counts.

    Their order is random, but follows neither the seed nor the order of the rows.
    """
    _, firsts, places, copies = np.unique(
        points, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.random.default_rng(0).permutation(len(firsts))
    return firsts[order], order.argsort()[places.ravel()], copies[order]
