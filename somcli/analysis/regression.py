"""A map predicts a number by one global ridge regression, and a local one for each unit.

Each unit's model corrects the residuals of the rows nearby on the grid. The penalties and the
radius are chosen by cross-validation. The arithmetic has a fixed order, so BLAS is not used.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import zip_longest
from operator import or_
from typing import Self

import numpy as np

from somcli.analysis.rounding import round_range, round_step, rounded
from somcli.core.grid import Grid
from somcli.core.linear import add_grams, product, solve_ridges
from somcli.core.neighborhoods import smooth
from somcli.core.pca import krylov_basis
from somcli.core.threads import Threads

MOST_DIRECTIONS = 48
GRAM_CELLS = 2**22
# In rows' worth of the average direction's variance.
_PENALTIES = (1e4, 1e3, 1e2, 10.0, 1.0, 0.1, 0.01, 1e-3, 1e-4, 1e-6)
_LOCAL_PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01, 1e-3)
_RADII = (3.0, 1.5, 0.75, 0.45)
_FOLDS, _ENOUGH_HELD_OUT = 5, 1000


@dataclass(frozen=True)
class Regression:
    coefficients: np.ndarray
    """Each unit has a row with its intercept, and then its slopes in scaled units."""
    ends: np.ndarray
    """Predictions stay between the least and greatest training value, rounded outward."""

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        values: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray,
        grid: Grid,
        threads: Threads,
    ) -> Self:
        """Fit scaled `rows`, which are in random order and each have a value and a unit."""
        rows, folds = _filled(rows, units, weights), []
        for fold in range(min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_HELD_OUT / len(rows)))):
            held = np.arange(len(rows)) % _FOLDS == fold
            if held.any() and not held.all():
                sums = _NormalEquations(rows[~held], values[~held], units[~held], weights, grid)
                folds.append((sums, sums.design(rows[held]), values[held] - sums.mean, units[held]))

        def error(
            penalty: float, local_penalty: float = 0, nearby: Sequence[np.ndarray] = ()
        ) -> float:
            return sum(
                np.square(
                    (design * sums.solve(penalty, local_penalty, near)[at]).sum(axis=1) - truth
                ).sum()
                for (sums, design, truth, at), near in zip_longest(folds, nearby)
            )

        penalty = min(_PENALTIES, key=error)

        def errors_at(radius: float) -> dict[tuple[float, float], float]:
            nearby = [sums.residual_grams(penalty, radius) for sums, *_ in folds]
            return {
                (radius, local_penalty): error(penalty, local_penalty, nearby)
                for local_penalty in _LOCAL_PENALTIES
            }

        errors = reduce(or_, threads.map(errors_at, _RADII), {(0.0, 0.0): error(penalty)})
        radius, local_penalty = min(errors, key=errors.__getitem__)
        sums = _NormalEquations(rows, values, units, weights, grid)
        best = (penalty, local_penalty, sums.residual_grams(penalty, radius) if radius else None)
        ends = round_range(values.min(), values.max(), round_step(values.std()))
        return cls(sums.in_columns(sums.solve(*best)), ends)

    def predict(self, rows: np.ndarray, units: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each row's prediction, or NaN for a row without a unit."""
        own = self.coefficients[units]
        values = own[:, 0] + (own[:, 1:] * _filled(rows, units, weights)).sum(axis=1)
        return np.where(units < 0, np.nan, np.clip(values, *self.ends))


def _filled(rows: np.ndarray, units: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the rows with each missing cell filled from its unit's weights."""
    filled, (at, column) = rows.astype(np.float64), np.nonzero(np.isnan(rows))
    filled[at, column] = weights[units[at], column]
    return filled


class _NormalEquations:
    """These are each unit's normal equations: the Gram matrix of 1, the features and the target."""

    def __init__(
        self,
        rows: np.ndarray,
        values: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray,
        grid: Grid,
    ) -> None:
        self.grid, self.centre, self.mean = grid, rows.mean(axis=0), values.mean()
        most = max(min(MOST_DIRECTIONS, math.isqrt(GRAM_CELLS // grid.n_units) - 2), 1)
        self.basis = None
        if rows.shape[1] > most:  # Those of partial least squares, where ridge solutions lie.
            centred = rows - self.centre
            start = product((values - self.mean)[None], centred)[0]
            self.basis, _ = krylov_basis(centred, most, start)
        lines = np.column_stack([self.design(rows), values - self.mean])
        self.grams = add_grams(lines, units, grid.n_units)
        self.whole = self.grams.sum(axis=0, keepdims=True)
        self.variance = max(self.whole[0].diagonal()[1:-1].mean() / len(rows), 1e-300)
        self.prototypes = self.design(weights)

    def design(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.centre
        directions = centred if self.basis is None else product(centred, self.basis.T)
        return np.column_stack([np.ones(len(rows)), directions])

    def solve(self, penalty: float, local_penalty: float, nearby: np.ndarray | None) -> np.ndarray:
        """Return each unit's coefficients, which without `nearby` grams are the global ones."""
        overall = solve_ridges(self.whole, penalty * self.variance)
        if nearby is None:
            return np.broadcast_to(overall, self.prototypes.shape)
        return overall + solve_ridges(nearby, local_penalty * self.variance)

    def residual_grams(self, penalty: float, radius: float) -> np.ndarray:
        """Return each unit's Gram matrix over nearby rows, with the global residuals as target."""
        overall = solve_ridges(self.whole, penalty * self.variance)[0]
        flat = smooth(self.grams.reshape(len(self.grams), -1), self.grid, "gaussian", radius)
        grams = flat.reshape(self.grams.shape).copy()
        grams[:, -1, :-1] -= (grams[:, :-1, :-1] * overall).sum(axis=2)
        # One imagined row at the unit, with no residual, keeps a lonely unit to the global fit.
        grams[:, :-1, :-1] += self.prototypes[:, :, None] * self.prototypes[:, None]
        return grams

    def in_columns(self, coefficients: np.ndarray) -> np.ndarray:
        """Turn coefficients of the centred directions into those of the scaled columns."""
        slopes = coefficients[:, 1:]
        slopes = slopes if self.basis is None else product(slopes, self.basis)
        intercepts = self.mean + coefficients[:, 0] - (slopes * self.centre).sum(axis=1)
        return np.column_stack([intercepts, slopes])


def target_scores(
    count: float, squared: float, absolute: float, scatter: float
) -> dict[str, float | int | None]:
    """Return scores from the sums of errors, and the true values' squares about their mean."""
    return {
        "rmse": rounded(math.sqrt(squared / count) if count else None),
        "mae": rounded(absolute / count if count else None),
        "r2": rounded(1 - squared / scatter if scatter else None),
        "rows": int(count),
    }
