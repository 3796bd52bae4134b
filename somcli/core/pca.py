"""The two leading principal components, in a fixed order of arithmetic.

LAPACK would be shorter, but its rounding depends on the processor, and these seed the weights.
"""

from dataclasses import dataclass

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.core.lanes import LANES, load, padded, splat, store, total
from somcli.core.linear import orthogonal

_MOST_DIRECTIONS = 24
_SQUARINGS = 40


@dataclass(frozen=True)
class Plane:
    mean: np.ndarray
    components: np.ndarray
    """(2, features), each with its largest loading positive; zeros if the rows have no spread."""
    explained_percent: np.ndarray

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """(rows, 2), with missing cells counting as the column's mean."""
        centred = _centred(rows, self.mean)
        return np.column_stack([_dots(centred, component) for component in self.components])


def principal_plane(rows: np.ndarray) -> Plane:
    """Lanczos iteration, exact up to 24 features and converged to many digits beyond."""
    n_features = rows.shape[1]
    observed = np.maximum((~np.isnan(rows)).sum(axis=0), 1)
    mean = np.nansum(rows, axis=0, dtype=np.float64) / observed
    centred = _centred(rows, mean)
    centred /= max(np.abs(centred).max(), 1e-300)
    fresh = np.random.default_rng(0)
    basis = np.zeros((min(n_features, _MOST_DIRECTIONS), n_features))
    images = np.zeros_like(basis)
    for index in range(len(basis)):
        direction = orthogonal(images[index - 1], basis)
        if direction is None:  # The directions so far span all that they lead to.
            direction = orthogonal(fresh.uniform(-0.5, 0.5, (n_features,)), basis)
        assert direction is not None
        basis[index] = direction
        images[index] = _scatter_times(centred, direction)
    small = (basis[:, None] * images).sum(axis=2)
    small, spread = (small + small.T) / 2, float((centred * centred).sum())
    components, variances = np.zeros((2, n_features)), np.zeros(2)
    for index in range(2):
        if small.trace() <= 1e-12 * spread:
            break
        vector = _leading_eigenvector(small)
        variances[index] = ((small * vector).sum(axis=1) * vector).sum()
        small = small - variances[index] * vector[:, None] * vector
        component = (vector[:, None] * basis).sum(axis=0)
        components[index] = component * np.sign(component[np.abs(component).argmax()])
    return Plane(mean, components, 100 * variances / max(spread, 1e-300))


def _centred(rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    centred = np.zeros((len(rows), padded(len(mean))))
    np.subtract(rows, mean, out=centred[:, : len(mean)], where=~np.isnan(rows))
    return centred


def _leading_eigenvector(matrix: np.ndarray) -> np.ndarray:
    """Squaring a matrix again and again leaves only its leading direction."""
    for _ in range(_SQUARINGS):
        matrix = (matrix[:, None] * matrix).sum(axis=2)
        matrix /= matrix.trace()
    vector = matrix[matrix.diagonal().argmax()]
    return vector / np.sqrt((vector * vector).sum())


def _dots(centred: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return _multiply(centred, direction)[0]


def _scatter_times(centred: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return _multiply(centred, direction)[1][: len(direction)]


def _multiply(centred: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dots, image = np.empty(len(centred)), np.zeros(centred.shape[1])
    _gram_product(centred, np.pad(direction, (0, len(image) - len(direction))), dots, image)
    return dots, image


@tight_kernel
def _gram_product(
    rows: np.ndarray, direction: np.ndarray, dots: np.ndarray, image: np.ndarray
) -> None:
    """dots = X v and image = Xᵀ X v, fetching each row once."""
    width = rows.shape[1]
    for row in range(len(rows)):
        products = splat(0, rows)
        for at in range(0, width, LANES):
            products += load(rows, row * width + at) * load(direction, at)
        dots[row] = total(products)
        dot = splat(dots[row], rows)
        for at in range(0, width, LANES):
            store(image, at, load(image, at) + dot * load(rows, row * width + at))
