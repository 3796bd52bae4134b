"""A map predicts a number by one global ridge regression, and a local one for each unit.

Each unit's model corrects the residuals of the rows nearby on the grid. The penalties and the
radius are chosen by cross-validation. The arithmetic has a fixed order, so BLAS is not used.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Self

import numpy as np

from somcli.analysis.rounding import round_range, round_step, rounded
from somcli.core.grid import Grid
from somcli.core.linear import add_grams, product, product_by_unit, solve_ridges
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
class Examples:
    """Scaled training rows, in random order, each have a known value and a unit on a map."""

    rows: np.ndarray
    values: np.ndarray
    units: np.ndarray
    origins: np.ndarray
    """These number the rows from 0. A row's repeats share its number, and so its fold."""
    weights: np.ndarray
    grid: Grid

    def __getitem__(self, kept: np.ndarray | slice) -> Self:
        by_row = ("rows", "values", "units", "origins")
        return replace(self, **{name: getattr(self, name)[kept] for name in by_row})

    def for_linear_models(self, values: np.ndarray) -> Self:
        """Return the rows without missing cells, and with these (rows, targets) values."""
        return replace(self, rows=filled(self.rows, self.units, self.weights), values=values)

    def folds(self) -> list[np.ndarray]:
        """Return a mask of the held-out rows for each fold. Many rows need fewer folds."""
        count = min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_HELD_OUT / (self.origins.max() + 1)))
        masks = (self.origins % _FOLDS == fold for fold in range(count))
        return [held for held in masks if held.any() and not held.all()]


