"""A small tree on the original columns tells the superclasses apart (Breiman and others, 1984).

Each column is cut into bins, so that any condition on it is a mask over its bins.
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from somcli.analysis.rounding import to_step

_QUANTILES = np.linspace(0, 1, 257)
_MOST_COLUMNS = 100
_FINER_STEP = 0.99
"""A threshold keeps this share of its gain for each step that makes it less round."""
_LEAST_GAIN = 0.002
"""A further rule must correct more than this share of the rows, and more than one row."""

Masks = dict[int, np.ndarray]
"""A row meets these conditions if its bin is marked for each column that is named."""


@dataclass(frozen=True)
class RuleCondition:
    """A cell meets every limit that is set. With none, only `blank` decides."""

    column: str
    text: str
    blank: bool
    """This says whether a blank, or a level that training never saw, meets the condition."""
    at_least: float | None = None
    below: float | None = None
    one_of: tuple[str, ...] | None = None
    none_of: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Rule:
    superclass: int
    conditions: tuple[RuleCondition, ...]
    rows: int
    precision: float | None
    """The map puts this share of the rule's rows in its superclass."""


@dataclass(frozen=True)
class Rules:
    """Every possible row meets exactly one rule."""

    rules: tuple[Rule, ...]
    agreement: float | None
    """The rules place this share of the held-out rows as the map does."""
    held_out_rows: int
    sql: str | None


@dataclass(frozen=True)
class BinnedColumn:
    """Each level, or each range between two edges, is a bin. Blanks have one more, the last."""

    edges: np.ndarray
    roundness: np.ndarray
    ordered: bool = True

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "BinnedColumn":
        """Put an edge at the roundest number between each two quantiles."""
        known = np.nan_to_num(values[:1]) if np.isnan(values).all() else values[~np.isnan(values)]
        marks = np.unique(np.quantile(known, _QUANTILES, method="lower"))
        top = int(f"{np.abs(marks).max():e}".partition("e")[2]) + 1
        steps = (float(f"{n}e{power}") for power in range(top, top - 15, -1) for n in (5, 1))
        rounded = to_step(marks[1:], np.array([*steps, 0])[:, None], np.floor)
        ranks = (rounded > marks[:-1]).argmax(axis=0)
        edges = rounded[ranks, np.arange(len(ranks))]
        roundness = np.cumprod(np.full(31, _FINER_STEP))[np.unique(ranks, return_inverse=True)[1]]
        return cls(np.array([float(f"{edge:.15g}") for edge in edges]), roundness)

    def codes(self, values: np.ndarray) -> np.ndarray:
        bins = np.searchsorted(self.edges, values, side="right")
        return np.where(np.isnan(values), len(self.edges) + 1, bins)

    def best_split(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the most that (bins, classes) weights can lose in Gini impurity, and one side."""
        sizes, each = counts.sum(axis=1), np.arange(len(counts))
        if self.ordered:  # Blanks go with the high values, or with the low ones.
            orders = np.stack([each, np.roll(each, 1)])
            keeps = np.stack([np.r_[self.roundness, 1], np.r_[1, self.roundness]])
        else:
            orders = np.argsort(counts.T / np.where(sizes, sizes, 1), axis=1, kind="stable")
            keeps = np.ones(1)
        sums = counts[orders].cumsum(axis=1)
        left, whole = sums[:, :-1], sums[:, -1:]
        gains = (_purity(left) + _purity(whole - left) - _purity(whole)) * keeps
        order, cut = np.unravel_index(gains.argmax(), gains.shape)
        side = np.isin(each, orders[order, : cut + 1])
        # Blanks and levels that no row has here go with the larger side.
        free = (sizes == 0) & ((each == each[-1]) | (not self.ordered))
        return gains.max(), np.where(free, 2 * sizes[side].sum() > sizes.sum(), side)


def _purity(counts: np.ndarray) -> np.ndarray:
    sizes = counts.sum(axis=-1)
    return np.square(counts).sum(axis=-1) / np.where(sizes, sizes, 1)


def fit_rules(
    bins: list[BinnedColumn], codes: np.ndarray, classes: np.ndarray, weights: np.ndarray, most: int
) -> list[tuple[int, Masks]]:
    """Return each leaf's class and conditions, for (columns, rows) codes and classes from 0.

    The rows of a class without a leaf count double, and so on, as long as `most` has room for it.
    """
    wanted, best = np.unique(classes[weights > 0]), list[tuple[int, Masks]]()
    for _ in range(16 if len(wanted) <= most else 1):
        leaves = _tree(bins, codes, classes, weights, most)
        best = max(best, leaves, key=lambda found: len(dict(found)))
        if not len(lacking := np.setdiff1d(wanted, list(dict(leaves)))):
            break
        weights = np.where(np.isin(classes, lacking), 2 * weights, weights)
    return sorted(best, key=itemgetter(0))


def _tree(
    bins: list[BinnedColumn], codes: np.ndarray, classes: np.ndarray, weights: np.ndarray, most: int
) -> list[tuple[int, Masks]]:
    """Grow three times `most` leaves, best first, and prune the splits that help least."""
    k = int(classes.max()) + 1

    def split(rows: np.ndarray, column: int) -> tuple[float, np.ndarray, int]:
        cells = codes[column, rows].astype(np.intp) * k + classes[rows]
        counts = np.bincount(cells, weights[rows], (len(bins[column].edges) + 2) * k)
        return *bins[column].best_split(counts.reshape(-1, k)), column

    def add(node: int, rows: np.ndarray, conditions: Masks) -> None:
        members[node], masks[node] = rows, conditions
        totals[node] = np.bincount(classes[rows], weights[rows], k)
        leaves[node] = max((split(rows, column) for column in columns), key=itemgetter(0))

    def loss(node: int) -> float:
        return totals[2 * node].max() + totals[2 * node + 1].max() - totals[node].max()

    everyone = np.arange(len(classes))
    columns = sorted(range(len(bins)), key=lambda at: -split(everyone, at)[0])[:_MOST_COLUMNS]
    # The children of node n are 2n and 2n + 1.
    members, masks, totals = dict[int, np.ndarray](), dict[int, Masks](), dict[int, np.ndarray]()
    leaves: dict[int, tuple[float, np.ndarray, int]] = {}
    add(1, everyone, {})
    while len(leaves) < 3 * most:
        node = max(leaves, key=lambda leaf: leaves[leaf][0])
        if leaves[node][0] <= 1e-9 * weights.sum():
            break
        _, side, at = leaves.pop(node)
        for child, mask in enumerate((side, ~side), 2 * node):
            rows = members[node][mask[codes[at, members[node]]]]
            add(child, rows, masks[node] | {at: mask & masks[node].get(at, True)})
    kept, least = set(leaves), weights.sum() * max(_LEAST_GAIN, 1.5 / len(weights))
    while twigs := sorted(node // 2 for node in kept if node % 2 and node - 1 in kept):
        pruned = {node: kept - {2 * node, 2 * node + 1} | {node} for node in twigs}
        said = {node: totals[node].argmax() for node in (*kept, *twigs)}
        lost = {n: len({*map(said.get, kept)} - {*map(said.get, pruned[n])}) for n in twigs}
        node = min(twigs, key=lambda twig: (lost[twig], loss(twig)))
        if len(kept) <= most and (lost[node] or loss(node) > least):
            break
        kept = pruned[node]
    return [(int(totals[node].argmax()), masks[node]) for node in sorted(kept)]
