"""The leading directions of some rows are found by Lanczos iteration, in a fixed order of sums.

LAPACK would be shorter, but its rounding depends on the processor, and these seed the weights.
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