@dataclass(frozen=True)
class Regression:
    coefficients: np.ndarray
    """Each unit has a row with its intercept, and then its slopes in scaled units."""
    ends: np.ndarray
    """Predictions stay between the least and greatest training value, rounded outward."""

    @classmethod
    def fit(cls, examples: Examples, threads: Threads) -> Self:
        values = examples.values
        models, _ = LinearModels.fit(examples.for_linear_models(values[:, None]), threads)
        coefficients = models.coefficients[:, :, 0]
        if models.basis is not None:
            slopes = product(coefficients[:, 1:], models.basis)
            coefficients = np.column_stack([coefficients[:, 0], slopes])
        ends = round_range(values.min(), values.max(), round_step(values.std()))
        return cls(coefficients, ends)

    def predict(self, rows: np.ndarray, units: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each row's prediction, or NaN for a row without a unit."""
        own = self.coefficients[units]
        values = own[:, 0] + (own[:, 1:] * filled(rows, units, weights)).sum(axis=1)
        return np.where(units < 0, np.nan, np.clip(values, *self.ends))


def filled(rows: np.ndarray, units: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the rows with each missing cell filled from its unit's weights."""
    whole, (at, column) = rows.astype(np.float64), np.nonzero(np.isnan(rows))
    whole[at, column] = weights[units[at], column]
    return whole


@dataclass(frozen=True)
class LinearModels:
    """Each unit has a linear model of several targets at once."""

    coefficients: np.ndarray
    """These are (units, 1 + directions, targets), with the intercepts first."""
    basis: np.ndarray | None
    """These are (directions, columns). Without them, the directions are the columns."""

    @classmethod
    def fit(
        cls, examples: Examples, threads: Threads, widest: int = MOST_DIRECTIONS
    ) -> tuple[Self, np.ndarray]:
        """Return the models, and each row's out-of-fold values, or NaN if no fold held it out."""
        rows, values, masks = examples.rows, examples.values, examples.folds()
        parts = [_NormalEquations(examples[~held], widest) for held in masks]
        designs = [sums.design(rows[held]) for sums, held in zip(parts, masks, strict=True)]

        def held_out(
            penalty: float, local_penalty: float = 0, nearby: Sequence[np.ndarray] = ()
        ) -> np.ndarray:
            found = np.full(values.shape, np.nan)
            for sums, design, held, near in zip_longest(parts, designs, masks, nearby):
                solved = sums.solve(penalty, local_penalty, near)
                found[held] = product_by_unit(design, examples.units[held], solved) + sums.mean
            return found

        def error(found: np.ndarray) -> float:
            return np.nansum(np.square(found - values))

        penalty = min(_PENALTIES, key=lambda penalty: error(held_out(penalty)))

        def best_at(radius: float) -> tuple[float, float, np.ndarray]:
            nearby = [sums.residual_grams(penalty, radius) for sums in parts]
            tried = ((radius, each, held_out(penalty, each, nearby)) for each in _LOCAL_PENALTIES)
            return min(tried, key=lambda choice: error(choice[2]))

        local = threads.map(best_at, _RADII if examples.grid.n_units > 1 else ())
        choices = chain([(0.0, 0.0, held_out(penalty))], local)
        radius, local_penalty, found = min(choices, key=lambda choice: error(choice[2]))
        sums = _NormalEquations(examples, widest)
        nearby = sums.residual_grams(penalty, radius) if radius else None
        return cls(sums.uncentred(sums.solve(penalty, local_penalty, nearby)), sums.basis), found

    def predict(self, rows: np.ndarray, units: np.ndarray | None = None) -> np.ndarray:
        """Return (rows, targets) values for whole rows. A single model needs no `units`."""
        design = _design(rows, self.basis)
        if units is None:  # The same sums, with the long side in the inner loop.
            return product(self.coefficients[0].T, design.T).T
        return product_by_unit(design, units, self.coefficients)


def _design(rows: np.ndarray, basis: np.ndarray | None) -> np.ndarray:
    return np.column_stack([np.ones(len(rows)), rows if basis is None else product(rows, basis.T)])


class _NormalEquations:
    """These are each unit's normal equations: the Gram matrix of 1, the features and targets."""

    def __init__(self, examples: Examples, widest: int) -> None:
        rows, values, grid = examples.rows, examples.values, examples.grid
        self.grid, self.centre, self.mean = grid, rows.mean(axis=0), values.mean(axis=0)
        n_targets, room = values.shape[1], GRAM_CELLS // grid.n_units
        most = max(min(widest, (math.isqrt(n_targets**2 + 4 * room) - n_targets) // 2 - 1), 1)
        self.basis = None
        if rows.shape[1] > most:  # Those of partial least squares, where ridge solutions lie.
            centred = rows - self.centre
            mixed = ((values - self.mean) * np.arange(1, n_targets + 1)).sum(axis=1)
            start = product(mixed[None], centred)[0]
            self.basis, _ = krylov_basis(centred, min(most, MOST_DIRECTIONS), start)
        lines = np.column_stack([self.design(rows), values - self.mean])
        self.grams = add_grams(lines, examples.units, grid.n_units, n_targets)
        self.whole = self.grams.sum(axis=0, keepdims=True)
        self.variance = max(self.whole[0].diagonal()[1:].mean() / len(rows), 1e-300)
        self.prototypes = self.design(examples.weights)

    def design(self, rows: np.ndarray) -> np.ndarray:
        return _design(rows - self.centre, self.basis)

    def solve(self, penalty: float, local_penalty: float, nearby: np.ndarray | None) -> np.ndarray:
        """Return each unit's coefficients, which without `nearby` grams are the global ones."""
        overall = solve_ridges(self.whole, penalty * self.variance)
        if nearby is None:
            return overall.repeat(self.grid.n_units, axis=0)
        return overall + solve_ridges(nearby, local_penalty * self.variance)

    def residual_grams(self, penalty: float, radius: float) -> np.ndarray:
        """Return each unit's Gram matrix over nearby rows, with the global residuals as targets."""
        overall = solve_ridges(self.whole, penalty * self.variance)[0]
        flat = smooth(self.grams.reshape(len(self.grams), -1), self.grid, "gaussian", radius)
        grams, size = flat.reshape(self.grams.shape).copy(), len(overall)
        explained = product(grams[:, :size].reshape(-1, size), overall)
        grams[:, size:] -= explained.reshape(len(grams), size, -1).transpose(0, 2, 1)
        # One imagined row at the unit, with no residual, keeps a lonely unit to the global fit.
        grams[:, :size] += self.prototypes[:, :, None] * self.prototypes[:, None]
        return grams

    def uncentred(self, coefficients: np.ndarray) -> np.ndarray:
        """Move the means of the rows and the targets into the intercepts."""
        origin = self.design(np.zeros((1, len(self.centre))))[0]
        coefficients[:, 0] = self.mean + (coefficients * origin[:, None]).sum(axis=1)
        return coefficients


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
