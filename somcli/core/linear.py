"""Matrix products and ridge systems are computed in a fixed order, which BLAS would not keep."""

import numpy as np

from somcli.core.compiling import tight_kernel


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right` in float64."""
    result = np.zeros((len(left), right.shape[1]))
    _add_product(*(np.require(m, np.float64, ["C", "W"]) for m in (left, right)), result)
    return result


def add_grams(rows: np.ndarray, units: np.ndarray, n_units: int) -> np.ndarray:
    """Return the Gram matrix Xᵀ X of each unit's rows, as (units, columns, columns)."""
    grams = np.zeros((n_units, rows.shape[1], rows.shape[1]))
    _add_grams(np.ascontiguousarray(rows), units.astype(np.intp), grams)
    return grams


def solve_ridges(grams: np.ndarray, penalty: float) -> np.ndarray:
    """Return n ridge coefficients for each Gram matrix of 1, n - 1 columns and the target.

    The intercept bears no penalty. Of the target's products, only its own line is read.
    """
    solutions = np.empty((len(grams), grams.shape[1] - 1))
    _solve_by_cholesky(grams, penalty, np.empty(grams.shape[1:]), solutions)
    return solutions


@tight_kernel
def _add_product(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    for row in range(left.shape[0]):
        sums = result[row]
        for inner in range(left.shape[1]):
            factor, line = left[row, inner], right[inner]
            for column in range(len(line)):
                sums[column] += factor * line[column]


@tight_kernel
def _add_grams(rows: np.ndarray, units: np.ndarray, grams: np.ndarray) -> None:
    for row in range(len(rows)):
        values = rows[row]
        for first in range(len(values)):
            factor, sums = values[first], grams[units[row], first]
            for second in range(len(values)):
                sums[second] += factor * values[second]


@tight_kernel
def _solve_by_cholesky(
    grams: np.ndarray, penalty: float, factor: np.ndarray, solutions: np.ndarray
) -> None:
    size = solutions.shape[1]
    for system in range(len(grams)):
        # The target's line of the factor is the forward substitution.
        for row in range(size + 1):
            for column in range(min(row + 1, size)):
                rest = grams[system, row, column] + (penalty if 0 < row == column else 0.0)
                for inner in range(column):
                    rest -= factor[row, inner] * factor[column, inner]
                if row == column:  # A direction that only rounding has left gets no weight.
                    noise = 1e-13 * grams[system, row, row]
                    factor[row, row] = np.sqrt(rest) if rest > noise else np.inf
                else:
                    factor[row, column] = rest / factor[column, column]
        for row in range(size - 1, -1, -1):
            rest = factor[size, row]
            for inner in range(row + 1, size):
                rest -= factor[inner, row] * solutions[system, inner]
            solutions[system, row] = rest / factor[row, row]
