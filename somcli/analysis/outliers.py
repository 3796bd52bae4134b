"""The limit for an outlier follows from how far ordinary new rows lie from the map.

A training row has pulled its units toward itself, so its own distance is too small. A unit is a
weighted mean of rows, and leaving out one with a share s of that weight moves the unit away, to
1 / (1 - s) times the distance. So no map has to be trained again.
"""

import math

import numpy as np

from somcli.analysis.rounding import round_step, to_step
from somcli.core.distances import COSINE, Metric
from somcli.core.grid import NO_UNIT, Grid
from somcli.core.neighborhoods import smooth
from somcli.core.search import Found

_MARGIN = 1.5
_MOST_QUANTILES = 2000


def new_row_distances(
    rows: np.ndarray,
    found: Found,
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
        shares = np.array([1 / pulls[winners], beside / pulls[runners_up]])
        shares[1, grid.are_apart(winners, runners_up) | (beside == 0)] = 0
        kept = np.maximum(1 - shares, 0)
        moved = np.array([distances, second]) / (kept * kept if metric.code == COSINE else kept)
    nearest = np.fmin(*moved)
    return np.sort(np.where(np.isfinite(nearest), nearest, second)[placed])


def outlier_limit(distances: np.ndarray, share: float) -> float:
    """Return the distance that a new row passes with a chance of at most `share`.

    It passes the i-th largest of n `distances` with a chance of i / (n + 1). A few rows also
    shape which unit the others go to, which leaving one out does not undo; hence the margin.
    """
    quantile = distances[-max(math.floor(share * (len(distances) + 1)), 1)]
    tail = max(quantile - distances[len(distances) // 2], 0)
    return float(quantile + _MARGIN * tail / math.sqrt(len(distances)))


def usual_distances(distances: np.ndarray) -> np.ndarray:
    """Return evenly spaced quantiles of sorted distances, rounded so that none is a row's own."""
    count = len(distances)
    step = round_step((distances[3 * count // 4] - distances[count // 4]) / 10)
    return to_step(distances[:: -math.ceil(count / _MOST_QUANTILES)][::-1], step)


def distance_percentiles(distances: np.ndarray, of: np.ndarray) -> np.ndarray:
    """Return the percentage of `distances` that lie below each value in `of`. NaN stays NaN."""
    return np.where(np.isnan(of), np.nan, 100 * np.searchsorted(distances, of) / len(distances))
