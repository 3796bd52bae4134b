"""Rows could be one cloud, such as a Gaussian or a box, if they have no skew and no valley."""

import numpy as np

from somcli.core.pca import principal_components

# Chi-squared with 4 degrees of freedom passes this once in 1,000 times.
_MOST_SKEW = 18.5
# In standard errors. Some thousands of places are tried for a valley, so chance alone reaches 4.
_MOST_COLUMN_SKEW, _DEEPEST_VALLEY = 4.0, 5.0
_WINDOWS = (1.2, 0.8, 0.5, 0.3)  # In standard deviations.
_REACH = 4


def is_single_cloud(rows: np.ndarray) -> bool:
    """Judge by each column's skew, and on the plane of the two leading principal components."""
    columns = _standardised(rows.astype(np.float64))
    skews = (columns * columns * columns).mean(axis=0) * np.sqrt(len(rows) / 6)
    if np.abs(skews).max() > _MOST_COLUMN_SKEW:
        return False
    x, y = _standardised(principal_components(rows).scores(rows)).T
    return _skew(x, y) < _MOST_SKEW and all(
        _deepest_valley(x, y, window) < _DEEPEST_VALLEY for window in _WINDOWS
    )


def _standardised(columns: np.ndarray) -> np.ndarray:
    deviations = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


def _skew(x: np.ndarray, y: np.ndarray) -> float:
    """Return Mardia's (1970) test statistic."""
    moments = np.array([np.mean(m) for m in (x * x * x, x * x * y, x * y * y, y * y * y)])
    return float(len(x) / 6 * (moments * moments * [1, 3, 3, 1]).sum())


def _deepest_valley(x: np.ndarray, y: np.ndarray, window: float) -> float:
    """Return how far a window's count falls below the geometric mean of those on either side.

    Under any log-concave density it does so only by chance. Roots of counts vary by a half.
    """
    edges = np.arange(-8 / window, 8 / window) * window / 2
    counts = np.histogram2d(x, y, (edges, edges))[0]
    counts = counts[1:] + counts[:-1]
    roots = np.sqrt(np.pad(counts[:, 1:] + counts[:, :-1], _REACH) + 3 / 8)
    deepest = 0.0
    for direction in np.array([(1, 0), (0, 1), (1, 1), (1, -1)]):
        for step in range(2, _REACH + 1):
            before, after = (np.roll(roots, way * direction, (0, 1)) for way in (step, -step))
            errors = np.sqrt(1 + (before / after + after / before) / 4) / 2
            deepest = max(deepest, ((np.sqrt(before * after) - roots) / errors).max())
    return deepest
