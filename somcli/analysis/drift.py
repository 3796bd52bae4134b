"""A run keeps a histogram of each column, against which new rows are checked for drift."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.analysis.moments import quantiles
from somcli.analysis.rounding import round_step, to_step

TOP, UNSEEN, BLANK = 9, 10, 11
"""A column's slots are ten bins up to TOP, where a level's own rows are, and then these two."""
_ROWS_FOR_EDGES = 5_000
_CELLS_IN_CACHE = 2**15


@dataclass(frozen=True)
class Bins:
    """A sample of the training rows is counted between round numbers near each decile."""

    edges: np.ndarray
    """These are (9, columns), in original units."""
    steps: np.ndarray
    """Each column's edges are multiples of its step."""
    counts: np.ndarray
    """These are (columns, slots). Each column's add up to the sample's effective size."""
    sampled_share: float = 1

    @classmethod
    def fit(cls, rows: np.ndarray, stats: ColumnStats, size: float, *, weighted: bool) -> Self:
        """Count a shuffled sample of training rows whose effective number is `size`."""
        deciles = quantiles(rows[:_ROWS_FOR_EDGES], np.arange(1, TOP + 1) / 10)
        # The deviation of a column with a long tail would put most rows in one bin.
        middle = deciles[-2] - deciles[1]
        spread = np.fmin(stats.deviation, np.where(middle > 0, middle, np.inf))
        steps = round_step(np.where(spread > 0, spread, np.abs(stats.mean) + 1))
        edges = to_step(deciles - steps / 100, steps, np.ceil)
        edges[:-1] -= steps * (edges[:-1] == edges[1:])  # A common value gets a bin of its own.
        edges = np.where(stats.is_level, 0.5, to_step(np.sort(edges, axis=0), steps))
        counts = cls(edges, steps, np.empty(0)).count(rows, np.isnan(rows), None)
        # A weighted sample is drawn with repeats, which adds its own noise to that of the rows.
        effective = 1 / (1 / len(rows) + 1 / size) if weighted else len(rows)
        return cls(edges, steps, counts * (effective / len(rows)), effective / size)

    @classmethod
    def without_edges(cls, stats: ColumnStats, observed: np.ndarray, n_rows: int) -> Self:
        """Return what formats 1 and 2 know, which is the number of blanks and of each level."""
        counts = np.zeros((len(observed), BLANK + 1))
        counts[:, TOP] = np.where(stats.is_level, stats.mean * observed, 0)
        counts[:, 0], counts[:, BLANK] = observed - counts[:, TOP], n_rows - observed
        edges = np.tile(np.where(stats.is_level, 0.5, np.inf), (TOP, 1))
        return cls(edges, np.zeros(len(observed)), counts)

    def count(self, rows: np.ndarray, blank: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return (columns, slots) sums of weights. A NaN that is not blank is an unseen level."""
        slots = np.isnan(rows) * np.uint8(UNSEEN) + blank
        edges = self.edges[:, None] + self.steps / 100  # As float32, 0.3 lies just past its edge.
        length = _CELLS_IN_CACHE // rows.shape[1] + 1
        for start in range(0, len(rows), length):
            part = slice(start, start + length)
            slots[part] += (rows[part] > edges).sum(axis=0, dtype=np.uint8)
        return np.array([np.bincount(column, weights, BLANK + 1) for column in slots.T], np.float64)
