"""The named methods cluster the weights, and the silhouette chooses how many groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from somcli.core.grid import Grid
from somcli.errors import InputError
from somcli.superclasses.partitions import (
    CENTRES,
    LARGE_MAP,
    Partitions,
    partition,
    stand_ins,
    uses_centres,
)
from somcli.superclasses.result import Superclasses
from somcli.superclasses.scree import Scorer

WEAK_SILHOUETTE = 0.25
_CENTRES_NOTE = (
    f"The map has over {LARGE_MAP:,} units, so they were first grouped around {CENTRES} k-means "
    "centres, and those were clustered."
)
EMPTY_UNITS_NOTE = (
    "Empty units would form superclasses of their own, so each was clustered as a copy of the "
    "nearest unit with rows."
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
    fill_empty: bool = False,
) -> Superclasses:
    """Cluster the scaled `weights`, whose `values` are in original units.

    With a given k every unit counts alike, as in R. The `hits` serve to choose k.
    """
    ks = checked_ks(grid, method, k, max_k)
    points, scorer = points_for(weights, values, distance), Scorer(weights)

    def attempt(filled: bool) -> tuple[Partitions, dict[int, float]]:
        own = points[stand_ins(weights, hits)] if filled else points
        found = partition(own, grid, method, distance, ks if k in (*ks, "auto") else [*ks, int(k)])
        return found, {each: scorer.row_silhouette(found.labels[each], hits) for each in ks}

    found, scores = attempt(fill_empty)
    best = best_first(scores)[0]
    if k == "auto" and not fill_empty and _spends_a_class_on_empty_units(found, best, hits):
        retried = attempt(True)
        if best_first(retried[1])[0] != best:
            (found, scores), fill_empty = retried, True
    notes = [_CENTRES_NOTE] if uses_centres(grid, method) else []
    notes += [EMPTY_UNITS_NOTE] if fill_empty else []
    k, reason = _choose_k(scores) if k == "auto" else (k, None)
    result = described(method, distance, found, k, ks, scorer, scores, reason, notes)
    ranked = best_first(scores)
    suggested = sorted({ranked[0], *(each for each in ranked[1:3] if each > 1)})
    return replace(result, fill_empty=fill_empty, suggested=tuple(suggested))


def described(
    method: str,
    distance: str,
    found: Partitions,
    k: int,
    ks: Sequence[int],
    scorer: Scorer,
    scores: Mapping[int, float],
    reason: str | None,
    notes: Sequence[str],
) -> Superclasses:
    """Return the division into k, with a scree table of `ks` and their `scores`."""
    if (n_units := len(scorer.weights)) > LARGE_MAP:
        notes = [
            *notes,
            f"Silhouettes and within-class distances come from a sample of {LARGE_MAP:,} "
            f"of the {n_units:,} units.",
        ]
    return Superclasses(
        method=method,
        distance=distance,
        k=k,
        labels=found.labels[k],
        scree=tuple(replace(scorer.scree_row(found.labels[n]), score=scores.get(n)) for n in ks),
        reason=reason or f"k = {k} was asked for.",
        silhouettes=scorer.unit_silhouettes(found.labels[k]),
        linkage=found.linkage,
        leaves=found.leaves,
        notes=tuple(notes),
        runner_up=next((each for each in best_first(scores) if each not in (1, k) and k > 1), None),
    )


def best_first(scores: Mapping[int, float]) -> list[int]:
    """Order the values of k by their scores, with the smaller first at a tie."""
    return sorted(scores, key=lambda k: (-round(scores[k], 9), k))


def checked_ks(grid: Grid, method: str, k: int | Literal["auto"], max_k: int) -> list[int]:
    """Check that `k` is possible, and return the values of k for the scree table."""
    largest = CENTRES if uses_centres(grid, method) else grid.n_units
    if k != "auto" and not 1 <= k <= largest:
        raise InputError(
            f"superclass.k is {k}, but on this map of {grid.n_units:,} units "
            f"it must be from 1 to {largest}, or auto"
        )
    return list(range(1, min(max_k, largest) + 1))


def points_for(weights: np.ndarray, values: np.ndarray, distance: str) -> np.ndarray:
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


def _choose_k(scores: Mapping[int, float]) -> tuple[int, str]:
    k = best_first(scores)[0]
    if k == 1:
        return k, f"k = 1, as no k up to {max(scores)} has a silhouette above 0."
    weak = f"; under {WEAK_SILHOUETTE}, the groups are not distinct"
    return k, (
        f"k = {k} has the highest silhouette of k = 2 to {max(scores)} when each unit counts "
        f"once for each of its rows ({scores[k]:.2f}{weak if scores[k] < WEAK_SILHOUETTE else ''})."
    )


def _spends_a_class_on_empty_units(found: Partitions, k: int, hits: np.ndarray) -> bool:
    """Tell whether a class has no rows at this k or the next, which might else have been best."""
    nearby = [found.labels[each] for each in (k, k + 1) if each in found.labels]
    return bool(hits.any()) and not all(np.bincount(cut - 1, hits).all() for cut in nearby)
