"""A mixture of two Gaussians places the border between two groups that overlap."""

import numpy as np

from somcli.core.linear import add_grams, product
from somcli.core.logarithm import exp, log
from somcli.core.pca import krylov_basis

_MOST_DIRECTIONS = 16
_ROUNDS = 20
# Each covariance is drawn to the pooled one, as if by this many rows for each direction.
_POOLED_ROWS = 3
_RIDGE = 0.01  # Without it, a direction in which one side never varies would decide everything.


def mixture_sides(points: np.ndarray, units: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return each unit's side after EM from the given `sides`. A unit's rows stay together."""
    points = points - points.mean(axis=0)
    if points.shape[1] > _MOST_DIRECTIONS:
        points = product(points, krylov_basis(points, _MOST_DIRECTIONS)[0].T)
    size = points.shape[1] + 1
    rows = np.column_stack([np.ones(len(points)), points / (points.std() or 1)])
    grams = add_grams(rows, units, len(sides)).reshape(len(sides), -1)
    shares = sides.astype(np.float64)
    for _ in range(_ROUNDS):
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
