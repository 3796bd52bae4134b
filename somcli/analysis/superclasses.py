"""Superclasses: groups of similar units, and the choice of how many."""

from typing import Literal

import numpy as np

from somcli.analysis.partitions import (
    CENTRES,
    LARGE_MAP,
    Partitions,
    nearest_of,
    partition,
    uses_centres,
)
from somcli.analysis.scree import Scorer
from somcli.analysis.superclass_result import ScreeRow, Superclasses
from somcli.core.grid import Grid
from somcli.errors import InputError

WEAK_SILHOUETTE = 0.25
EMPTY_UNITS_NOTE = (
    "Empty units between the groups formed superclasses of their own, so k: auto clustered "
    "each empty unit as a copy of the nearest unit with rows."
)


def find_superclasses(
    weights: np.ndarray,
    values: np.ndarray,
    hits: np.ndarray,
    grid: Grid,
    *,
    method: str,
    distance: str,
    k: int | Literal["auto"],
    max_k: int,
) -> Superclasses:
    """Cluster the units: `weights` scaled and `values` in original units, both (units, columns).

    With a given k every unit counts alike, as in R. `hits` (units,) serve `auto` alone.
    """
    ks = _scree_range(grid, method, max_k)
    if k != "auto":
        _check_range(k, grid, method)
    weights = weights.astype(np.float64)
    points = _points(weights, values, distance)
    found = partition(points, grid, method, distance, ks if k in (*ks, "auto") else [*ks, int(k)])
    scorer = Scorer(weights)
    notes = _shortcuts(grid, method)
    if k == "auto":
        k, reason = _choose_k(found, scorer, hits)
        if _spends_a_class_on_empty_units(found, k, hits):
            retried = partition(points[_stand_ins(weights, hits)], grid, method, distance, ks)
            if (choice := _choose_k(retried, scorer, hits))[0] != k:
                found, (k, reason) = retried, choice
                notes.append(EMPTY_UNITS_NOTE)
    else:
        reason = f"k = {k} was asked for."
    return Superclasses(
        method=method,
        distance=distance,
        k=k,
        labels=found.labels[k],
        scree=tuple(scorer.scree_row(found.labels[each]) for each in ks),
        reason=reason,
        silhouettes=scorer.unit_silhouettes(found.labels[k]),
        linkage=found.linkage,
        leaves=found.leaves,
        notes=tuple(notes),
    )


def scree_curve(
    weights: np.ndarray,
    values: np.ndarray,
    hits: np.ndarray,
    grid: Grid,
    *,
    method: str,
    distance: str,
    max_k: int,
) -> tuple[ScreeRow, ...]:
    """The scores of every k from 1 to `max_k`, or to the most that the map allows."""
    return find_superclasses(
        weights, values, hits, grid, method=method, distance=distance, k=1, max_k=max_k
    ).scree


def _scree_range(grid: Grid, method: str, max_k: int) -> list[int]:
    return list(range(1, min(max_k, _largest_k(grid, method)) + 1))


def _largest_k(grid: Grid, method: str) -> int:
    return CENTRES if uses_centres(grid, method) else grid.n_units


def _check_range(k: int, grid: Grid, method: str) -> None:
    largest = _largest_k(grid, method)
    if not 1 <= k <= largest:
        raise InputError(
            f"superclass.k is {k}, but on this map of {grid.n_units:,} units "
            f"it must be from 1 to {largest}, or auto"
        )


def _points(weights: np.ndarray, values: np.ndarray, distance: str) -> np.ndarray:
    if distance != "braycurtis":
        return weights
    # Undoing the scaling can leave a zero a rounding error below it.
    negative = values < -1e-5 * np.abs(values).max(axis=0)
    if negative.any():
        unit, column = np.argwhere(negative)[0]
        raise InputError(
            f"superclass.distance: braycurtis cannot take negative values, but unit {unit} has "
            f"{values[unit, column]:g} in feature {column + 1}; use euclidean or manhattan"
        )
    return np.maximum(values, 0, dtype=np.float64)


def _shortcuts(grid: Grid, method: str) -> list[str]:
    notes = []
    if uses_centres(grid, method):
        notes.append(
            f"The map has over {LARGE_MAP:,} units, so they were first grouped around "
            f"{CENTRES} k-means centres, and those were clustered."
        )
    if grid.n_units > LARGE_MAP:
        notes.append(
            f"Silhouettes and within-class distances come from a sample of {LARGE_MAP:,} "
            f"of the {grid.n_units:,} units."
        )
    return notes


def _choose_k(found: Partitions, scorer: Scorer, hits: np.ndarray) -> tuple[int, str]:
    """The k with the highest silhouette over rows; the smallest such k at a tie."""
    scores = {k: scorer.row_silhouette(labels, hits) for k, labels in found.labels.items()}
    k = max(scores, key=lambda each: round(scores[each], 9))
    if k == 1:
        return k, f"k = 1, as no k up to {max(scores)} has a silhouette above 0."
    weak = f"; under {WEAK_SILHOUETTE}, the groups are not distinct"
    return k, (
        f"k = {k} has the highest silhouette of k = 2 to {max(scores)} when each unit counts "
        f"once for each of its rows ({scores[k]:.2f}{weak if scores[k] < WEAK_SILHOUETTE else ''})."
    )


def _spends_a_class_on_empty_units(found: Partitions, k: int, hits: np.ndarray) -> bool:
    """At this k or the next, which the rows might otherwise have preferred."""
    nearby = [found.labels[each] for each in (k, k + 1) if each in found.labels]
    return bool(hits.any()) and not all(np.bincount(cut - 1, hits).all() for cut in nearby)


def _stand_ins(weights: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """(units,) each unit itself or, if it is empty, the nearest unit that has rows."""
    units, occupied = np.arange(len(hits)), np.flatnonzero(hits)
    units[hits == 0] = occupied[nearest_of(weights[hits == 0], weights[occupied])]
    return units
