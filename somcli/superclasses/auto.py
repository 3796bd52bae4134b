"""Superclasses are cut from the tree of `method: auto`, or divided further one at a time."""

from dataclasses import replace
from typing import Literal

import numpy as np

from somcli.errors import InputError
from somcli.superclasses.levels import CLEAR_GAP, Levels
from somcli.superclasses.named import checked_ks, described
from somcli.superclasses.partitions import Partitions, by_lowest_unit
from somcli.superclasses.result import Superclasses, TrainedMap
from somcli.superclasses.scree import Scorer
from somcli.superclasses.tree import LinkedUnits, Tree

# Empty units have no say, yet can be divided when nothing else is left.
_EMPTY_UNIT = 1e-6


def auto_superclasses(
    model: TrainedMap, hits: np.ndarray, levels: Levels, k: int | Literal["auto"], max_k: int
) -> Superclasses:
    """Return the k groups of the tree, or those of the level with the best score."""
    ks, suggested = checked_ks(model.grid, "auto", k, max_k), levels.suggested(max_k)
    chosen = suggested[0] if k == "auto" else k
    if k != "auto":
        reason = None
    elif chosen == 1:
        reason = "k = 1, as the rows form a single cloud." if max_k > 1 else "k = 1, as max_k is 1."
    elif levels.gap >= CLEAR_GAP:
        reason = f"k = {chosen} was chosen by the links between neighbouring rows."
    else:
        reason = f"k = {chosen} gives useful segments, as no gap between the rows singles out a k."
    tree = deepened(levels.tree, model.weights, hits, max(chosen, ks[-1]))
    labels = {each: by_lowest_unit(tree.groups(each)) for each in {*ks, chosen}}
    found = Partitions(labels, tree.linkage() if len(tree) > 1 else None, tree.leaves)
    scores = {n: s for n, s in enumerate(levels.scores[0, :max_k].tolist(), 1) if not np.isnan(s)}
    result = described(
        "auto", "euclidean", found, chosen, ks, Scorer(model.weights), scores, reason, []
    )
    runner_up = min(set(suggested) - {chosen, 1}, key=lambda n: (abs(n - chosen), n), default=None)
    return replace(
        result, suggested=tuple(sorted(suggested)), runner_up=runner_up if chosen > 1 else None
    )


def deepened(tree: Tree, weights: np.ndarray, hits: np.ndarray, k: int) -> Tree:
    """Return a tree of at least k groups. Below the stored tree, divisions are by 2-means."""
    return tree if k <= len(tree) else _unlinked(weights, hits).grow(k, tree)


def with_split(
    labels: np.ndarray, number: int, weights: np.ndarray, hits: np.ndarray, tree: Tree | None
) -> np.ndarray:
    """Divide one group as the `tree` does, or else by 2-means. Its smaller part is a new group."""
    members = labels == number
    if np.count_nonzero(hits[members]) < 2:
        raise InputError(
            f"superclass {number} cannot be split, as its rows lie on one unit; use a larger grid"
        )
    born = np.unique(tree.leaves[members & (hits > 0)]) if tree else np.empty(0)
    if tree and len(born) > 1:
        leaving = tree.groups(born[1] + 1) == born[1]
    else:
        division = _unlinked(weights, hits).divide(np.flatnonzero(members))
        leaving = np.isin(np.arange(len(labels)), division.leaving)
    smaller = min(members & leaving, members & ~leaving, key=lambda part: hits[part].sum())
    return np.where(smaller, labels.max() + 1, labels)


def _unlinked(weights: np.ndarray, hits: np.ndarray) -> LinkedUnits:
    return LinkedUnits(weights.astype(np.float64), hits + _EMPTY_UNIT)
