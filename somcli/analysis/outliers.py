"""A row is odd if it lies far from the units that hold the nearest tenth of the training rows.

This is the distance to a measure (Chazal, Cohen-Steiner and Mérigot, 2011). Unlike the distance
to one unit, it stays large for odd rows that have drawn a unit to themselves.

A training row has pulled its units toward itself, so its own distance is too small. A unit is a
weighted mean of rows, and leaving out one with a share s of that weight moves the unit away, to
1 / (1 - s) times the distance. So no map has to be trained again.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from somcli.analysis.rounding import round_step, to_step
from somcli.core.distances import COSINE, Metric, has_gaps, has_missing
from somcli.core.grid import NO_UNIT, Grid
from somcli.core.linear import product
from somcli.core.neighborhoods import smooth
from somcli.core.search import Found

_MARGIN = 1.5
_MOST_QUANTILES = 2000
_PAIRS_AT_ONCE = 2**16
_MASS = 0.1
_PULL = 1.5
"""A row pulls its surroundings more than its share, as it also helps to choose them."""


@dataclass(frozen=True)
class Surroundings:
    """A unit's surroundings are its nearest units, as many as hold `_MASS` of the rows."""

    centres: np.ndarray
    """Their means are (units, columns), scaled."""
    spreads: np.ndarray
    """These are their mean squared distances from those means."""
    usual: float
    """This is the mean squared distance from an ordinary new row to its surroundings."""
    limit: float
    wild_ends: np.ndarray | None = None
    """A scaled cell that reaches these (2, columns) ends was clipped as wild."""

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        winners: np.ndarray,
        copies: np.ndarray,
        weights: np.ndarray,
        metric: Metric,
        share: float,
    ) -> Self:
        """Fit to training `rows`, each of which occurs `copies` times among them."""
        units, hits = np.unique(winners, return_counts=True)
        occupied, mass = weights[units], _MASS * len(rows)
        pieces = np.array_split(weights, len(weights) * len(units) // _PAIRS_AT_ONCE + 1)
        found = (_surround(piece, occupied, hits, mass, metric) for piece in pieces)
        centres, spreads = map(np.concatenate, zip(*found, strict=True))
        kept = np.maximum(1 - _PULL * copies / mass, 0.5)
        left_out = metric.to_units(rows, centres, winners) / kept
        fitted = cls(centres, spreads, float((left_out**2 + spreads[winners]).mean()), np.inf)
        reaches = np.sqrt(fitted.with_blanks(left_out, rows, metric) ** 2 + spreads[winners])
        return replace(fitted, limit=outlier_limit(np.sort(reaches), share, (1 / copies).sum()))

    def scores(self, rows: np.ndarray, found: Found, metric: Metric, far: float) -> np.ndarray:
        """Return scores that pass 1 for outliers. `far` is the limit of distances to a unit."""
        to_centres = metric.to_units(rows, self.centres, np.maximum(found.winners, 0))
        squares = self.with_blanks(to_centres, rows, metric) ** 2 + self.spreads[found.winners]
        # A small, far group raises the limit, which must not hide a row that is far from all.
        alone = np.where(found.distances > far, found.distances / (far or np.inf), 0)
        return np.maximum(np.sqrt(squares) / (self.limit or 1), alone)

    def with_blanks(self, distances: np.ndarray, rows: np.ndarray, metric: Metric) -> np.ndarray:
        """Raise distances of rows with blanks toward `usual`, as few cells fit some unit well."""
        if not has_missing(rows):
            return distances
        shares = np.ones(rows.shape[1]) if metric.shares is None else metric.shares
        gaps, blank = has_gaps(rows), np.zeros(len(rows))
        blank[gaps] = (np.isnan(rows[gaps]) * shares).sum(axis=1) / shares.sum()
        return np.sqrt(distances**2 + np.sqrt(blank) * np.maximum(self.usual - distances**2, 0))

    def wild_cells(self, rows: np.ndarray) -> np.ndarray:
        if self.wild_ends is None:
            return np.zeros((len(rows), 1), bool)
        return (rows <= self.wild_ends[0]) | (rows >= self.wild_ends[1])


def _surround(
    weights: np.ndarray, occupied: np.ndarray, hits: np.ndarray, mass: float, metric: Metric
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and spread of the `mass` rows on the `occupied` units nearest to each."""
    keys = metric.keys_between(weights, occupied)
    order = keys.argsort(axis=1)
    rank = (hits[order].cumsum(axis=1) >= mass).argmax(axis=1, keepdims=True)
    farthest = np.take_along_axis(keys, np.take_along_axis(order, rank, 1), 1)
    # Units at exactly that distance share the rest, since a sort may put them in any order.
    inside, on_edge = hits * (keys < farthest), hits * (keys == farthest)
    rest = (mass - inside.sum(axis=1, keepdims=True)) / on_edge.sum(axis=1, keepdims=True)
    shares = (inside + on_edge * rest) / mass
    centres = product(shares, occupied).astype(weights.dtype)
    own, near = np.nonzero(shares)
    pairs = np.column_stack([own, len(centres) + near])
    distances = metric.between_units(np.vstack([centres, occupied]), pairs)
    return centres, np.bincount(own, shares[own, near] * distances**2)


def count_copies(rows: np.ndarray) -> np.ndarray:
    """Return how often each row occurs. A row's copies are left out with it."""
    words, copies = np.ascontiguousarray(rows).view(np.uint32), np.ones(len(rows), np.intp)
    # Whole rows are slow to sort, and only those that share their sum of bits need it.
    alike = _occurrences(words.sum(axis=1, dtype=np.uint64)) > 1
    copies[alike] = _occurrences(words[alike].view(f"V{rows[0].nbytes}").ravel())
    return copies


def _occurrences(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[places]


def new_row_distances(
    rows: np.ndarray,
    found: Found,
    copies: np.ndarray,
    weights: np.ndarray,
    hits: np.ndarray,
    grid: Grid,
    metric: Metric,
    neighborhood: str,
    radius: float,
) -> np.ndarray:
    """Return the sorted distances of `rows`, each from a map as if trained without it.

    `rows` are scaled training rows: all, or a random sample, `found` with their runners-up.
    `hits` (units,) count all the training rows, and `radius` is the last of the training.
    """
    winners, distances, runners_up = found
    placed = winners != NO_UNIT
    runners_up = np.where(runners_up == NO_UNIT, winners, runners_up)
    second = metric.to_units(rows, weights, np.maximum(runners_up, 0))
    pulls = smooth(hits[:, None].astype(np.float64), grid, neighborhood, radius)[:, 0]
    beside = smooth(np.array([[1.0], [0.0]]), Grid(1, 2), neighborhood, radius)[1, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = copies * np.array([1 / pulls[winners], beside / pulls[runners_up]])
        shares[1, grid.are_apart(winners, runners_up) | (beside == 0)] = 0
        kept = np.maximum(1 - shares, 0)
        moved = np.array([distances, second]) / (kept * kept if metric.code == COSINE else kept)
    nearest = np.fmin(*moved)
    return np.sort(np.where(np.isfinite(nearest), nearest, second)[placed])


def outlier_limit(distances: np.ndarray, share: float, n_distinct: float) -> float:
    """Return the distance that a new row passes with a chance of at most `share`.

    It passes the i-th largest of n `distances` with a chance of i / (n + 1). A few rows also
    shape which unit the others go to, which leaving one out does not undo; hence the margin.
    """
    quantile = distances[-max(math.floor(share * (len(distances) + 1)), 1)]
    tail = max(quantile - distances[len(distances) // 2], 0)
    return float(quantile + _MARGIN * tail / math.sqrt(n_distinct))


def usual_distances(distances: np.ndarray) -> np.ndarray:
    """Return evenly spaced quantiles of sorted distances, rounded so that none is a row's own."""
    count = len(distances)
    step = round_step((distances[3 * count // 4] - distances[count // 4]) / 10)
    return to_step(distances[:: -math.ceil(count / _MOST_QUANTILES)][::-1], step)
