"""Initial weights are drawn at random, or laid on the plane of two principal components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.pca import PrincipalComponents, principal_components
from somcli.core.search import Search

_PLANE_ROWS = 10_000
_PLANE_CELLS = 2**20


@dataclass(frozen=True)
class Initializer:
    sample: np.ndarray
    """These are all the scaled training rows, or a seeded sample of them in random order."""
    mean: np.ndarray
    """This field and those below describe each scaled column over all training rows."""
    deviation: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray

    @property
    def plane_rows(self) -> np.ndarray:
        return self.sample[: min(_PLANE_ROWS, max(_PLANE_CELLS // len(self.mean), 200))]

    @cached_property
    def plane(self) -> PrincipalComponents:
        return principal_components(self.plane_rows)

    def weights(
        self, method: str, grid: Grid, random: np.random.Generator, *, turned: bool = False
    ) -> np.ndarray:
        """Return the (units, features) initial weights.

        `turned` lays the grid on the principal plane at a random angle, which is how restarts
        differ when the start is otherwise fixed.
        """
        shape = (grid.n_units, len(self.mean))
        if method == "normal":
            weights = self.mean + self.deviation * random.standard_normal(shape)
        elif method == "uniform":
            weights = self.minimum + (self.maximum - self.minimum) * random.random(shape)
        elif method == "sample":
            too_few = len(self.sample) < grid.n_units
            weights = self.sample[random.choice(len(self.sample), grid.n_units, replace=too_few)]
        else:
            weights = self._on_plane(method, grid, random if turned else None)
        # An incomplete row can start a unit, but a unit needs every weight.
        return np.where(np.isnan(weights), self.mean, weights).astype(self.sample.dtype)

    def _on_plane(self, method: str, grid: Grid, random: np.random.Generator | None) -> np.ndarray:
        scores, components = self.plane.scores(self.plane_rows), self.plane.components
        if random and components[1].any():
            x, y = random.random(2) - 0.5
            turn = np.array([[x, y], [-y, x]]) / np.sqrt(x * x + y * y)
            scores = (scores[:, None] * turn).sum(axis=2)
            components = (turn[:, :, None] * components).sum(axis=1)
        row, col = np.divmod(np.arange(grid.n_units), grid.cols)
        sides = [(col, grid.cols), (row, grid.rows)][:: 1 if grid.cols >= grid.rows else -1]
        nodes = np.column_stack(
            [_evenly(along, count)[at] for along, (at, count) in zip(scores.T, sides, strict=True)]
        )
        if method == "pca":
            return self.plane.mean + nodes[:, :1] * components[0] + nodes[:, 1:] * components[1]
        dtype = self.sample.dtype
        nearest = Search(scores.astype(dtype), Metric()).find(nodes.astype(dtype)).winners
        return self.sample[nearest]


def _evenly(scores: np.ndarray, count: int) -> np.ndarray:
    """Space values over the middle 95 % of the scores, so that outliers do not stretch the map."""
    low, high = np.quantile(scores, [0.025, 0.975])
    if low == high:
        low, high = scores.min(), scores.max()
    return np.linspace(low, high, count) if count > 1 else np.zeros(1)
