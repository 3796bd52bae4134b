"""Training, measures and figures all share this geometry of the map."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

NO_UNIT = -1


@dataclass(frozen=True)
class Grid:
    """The units lie in rows and columns, and `unit = unit_row * cols + unit_col`."""

    rows: int
    cols: int
    topology: str = "hexagonal"
    toroidal: bool = False
    distance: str = "euclidean"

    @property
    def n_units(self) -> int:
        return self.rows * self.cols

    @property
    def hexagonal(self) -> bool:
        return self.topology == "hexagonal"

    @property
    def row_spacing(self) -> float:
        return math.sqrt(3) / 2 if self.hexagonal else 1.0

    @cached_property
    def positions(self) -> np.ndarray:
        """Return each unit's x and y. Even rows of a hexagonal grid shift right by a half."""
        row, col = np.divmod(np.arange(self.n_units), self.cols)
        shift = 0.5 * (row % 2 == 0) * self.hexagonal
        return np.column_stack([col + shift, row * self.row_spacing])

    @cached_property
    def squared_row_offsets(self) -> np.ndarray:
        """Return the exact squared vertical offsets, indexed by `row - from_row + rows - 1`."""
        offsets = self._wrapped(np.arange(1 - self.rows, self.rows), self.rows)
        return offsets**2 * (0.75 if self.hexagonal else 1.0)

    @cached_property
    def squared_col_offsets(self) -> np.ndarray:
        """Return the exact squared horizontal offsets, of shape (3, 2 cols - 1).

        The index is `[1 + from_row % 2 - row % 2, col - from_col + cols - 1]`: the first
        part says whether the row is shifted left of, level with or right of `from_row`.
        """
        shifts = np.array([[-0.5], [0.0], [0.5]]) * self.hexagonal
        return self._wrapped(np.arange(1 - self.cols, self.cols) + shifts, self.cols) ** 2

    def squared_distances_from(self, unit: int) -> np.ndarray:
        """Return every unit's squared grid distance from `unit`."""
        from_row, from_col = divmod(unit, self.cols)
        row, col = np.divmod(np.arange(self.n_units), self.cols)
        down = self.squared_row_offsets[row - from_row + self.rows - 1]
        shift = 1 + from_row % 2 - row % 2
        across = self.squared_col_offsets[shift, col - from_col + self.cols - 1]
        return np.maximum(down, across) if self.distance == "chebyshev" else down + across

    @cached_property
    def neighbors(self) -> np.ndarray:
        """Return each unit's distinct neighbours as (units, 8), with NO_UNIT in spare places."""
        unit = np.arange(self.n_units)[:, None]
        down, across = np.delete(np.mgrid[-1:2, -1:2].reshape(2, 9), 4, axis=1)
        row, col = unit // self.cols + down, unit % self.cols + across
        if self.toroidal:
            row, col = row % self.rows, col % self.cols
        found = row * self.cols + col
        valid = (row >= 0) & (row < self.rows) & (col >= 0) & (col < self.cols) & (found != unit)
        if self.hexagonal:
            away_from_shift = np.where(unit // self.cols % 2 == 0, -1, 1)
            valid &= (down == 0) | (across != away_from_shift)
        found = np.sort(np.where(valid, found, NO_UNIT), axis=1)
        # A narrow torus reaches the same unit from both sides.
        found[:, 1:][found[:, 1:] == found[:, :-1]] = NO_UNIT
        return found

    def are_apart(self, units: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return True for each pair of units that are not neighbours."""
        return ~(self.neighbors[units] == others[:, None]).any(axis=1)

    @cached_property
    def edges(self) -> np.ndarray:
        """Return every pair of neighbours once as (pairs, 2), with the lower unit first."""
        unit, slot = np.nonzero(self.neighbors > np.arange(self.n_units)[:, None])
        return np.column_stack([unit, self.neighbors[unit, slot]])

    def _wrapped(self, offsets: np.ndarray, period: int) -> np.ndarray:
        offsets = np.abs(offsets).astype(np.float64)
        return np.minimum(offsets, period - offsets) if self.toroidal else offsets


def connected_patches(labels: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Return, for each unit, the lowest unit of its connected patch of equal labels.

    `neighbors` has a row of the units that touch each unit, like `Grid.neighbors`.
    """
    one, slot = np.nonzero((neighbors != NO_UNIT) & (labels[neighbors] == labels[:, None]))
    other, lowest = neighbors[one, slot], np.arange(len(labels))
    while (lowest[one] != lowest[other]).any():
        ends = lowest[one], lowest[other]
        np.minimum.at(lowest, np.maximum(*ends), np.minimum(*ends))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
    return lowest
