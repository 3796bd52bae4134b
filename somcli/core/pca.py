"""Leading directions, matrix products and ridge systems are computed in a fixed order of sums.

LAPACK and BLAS would be shorter, but their rounding depends on the processor.
"""

from dataclasses import dataclass

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.core.lanes import LANES, load, padded, splat, store, total

_SPARE_DIRECTIONS = 22
_SQUARINGS = 40


@dataclass(frozen=True)
class PrincipalComponents:
    mean: np.ndarray
    components: np.ndarray
    """The shape is (count, features). Each has its largest loading positive, or is all zeros if
    the rows have no spread left."""
    explained_percent: np.ndarray

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Return the (rows, count) coordinates. A missing cell counts as its column's mean."""
        centred = _centred(rows, self.mean)
        return np.column_stack([_multiply(centred, each)[0] for each in self.components])


def principal_components(rows: np.ndarray, count: int = 2) -> PrincipalComponents:
    """Return the `count` leading components. A missing cell counts as its column's mean.

    They are exact up to `count` + 22 features, and converged to many digits beyond.
    """
    n_features = rows.shape[1]
    observed = np.maximum((~np.isnan(rows)).sum(axis=0), 1)
    mean = np.nansum(rows, axis=0, dtype=np.float64) / observed
    centred = _centred(rows, mean)
    centred /= max(np.abs(centred).max(), 1e-300)
    basis, images = krylov_basis(centred[:, :n_features], count + _SPARE_DIRECTIONS)
    scatter = (basis[:, None] * images).sum(axis=2)
    scatter, spread = (scatter + scatter.T) / 2, float((centred * centred).sum())
    components, variances = np.zeros((count, n_features)), np.zeros(count)
    for index in range(count):
        if scatter.trace() <= 1e-12 * spread:
            break
        vector = _leading_eigenvector(scatter)
        variances[index] = ((scatter * vector).sum(axis=1) * vector).sum()
        scatter = scatter - variances[index] * vector[:, None] * vector
        component = (vector[:, None] * basis).sum(axis=0)
        components[index] = component * np.sign(component[np.abs(component).argmax()])
    return PrincipalComponents(mean, components, 100 * variances / max(spread, 1e-300))


def krylov_basis(
    centred: np.ndarray, count: int, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` orthonormal directions, and Xᵀ X times each, as rows of two arrays.

    They span `start` (by default a seeded random vector), Xᵀ X times that, and so on, and so
    come to hold the directions in which the rows of X = `centred` spread most.
    """
    n_features, random = centred.shape[1], np.random.default_rng(0)
    centred = _centred(centred, np.zeros(n_features))  # The kernel needs the padding.
    basis, images = np.zeros((2, min(count, n_features), n_features))
    following = np.zeros(n_features) if start is None else start
    for index in range(len(basis)):
        while (direction := _orthogonal(following, basis)) is None:
            # The directions so far span all that they lead to, so go on from a new one.
            following = random.uniform(-0.5, 0.5, (n_features,))
        basis[index] = direction
        images[index] = following = _multiply(centred, direction)[1]
    return basis, images


def _orthogonal(vector: np.ndarray, basis: np.ndarray) -> np.ndarray | None:
    """Return the part of `vector` that is orthogonal to `basis`, if any, at length 1."""
    length = np.sqrt((vector * vector).sum())
    for _ in range(2):  # The second pass removes what rounding left of the first.
        vector = vector - ((basis * vector).sum(axis=1)[:, None] * basis).sum(axis=0)
    left = np.sqrt((vector * vector).sum())
    return vector / left if left > 1e-9 * length else None


def _centred(rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Subtract the mean, make missing cells 0, and pad the rows to whole vectors."""
    centred = np.zeros((len(rows), padded(len(mean))))
    np.subtract(rows, mean, out=centred[:, : len(mean)], where=~np.isnan(rows))
    return centred


def _leading_eigenvector(matrix: np.ndarray) -> np.ndarray:
    """Return the leading eigenvector, which is all that repeated squaring leaves of a matrix."""
    for _ in range(_SQUARINGS):
        matrix = (matrix[:, None] * matrix).sum(axis=2)
        matrix /= matrix.trace()
    vector = matrix[matrix.diagonal().argmax()]
    return vector / np.sqrt((vector * vector).sum())


def _multiply(centred: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return X v and Xᵀ X v, for padded rows X."""
    dots, image = np.empty(len(centred)), np.zeros(centred.shape[1])
    _gram_product(centred, np.pad(direction, (0, len(image) - len(direction))), dots, image)
    return dots, image[: len(direction)]


@tight_kernel
def _gram_product(
    rows: np.ndarray, direction: np.ndarray, dots: np.ndarray, image: np.ndarray
) -> None:
    """Set `dots` to X v and add Xᵀ X v to `image`, fetching each row once."""
    width = rows.shape[1]
    for row in range(len(rows)):
        products = splat(0, rows)
        for at in range(0, width, LANES):
            products += load(rows, row * width + at) * load(direction, at)
        dots[row] = total(products)
        dot = splat(dots[row], rows)
        for at in range(0, width, LANES):
            store(image, at, load(image, at) + dot * load(rows, row * width + at))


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
