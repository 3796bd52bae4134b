"""The range of a colour scale, shared by the figures and the report."""

import numpy as np

_FAR = 3
"""Interquartile ranges beyond a quartile: Tukey's outer fence."""
_MOST_CLIPPED = 0.05


def color_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, leaving out a few that lie far from the rest."""
    ordered = np.sort(values[np.isfinite(values)], axis=None)
    if not len(ordered):
        return 0.0, 0.0
    lower, upper = np.interp([0.25, 0.75], np.linspace(0, 1, len(ordered)), ordered)
    reach, few = _FAR * (upper - lower), int(np.ceil(_MOST_CLIPPED * (len(ordered) - 1)))
    first = min(int(np.searchsorted(ordered, lower - reach)), few)
    last = max(int(np.searchsorted(ordered, upper + reach, "right")), len(ordered) - few) - 1
    low, high = ordered[[first, last] if ordered[first] < ordered[last] else [0, -1]].tolist()
    return low, high
