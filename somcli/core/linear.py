"""Matrix products and ridge systems are computed in a fixed order, which BLAS would not keep."""

import numpy as np

from somcli.core.compiling import tight_kernel


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right` in float64."""
    return product_by_unit(left, np.zeros(len(left), np.intp), right[None])


def product_by_unit(rows: np.ndarray, units: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Return each row times its own unit's matrix."""
    result = np.zeros((len(rows), matrices.shape[2]))
    _add_products(_plain(rows), units.astype(np.intp), _plain(matrices), result)
    return result


def _plain(array: np.ndarray) -> np.ndarray:
    """Return the one type that the kernel is compiled for. `np.require` outlasts small products."""
    return np.array(array, np.float64, order="C", copy=None if array.flags.writeable else True)


def add_grams(rows: np.ndarray, units: np.ndarray, n_units: int, n_targets: int = 0) -> np.ndarray:
    """Return the Gram matrix Xᵀ X of each unit's rows, less its last `n_targets` columns."""
    grams = np.zeros((n_units, rows.shape[1], rows.shape[1] - n_targets))
    _add_grams(np.ascontiguousarray(rows), units.astype(np.intp), grams)
    return grams


def solve_ridges(grams: np.ndarray, penalty: float) -> np.ndarray:
    """Return (n, targets) ridge coefficients for each Gram matrix of 1 and n - 1 columns.

    Each matrix has a further line for each target. The intercept bears no penalty.
    """
    n_systems, n_lines, size = grams.shape
    solutions = np.empty((n_systems, size, n_lines - size))
    _solve_by_cholesky(grams, penalty, np.empty(grams.shape[1:]), solutions)
    return solutions


@tight_kernel
def _add_products(
    left: np.ndarray, units: np.ndarray, matrices: np.ndarray, result: np.ndarray
) -> None:
    for row in range(left.shape[0]):
        sums, right = result[row], matrices[units[row]]
        for inner in range(left.shape[1]):
            factor, line = left[row, inner], right[inner]
            for column in range(len(line) if factor else 0):  # Masks are mostly zeros.
                sums[column] += factor * line[column]


@tight_kernel
def _add_grams(rows: np.ndarray, units: np.ndarray, grams: np.ndarray) -> None:
    for row in range(len(rows)):
        values = rows[row]
        for first in range(len(values)):
            factor, sums = values[first], grams[units[row], first]
            for second in range(len(sums)):
                sums[second] += factor * values[second]


@tight_kernel
def _solve_by_cholesky(
    grams: np.ndarray, penalty: float, factor: np.ndarray, solutions: np.ndarray
) -> None:
    size = solutions.shape[1]
    for system in range(len(grams)):
        # A target's line of the factor is the forward substitution.
        for row in range(len(factor)):
            for column in range(min(row + 1, size)):
                rest = grams[system, row, column] + (penalty if 0 < row == column else 0.0)
                for inner in range(column):
                    rest -= factor[row, inner] * factor[column, inner]
                if row == column:  # A direction that only rounding has left gets no weight.
                    noise = 1e-13 * grams[system, row, row]
                    factor[row, row] = np.sqrt(rest) if rest > noise else np.inf
                else:
                    factor[row, column] = rest / factor[column, column]
        for target in range(solutions.shape[2]):
            for row in range(size - 1, -1, -1):
                rest = factor[size + target, row]
                for inner in range(row + 1, size):
                    rest -= factor[inner, row] * solutions[system, inner, target]
                solutions[system, row, target] = rest / factor[row, row]
