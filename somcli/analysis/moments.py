"""Column statistics are gathered a block at a time, with missing cells left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somcli.core.distances import has_missing

_OVERFLOW_IS_CHECKED_LATER = np.errstate(over="ignore", invalid="ignore")


@dataclass(frozen=True)
class Moments:
    """Each field has one value for each column."""

    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    """This is the sum of squared differences from the mean."""
    minimum: np.ndarray
    maximum: np.ndarray

    @classmethod
    @_OVERFLOW_IS_CHECKED_LATER
    def of(cls, rows: np.ndarray) -> Self:
        rows = np.array(rows, np.float64, order="C")  # The layout decides the order of addition.
        minimum = np.fmin.reduce(rows, axis=0, initial=np.inf)
        maximum = np.fmax.reduce(rows, axis=0, initial=-np.inf)
        gaps = np.isnan(rows) if has_missing(rows) else np.zeros((0, rows.shape[1]), bool)
        count = len(rows) - gaps.sum(axis=0)
        # From the minimum, so that a constant column's mean is exact and its scatter is 0.
        mean = np.where(count > 0, minimum, 0)
        rows -= mean
        rows[: len(gaps)][gaps] = 0
        above = rows.sum(axis=0) / np.maximum(count, 1)
        rows -= above
        rows[: len(gaps)][gaps] = 0
        rows *= rows
        return cls(count, mean + above, rows.sum(axis=0), minimum, maximum)

    @_OVERFLOW_IS_CHECKED_LATER
    def merged(self, other: Self) -> Self:
        """Combine the moments of two sets of rows, by the update of Chan, Golub and LeVeque."""
        count = self.count + other.count
        share, gap = other.count / np.maximum(count, 1), other.mean - self.mean
        return type(self)(
            count,
            self.mean + gap * share,
            self.scatter + other.scatter + gap * gap * self.count * share,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    @property
    def deviation(self) -> np.ndarray:
        """Return the standard deviations, with divisor n - 1."""
        return np.sqrt(self.scatter / np.maximum(self.count - 1, 1))

    @property
    def total_variance(self) -> float:
        """Return the sum of the columns' variances, with divisor n."""
        return float((self.scatter / np.maximum(self.count, 1)).sum())
