"""The levels of a tree are scored, to suggest a coarse k, a usual one and a fine one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from somcli.core.kmeans import kmeans
from somcli.core.linear import product
from somcli.core.logarithm import exp, log
from somcli.superclasses.tree import CLEAN_CUT, LinkedUnits, Tree

DEPTH = 50
# Each suggestion has a resolution for the modularity, and a factor on the weight of the gap.
_SUGGESTIONS = ((0.2, 1), (2, 0.3), (0.02, 0.3))
# A gap is the number of times that the next few divisions cut more links than those so far.
CLEAR_GAP, WIDE_GAP = 2, 4
_NEXT_DIVISIONS, _STRAY_ROWS = 3, 3
_FEWEST_CLOUD_ROWS = 400
LARGE_TABLE = 1000
_SIZE_POWER = 0.5
_ELBOW = 0.002
_APART = 1.25  # Two suggestions differ by at least this factor.
# Without gaps, a large table gets this many segments, none with more than this share of the rows.
_SEGMENTS, _LARGEST_SEGMENT = range(3, 11), 0.6


@dataclass(frozen=True)
class Levels:
    tree: Tree
    scores: np.ndarray
    """The usual, the fine and the coarse suggestion score each k from 1. NaN rules a k out."""
    gap: float
    """The level with the best score has this gap."""

    def over(self, places: np.ndarray) -> Self:
        """Return the levels for other units, each of which stands at one of `places`."""
        return replace(self, tree=replace(self.tree, leaves=self.tree.leaves[places]))

    def suggested(self, max_k: int) -> list[int]:
        """Return up to three different k, beginning with that of `k: auto`."""
        found: list[int] = []
        for scores in self.scores[:, :max_k].copy():
            for k in found:
                scores[math.floor(k / _APART) : math.ceil(k * _APART) - 1] = np.nan
            if not np.isnan(scores).all():
                found.append(int(np.nanargmax(scores.round(9))) + 1)
            elif not found:
                found.append(len(scores))
        return found


def find_levels(
    units: LinkedUnits, is_cloud: Callable[[np.ndarray], bool], spread: float, n_flags: int
) -> Levels:
    """Grow a tree and score it.

    `is_cloud` tells whether the rows of the units in a mask form a single cloud, and `spread` is
    the sum of squares of all rows. `n_flags` columns have only two values.
    """
    levels = _scored(units, units.grow(DEPTH))
    tree, k, n_rows = levels.tree, levels.suggested(DEPTH)[0], units.hits.sum()
    if k == 1:
        return levels
    # Near the foot of the tree, cuts rise for want of units to divide, which is no gap.
    has_wide_gap = levels.gap >= WIDE_GAP and k <= DEPTH // 2
    if not has_wide_gap and n_rows >= _FEWEST_CLOUD_ROWS and is_cloud(units.hits > 0):
        levels.scores[0] = np.nan
        levels.scores[0, 0] = 1 - _SUGGESTIONS[0][0]
        return replace(levels, gap=1)
    sizes = np.bincount(groups := tree.groups(k), units.hits)
    is_large, has_gaps = n_rows >= LARGE_TABLE, levels.gap >= CLEAR_GAP
    if is_large and min(k, 2**n_flags) > _SEGMENTS[-1]:
        # Each combination of flags lies apart from the others, but nobody wants a group for each.
        has_gaps = False
    elif is_large and tree.gains[: k - 1].sum() < spread * sizes.max() / n_rows / 2:
        # Gaps that explain little, while one group holds much, make poor segments. They stand in
        # up to three columns, where they show a shape, and where that group is a single cloud.
        is_shape = units.means.shape[1] <= 3
        has_gaps &= is_shape or (levels.gap >= WIDE_GAP and is_cloud(groups == sizes.argmax()))
    if has_gaps:
        # Finer levels should show rare populations before they carve up a large one.
        return _below(units, levels, groups, _SIZE_POWER)
    if not is_large:
        return _with_compact_level(units, levels, [k])
    useful = [k for k in _SEGMENTS if k <= len(tree)] or [k]
    useful.sort(key=lambda k: -levels.scores[0, k - 1])
    return _with_compact_level(units, levels, useful)


def _scored(units: LinkedUnits, tree: Tree) -> Levels:
    """Score each k by the modularity of its groups (Reichardt and Bornholdt, 2006) and its gap."""
    assert units.links is not None
    members = tree.leaves == np.arange(len(tree))[:, None]
    between = product(members, product(members, units.links).T) / (units.links.sum() or 1)
    inside, by_chance = np.empty((2, len(tree)))
    for group in reversed(range(len(tree))):
        alive = between[: group + 1, : group + 1]
        inside[group], by_chance[group] = alive.trace(), np.square(alive.sum(axis=1)).sum()
        if group:
            alive[tree.parents[group - 1]] += alive[group]
            alive[:, tree.parents[group - 1]] += alive[:, group]
    # In a small table, a cut must be cleaner than chance would leave it to count as a gap.
    logs = log(np.append(tree.cuts, 1) + max(CLEAN_CUT, _STRAY_ROWS / units.hits.sum()))
    next_lowest = np.array([logs[at : at + _NEXT_DIVISIONS].min() for at in range(len(tree))])
    log_gaps = next_lowest - np.append(np.nan, logs.cumsum()[:-1] / np.arange(1, len(tree)))
    if len(tree) == DEPTH:  # What would come next is not known.
        log_gaps[-1] = 0
    # With few columns even a cut through a cloud crosses few links, so gaps must count for more.
    weight = 0.01 + 0.12 / units.means.shape[1]
    scores = np.array([inside - r * by_chance + f * weight * log_gaps for r, f in _SUGGESTIONS])
    # Among levels that cut no links, the coarse one is where the explained variance falls off.
    scores[2, 1:-1] -= _ELBOW * np.diff(log(tree.gains + 1e-300))
    levels = Levels(tree, scores, 1)
    return replace(levels, gap=float(exp(np.nan_to_num(log_gaps[levels.suggested(DEPTH)[0] - 1]))))


def _with_compact_level(units: LinkedUnits, levels: Levels, ks: list[int]) -> Levels:
    """Make useful segments by k-means, from the first of `ks` at which none is too large."""
    for k in ks:
        shares = (levels.tree.groups(k) == np.arange(k)[:, None]) * units.hits
        centres = product(shares, units.means) / shares.sum(axis=1)[:, None]
        groups = kmeans(units.means, centres, 30, units.hits).labels
        if np.bincount(groups, units.hits).max() <= _LARGEST_SEGMENT * units.hits.sum():
            break
    compact = _below(units, levels, groups, 0)
    compact.scores[:, 2 * max(k, _SEGMENTS[-1]) :] = np.nan  # Finer segments would be of no use.
    return compact


def _below(units: LinkedUnits, levels: Levels, groups: np.ndarray, size_power: float) -> Levels:
    """Make `groups` the usual level, and grow the rest of the tree anew from them."""
    grown = _scored(units, units.grow(DEPTH, levels.tree.ending_in(groups), size_power))
    usual = grown.scores[0]
    usual[(usual >= usual[groups.max()]) & (np.arange(len(usual)) != groups.max())] = np.nan
    return replace(grown, gap=levels.gap)
